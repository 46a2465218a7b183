"""What the five estimators share: fitting, the fitted attributes and the model file."""

import warnings
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Bunch, Tags, check_array, check_X_y
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _core
from ._data import (
    ARRAY_RULES,
    MatrixLike,
    Table,
    Vector,
    are_words,
    borrowable,
    explaining_missing_values,
    from_rows,
    to_rows,
    to_weights,
)
from ._settings import options_of, resources_of, say

if TYPE_CHECKING:
    from typing_extensions import Self


class BaseSVM(BaseEstimator):
    _type: ClassVar[str]
    kernel: Any
    device: str
    verbose: bool | int
    max_iter: int

    # LIBSVM's files do not tell of columns after the last that a support vector uses.
    _takes_wider_rows = False

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "Self":
        """Trains on an array, a sparse matrix or a data frame. A row's weight multiplies its C."""
        table, options = self._prepare(X, y, sample_weight)
        with explaining_missing_values(table.rows, self):
            model, summary = _core.train(table, options, self._resources())
        return self._finish(model, summary)

    def save(self, path: str | PathLike[str], format: Literal["native", "libsvm"] = "native") -> None:
        """Writes a model file, which `softmargin.load` and the command line read."""
        check_is_fitted(self)
        if callable(self.kernel):
            raise TypeError("a model file cannot hold a callable kernel; pickle the estimator instead")
        self._model.write(path, format)

    @cached_property
    def support_vectors_(self) -> MatrixLike:
        check_is_fitted(self)
        if self._kernel_name == "precomputed":
            return np.empty((0, 0))
        return from_rows(self._model.support_vectors(), self._sparse)

    @cached_property
    def dual_coef_(self) -> MatrixLike:
        check_is_fitted(self)
        shape = max(1, len(self.n_support_) - 1), len(self.support_)
        return from_rows(self._model.dual_coefficients().reshape(shape), self._sparse)

    @property
    def coef_(self) -> MatrixLike:
        """The weights of a linear kernel, with a row for each pair of classes."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        weights = from_rows(self._model.weights(), self._sparse)
        (weights.data if self._sparse else weights).flags.writeable = False
        return weights

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A fitted model must still predict on a machine that lacks the GPU that trained it."""
        super().__setstate__(state)
        if "_model" in state and str(self.device).startswith("cuda"):
            usable = [name for name, is_usable, _ in _core.devices() if is_usable]
            if not any(self.device in (name, name.partition(":")[0]) for name in usable):
                self.device = "auto"

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    def _keep(self, parameters: dict[str, Any]) -> None:
        """Stores a constructor's arguments."""
        self.__dict__.update((name, value) for name, value in parameters.items() if name != "self")

    def _resources(self) -> dict[str, Any]:
        return resources_of(vars(self), type(self).__name__)

    def _prepare(
        self, X: MatrixLike, y: ArrayLike | None, sample_weight: ArrayLike | None
    ) -> tuple[Table, dict[str, Any]]:
        """Forgets any earlier fit, and checks the arguments of a new one."""
        options = options_of(vars(self), self._type)
        for name in ("_model", "_training_rows", "_takes_wider_rows", "support_vectors_", "dual_coef_"):
            self.__dict__.pop(name, None)
        if callable(self.kernel):
            self._training_rows = X
        X, labels = self._check_table(X, y, reset=True)
        if options["kernel"] == "precomputed" and X.shape[0] != X.shape[1]:
            with explaining_missing_values(X, self):
                raise ValueError(
                    f"Precomputed matrix must be a square matrix. Input has the shape {X.shape}."
                )
        self._sparse = sparse.issparse(X)
        self.shape_fit_ = (
            getattr(self._training_rows, "shape", X.shape[:1]) if callable(self.kernel) else X.shape
        )
        table = Table(to_rows(X), np.empty(0), to_weights(sample_weight, X.shape[0]))
        names = list(getattr(self, "feature_names_in_", []))
        if options["kernel"] != "precomputed" and len(set(names)) == len(names) and are_words(names):
            table.column_names = names
        self._set_labels(table, labels, options)
        return table, options

    def _set_labels(self, table: Table, y: NDArray[Any], options: dict[str, Any]) -> None:
        table.labels = borrowable(y)

    def _check_table(
        self, X: MatrixLike, y: ArrayLike | None, reset: bool
    ) -> tuple[MatrixLike, NDArray[Any]]:
        if self._type == "one-class":
            X = self._check_rows(X, reset)
            return X, np.ones(X.shape[0])
        if callable(self.kernel) or self._takes_wider_rows:
            X, labels = check_X_y(self._check_rows(X, reset), y, **ARRAY_RULES)
        else:
            X, labels = validate_data(self, self._dense_if_precomputed(X), y, reset=reset, **ARRAY_RULES)
        return X, labels

    def _check_rows(self, X: MatrixLike, reset: bool = False) -> MatrixLike:
        if self._takes_wider_rows:
            X = check_array(self._dense_if_precomputed(X), **ARRAY_RULES)
            if X.shape[1] >= self.n_features_in_:
                return X
        if not callable(self.kernel):
            # scikit-learn's checks want a kernel matrix's NaN reported before its width.
            rules = ARRAY_RULES | {"ensure_all_finite": self.kernel == "precomputed"}
            return validate_data(self, self._dense_if_precomputed(X), reset=reset, **rules)
        gram = check_array(self.kernel(X, self._training_rows), **ARRAY_RULES)
        shape = tuple(
            each.shape[0] if hasattr(each, "shape") else len(each) for each in (X, self._training_rows)
        )
        if gram.shape != shape:
            raise ValueError(f"the kernel must return a matrix of shape {shape}, got {gram.shape}")
        return gram.toarray() if sparse.issparse(gram) else gram

    def _dense_if_precomputed(self, X: MatrixLike) -> MatrixLike:
        if self.kernel == "precomputed" and sparse.issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported.")
        return X

    def _finish(self, model: _core.Model, summary: dict[str, Any]) -> "Self":
        self._adopt(model, model.describe(), summary)
        fit = self.summary_
        if self.verbose:
            say(
                type(self).__name__,
                f"{fit.status} on {fit.device} in {fit.seconds.fit:.3g} s: {fit.support_vectors} support"
                f" vectors, KKT violation {fit.kkt_violation:.3g}",
            )
        if fit.status != "converged":
            advice = (
                f"Solver terminated early (max_iter={self.max_iter}).  Consider pre-processing your data with"
                " StandardScaler or MinMaxScaler."
            )
            text = advice if fit.status == "limit" else f"The solver has not converged: {fit.message}"
            warnings.warn(text, ConvergenceWarning, stacklevel=3)
        return self

    def _adopt(self, model: _core.Model, parts: dict[str, Any], summary: dict[str, Any] | None) -> None:
        """Sets the fitted attributes. A model from a LIBSVM file has no summary."""
        self._model: _core.Model = model
        self._kernel_name: str = parts["kernel"]
        self._gamma: float = parts["gamma"]
        self.support_ = parts["support"].astype(np.int32)
        self.n_support_ = parts["n_support"].astype(np.int32)
        self.intercept_: Vector = parts["intercepts"]
        if summary:
            # Some methods take no SMO step, and a fit that starts at the optimum takes one look.
            steps = summary.pop("smo_steps").clip(1, np.iinfo(np.int32).max).astype(np.int32)
            self.n_iter_ = steps if parts["classes"].size else int(steps[0])
            self.fit_status_ = int(summary["status"] != "converged")
            self.summary_ = Bunch(**summary)
            self.summary_.update(seconds=Bunch(**summary["seconds"]), work=Bunch(**summary["work"]))

    def _evaluate(self, X: MatrixLike, output: Literal["labels", "probabilities", "ovo", "ovr"]) -> Vector:
        check_is_fitted(self)
        is_path = isinstance(X, str | PathLike) and self._kernel_name != "precomputed"
        rows = self._model.read_rows(X) if is_path else to_rows(self._check_rows(X))
        # A model from a file has no such history, and takes either form.
        if isinstance(rows, tuple) and not is_path and not self._sparse and hasattr(self, "shape_fit_"):
            raise ValueError(f"cannot use sparse input in {type(self).__name__!r} trained on dense data")
        with explaining_missing_values(rows, self):
            return self._model.evaluate(rows, output, self._resources())
