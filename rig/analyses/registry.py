"""Every analysis: each folder here that has an `analysis.py`."""

from functools import cache
from importlib import import_module
from pathlib import Path

from rig.analyses.analysis import Analysis, Task
from rig.model.summary import Summary


@cache
def analyses() -> dict[str, Analysis]:
    """By name."""
    folders = sorted(file.parent.name for file in Path(__file__).parent.glob("*/analysis.py"))
    found = (import_module(f"{__package__}.{folder}.analysis").ANALYSIS for folder in folders)
    return {analysis.name: analysis for analysis in found}


def analyses_for(task: Task) -> list[Analysis]:
    return [analysis for analysis in analyses().values() if analysis.serves(task)]


def analyses_in(summary: Summary) -> list[Analysis]:
    """Those whose figures these results have."""
    return [analysis for analysis in analyses().values() if analysis.is_in(summary)]
