"""`rig browse`: the console's list of trials, with no cameras."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from rig.cli.terminal import LOOPBACK
from rig.errors import InputError

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def browse(
    folder: Annotated[Path | None, typer.Argument(help="By default trials/, or where rig.toml says.")] = None,
    model: Annotated[str | None, typer.Option(help="The pose model's name or folder.")] = None,
    console: Annotated[str, typer.Option(metavar="ADDRESS", help="Serve it at HOST[:PORT].")] = LOOPBACK,
) -> None:
    """Find, label, trim and process trials in the browser, and make a visit's sheet. Ctrl-C ends."""
    from rig.cli.capture_keys import QUIT, keys
    from rig.cli.capture_loop import wait_for_processing
    from rig.console.archive import Archive
    from rig.console.routes import browsing_app
    from rig.console.server import listener, serving
    from rig.recording.replay_queue import ReplayQueue
    from rig.store.settings import load_settings

    settings = load_settings()
    folder = folder or settings.trials_path
    if not folder.is_dir():
        raise InputError("browse_folder_missing", folder=folder)
    if (listening := listener(console)) is None:
        raise InputError("browse_without_console")
    queue = ReplayQueue(model)
    with keys() as read_key:
        try:
            with serving(browsing_app(Archive(folder.resolve(), queue, settings)), listening) as gate:
                print(f"Console: {gate.address}", flush=True)
                log.info("Open that address in a browser. Ctrl-C ends.")
                while read_key(0.2) not in QUIT:
                    pass
            wait_for_processing(queue, read_key)
        finally:
            queue.cancel()
