"""How figures are shown, in a terminal and on a page."""

from collections.abc import Iterable, Sequence

SIDE_COLOURS = {"left": "#1f6fb5", "right": "#c8551b", "": "#2b3a42"}
"""Blue and orange stay apart for most colour-blind readers."""
LEFT_COLOUR, RIGHT_COLOUR, INK_COLOUR = SIDE_COLOURS.values()


def number(value: float | None, decimals: int = 1, unit: str = "") -> str:
    """A figure for a table, with a dash for none."""
    if value is None or value != value:
        return "–"
    return f"{round(value, decimals) + 0.0:.{decimals}f}{unit}"


def signed(value: float, decimals: int) -> str:
    """A difference, with its plus sign."""
    return "+" * (round(value, decimals) > 0) + number(value, decimals)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def listed(items: Iterable[str], word: str = "and") -> str:
    *firsts, last = items
    return f"{', '.join(firsts)} {word} {last}" if firsts else last


def table_text(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
