import pytest

from rig.console.routes import console_app
from rig.console.server import listener, serving
from rig.recording.session import Choices, Session
from rig.store.settings import Settings


@pytest.mark.long
def test_firefox_shows_the_consoles_code_and_films_as_a_phone(firefox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (
        Session(Choices(listen="127.0.0.1", phones=1), Settings()) as session,
        serving(console_app(session), listener("127.0.0.1")) as gate,
    ):
        firefox.shows(gate.address, "#invitation", "0 of 1 phones joined")
        firefox.until("$('#invitation img').naturalHeight > 0")
        firefox.shows(firefox.run("$('#invitation code').innerText"), "#join:enabled", "Join")
        firefox.run("$('#join').click()")
        assert session.capture.wait_ready(240)
        take = session.capture.start_trial("trial", seconds=0.5)
        take.wait()
    assert take.manifest.cameras[0].frames_stored > 0
