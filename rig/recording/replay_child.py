"""The process in which the queue replays one trial: a `Request` as its argument, and a `Reply` on stdout."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import msgspec

from capture import CaptureError
from rig.errors import RigError
from rig.pipeline.as_before import open_as_before
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import lab_defaults
from rig.pipeline.replay import replay_trial
from rig.pipeline.study.jobs import collected_warnings
from rig.pipeline.update import update_as_before
from rig.problems import Problem
from rig.recording.replay_queue import Reply, Request
from rig.store.failures import noting_failure
from rig.store.fingerprint import stored_summary
from rig.store.settings import load_settings
from rig.store.trials import only_trial
from rig.tracking.subjects import WhichPersonError


def replay(path: Path, request: Request) -> None:
    files, usual = only_trial(path), replace(lab_defaults(load_settings()), model=request.model)
    if not request.ask_who:
        with noting_failure(files, files.results):
            update_as_before(files, usual, request.asked)
    # A person's number that nobody has makes the replay stop, and list the people whom it found.
    elif summary := stored_summary(files.results):
        replay_trial(
            open_as_before(files, summary, usual, False, person=sys.maxsize, people=1), files.results
        )
    else:
        replay_trial(open_for_replay(files, replace(usual, person=sys.maxsize)), files.results)


def _as_utf8(error: object) -> Problem:
    """JSON can't hold every file's name, but it can hold a stored problem."""
    return Problem.restored(Problem.of(error).stored())


def main() -> None:
    trial, request = Path(sys.argv[1]), msgspec.json.decode(sys.argv[2], type=Request)
    failure, people = None, []
    with redirect_stdout(sys.stderr), collected_warnings() as warnings:
        try:
            replay(trial, request)
        except WhichPersonError as error:
            failure, people = _as_utf8(error), [candidate.description for candidate in error.candidates]
        except (RigError, CaptureError, OSError) as error:
            failure = _as_utf8(error)
    reply = Reply(failure, people, list(map(_as_utf8, warnings)))
    sys.stdout.buffer.write(b"\n" + msgspec.json.encode(reply))


if __name__ == "__main__":
    main()
