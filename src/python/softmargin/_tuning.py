"""Choosing C and gamma by cross-validation."""

import math
import warnings
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from . import _core
from ._base import BaseSVM
from ._data import Indices, MatrixLike, explaining_missing_values
from ._reports import require_type
from ._settings import real, whole

Estimator = TypeVar("Estimator", bound=BaseSVM)


@dataclass(frozen=True)
class GridPoint:
    c: float  # NaN for a type without C
    gamma: float  # NaN for a kernel without gamma
    score: float  # the mean over the folds
    deviation: float
    fold_scores: list[float]
    status: str  # the worst of its fits


@dataclass(frozen=True, eq=False)
class Tuning(Generic[Estimator]):
    estimator: Estimator  # the best setting, fitted to all rows
    metric: str
    best: GridPoint
    grid: list[GridPoint] = field(repr=False)  # by rising C, then rising gamma
    folds: Indices = field(repr=False)  # each row's


def tune(
    estimator: Estimator,
    X: MatrixLike,
    y: ArrayLike,
    C: ArrayLike = (),
    gamma: ArrayLike = (),
    *,
    folds: int | ArrayLike = 5,
    metric: str | None = None,
    sample_weight: ArrayLike | None = None,
) -> Tuning[Estimator]:
    """Scores a copy of `estimator` at each pair of C and gamma, and refits the best.

    `gamma` may also be "scale" or "auto". `folds` is a number of stratified folds, or each row's fold.
    `metric` is "accuracy", "balanced-accuracy", "f1", "auc" or, for regression, "mse".
    """
    require_type(estimator, BaseSVM, "estimators")
    search: dict[str, Any] = {
        "C": [real("C", each) for each in np.ravel(C)],
        "gamma": [] if isinstance(gamma, str) else [real("gamma", each) for each in np.ravel(gamma)],
        "keep_gamma": isinstance(gamma, str),
        "metric": metric and str(metric).replace("_", "-"),
    }
    if np.ndim(folds) == 0:
        search["folds"] = whole("folds", folds, 2)
    elif np.size(folds) != np.shape(folds)[0] or np.size(folds) == 0:
        raise ValueError(f"folds must be a number or each row's fold, got the shape {np.shape(folds)}")
    else:
        search["fold_of_row"] = np.unique(np.ravel(folds), return_inverse=True)[1].tolist()
    fitted: Estimator = clone(estimator)
    if isinstance(gamma, str):
        fitted.set_params(gamma=gamma)
    table, options = fitted._prepare(X, y, sample_weight)
    with explaining_missing_values(table.rows, estimator):
        used_metric, points, index, fold_of_row, fit = _core.tune(table, options, fitted._resources(), search)
    grid = [GridPoint(**point) for point in points]
    if unfinished := sum(point.status != "converged" for point in grid):
        text = f"The fits at {unfinished} of {len(grid)} settings have not converged."
        warnings.warn(text, ConvergenceWarning, stacklevel=2)
    best = grid[index]
    chosen = {name: value for name, value in (("C", best.c), ("gamma", best.gamma)) if not math.isnan(value)}
    fitted.set_params(**chosen)
    return Tuning(fitted._finish(*fit), used_metric, best, grid, fold_of_row)
