"""What the page can do: to the cameras, and to the trials on disk."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from rig.console.archive import BUSY, Archive, State
from rig.console.visits import make_sheet
from rig.errors import InputError, RigError
from rig.model.visit import Typed
from rig.recording.session import Session

_Label = Annotated[str, msgspec.Meta(max_length=200)]
_Comment = Annotated[str, msgspec.Meta(max_length=2000)]
_LabelName = Literal["subject", "movement", "side", "effort"]


class _SetLabel(msgspec.Struct, tag="label"):
    """Sent as it is typed, since another screen may be what starts the next trial."""

    name: _LabelName
    text: _Label
    replaces: list[str]
    """The values that the typist has seen. Any other was typed later, and stays."""


class _Start(msgspec.Struct, tag="start"):
    labels: dict[_LabelName, _Label]
    """As the screen showed them."""


class _Stop(msgspec.Struct, tag="stop"):
    trial: str
    """The one that the screen showed. A late request must not cut the next short."""


class _Mark(msgspec.Struct, tag="mark"): ...


class _Calibrate(msgspec.Struct, tag="calibrate"):
    square_mm: float
    fisheye: bool = False


class _Walk(msgspec.Struct, tag="walk"):
    height_m: float | None = None
    tape: tuple[str, str, float] | None = None
    keep_lenses: bool = False


class _Agree(msgspec.Struct, tag="agree"): ...


class _BringBack(msgspec.Struct, tag="bring_back"):
    file: str
    losses: list[str]
    """Those that the screen showed, and so were agreed to."""


class _MoveOn(msgspec.Struct, tag="move_on"):
    phase: str
    """The one to end. If it has just ended by itself, the next must not be skipped."""


class _Cancel(msgspec.Struct, tag="cancel"): ...


class _ChooseAngles(msgspec.Struct, tag="angles"):
    titles: tuple[_Label, ...]


class _End(msgspec.Struct, tag="end"): ...


class _Amend(msgspec.Struct, tag="amend"):
    """Only what was changed, so that a lagging screen undoes nothing."""

    trial: str
    labels: dict[Literal[_LabelName, "side_confirmed"], _Label] = {}
    typed: dict[Typed, _Comment] = {}
    """The examiner and the comment, which are kept as labels too."""
    void: bool | UnsetType = UNSET
    start_s: float | UnsetType | None = UNSET
    end_s: float | UnsetType | None = UNSET
    person: int | UnsetType = UNSET


class _Process(msgspec.Struct, tag="process"):
    trial: str
    ask_who: bool = False


class _CorrectEvents(msgspec.Struct, tag="events"):
    trial: str
    events: list[dict[str, Any]] | None
    """All of them. None goes back to the detected ones."""


class _Sheet(msgspec.Struct, tag="sheet"):
    subject: _Label
    date: _Label
    previous: _Label = ""
    typed: dict[Typed, _Comment] = {}


_ForCameras = (
    _SetLabel
    | _Start
    | _Stop
    | _Mark
    | _Calibrate
    | _Walk
    | _Agree
    | _BringBack
    | _MoveOn
    | _Cancel
    | _ChooseAngles
    | _End
)
Command = _ForCameras | _Amend | _Process | _CorrectEvents | _Sheet


def obey(command: Command, archive: Archive, session: Session | None) -> State | None:
    """Returns the reply, if there is more to say than that it was done."""
    if session:
        session.by_hand = True
    match command:
        case _Amend():
            given = msgspec.structs.asdict(command)
            settings = {
                name: given[name]
                for name in ("void", "start_s", "end_s", "person")
                if given[name] is not UNSET
            }
            archive.amend(
                archive.find(command.trial),
                {name: text.strip() for name, text in (*command.labels.items(), *command.typed.items())},
                settings,
            )
        case _Process():
            archive.process(archive.find(command.trial), command.ask_who)
        case _CorrectEvents():
            _correct_events(archive, command)
        case _Sheet():
            sheet = make_sheet(archive, command.subject, command.date, command.previous, command.typed)
            return {"page": archive.url(sheet)}
        case _ if session:
            _steer(session, command)
        case _:
            raise RigError("no_cameras_open")
    return None


def _correct_events(archive: Archive, command: _CorrectEvents) -> None:
    from rig.console.events import replace_events
    from rig.model.events import Event

    trial = archive.find(command.trial)
    if archive.status(trial) in BUSY:
        raise RigError("trial_being_processed")
    replace_events(archive.results(trial), msgspec.convert(command.events, list[Event] | None))
    archive.process(trial, asked=False)


def _steer(session: Session, command: _ForCameras) -> None:
    run = session.calibration_run
    match command:
        case _SetLabel():
            session.set_label(command.name, command.text, command.replaces)
        case _Start():
            session.start_trial({str(name): text for name, text in command.labels.items()})
        case _Stop():
            session.stop_trial(command.trial)
        case _Mark():
            session.capture.mark()
        case _Calibrate():
            _calibrate(session, command)
        case _Walk():
            _walk(session, command)
        case _Agree() if run:
            run.agree()
        case _BringBack():
            from rig.console.calibrations import take_offer

            take_offer(session, command.file, command.losses)
        case _MoveOn() if run and run.guiding.phase == command.phase:
            run.move_on()
        case _Cancel() if run:
            run.cancel()
        case _ChooseAngles():
            session.remember(live_angles=command.titles)
        case _End():
            session.end()


def _calibrate(session: Session, command: _Calibrate) -> None:
    from rig.calibration.board_facts import BoardFacts
    from rig.recording.calibration_run import BoardJob
    from rig.store.replacing import NO_CONSENT

    facts = BoardFacts(command.square_mm, session.settings.board.squares)
    job = session.board_job or BoardJob(facts, session.calibration_destination)
    method = replace(job.method, lens="fisheye" if command.fisheye else "standard")
    facts = replace(job.facts, square_mm=command.square_mm)
    session.start_calibration(
        replace(job, facts=facts, method=method, floor=True, seconds=None, consent=NO_CONSENT)
    )
    session.remember(square_mm=command.square_mm, fisheye=command.fisheye)


def _walk(session: Session, command: _Walk) -> None:
    from rig.calibration.verdict import Tape
    from rig.pipeline.options import lab_defaults
    from rig.recording.calibration_run import WalkJob

    # Now, and not when the walk is over.
    tape = Tape(*command.tape) if command.tape else None
    if tape:
        tape.check_against([camera.name for camera in session.capture.status()])
    elif not 0.5 <= (command.height_m or 0) <= 2.5:
        raise InputError("walker_height_missing")
    if session.capture.count < 2:
        raise InputError("walk_needs_two_cameras")
    options = replace(lab_defaults(session.settings), model=session.choices.model)
    lenses = session.calibration if command.keep_lenses else None
    session.start_calibration(
        WalkJob(session.calibration_destination, options, command.height_m, tape, lenses)
    )
