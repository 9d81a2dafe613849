"""The words of every problem, from the TOML files in this folder. CONTRIBUTING.md says how to add one."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

Reader = Literal["terminal", "page", "paper"]
"""A page is the console, a report, a sheet or a table: anything whose reader has no command line.

Paper is a patient's printed copy. Its reader knows none of the lab's files, and has no step to take.
"""

FILES = Path(__file__).parent

_IN_A_TERMINAL = "This takes a terminal: run `{}` there, and it says what to give."


@dataclass(frozen=True)
class Wording:
    """One problem's templates, which `rig.problems.template` fills."""

    fact: str = ""
    """What is wrong, or what was done."""
    step: str = ""
    """What to do about it."""
    page_fact: str = ""
    """The fact for a page, if the terminal's names a flag."""
    page_step: str = ""
    """The step for a page, if its reader can't take the terminal's."""
    only_in: str = ""
    """In place of `page_step`, where a page offers no remedy: the command that does, as `rig replay`."""
    paper: str | None = None
    """For a patient's copy, if the fact names a file. It is empty for a note that only concerns the lab."""
    no_step: bool = False
    """There is nothing to do: the entry only informs, or is a part of another's sentence."""
    data: Sequence[str] = ()
    """Fields that are kept for programs, and that no wording shows."""

    def step_for(self, reader: Reader) -> str:
        if reader == "terminal":
            return self.step
        return _IN_A_TERMINAL.format(self.only_in) if self.only_in else self.page_step or self.step

    def template(self, reader: Reader) -> str:
        """The fact and then the step. A page shows in quotation marks what a terminal has in backticks."""
        if reader == "paper":
            # A step that is only a field hands on another problem, whose fact belongs to this one's.
            cause = self.step if re.fullmatch(r"\{\w+\}", self.step) else ""
            return f"{self.page_fact or self.fact} {cause}".strip() if self.paper is None else self.paper
        fact = (reader == "page" and self.page_fact) or self.fact
        space = "" if fact.endswith("\n") else " "
        whole = f"{fact}{space}{self.step_for(reader)}".strip(" ")
        return re.sub(r"`([^`]*)`", r"“\1”", whole) if reader == "page" else whole


@cache
def entries() -> Mapping[str, Wording]:
    """Every entry by its code. The files are read when the first problem is worded."""
    return {
        code: Wording(**keys)
        for file in sorted(FILES.glob("*.toml"))
        for code, keys in tomllib.loads(file.read_text(encoding="utf-8")).items()
    }
