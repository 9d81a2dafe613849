"""Choosing whom to measure, among everyone who was seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rig.association.epipolar import LEAST_PROMINENCE
from rig.association.main_people import MINOR_SHARE
from rig.association.matching import picked
from rig.errors import InputError, RigError
from rig.model.motion import Keypoints
from rig.model.notes import Note
from rig.pose.in_picture import people_in_picture
from rig.problems import Problem
from rig.tracking.likeness import SAMPLE_FRAMES
from rig.tracking.people import LONGEST_GAP_S, Person, with_every_view
from triangulate import Floats, Rig

_RIVAL_PROMINENCE = 0.6
"""In one picture, anyone with this share of the first person's size and time in view could be the subject.
It was chosen, not fitted, and is about a child's height beside an adult's."""
_LEAST_MATCHED = 0.45
"""A camera that matches a smaller share of the sightings may have moved. Blind to one of two, it has 0.5."""
_MOST_SHOWN = 8
"""The most people, or absences, that one message lists."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """Enough about a person to tell them from the others."""

    description: str
    frame: int
    pixels: Floats
    """(camera, joint, 2) at that frame."""


class WhichPersonError(InputError):
    def __init__(self, message: object, /, *, candidates: Sequence[Candidate] = (), **fields: object) -> None:
        super().__init__(message, **fields)
        self.candidates = candidates

    def with_picture(self, path: object) -> "WhichPersonError":
        """The same question, which also says where a picture of the candidates was saved."""
        return WhichPersonError(self.code, candidates=self.candidates, **{**self.fields, "picture": path})


def subjects_in_picture(
    keypoints: Keypoints, number: int | None = None, count: int = 1
) -> tuple[list[Floats], tuple[Note, ...]]:
    """With one camera: (frame, joint, 2) of the person of that `number`, or of `count` who stand out.

    With them comes a note on who else was there.
    """
    people = people_in_picture(keypoints, max(_MOST_SHOWN, count, number or 0))
    if not people:
        raise RigError("nobody_in_picture")
    candidates = []
    for _, pixels in people:
        frames = np.flatnonzero(np.isfinite(pixels).any(axis=(1, 2)))
        frame = int(frames[len(frames) // 2])
        place = "around pixel ({:.0f}, {:.0f})".format(*np.nanmean(pixels[frame], axis=0))
        span = "from {:.1f} to {:.1f} s".format(*keypoints.time_s[frames[[0, -1]]])
        candidates.append(Candidate(f"{place}, {span}", frame, pixels[None, frame]))
    shares = np.array([prominence for prominence, _ in people]) / (people[0][0] or 1)
    likely = max(1, int((shares >= _RIVAL_PROMINENCE).sum()))
    chosen = _choose(number, count, candidates, likely, in_picture=True)
    others = [i for i, share in enumerate(shares) if share >= LEAST_PROMINENCE and i not in chosen]
    return [people[i][1] for i in chosen], _others(candidates, others)


def best_seen(rig: Rig, keypoints: Sequence[Keypoints], people: Sequence[Person]) -> Floats:
    """(camera, sighting, joint, 2) to judge the cameras by, in order of time: a sample of everyone inside.

    In a crowd, one person's view in one camera may well be of someone else. With nobody inside, the sample
    is of whoever is seen best.
    """
    some = [person for person in people if person.inside] or [max(people, key=lambda p: (p.rows >= 0).sum())]
    rows = np.concatenate([person.rows for person in some])
    # A camera that matched many of them is merely blind to the rest.
    suspects = np.flatnonzero((rows >= 0).mean(axis=0) < _LEAST_MATCHED).tolist()
    rows = np.concatenate([with_every_view(rig, keypoints, person, people, suspects) for person in some])
    step, frames = max(1, len(rows) // SAMPLE_FRAMES), np.concatenate([person.frames for person in some])
    return picked(keypoints, rows[::step][np.argsort(frames[::step], kind="stable")])


def subjects_in_room(
    people: Sequence[Person], keypoints: Sequence[Keypoints], number: int | None = None, count: int = 1
) -> tuple[list[Person], tuple[Note, ...]]:
    """The person of that `number`, or else the `count` who are inside the rig; and who else was there.

    Where one person may be two who took turns, each turn has a number, and so have they all together.
    """
    each = [turn for person in people for turn in person.turns or [person]]
    inside = [person for person in each if person.inside]
    rivals = [person for person in each if not person.inside and any(_rivals(person, one) for one in inside)]
    listed = [*inside, *rivals]
    listed += [person for person in people if person.inside and person.turns]
    listed += [person for person in each if person not in listed]
    candidates = [_candidate(person, keypoints, listed) for person in listed]
    # Whoever says how many people there are has settled what was in doubt.
    counted = ([listed.index(p) for p in some] for some in (inside, [p for p in people if p.inside]))
    chosen = next((some for some in counted if number is None and len(some) == count > 1), None)
    chosen = chosen or _choose(number, count, candidates, len(inside) + len(rivals), at_edge=bool(rivals))
    measured = [listed[i] for i in chosen]
    covered = [turn for person in measured for turn in person.turns or [person]]
    others = [i for i, person in enumerate(listed) if not person.turns and person not in covered]
    return measured, _others(candidates, others)


def absences(person: Person, time_s: Floats) -> tuple[Note, ...]:
    """Two people who look alike and take turns look like one who left and came back."""
    seen_s = time_s[person.frames]
    spans_s = [seen_s[i : i + 2].round(3).tolist() for i in np.flatnonzero(np.diff(seen_s) > LONGEST_GAP_S)]
    each, more = [Problem("absence", span_s=s) for s in spans_s[:_MOST_SHOWN]], len(spans_s) > _MOST_SHOWN
    return (Note("subject_absent", each=each, more=more, spans_s=spans_s),) if spans_s else ()


def _rivals(outsider: Person, insider: Person) -> bool:
    """A therapist may stand in the middle while the patient works at the edge. An onlooker keeps still."""
    return (
        outsider.among_cameras
        and len(outsider.frames) >= MINOR_SHARE * len(insider.frames)
        and outsider.movement >= MINOR_SHARE * insider.movement
    )


def _candidate(person: Person, keypoints: Sequence[Keypoints], listed: list[Person]) -> Candidate:
    views = (person.rows >= 0).sum(axis=1)
    best = np.flatnonzero(views == views.max())
    middle = best[len(best) // 2]
    where = "inside" if person.inside else "at the edge of" if person.among_cameras else "outside"
    who = "{} the rig at ({:.1f}, {:.1f}, {:.1f}) m".format(where, *person.place_m)
    if person.turns:
        numbers = " and ".join(str(listed.index(turn) + 1) for turn in person.turns)
        who = f"{numbers} together, if they are one person, whose build then measures differently"
    span = "from {:.1f} to {:.1f} s".format(*keypoints[0].time_s[person.frames[[0, -1]]])
    return Candidate(
        f"{who}, {span}", int(person.frames[middle]), picked(keypoints, person.rows[[middle]])[:, 0]
    )


def _others(candidates: list[Candidate], others: list[int]) -> tuple[Note, ...]:
    each = [Problem("other_person", number=i + 1, description=candidates[i].description) for i in others]
    more, numbers = len(others) > _MOST_SHOWN, [i + 1 for i in others]
    return (Note("others_present", each=each[:_MOST_SHOWN], more=more, people=numbers),) if others else ()


def _choose(
    number: int | None,
    count: int,
    candidates: list[Candidate],
    likely: int,
    in_picture: bool = False,
    at_edge: bool = False,
) -> list[int]:
    """The places of those to measure. The first `likely` candidates could each be the subject."""
    if number is not None and number <= len(candidates):
        return [number - 1]
    if number is None and count == likely:
        return list(range(likely))
    shown = candidates[: max(likely + 1, _MOST_SHOWN)]
    people = [Problem("listed_person", number=i + 1, description=c.description) for i, c in enumerate(shown)]
    where = {"in_picture": in_picture, "at_edge": at_edge, "picture": None}
    raise WhichPersonError(
        "which_person", candidates=shown, number=number, likely=likely, people=people, **where
    )
