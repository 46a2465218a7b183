"""What SVC and NuSVC share: classes, their weights, votes and probabilities."""

from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._base import BaseSVM
from ._data import MatrixLike, Table, Vector, are_numbers, are_words, encode_classes
from ._settings import choice, flag, require, wants_probability


def has_probabilities(estimator: "BaseClassifier") -> bool:
    if not wants_probability(estimator.probability):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class BaseClassifier(ClassifierMixin, BaseSVM):
    probability: bool
    class_weight: Any
    decision_function_shape: str
    break_ties: bool
    # The caller's classes if the model has only their indices, or else the type of the caller's numbers.
    _labels: NDArray[Any] | np.dtype[Any] | None = None

    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """The class with the most votes. The first wins a tie, unless `break_ties` is set."""
        check_is_fitted(self)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and len(self.classes_) > 2:
            indices: NDArray[Any] = self._evaluate(X, "ovr").argmax(axis=1)
        else:
            labels, values = self._evaluate(X, "labels").ravel(), self._class_values
            indices = labels == values[1] if len(values) == 2 else np.searchsorted(values, labels)
        return self.classes_.take(indices)

    def decision_function(self, X: MatrixLike) -> Vector:
        """With two classes, positive for the second. With more, a column for each class or each pair."""
        check_is_fitted(self)
        if len(self.classes_) == 2:
            return self._evaluate(X, "ovo").ravel()
        return self._evaluate(X, "ovr" if self.decision_function_shape == "ovr" else "ovo")

    @available_if(has_probabilities)
    def predict_proba(self, X: MatrixLike) -> Vector:
        """A column for each of `classes_`. The likeliest class can differ from `predict`."""
        check_is_fitted(self)
        if not self.probA_.size:
            raise NotFittedError("predict_proba is not available when fitted with probability=False")
        return self._evaluate(X, "probabilities")

    @available_if(has_probabilities)
    def predict_log_proba(self, X: MatrixLike) -> Vector:
        probabilities: Vector = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(probabilities)

    def save(self, path: str | PathLike[str], format: Literal["native", "libsvm"] = "native") -> None:
        if isinstance(self._labels, np.ndarray) and not are_words(self._labels):
            raise ValueError("a model file holds only labels that are text, or numbers up to 2**53")
        super().save(path, format)

    def _set_labels(self, table: Table, y: NDArray[Any], options: dict[str, Any]) -> None:
        choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        flag("break_ties", self.break_ties)
        table.labels, classes = encode_classes(y)
        self._labels = y.dtype if classes is None else classes
        if classes is not None and are_words(classes):
            table.words = list(map(str, classes))
        if table.labels.min() == table.labels.max():
            raise ValueError("The number of classes has to be greater than one; got 1 class")
        if table.weights.size and np.ptp(table.labels[table.weights > 0]) == 0:
            consequence = ", so the specified nu is infeasible" if self._type == "nu-svc" else ""
            raise ValueError(
                f"Invalid input - all samples with positive weights belong to the same class{consequence}."
            )
        weights = self.class_weight
        is_known = weights is None or isinstance(weights, dict) or weights == "balanced"
        require(is_known, "class_weight", weights, "a dict, 'balanced' or None")
        # The library balances total weights, and scikit-learn the numbers of rows.
        options["balanced"] = weights == "balanced" and not table.weights.size
        if weights is not None and not options["balanced"]:
            factors = compute_class_weight(weights, classes=np.unique(y), y=y)
            names = table.words or map(repr, np.unique(table.labels).tolist())
            options["class_weight"] = dict(zip(names, factors.tolist(), strict=True))

    def _adopt(self, model: _core.Model, parts: dict[str, Any], summary: dict[str, Any] | None) -> None:
        super()._adopt(model, parts, summary)
        values = self._class_values = parts["classes"]
        self.classes_: NDArray[Any]
        if isinstance(self._labels, np.ndarray):
            self.classes_ = self._labels
        elif self._labels is not None:
            self.classes_ = values.astype(self._labels)
        elif parts["words"]:
            self.classes_ = np.array(parts["words"])
        else:
            self.classes_ = (
                values.astype(np.int64) if are_numbers(values) and abs(values).max() < 2**63 else values
            )
        self.class_weight_ = parts["class_weights"] if parts["class_weights"].size else np.ones(len(values))
        self.probA_: Vector = parts["sigmoid_a"]
        self.probB_: Vector = parts["sigmoid_b"]
