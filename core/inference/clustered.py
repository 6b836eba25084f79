"""Covariances for rows that come in clusters. `clusters` (n,) are numbered from 0 without gaps."""

from collections.abc import Iterable, Iterator

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.inference.covariance import Covariance, Linearised
from core.solvers.linalg.row_blocks import row_blocks

ALONE = 1e-8  # a direction whose leverage in one cluster is this near 1 rests on that cluster
NEGLIGIBLE = 1e-6  # of a coefficient's variance
# Past this many numbers, Satterthwaite's sum leaves out the small terms that link two clusters.
MAX_LINKS = 10_000_000


def cr1(fit: Linearised, clusters: Ints, factor: float = 1.0) -> Covariance:
    """Liang and Zeger's sandwich times `factor` · G / (G − 1), with G − 1 degrees of freedom."""
    return cr1_of_sums(fit.loadings, fit.defined, fit.sums(clusters, fit.residuals), factor)


def cr1_of_sums(loadings: Floats, defined: Bools, sums: Floats, factor: float) -> Covariance:
    """The same from each cluster's Qᵀe (G, k)."""
    spare = len(sums) - 1 or np.nan
    return Covariance(loadings, sums.T @ sums * factor * len(sums) / spare, defined, spare)


def cr2(fit: Linearised, clusters: Ints) -> Covariance:
    """Bell and McCaffrey's (2002) sandwich, with Satterthwaite's degrees of freedom.

    A cluster's residuals are multiplied by (I − QQᵀ)^(−1/2), for its own rows of Q. That is a
    pseudo-inverse, as in Pustejovsky and Tipton (2018). A coefficient that rests on one cluster's
    own level gets no test, since the fit leaves no trace of that level's error.
    """
    return _cr2(fit.loadings, fit.defined, int(clusters.max()) + 1, _spectra(fit, clusters))


def cr2_of_sums(loadings: Floats, defined: Bools, sums: Floats, grams: Floats) -> Covariance:
    """The same from each cluster's Qᵀe (G, k) and QᵀQ (G, k, k)."""
    leverages, directions = np.linalg.eigh(grams)
    return _cr2(loadings, defined, len(sums), [(directions.mT, leverages, sums)])


def _cr2(
    loadings: Floats, defined: Bools, count: int, spectra: Iterable[tuple[Floats, Floats, Floats]]
) -> Covariance:
    meat = np.zeros((loadings.shape[1],) * 2)
    total, squares, unseen = np.zeros((3, len(loadings)))
    links = []
    for directions, leverages, sums in spectra:
        alone = leverages > 1 - ALONE
        inflation = np.where(alone, np.inf, 1 - leverages) ** -0.5
        along = inflation * np.einsum("crk,ck->cr", directions, sums)
        adjusted = np.einsum("crk,cr->ck", directions, along)
        meat += adjusted.T @ adjusted
        parts = directions @ loadings.T  # (clusters, r, P)
        shares = np.einsum("cr,crp->cp", leverages * ~alone, parts**2)
        total += shares.sum(axis=0)
        squares += np.square(shares).sum(axis=0)
        unseen += np.einsum("cr,crp->p", alone, parts**2)
        if count * loadings.size <= MAX_LINKS:
            links.append(directions.mT @ (parts * (inflation * leverages)[..., None]))
    for term, own in enumerate(np.concatenate(links).T if links else ()):  # (k, clusters)
        gram = own @ own.T if len(own) < count else own.T @ own
        squares[term] += np.square(gram).sum() - np.square(np.square(own).sum(axis=0)).sum()
    df = np.minimum(total**2 / np.where(squares > 0, squares, np.nan), count - 1)
    return Covariance(loadings, meat, defined, np.where(unseen > NEGLIGIBLE * total, np.nan, df))


def _spectra(fit: Linearised, clusters: Ints) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For c clusters of one size at a time: QᵀQ's eigenvectors (c, r, k) and values, and Qᵀe."""
    sizes, width = np.bincount(clusters), fit.loadings.shape[1]
    order, start = np.lexsort((clusters, sizes[clusters])), 0
    for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        members = order[start : (start := start + size * count)].reshape(count, size)
        for rows in np.array_split(members, min(len(list(row_blocks(members.size, width))), count)):
            Q = fit.orthonormal(rows.ravel()).reshape(*rows.shape, width)
            sums = np.einsum("cm,cmk->ck", fit.residuals[rows], Q)
            if size < width:
                _, roots, directions = np.linalg.svd(Q, full_matrices=False)
                yield directions, roots**2, sums
            else:
                leverages, directions = np.linalg.eigh(Q.mT @ Q)
                yield directions.mT, leverages, sums


def intraclass_correlation(values: Floats, clusters: Ints) -> float:
    """The mean product of two centred values (n,) of one cluster, over their variance."""
    centred, sizes = values - values.mean(), np.bincount(clusters)
    total, pairs = centred @ centred, sizes @ (sizes - 1)
    if not (total and pairs):
        return 0.0
    products = np.square(np.bincount(clusters, centred)).sum() - total
    return float(np.clip(products / pairs / (total / len(values)), 0, 1))


def design_effect(errors: Floats, directions: Floats, clusters: Ints | None) -> float:
    """Moulton's factor: by how much clustering inflates the variance of Σ direction · error.

    It is averaged over the `directions` (q, n), and is at least 1.
    """
    if clusters is None or not (total := np.square(directions).sum()):
        return 1.0
    between = sum(np.square(np.bincount(clusters, each)).sum() for each in directions) / total
    return float(max(1 + intraclass_correlation(errors, clusters) * (between - 1), 1))
