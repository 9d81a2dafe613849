"""`tidy.parquet` and `tidy.csv`, written a trial at a time, so that memory doesn't grow with the study.

The Parquet file's metadata says where each trial's rows lie in both, and what they were made from. So the
next run copies the rows of every trial that is unchanged.
"""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from capture.atomic import atomic_write
from rig.errors import InputError
from rig.formats.tidy import CSV_HEADER, SCHEMA, TrialMeans, batches_of, csv_bytes
from rig.model.summary import this_version
from rig.store.results import whole_results
from rig.store.staging import MANIFEST
from rig.store.studies import TIDY_CSV, TIDY_MARK, TIDY_PARQUET
from rig.studies.means import Variable
from rig.studies.rows import RowRun
from triangulate import Floats

VERSION = 1


class _Batch(msgspec.Struct, array_like=True):
    row_group: int
    csv_start: int
    csv_length: int
    csv_crc: int


class _Part(msgspec.Struct):
    """One person's rows."""

    rate_hz: float
    batches: list[_Batch]


class _Contents(msgspec.Struct):
    version: int
    parts: dict[str, _Part]
    """By `part_key`."""


def part_key(results: Path, cells: Mapping[str, str]) -> str:
    """A hash of all that a trial's rows follow from. The manifest has the hash of each of its tables."""
    digest = hashlib.sha256(repr((this_version(), sorted(cells.items()))).encode())
    for file in (whole_results(results) / MANIFEST, results / "summary.json"):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:32]


class TidyWriter:
    """Both files as they are being written, beside those of the run before."""

    def __init__(self, folder: Path, parquet: Any, csv: IO[bytes], opened: ExitStack) -> None:
        self._parquet, self._csv, self._row_groups = parquet, csv, 0
        self.parts: dict[str, _Part] = {}
        self._earlier: dict[str, _Part] = {}
        with suppress(OSError, InputError):
            parts = _contents(folder / TIDY_PARQUET).parts
            self._earlier_parquet = opened.enter_context(
                pq.ParquetFile(folder / TIDY_PARQUET, page_checksum_verification=True)
            )
            self._earlier_csv = opened.enter_context((folder / TIDY_CSV).open("rb"))
            self._earlier = parts

    def copy(self, key: str) -> tuple[float, dict[Variable, Floats]] | None:
        """Take over a trial's rows, and give its rate and its means; or None if they must be made anew."""
        if not (part := self._earlier.get(key)) or not part.batches:
            return None
        # Rows can't be taken back, so all of a trial's are read once before any is written.
        try:
            first = self._earlier_batch(part.batches[0])
            for place in part.batches[1:]:
                self._earlier_batch(place)
        except (OSError, pa.ArrowException):
            return None
        batches = chain([first], map(self._earlier_batch, part.batches[1:]))
        texts = map(self._text, part.batches)
        return part.rate_hz, self._write(key, part.rate_hz, zip(batches, texts, strict=True))

    def add(
        self, key: str, cells: Mapping[str, str], rate_hz: float, runs: Iterable[RowRun]
    ) -> dict[Variable, Floats]:
        """Write a trial's rows, and give its means."""
        return self._write(key, rate_hz, ((batch, None) for batch in batches_of(cells, runs)))

    def _earlier_batch(self, place: _Batch) -> Any:
        table = self._earlier_parquet.read_row_group(place.row_group, use_threads=False)
        return table.combine_chunks().to_batches()[0]

    def _text(self, place: _Batch) -> bytes | None:
        """None if the CSV has been edited there."""
        self._earlier_csv.seek(place.csv_start)
        text = self._earlier_csv.read(place.csv_length)
        return text if zlib.crc32(text) == place.csv_crc else None

    def _write(
        self, key: str, rate_hz: float, batches: Iterable[tuple[Any, bytes | None]]
    ) -> dict[Variable, Floats]:
        means, places = TrialMeans(), []
        for batch, copied in batches:
            text = copied or csv_bytes(batch)
            places.append(_Batch(self._row_groups, self._csv.tell(), len(text), zlib.crc32(text)))
            self._csv.write(text)
            self._parquet.write_batch(batch, row_group_size=len(batch))
            self._row_groups += 1
            means.add(batch)
        self.parts[key] = _Part(rate_hz, places)
        return means.means()


@contextmanager
def writing_tidy(folder: Path) -> Iterator[TidyWriter]:
    """Both files take the place of the earlier ones if the block ends well."""
    with (
        atomic_write(folder / TIDY_PARQUET) as parquet_draft,
        atomic_write(folder / TIDY_CSV) as csv_draft,
        csv_draft.open("wb") as csv,
        pq.ParquetWriter(parquet_draft, SCHEMA, compression="zstd", write_page_checksum=True) as parquet,
        ExitStack() as opened,
    ):
        csv.write(CSV_HEADER)
        yield (writer := TidyWriter(folder, parquet, csv, opened))
        parquet.add_key_value_metadata({TIDY_MARK: msgspec.json.encode(_Contents(VERSION, writer.parts))})


def read_tidy(folder: Path, wanted: Mapping[str, Iterable[object]]) -> pd.DataFrame:
    """The rows that have one of these values in each of these columns. Only they are held in memory."""
    if unknown := sorted(wanted.keys() - set(SCHEMA.names)):
        raise InputError("tidy_column_unknown", unknown=unknown, known=SCHEMA.names)
    path = folder / TIDY_PARQUET
    _contents(path)
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            groups = (_chosen(file.read_row_group(number), wanted) for number in range(file.num_row_groups))
            table: pd.DataFrame = pa.concat_tables([SCHEMA.empty_table(), *groups]).to_pandas()
    except (OSError, pa.ArrowException) as error:
        raise InputError("study_unreadable", path=path, cause=error) from None
    for name in table.select_dtypes("category"):
        table[name] = table[name].cat.remove_unused_categories()
    return table.astype({"cycle": "Int32", "percent": "Int32"})


def _chosen(table: Any, wanted: Mapping[str, Iterable[object]]) -> Any:
    for name, values in wanted.items():
        cells = [str(value) if pa.types.is_dictionary(table[name].type) else value for value in values]
        table = table.filter(pc.is_in(table[name], pa.array(cells)))
    return table


def _contents(path: Path) -> _Contents:
    try:
        stored = msgspec.json.decode((pq.read_metadata(path).metadata or {})[TIDY_MARK])
        if stored["version"] <= VERSION:
            return msgspec.convert(stored, _Contents)
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise InputError("study_unreadable", path=path, cause=error) from None
    raise InputError("written_by_newer_release", path=path)
