"""Reading back a table that an analysis wrote in its own folder among a trial's results."""

from pathlib import Path

import pandas as pd

from rig.store.results import DamagedResultsError, whole_results
from rig.store.staging import altered_files


def read_own_table(results: Path, analysis: str, name: str) -> pd.DataFrame:
    """One that was edited since is refused, as the results' other tables are."""
    whole, path = whole_results(results), results / analysis / name
    if path.relative_to(whole).as_posix() in altered_files(whole):
        raise DamagedResultsError("results_changed", folder=results, cause=f"{name} is not as it was written")
    return pd.read_csv(path)
