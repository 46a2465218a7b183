"""Races between softmargin's estimators and those of scikit-learn and scikit-learn-intelex."""

import math
import pickle
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearnex.svm  # noqa: F401 - once, and not in each race's process
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, PredefinedSplit

import softmargin
from cases import Case
from check import Answer, judge
from peer import make_estimator
from races import Job, Race
from shapes import Shape
from tables import Rows, Table, Vector, dense
from trainers import OURS, TOLERANCE, FitError

TEST_ROWS = 500
FOLDS = 5
CHECK_SECONDS = 0.2
# LIBLINEAR stops early and penalises the bias; folds for probabilities are drawn differently.
LOOSE_DIFFERENCE = 0.15


@dataclass
class Task:
    """An estimator with its parameters, and its rows."""

    shape: Shape
    kind: str
    parameters: dict[str, Any]
    is_weighted: bool = False

    def __str__(self) -> str:
        settings = [f"{name}={value}" for name, value in self.parameters.items()]
        return f"{self.kind}({', '.join(settings)})" + ", row weights" * self.is_weighted

    @property
    def peers(self) -> list[str]:
        kernel = self.parameters.get("kernel")
        if self.kind == "OneClassSVM" or kernel == "precomputed":
            return ["libsvm"]
        if "probability" in self.parameters and self.shape.classes > 2:
            return ["libsvm", "intelex"]  # LIBSVM must finish: intelex's probabilities are of another kind
        has_liblinear = kernel == "linear" and self.kind in ("SVC", "SVR") and self.shape.classes <= 2
        return ["liblinear"] * has_liblinear + ["intelex", "libsvm"]

    @property
    def can_be_judged(self) -> bool:
        """Whether check.py knows its optimality conditions, and they settle its answer."""
        is_plain = self.parameters.keys() <= {"C", "gamma", "kernel", "tol"} and not self.is_weighted
        has_kernel = self.parameters.get("kernel", "rbf") in ("rbf", "linear")
        return is_plain and has_kernel and self.kind in ("SVC", "SVR") and self.shape.classes <= 2

    @property
    def most_difference(self) -> float:
        is_loose = "liblinear" in self.peers or "probability" in self.parameters
        return LOOSE_DIFFERENCE if is_loose else Race.most_difference

    def draw(self, test_rows: int) -> tuple[Table, Rows]:
        table, test = self.shape.draw(), self.shape.draw(test_rows).rows
        if self.parameters.get("kernel") == "precomputed":
            return Table(rbf_kernel(table.rows), table.labels), rbf_kernel(test, table.rows)
        return table, test

    def estimator(self, side: str) -> Any:
        warnings.simplefilter("ignore")
        if side == OURS:
            warnings.simplefilter("error", ConvergenceWarning)
            return getattr(softmargin, self.kind)(**self.parameters)
        return make_estimator(side, self.kind, **self.parameters)

    def fitting(self, side: str, table: Table) -> Callable[[], Any]:
        weights = np.random.default_rng(1).exponential(size=len(table.labels)) if self.is_weighted else None
        return partial(
            self.estimator(side).fit, suited(table.rows, side), table.labels, sample_weight=weights
        )

    def race(self, verb: str, job: Callable[[str, Table, Rows], Job], test_rows: int = TEST_ROWS) -> Race:
        def start(side: str, given: tuple[Table, Rows]) -> Job:
            return job(side, given[0], suited(given[1], side))

        sides: dict[str, Any] = {side: partial(start, side) for side in (OURS, *self.peers)}
        given = partial(self.draw, test_rows)
        return Race(f"Python: {verb} {self}", str(self.shape), given, sides, self.most_difference)


def task(shape: Shape, kind: str = "SVC", weighted: bool = False, **parameters: Any) -> Task:
    return Task(shape, kind, parameters, weighted)


def rows_text(count: int) -> str:
    return f"{count:,} row{'s' * (count > 1)}"


def suited(rows: Rows, side: str) -> Rows:
    return rows.astype(np.float32) if side == "intelex" else rows


def values_of(model: Any, rows: Rows) -> Vector:
    if getattr(model, "probability", None) is True:
        return np.asarray(model.predict_proba(rows))
    return np.asarray(getattr(model, "decision_function", model.predict)(rows))


