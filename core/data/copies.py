"""Rows that repeat one another beyond chance."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import pdtrc

from core.arrays import Bools, Floats, Ints, as_run
from core.data.dataset import Dataset
from core.data.exclusions import suggested_exclusions

Hashes = NDArray[np.uint64]

MIXER = np.uint64(0x9E3779B97F4A7C15)  # any large odd number
RARE = 0.01  # other rows expected to equal a row, if its columns were unrelated
RELATED = 10  # related columns make equal rows up to about this many times as common
LEVEL = 0.001
SCREENED_COLUMNS, SCREENING_ROWS = 50, 1_000

_found: WeakKeyDictionary[Dataset, Ints | None] = WeakKeyDictionary()


def originals(dataset: Dataset) -> Ints | None:
    """For each row, the position of the first row that it is a copy of, or else its own.

    None when there are no copies. An identifier or a date that never repeats is not compared,
    since a copy is often given a new one.
    """
    if dataset not in _found:
        _found[dataset] = _originals(dataset.frame.drop(columns=_labels(dataset)))
    return _found[dataset]


def would_be_copies(dataset: Dataset, counts: str) -> bool:
    """Whether rows that come with a frequency are too fine-grained to repeat by nature."""
    first = dataset.frame.iloc[:SCREENING_ROWS]
    rows = pd.concat([first, first[first[counts] > 1]])
    return _originals(rows.drop(columns=[counts, *_labels(dataset)])) is not None


def _labels(dataset: Dataset) -> list[str]:
    return [name for name in suggested_exclusions(dataset) if dataset.frame[name].is_unique]


def _originals(frame: pd.DataFrame) -> Ints | None:
    if frame.shape[1] < 2 or not _any_tied(frame):
        return None
    whole = _row_hashes(frame, frame.shape[1])
    _, firsts, patterns, sizes = np.unique(whole, True, True, True)
    distinct, whole = frame.iloc[firsts], whole[firsts]
    expected, collisions = np.full(len(firsts), float(len(frame))), []
    for place in range(frame.shape[1]):
        chances = _chance_of_match(_hashes(distinct, place))
        expected *= chances
        collisions.append(chances.mean())
    # Related columns make that too low, and they tend to stand side by side.
    left = _row_hashes(distinct, frame.shape[1] // 2)
    halves = _chance_of_match(left) * _chance_of_match(whole - left)
    expected = np.maximum(expected, len(frame) * halves)
    # Rows that are equal but for the finest column count
    # as tries at matching it too.
    finest, *others = np.argsort(collisions)[:SCREENED_COLUMNS]
    cells = _hashes(distinct, finest)
    rivals = pd.factorize(whole - cells)[0]
    expected = np.maximum(expected, (np.bincount(rivals)[rivals] - 1) * _chance_of_match(cells))
    rare = expected < RARE
    repeated = rare & (sizes > 1)

    def beyond_chance(found: Bools) -> bool:
        return bool(
            found.any() and pdtrc(found.sum() - 1, RELATED * expected[rare].sum() / 2) < LEVEL
        )

    if not beyond_chance(repeated):
        return None
    copied = repeated.copy()
    for place in others:  # a row that repeats by nature has near twins too
        copied &= ~pd.Index(whole - _hashes(distinct, place)).duplicated(keep=False)
    if 2 * copied.sum() <= repeated.sum() or not beyond_chance(copied):
        return None
    return np.where(copied[patterns], firsts[patterns], np.arange(len(frame)))


def _chance_of_match(cells: Hashes) -> Floats:
    """That another of these rows has the same value. A rare value counts as an average one."""
    codes = pd.factorize(cells)[0]
    shares = (np.bincount(codes)[codes] - 1) / max(len(codes) - 1, 1)
    return np.asarray(np.maximum(shares, shares.mean()))


def _any_tied(frame: pd.DataFrame) -> bool:
    """A quick look, finest columns first, that clears most tables after two of them."""
    variety = frame.iloc[:SCREENING_ROWS, :SCREENED_COLUMNS].nunique().to_numpy()
    rows, keys = np.arange(len(frame)), np.zeros(len(frame), np.uint64)
    for done, place in enumerate(np.argsort(-variety)):
        cells = frame.iloc[as_run(rows), place]
        if cells.dtype != np.float64:  # whose bits will do
            cells = pd.util.hash_pandas_object(cells, index=False)
        keys *= MIXER
        keys += cells.to_numpy().view(np.uint64)
        keys ^= keys >> np.uint64(32)
        if done and np.diff(np.sort(keys)).all():
            return False
        if done > 1:  # finding the tied rows costs more than two more columns
            tied = pd.Index(keys).duplicated(keep=False)
            rows, keys = rows[tied], keys[tied]
    return True


def _row_hashes(frame: pd.DataFrame, columns: int) -> Hashes:
    return sum((_hashes(frame, place) for place in range(1, columns)), _hashes(frame, 0))


def _hashes(frame: pd.DataFrame, place: int) -> Hashes:
    """Hashed again with the column's place, so that a sum tells which column holds which value."""
    cells = pd.util.hash_pandas_object(frame.iloc[:, place], index=False).to_numpy()
    return pd.util.hash_array(cells + np.uint64(place + 1))
