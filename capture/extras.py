"""How to add an optional dependency to this installation."""

import json
from importlib.metadata import distribution


def install_command(extra: str) -> str:
    """From where it was installed. Its bare name is on no index, and might one day be a stranger's there."""
    origin = json.loads(distribution("surround-rig").read_text("direct_url.json") or "{}")
    if not origin or "dir_info" in origin:
        editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
        return f'`pip install {editable}".[{extra}]"` in the project\'s folder'
    scheme = f"{origin['vcs_info']['vcs']}+" if "vcs_info" in origin else ""
    # Debian's pip takes git's address for a path unless it has a host.
    url = origin["url"].replace("file:///", "file://localhost/") if scheme else origin["url"]
    return f'`pip install "surround-rig[{extra}] @ {scheme}{url}"`'
