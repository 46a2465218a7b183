"""The five estimators. Their parameters are scikit-learn's, and `device`."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin, RegressorMixin

from . import _core
from ._base import BaseSVM
from ._classifier import BaseClassifier
from ._data import MatrixLike, Vector
from ._settings import DEFAULT_CACHE_SIZE

if TYPE_CHECKING:
    from typing_extensions import Self

Kernel = str | Callable[[Any, Any], MatrixLike]
Gamma = float | Literal["scale", "auto"]
ClassWeight = Mapping[Any, float] | Literal["balanced"] | None


class SVC(BaseClassifier):
    """Classification with a price `C` on slack, as `sklearn.svm.SVC`.

    `device` is "auto", "cpu", "cuda", "cuda:N" or "reference". `summary_` tells what a fit reached.
    """

    _type = "c-svc"

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = DEFAULT_CACHE_SIZE,
        class_weight: ClassWeight = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        device: str = "auto",
    ) -> None:
        self._keep(locals())


class NuSVC(BaseClassifier):
    """Classification with at most a share `nu` of margin errors, as `sklearn.svm.NuSVC`. See `SVC`."""

    _type = "nu-svc"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = DEFAULT_CACHE_SIZE,
        class_weight: ClassWeight = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        device: str = "auto",
    ) -> None:
        self._keep(locals())


class BaseRegressor(RegressorMixin, BaseSVM):
    def predict(self, X: MatrixLike) -> Vector:
        return self._evaluate(X, "labels").ravel()


class SVR(BaseRegressor):
    """Regression that ignores errors up to `epsilon`, as `sklearn.svm.SVR`. See `SVC`."""

    _type = "epsilon-svr"

    def __init__(
        self,
        *,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = DEFAULT_CACHE_SIZE,
        verbose: bool | int = False,
        max_iter: int = -1,
        device: str = "auto",
    ) -> None:
        self._keep(locals())


class NuSVR(BaseRegressor):
    """Regression with at most a share `nu` of rows outside the tube, as `sklearn.svm.NuSVR`. See `SVC`."""

    _type = "nu-svr"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = DEFAULT_CACHE_SIZE,
        verbose: bool | int = False,
        max_iter: int = -1,
        device: str = "auto",
    ) -> None:
        self._keep(locals())


class OneClassSVM(OutlierMixin, BaseSVM):
    """A region that leaves out a share `nu` of the rows, as `sklearn.svm.OneClassSVM`. See `SVC`."""

    _type = "one-class"

    def __init__(
        self,
        *,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = DEFAULT_CACHE_SIZE,
        verbose: bool | int = False,
        max_iter: int = -1,
        device: str = "auto",
    ) -> None:
        self._keep(locals())

    def fit(self, X: MatrixLike, y: Any = None, sample_weight: ArrayLike | None = None) -> "Self":
        """`y` is ignored."""
        return super().fit(X, y, sample_weight)

    def predict(self, X: MatrixLike) -> NDArray[np.intp]:
        """1 for an inlier, and -1 for an outlier."""
        return self._evaluate(X, "labels").ravel().astype(np.intp)

    def decision_function(self, X: MatrixLike) -> Vector:
        """Negative for an outlier."""
        return self._evaluate(X, "ovo").ravel()

    def score_samples(self, X: MatrixLike) -> Vector:
        """The decision function without its offset."""
        return self.decision_function(X) + self.offset_

    def _adopt(self, model: _core.Model, parts: dict[str, Any], summary: dict[str, Any] | None) -> None:
        super()._adopt(model, parts, summary)
        self.offset_ = -self.intercept_


def load(path: str | PathLike[str]) -> SVC | NuSVC | SVR | NuSVR | OneClassSVM:
    """Reads a model file, softmargin's or LIBSVM's, as a fitted estimator of its type."""
    model = _core.read_model(path)
    parts, fit = model.describe(), model.fit()
    estimators: list[SVC | NuSVC | SVR | NuSVR | OneClassSVM] = [
        SVC(),
        NuSVC(),
        SVR(),
        NuSVR(),
        OneClassSVM(),
    ]
    (estimator,) = (each for each in estimators if each._type == parts["type"])
    renamed = {"c": "C", "tolerance": "tol"}
    known = parts | {renamed.get(name, name): value for name, value in parts["options"].items()}
    known["probability"] = parts["sigmoid_a"].size > 0
    estimator.set_params(**{name: known[name] for name in estimator.get_params() if name in known})
    estimator._sparse = parts["is_sparse"] and parts["kernel"] != "precomputed"
    estimator.n_features_in_ = parts["features"]
    estimator._takes_wider_rows = fit is None and parts["is_sparse"]
    if parts["column_names"]:
        estimator.feature_names_in_ = np.array(parts["column_names"], dtype=object)
    estimator._adopt(model, parts, fit[1] if fit else None)
    if isinstance(estimator, BaseClassifier) and (estimator.class_weight_ != 1).any():
        estimator.class_weight = dict(
            zip(estimator.classes_.tolist(), estimator.class_weight_.tolist(), strict=True)
        )
    return estimator
