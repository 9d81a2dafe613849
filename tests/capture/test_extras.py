import json
from types import SimpleNamespace

import pytest

from capture import extras


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({"url": "file:///r", "dir_info": {"editable": True}}, '-e ".[cuda]"` in the project'),
        ({"url": "file:///r.whl", "archive_info": {}}, '"surround-rig[cuda] @ file:///r.whl"'),
        ({"url": "file:///r", "vcs_info": {"vcs": "git"}}, '"surround-rig[cuda] @ git+file://localhost/r"'),
        ({}, 'install ".[cuda]"` in the project'),
    ],
)
def test_an_extra_is_installed_from_where_the_rest_came(monkeypatch, origin, expected):
    installed = SimpleNamespace(read_text=lambda name: json.dumps(origin) if origin else None)
    monkeypatch.setattr(extras, "distribution", lambda name: installed)
    assert expected in extras.install_command("cuda")
