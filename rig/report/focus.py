"""What a reader of a trial's results looks for first: the angles that were tested, and anything doubtful."""

from contextlib import suppress

from rig.analyses.movements import MUCH_REFUSED, Tested, other_side_moved, tested
from rig.errors import InputError
from rig.model.angles import Angle
from rig.model.reasons import main_reason
from rig.model.summary import Summary, angles_of
from rig.problems import for_paper

_MOST_UNLABELLED = 3


def in_focus(summary: Summary) -> tuple[list[Angle], tuple[str, ...]]:
    """The angles and sides that its labels name; or else those that moved most, and no sides."""
    if (test := _test(summary)) and test.angles:
        return test.angles_in(summary), test.sides

    def movement_deg(angle: Angle) -> float:
        sides = (summary["angles"][column] for column in angle.columns)
        return max((figures["range_deg"] or 0) * figures["measured_share"] for figures in sides)

    # A twist's range is mostly its error, and a heading's says only that the person turned.
    moved = [
        angle for angle in angles_of(summary) if movement_deg(angle) and not (angle.total or angle.heading)
    ]
    most = sorted(moved, key=movement_deg, reverse=True)[:_MOST_UNLABELLED]
    return [angle for angle in moved if angle in most], ()


def doubts(summary: Summary, on_paper: bool = False) -> list[str]:
    found = [finding["text"] for finding in sorted(summary["findings"], key=lambda f: f["code"] != "void")]
    found = for_paper(found, summary["findings"]) if on_paper else found
    if test := _test(summary):
        found += filter(None, [other_side_moved(test, summary)])
        for angle in test.angles_in(summary):
            for column, side in angle.sides.items():
                figures = summary["angles"][column]
                if side in ("", *test.sides) and (refused := 1 - figures["measured_share"]) > MUCH_REFUSED:
                    what, why = (
                        f"{side} {angle.title}".strip().capitalize(),
                        main_reason(figures["refused_share"]),
                    )
                    found.append(f"{what} has no reading in {refused:.0%} of the frames. {why}")
    return found


def _test(summary: Summary) -> Tested | None:
    labels = summary["labels"]
    for side in (labels.get("side", ""), "both"):
        with suppress(InputError):
            return tested("", labels.get("movement", ""), side)
    return None