def certify(model: Any, table: Table) -> None:
    gamma = None if model.kernel == "linear" else model._gamma
    case = Case("", model.C, gamma, epsilon=getattr(model, "epsilon", None))
    beta = np.zeros(len(table.labels))
    beta[model.support_] = dense(model.dual_coef_)[0]
    verdict = judge(table, case, Answer(model.intercept_, beta), CHECK_SECONDS)
    if not verdict.passes(TOLERANCE):
        raise FitError(str(verdict))


def fit(task: Task) -> Race:
    def job(side: str, table: Table, test: Rows) -> Job:
        def answer(model: Any) -> Vector:
            if side == OURS and task.can_be_judged:
                certify(model, table)
            return values_of(model, test)

        return Job(task.fitting(side, table), answer)

    race = task.race("fit", job, min(TEST_ROWS, 10_000 // max(task.shape.classes, 1)))
    if task.can_be_judged:  # then a difference is the peer's fault
        race.most_difference = math.inf
    return race


def predict(task: Task, rows: int, method: str = "predict") -> Race:
    def job(side: str, table: Table, test: Rows) -> Job:
        model = task.fitting(side, table)()
        # Two answers within the tolerance give different labels to a few rows.
        return Job(partial(getattr(model, method), test), lambda _: values_of(model, test[:TEST_ROWS]))

    return task.race(f"{method} {rows_text(rows)} by", job, rows)


def store(task: Task, way: str) -> Race:
    """Saves and loads a model. A peer pickles it, and softmargin takes the `way` named."""

    def job(side: str, table: Table, test: Rows) -> Job:
        model = task.fitting(side, table)()

        def through_file() -> Any:
            if side == OURS and way == "file":
                model.save("model")
                return softmargin.load("model")
            Path("model").write_bytes(pickle.dumps(model))
            return pickle.loads(Path("model").read_bytes())

        return Job(through_file, partial(values_of, rows=test))

    race = task.race(f"save and load ({way})", job)
    race.is_bulk = False
    return race


def total_slack(model: Any, rows: Rows, labels: Vector) -> float:
    return float(np.maximum(0, 1 - labels * model.decision_function(rows)).sum())


def explain(task: Task) -> Race:
    def job(side: str, table: Table, _: Rows) -> Job:
        model = task.fitting(side, table)()
        if side == OURS:
            return Job(lambda: softmargin.explain(model, table.rows, table.labels).total_slack)
        return Job(partial(total_slack, model, suited(table.rows, side), table.labels))

    return task.race("explain", job)


def sweep(task: Task, values_of_c: list[float]) -> Race:
    def job(side: str, table: Table, _: Rows) -> Job:
        model, rows, labels = task.estimator(side), suited(table.rows, side), table.labels
        if side == OURS:
            return Job(
                partial(softmargin.sweep, model, rows, labels, values_of_c),
                lambda swept: [point.reports[0].total_slack for point in swept.points],
            )
        return Job(
            lambda: [total_slack(model.set_params(C=c).fit(rows, labels), rows, labels) for c in values_of_c]
        )

    return task.race(f"sweep {len(values_of_c)} values of C for", job)


def tune(task: Task) -> Race:
    """The default grid."""

    def job(side: str, table: Table, _: Rows) -> Job:
        model, rows, labels = task.estimator(side), suited(table.rows, side), table.labels
        folds = np.random.default_rng(1).permutation(len(labels)) % FOLDS
        if side == OURS:
            return Job(
                partial(softmargin.tune, model, rows, labels, folds=folds),
                lambda tuned: [point.score for point in tuned.grid],
            )
        gammas = 4.0 ** np.arange(-2, 3) / (rows.shape[1] * rows.var())
        search = GridSearchCV(
            model,
            {"C": [0.1, 1, 10, 100], "gamma": gammas.tolist()},
            cv=PredefinedSplit(folds),
            scoring="accuracy" if task.shape.classes else "neg_mean_squared_error",
        )
        return Job(partial(search.fit, rows, labels), lambda _: abs(search.cv_results_["mean_test_score"]))

    return task.race("tune", job)
