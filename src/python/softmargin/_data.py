"""Rows, labels and weights, in the forms that the extension borrows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.multiclass import check_classification_targets

MatrixLike = Any  # an array, a sparse matrix, a data frame or, for a callable kernel, any sequence
Vector = NDArray[np.float64]
Indices = NDArray[np.int64]
# A C-ordered array, or compressed sparse rows: values, indices, offsets and the number of columns.
Rows = NDArray[np.floating[Any]] | tuple[Vector, Indices, Indices, int]

# The library looks at every value anyway, and on many threads.
ARRAY_RULES = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "order": "C",
    "ensure_all_finite": False,
}
LARGEST_EXACT_INTEGER = 2**53


@dataclass
class Table:
    rows: Rows
    labels: Vector
    weights: Vector
    words: list[str] = field(default_factory=list)  # if there are any, the labels are indices into these
    column_names: list[str] = field(default_factory=list)


def borrowable(array: ArrayLike, dtype: Any = np.float64) -> NDArray[Any]:
    """The array itself if the extension can read it in place, or else a copy."""
    return np.require(array, dtype, ["C", "A", "E"])


def to_rows(X: MatrixLike) -> Rows:
    """From what `check_array` returns under ARRAY_RULES."""
    if not sparse.issparse(X):
        return borrowable(X, X.dtype)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    values, indices = borrowable(X.data[: X.nnz]), borrowable(X.indices[: X.nnz], np.int64)
    return values, indices, borrowable(X.indptr, np.int64), X.shape[1]


def from_rows(rows: Rows, as_sparse: bool) -> MatrixLike:
    csr = sparse.csr_array if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix
    if not isinstance(rows, tuple):
        return csr(rows) if as_sparse else rows
    matrix = csr(rows[:3], shape=(len(rows[2]) - 1, rows[3]))
    return matrix if as_sparse else matrix.toarray()


@contextmanager
def explaining_missing_values(rows: Rows, estimator: object) -> Iterator[None]:
    """Once the library has refused NaN or infinity, gives scikit-learn's advice on them."""
    try:
        yield
    except ValueError:
        values = rows[0] if isinstance(rows, tuple) else rows
        assert_all_finite(values, input_name="X", estimator_name=type(estimator).__name__)
        raise


def to_weights(sample_weight: ArrayLike | None, rows: int) -> Vector:
    """As in scikit-learn, a negative weight leaves its row out."""
    if sample_weight is None:
        return np.empty(0)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(
            f"sample_weight must have one value for each of {rows} rows, got shape {weights.shape}"
        )
    if not (weights > 0).any():
        raise ValueError("Invalid input - all samples have zero or negative weights.")
    return borrowable(np.maximum(weights, 0))


def are_numbers(labels: NDArray[Any]) -> bool:
    """Whether these are whole numbers that a model file holds exactly."""
    if labels.dtype.kind == "f":
        return labels.itemsize <= 8 and bool((labels == np.floor(labels)).all())
    return labels.dtype.kind in "biu" and max(-int(labels.min()), int(labels.max())) <= LARGEST_EXACT_INTEGER


def are_words(classes: Iterable[Any]) -> bool:
    """Whether these are text that UTF-8 can hold, which the name of a file need not be."""
    return all(isinstance(each, str) and not re.search("[\ud800-\udfff]", each) for each in classes)


def encode_classes(
    y: NDArray[Any], classes: NDArray[Any] | None = None
) -> tuple[Vector, NDArray[Any] | None]:
    """Numbers as they are, which takes no sorting. Other labels as indices into their sorted classes."""
    if are_numbers(y) and (classes is None or are_numbers(classes)):
        return borrowable(y), None
    if classes is None:
        check_classification_targets(y)
        classes, indices = np.unique(y, return_inverse=True)
    elif (strays := y[~np.isin(y, classes)]).size:
        raise ValueError(f"the label {strays[0]!r} is not one of the model's classes, {classes}")
    else:
        indices = np.searchsorted(classes, y)
    return borrowable(indices), classes
