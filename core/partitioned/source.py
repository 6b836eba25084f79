"""A folder, a pattern of files or a Dask frame, and passes over its rows."""

import glob
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from core.arrays import Bools, Ints
from core.data.dataset import Dataset
from core.data.sampling import sample_rows
from core.errors import InputError
from core.partitioned.text_files import PARTITION_BYTES, TextFormat
from core.progress import Progress, part, silent
from core.read_options import Conventions, ReadOptions
from core.reading.frames import from_frame
from core.reading.number_columns import PLAIN_GAPS

T = TypeVar("T")

SAMPLE_ROWS, SAMPLE_CELLS = 200_000, 8_000_000
# The sample is drawn in runs, so that drift, and groups or copies that lie together, show in it.
RUN_ROWS = 100
RARE_ROWS = 10
BATCH = 8  # partitions for each worker between two reports of progress
LOCAL_WORKERS = 2  # each holds a partition, so more would cost memory
PARQUET, TEXT = (".parquet", ".pq", ".parq"), (".csv", ".tsv", ".txt", ".csv.gz", ".part")


def is_partitioned(table: Any) -> bool:
    if not isinstance(table, str | Path):
        return hasattr(table, "npartitions") and hasattr(table, "columns")
    return Path(table).is_dir() or (glob.has_magic(str(table)) and not Path(table).exists())


