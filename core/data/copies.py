"""Rows that repeat one another beyond chance."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from core.arrays import Ints
from core.data.dataset import Dataset
from core.data.exclusions import suggested_exclusions

RARE = 0.01  # other rows expected to equal a row, if its columns were unrelated
RELATED = 10  # related columns make equal rows up to about this many times as common
LEVEL = 0.001
SCREENED_COLUMNS, SCREENING_ROWS = 50, 1_000

_found: WeakKeyDictionary[Dataset, Ints | None] = WeakKeyDictionary()


def originals(dataset: Dataset) -> Ints | None:
    """For each row, the position of the first row that it is a copy of, or else its own.

    None when there are no copies. Identifiers, dates and free text are not compared, since a copy
    is often given new ones.
    """
    if dataset not in _found:
        ignored = suggested_exclusions(dataset)
        _found[dataset] = _originals(dataset.frame.drop(columns=list(ignored)))
    return _found[dataset]


def _originals(frame: pd.DataFrame) -> Ints | None:
    if frame.shape[1] < 2 or not _any_tied(frame):
        return None
    rows = len(frame)
    whole, log_expected = np.zeros(rows, np.uint64), np.full(rows, np.log(rows))
    information = []
    for place in range(frame.shape[1]):
        whole += (hashes := _hashes(frame, place))
        codes = pd.factorize(hashes)[0]
        log_shares = np.log(np.bincount(codes) / rows)[codes]
        log_expected += log_shares
        information.append(-log_shares.mean())
    _, firsts, patterns, sizes = np.unique(whole, True, True, True)
    expected = np.exp(log_expected[firsts])
    rare = expected < RARE
    repeated = rare & (sizes > 1)

    def beyond_chance(found: int) -> bool:
        return bool(found and pdtrc(found - 1, RELATED * expected[rare].sum() / 2) < LEVEL)

    if not beyond_chance(int(repeated.sum())):
        return None
    # A row that repeats by nature has near twins too. The finest column is spared, since rows
    # that differ in it alone are common wherever the other columns are coarse.
    copied = repeated.copy()
    for place in np.argsort(information)[:-1][-SCREENED_COLUMNS:]:
        copied &= ~pd.Index((whole - _hashes(frame, place))[firsts]).duplicated(keep=False)
    if 2 * copied.sum() <= repeated.sum() or not beyond_chance(int(copied.sum())):
        return None
    return np.where(copied[patterns], firsts[patterns], np.arange(rows))


def _any_tied(frame: pd.DataFrame) -> bool:
    """A quick look, finest columns first, that clears most tables after one or two of them."""
    variety = frame.iloc[:SCREENING_ROWS, :SCREENED_COLUMNS].nunique().to_numpy()
    rows, keys = np.arange(len(frame)), np.zeros(len(frame), np.uint64)
    for place in np.argsort(-variety):
        keys += _hashes(frame.iloc[rows, [place]], 0) * np.uint64(2 * place + 1)
        tied = pd.Index(keys).duplicated(keep=False)
        rows, keys = rows[tied], keys[tied]
        if not len(rows):
            return False
    return True


def _hashes(frame: pd.DataFrame, place: int) -> "np.ndarray[tuple[int], np.dtype[np.uint64]]":
    """Hashed again with the column's place, so that a sum tells which column holds which value."""
    cells = pd.util.hash_pandas_object(frame.iloc[:, place], index=False).to_numpy()
    return pd.util.hash_array(cells + np.uint64(place + 1))
