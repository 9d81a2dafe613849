"""A study's long table as Arrow batches, which pyarrow writes as Parquet and as CSV."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rig.formats.tables import as_text
from rig.model.bias import COLUMN
from rig.model.labels import LABEL_COLUMNS
from rig.signal.averages import mean_of_most
from rig.studies.means import Variable
from rig.studies.rows import PERCENTS, REFUSALS, RowRun
from triangulate import Floats

_TEXT = pa.dictionary(pa.int32(), pa.string())
_OF_TRIAL = ("trial", "person", *LABEL_COLUMNS, "method", COLUMN)
_OF_RUN = ("kind", "measure", "variable", "side", "span")
SCHEMA = pa.schema(
    [
        *((name, _TEXT) for name in (*_OF_TRIAL, *_OF_RUN)),
        ("cycle", pa.int32()),
        ("percent", pa.int32()),
        *((name, pa.float64()) for name in ("time_s", "value", "sd", "bias_deg")),
        *((name, _TEXT) for name in ("unit", "refusal", "left_out")),
    ]
)
CSV_HEADER = (",".join(SCHEMA.names) + "\n").encode()

_ROWS_AT_ONCE = 200_000
"""About 20 MB as arrays, and as much again as text. A longer trial is written in several batches."""
_DECIMALS = {"deg": 3, "deg/s": 2, "m": 5, "N*m/kg": 4, "W/kg": 4}
"""By unit, as a trial's own tables have them."""
_OTHER_DECIMALS = 9
"""Enough for an EMG's envelope in volts."""


def batches_of(trial: Mapping[str, str], runs: Iterable[RowRun]) -> Iterator[Any]:
    """`trial` has the cells that all its rows share. No run is split between two batches."""
    waiting: list[RowRun] = []
    rows = 0
    for run in runs:
        waiting.append(run)
        rows += len(run.value)
        if rows >= _ROWS_AT_ONCE:
            yield _batch(trial, waiting)
            waiting, rows = [], 0
    if waiting:
        yield _batch(trial, waiting)


def csv_bytes(batch: Any) -> bytes:
    """Its rows without a header, and with no text that a spreadsheet would run as a formula."""
    columns = [
        pa.DictionaryArray.from_arrays(
            column.indices, pa.array(map(as_text, column.dictionary.to_pylist()), pa.string())
        )
        if column.type == _TEXT
        else column
        for column in batch.columns
    ]
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, batch_size=16_384)
    pyarrow.csv.write_csv(pa.record_batch(columns, schema=SCHEMA), sink, options)
    return bytes(sink.getvalue())


class TrialMeans:
    """Gathers one trial's outcomes and angles' cycles, batch by batch, and averages those that count."""

    def __init__(self) -> None:
        self._stacks: dict[Variable, list[Floats]] = {}

    def add(self, batch: Any) -> None:
        percent = batch["percent"].to_numpy(zero_copy_only=False)
        cycle_begins = (percent == 0) & _holds(batch["measure"], "angle")
        counts = batch["left_out"].is_null().to_numpy(zero_copy_only=False)
        starts = np.flatnonzero((cycle_begins | _holds(batch["kind"], "outcome")) & counts)
        firsts, values = batch.take(starts), batch["value"].to_numpy(zero_copy_only=False)
        names = (firsts[name].dictionary_decode().fill_null("").to_pylist() for name in Variable._fields[:-1])
        for start, *variable in zip(starts.tolist(), *names, strict=True):
            run = values[start : start + (len(PERCENTS) if cycle_begins[start] else 1)]
            if np.isfinite(run).any():
                self._stacks.setdefault(Variable(*variable), []).append(run.copy())

    def means(self) -> dict[Variable, Floats]:
        found = {variable: mean_of_most(np.array(stack)) for variable, stack in self._stacks.items()}
        return {variable: mean for variable, mean in found.items() if np.isfinite(mean).any()}


def _holds(column: Any, text: str) -> Any:
    texts = column.dictionary.to_pylist()
    return column.indices.to_numpy() == (texts.index(text) if text in texts else -1)


def _batch(trial: Mapping[str, str], runs: Sequence[RowRun]) -> Any:
    lengths = np.array([len(run.value) for run in runs])
    columns = {name: _texts([trial[name]], [lengths.sum()]) for name in _OF_TRIAL}
    for name in (*_OF_RUN, "unit", "left_out"):
        columns[name] = _texts([getattr(run, name) for run in runs], lengths)
    cycle = np.repeat([run.cycle for run in runs], lengths).astype(np.int32)
    columns["cycle"] = pa.array(cycle, mask=cycle == 0)
    percent = (np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)).astype(np.int32)
    columns["percent"] = pa.array(percent, mask=np.repeat([run.kind != "cycle" for run in runs], lengths))
    columns["time_s"] = pa.array(np.concatenate([run.time_s for run in runs]).round(6), from_pandas=True)
    for name in ("value", "sd"):
        parts = [getattr(run, name).round(_DECIMALS.get(run.unit, _OTHER_DECIMALS)) for run in runs]
        columns[name] = pa.array(np.concatenate(parts) + 0.0, from_pandas=True)
    bias_deg = np.repeat([run.bias_deg for run in runs], lengths)
    columns["bias_deg"] = pa.array(bias_deg, pa.float64(), mask=bias_deg == 0)
    refusals = np.concatenate([run.refusals for run in runs]).astype(np.int32)
    columns["refusal"] = pa.DictionaryArray.from_arrays(refusals - 1, REFUSALS[1:], mask=refusals == 0)
    return pa.record_batch([columns[name] for name in SCHEMA.names], schema=SCHEMA)


def _texts(cells: Sequence[str], lengths: Any) -> Any:
    """Each cell repeated so many times. An empty text is a missing value."""
    codes = {text: code for code, text in enumerate(dict.fromkeys(filter(None, cells)))}
    indices = np.repeat([codes.get(cell, -1) for cell in cells], lengths).astype(np.int32)
    texts = pa.array([text.encode(errors="replace") for text in codes], pa.string())
    return pa.DictionaryArray.from_arrays(indices, texts, mask=indices < 0)