def _dask(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError("A folder or pattern needs Dask: pip install 'linlens[dask]'.") from None


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Without an address, Dask uses the client already in use, or threads of this process."""
    if address is None:
        yield
        return
    try:
        client = _dask("distributed").Client(address)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.", "scheduler") from error
    with client:
        yield


def files_of(place: str | Path) -> list[Path]:
    """Those named with _ or a dot first are other programs' bookkeeping."""
    folder = Path(place).is_dir()
    pattern = f"{glob.escape(str(place))}/**/*" if folder else str(place)
    found = [Path(each) for each in glob.glob(pattern, recursive=True)]  # noqa: PTH207
    found = [each for each in found if each.is_file() and not each.name.startswith(("_", "."))]
    found = [each for each in found if not folder or each.name.lower().endswith(PARQUET + TEXT)]
    if not found:
        raise InputError(f"There is no Parquet or CSV file in {place}.")
    return sorted(found, key=lambda path: _dask("dask.utils").natural_sort_key(str(path)))


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    frame: Any  # of Dask; cells of text files stay text until each block is typed
    options: ReadOptions

    @classmethod
    def of(cls, table: Any, **reading: Any) -> Self:
        options = ReadOptions.checked(**reading)
        if not isinstance(table, str | Path):
            return cls("table", table, options)
        files, frames = files_of(table), _dask("dask.dataframe")
        parquet = {path.name.lower().endswith(PARQUET) for path in files}
        if len(parquet) > 1:
            raise InputError(
                f"{table} holds both Parquet and text files. Name one kind by a pattern."
            )
        with _reading():
            if parquet.pop():
                own = frames.read_parquet(
                    list(map(str, files)), blocksize=PARTITION_BYTES, index=False
                )
            else:
                own = _text_frame(files, options)
        return cls(Path(table).name or str(table), own, options)

    @cached_property
    def starts(self) -> Ints:
        """Each partition's first row, from 0, and then the number of rows."""
        with _reading():
            lengths = _compute([self.frame.map_partitions(len)])[0]
        return np.append(0, np.cumsum(np.atleast_1d(lengths), dtype=np.int64))

    def __len__(self) -> int:
        return int(self.starts[-1])

    def each(
        self,
        work: Callable[[pd.DataFrame, int], T],
        progress: Progress = silent,
        step: str = "",
        columns: list[Any] | None = None,
    ) -> Iterator[T]:
        """`work` on each partition and its first row, in order. Only its results are moved."""
        parts = (self.frame if columns is None else self.frame[columns]).to_delayed()
        task, size = _dask("dask").delayed(work), BATCH * _workers()
        for first in range(0, len(parts), size):
            progress(first / len(parts), step)
            batch = zip(parts[first : first + size], self.starts[first:].tolist(), strict=False)
            with _reading():
                results = _compute([task(frame, start) for frame, start in batch])
            yield from results

    def in_order(self) -> Iterator[pd.DataFrame]:
        """The partitions themselves, one at a time, with their rows numbered from 1."""
        start = 1
        for each in self.frame.to_delayed():
            with _reading():
                [frame] = _compute([each])
            yield frame.set_axis(pd.RangeIndex(start, start := start + len(frame)))

    @property
    def conventions(self) -> dict[str, Any]:
        """What the options say of numbers and dates."""
        return self.options.model_dump(include={"decimal", "date_order"}, exclude_none=True)

    def sample(self, seed: int, progress: Progress) -> Dataset:
        """All the rows, if they are few enough."""
        progress(0, "Counting the rows")
        most = min(SAMPLE_ROWS, SAMPLE_CELLS // len(self.frame.columns))
        runs = sample_rows(-(-len(self) // RUN_ROWS), most // RUN_ROWS, seed)
        drawn = self.each(partial(_in_runs, runs), part(progress, 0.3, 1), "Drawing a sample")
        frame, spare = (pd.concat(pieces) for pieces in zip(*drawn, strict=True))
        frame = _completed(frame, spare.drop(index=frame.index, errors="ignore"))
        if frame.empty:
            raise InputError(f"{self.name} has no rows.")
        like = Conventions(**self.conventions)
        dataset = from_frame(frame, name=self.name, kinds=self.options.kinds, like=like)
        whole = len(frame) == len(self)
        return dataset if whole else replace(dataset, name=f"a sample of {self.name}")


def _in_runs(runs: Ints, frame: pd.DataFrame, start: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sampled rows, and a few that show each column's second value and its empty cells."""
    rows = start + np.arange(len(frame))
    frame, telling = frame.set_axis(rows + 1), list(range(min(len(frame), 1)))
    for _, cells in frame.items() if len(frame) else ():
        for rare in (_differing(cells, cells.iloc[0]), _empty(cells)):
            telling += np.flatnonzero(rare)[:RARE_ROWS].tolist()
    return frame[np.isin(rows // RUN_ROWS, runs)], frame.iloc[sorted(set(telling))]


def _completed(sample: pd.DataFrame, spare: pd.DataFrame) -> pd.DataFrame:
    """So that no column passes for constant, or for complete, only because of the draw."""
    wanted = np.zeros(len(spare), dtype=np.bool_)
    for name, cells in sample.items() if len(sample) else ():
        if not _differing(cells, cells.iloc[0]).any():
            wanted[np.flatnonzero(_differing(spare[name], cells.iloc[0]))[:RUN_ROWS]] = True
        if not _empty(cells).any():
            wanted[np.flatnonzero(_empty(spare[name]))[:RARE_ROWS]] = True
    return pd.concat([sample, spare[wanted]]).sort_index()


def _differing(cells: "pd.Series[Any]", value: Any) -> Bools:
    return (cells.notna() if pd.isna(value) else cells.ne(value).fillna(True)).to_numpy(np.bool_)


def _empty(cells: "pd.Series[Any]") -> Bools:
    written = cells.isin(PLAIN_GAPS) if cells.dtype.kind == "O" else False
    return (cells.isna() | written).to_numpy(np.bool_)


def _text_frame(files: list[Path], options: ReadOptions) -> Any:
    largest = max(files, key=lambda path: path.stat().st_size)
    text = TextFormat.of(largest, options)
    names, cut = text.names(largest), _dask("dask").delayed(text.pieces)
    pieces = [*chain.from_iterable(_compute([cut(path.resolve(), names) for path in files]))]
    empty = pd.DataFrame(columns=names, dtype=str)
    return _dask("dask.dataframe").from_map(text.rows, pieces, names=names, meta=empty)


def _workers() -> int:
    client = getattr(_dask("dask.base").get_scheduler(), "__self__", None)
    return max(sum(client.nthreads().values()), 1) if client else LOCAL_WORKERS


def _compute(tasks: list[Any]) -> list[Any]:
    dask = _dask("dask")
    local = {} if _dask("dask.base").get_scheduler() else {"num_workers": LOCAL_WORKERS}
    return list(dask.compute(*tasks, **local))


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, KeyError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"The files cannot be read as one table: {cause}") from error
