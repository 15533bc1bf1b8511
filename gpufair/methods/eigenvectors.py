"""Leading eigenvectors of a normalised adjacency matrix, by Chebyshev-filtered subspace iteration.

The Lanczos method, which is `eigsh` in SciPy and CuPy, follows a single vector. So it can miss the repeated eigenvalues
that a graph's symmetries and components cause, and CuPy's version divides by zero if there are few distinct ones. Where
eigenvalues crowd too closely for the filter, as on very long chains, inverse iteration takes over.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import Sparse, sparse_product, to_host
from gpufair.core import DeviceArray, Floats, InputError, Labels
from gpufair.core.components import components
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import Run
from gpufair.methods.k_means import k_means

_DENSE_NODES = 200
# Residuals must fall well below the gap to the eigenvalues left out, within these bounds.
_LEAST_RESIDUAL = 1e-9
_MOST_RESIDUAL = 1e-6
_MAX_ROUNDS = 300
_MAX_DEGREE = 200
# Filtering this many vectors at a time keeps them in the cache.
_COLUMNS = 64
# A filter may amplify one direction this many times more than another. Beyond that, rounding would swamp the weaker.
_MAX_STRETCH = 1e10
_MAX_INVERSIONS = 50
# Residuals this small are rounding error.
_EXACT_RESIDUAL = 1e-12

_LinearMap = Callable[[DeviceArray], DeviceArray]


def leading_eigenvectors(
    name: str, matrix: Sparse, k: int, run: Run, *, tau: float = 0, barred: Floats | None = None
) -> DeviceArray:
    """Return the k leading eigenvectors of (D+τ)^-½ A (D+τ)^-½ as columns on the device, largest eigenvalue first.

    A is a symmetric SciPy matrix with no empty row, and D holds its row sums. `name` is the method's, for messages. If
    `barred` is given, with orthonormal columns, the matrix is restricted to the space orthogonal to them.
    """
    from scipy.sparse import diags_array, eye_array

    xp = run.algebra.xp
    n_nodes = matrix.shape[0]
    # The spare vectors open a gap between the eigenvalues that are wanted and those that the filter damps.
    width = k + max(6, k // 4)
    degrees = matrix.sum(axis=1)
    scale = diags_array((degrees + tau) ** -0.5)
    # Identical components have equal eigenvalues.
    # Shifting those slightly apart leaves each eigenvector on one component.
    component = components(matrix)
    laziness = 1e-3 * component / (component.max() + 1)
    matrix = (diags_array(1 - laziness) @ scale @ matrix @ scale + diags_array(laziness)).tocsr()
    if n_nodes - (0 if barred is None else barred.shape[1]) <= max(_DENSE_NODES, 4 * width):
        require_memory(name, 40 * n_nodes**2)
        dense = matrix.toarray()
        if barred is not None:
            # This puts the barred directions below every eigenvalue.
            dense = _without(barred, _without(barred, dense).T) - 2 * barred @ barred.T
        return xp.asarray(np.linalg.eigh(dense)[1][:, : -k - 1 : -1].copy())
    require_memory(name, 56 * n_nodes * width)
    on_device = run.algebra.put(matrix)
    vectors = xp.asarray(run.rng.random((n_nodes, width)) - 0.5)
    cut = 0.0
    allowed = partial(_without, None if barred is None else xp.asarray(barred))
    for _ in range(_MAX_ROUNDS):
        # Chebyshev polynomials stay small from −1 to 1, so map the eigenvalues below the cut into that range.
        doubled = run.algebra.put((4 * matrix + 2 * (1 - cut) * eye_array(n_nodes, format="csr")) / (1 + cut))
        times_doubled = partial(sparse_product, run.device, doubled)
        growth = math.acosh(max((3 - cut) / (1 + cut), 1))
        degree = int(math.log(_MAX_STRETCH) / max(growth, math.log(_MAX_STRETCH) / _MAX_DEGREE))
        for first in range(0, width, _COLUMNS):
            columns = slice(first, first + _COLUMNS)
            vectors[:, columns] = _filtered(times_doubled, allowed(vectors[:, columns]), degree, allowed)
        basis = xp.linalg.qr(vectors)[0]
        image = allowed(sparse_product(run.device, on_device, basis))
        values, rotation = np.linalg.eigh(to_host(basis.T @ image))
        rotation = xp.asarray(rotation[:, ::-1].copy())
        vectors = basis @ rotation
        cut = max(float(values[0]), -0.9)
        residuals = image @ rotation[:, :k] - vectors[:, :k] * xp.asarray(values[: -k - 1 : -1].copy())
        limit = np.clip(1e-3 * (values[-k] - values[0]), _LEAST_RESIDUAL, _MOST_RESIDUAL)
        if float((residuals * residuals).sum(axis=0).max()) < limit**2:
            return vectors[:, :k]
    ceiling = float((1 - (1 - laziness) * tau / (degrees + tau)).max())
    return xp.asarray(_by_inverse_iteration(name, matrix, to_host(vectors), k, ceiling, barred))


def _without(barred: DeviceArray | None, vectors: DeviceArray) -> DeviceArray:
    return vectors if barred is None else vectors - barred @ (barred.T @ vectors)


def _by_inverse_iteration(
    name: str, matrix: Sparse, vectors: Floats, k: int, ceiling: float, barred: Floats | None
) -> Floats:
    """Refine vectors on the host until the first k are the leading eigenvectors, or raise an error.

    No eigenvalue is above `ceiling`.
    """
    from scipy.sparse import eye_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee
    from scipy.sparse.linalg import splu

    n_nodes, width = vectors.shape
    # Estimate the factors' size from the matrix's profile in this order. The solver's own order gives sparser factors.
    place = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    n_factor_entries = np.maximum(place - np.minimum.reduceat(place[matrix.indices], matrix.indptr[:-1]), 0).sum()
    require_memory(f"To converge on this graph, {name}", 24.0 * n_factor_entries + 112 * n_nodes * width)
    for _ in range(_MAX_INVERSIONS):
        # Putting the barred columns first makes the others orthogonal to them, even where the vectors nearly coincide.
        basis = np.linalg.qr(vectors if barred is None else np.hstack([barred, vectors]))[0][:, -vectors.shape[1] :]
        values, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
        values = values[::-1][:width]
        vectors = basis @ rotation[:, ::-1][:, :width]
        residuals = np.linalg.norm(_without(barred, matrix @ vectors) - vectors * values, axis=0)
        is_open = residuals[:k] >= np.clip(1e-6 * (values[k - 1] - values[-1]), _EXACT_RESIDUAL, _LEAST_RESIDUAL)
        if not is_open.any():
            return np.asarray(vectors[:, :k])
        # The inverse amplifies the eigenvectors near its shift. Those above the shift survive in the old vectors.
        shift = min((values + residuals)[is_open.argmax()], ceiling) + _EXACT_RESIDUAL
        factors = splu((shift * eye_array(n_nodes) - matrix).tocsc(), permc_spec="MMD_AT_PLUS_A")
        solved = factors.solve(vectors)
        if barred is not None:
            pulled = factors.solve(barred)
            solved -= pulled @ np.linalg.solve(barred.T @ pulled, barred.T @ solved)
        vectors = np.hstack([vectors, solved])
    raise InputError(f"{name} did not converge: this graph's leading eigenvalues lie too close. Use another method.")


def _filtered(times_doubled: _LinearMap, vectors: DeviceArray, degree: int, allowed: _LinearMap) -> DeviceArray:
    """Apply the Chebyshev polynomial of this degree in a matrix. `times_doubled` multiplies by twice that matrix."""
    previous = vectors
    current = allowed(times_doubled(vectors)) / 2
    for _ in range(degree - 1):
        following = times_doubled(current)
        following -= previous
        previous = current
        current = allowed(following)
    return current


def cut_vectors(name: str, matrix: Sparse, k: int, run: Run) -> DeviceArray:
    """Return the first k solutions of (D − A) x = λ D x as columns, or else a label for each node.

    Labels are returned for a graph that already has k components or more. Its components are the answer, at no cut.
    """
    component = components(matrix)
    if component.max() + 1 >= k:
        return component
    roots = run.algebra.xp.asarray(np.sqrt(matrix.sum(axis=1)))
    return leading_eigenvectors(name, matrix, k, run) / roots[:, None]


def normalised_cut(vectors: NDArray[Any], k: int, run: Run) -> Labels:
    """Return the communities that a result of `cut_vectors` stands for."""
    is_labels = vectors.ndim == 1
    return vectors if is_labels else k_means(vectors, k, run)


def unit_rows(vectors: DeviceArray) -> DeviceArray:
    return vectors / (vectors * vectors).sum(axis=1, keepdims=True) ** 0.5
