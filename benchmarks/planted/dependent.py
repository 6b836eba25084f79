"""Groups and copies, and healthy tables with columns that only look like labels."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.planted.draft import BIG, Array, Draft, add

NAMES = ("patient_id", "firm", "k")


def _labelled(d: Draft) -> NDArray[np.int64]:
    """Add a label for groups of 4 to 25 rows, as numbers or as text."""
    codes = d.rng.integers(max(d.n // d.rng.integers(4, 26), 20), size=d.n)
    name = str(d.rng.choice(NAMES))
    as_text = name == NAMES[0] and d.rng.random() < 0.5
    d.extra[name] = np.char.add("p", codes.astype(str)) if as_text else codes + 1
    return codes


def _grouped_noise(d: Draft, share: float) -> Array:
    """The first two columns, and this share of the errors' variance, belong to the groups."""
    codes = _labelled(d)
    own = d.rng.normal(size=(codes.max() + 1, 3))[codes]
    d.x[:, :2] = own[:, :2] * [1, 0.7] + d.x[:, :2] * [0, 0.7]
    return share**0.5 * own[:, 2] + (1 - share) ** 0.5 * d.e


def _groups(d: Draft, share: float) -> Array:
    noise = _grouped_noise(d, share)
    return d.mean() + noise


def _logit_groups(d: Draft) -> Array:
    noise = _grouped_noise(d, 1)
    return d.coin(d.mean() + 1.5 * noise)


def _idle_label(d: Draft) -> Array:
    _labelled(d)
    return d.mean() + d.e


def _whole_numbers(d: Draft) -> Array:
    age, count = d.rng.integers(18, 70, d.n), d.rng.poisson(6, d.n)
    d.extra |= {"a": age, "b": count}
    return d.mean() + 0.04 * age - 0.2 * count + d.e


def _coarse(d: Draft) -> Array:
    """So few values that rows repeat by nature."""
    d.x[:] = d.x > 0.3
    return np.round(2 * d.mean() + d.e)


def _copies(d: Draft, share: float) -> Array:
    kept = round(d.n * (1 - share))
    d.rows = d.rng.permutation(np.append(np.arange(kept), d.rng.integers(kept, size=d.n - kept)))
    return d.mean() + d.e


add("idle_label", _idle_label)
add("whole_numbers", _whole_numbers)
add("coarse", _coarse, "?funnel ?heavy_tails")
add("groups", lambda d: _groups(d, 0.5), "~clustering")
add("logit_groups", _logit_groups, "~clustering", BIG)
add("copies", lambda d: _copies(d, 0.2), "+duplicates")
add("mostly_copies", lambda d: _copies(d, 0.7), "+duplicates ?overfitting", BIG)
