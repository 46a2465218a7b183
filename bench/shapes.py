"""Seeded rows of many shapes, for features.py. Nothing in the solver was tuned on them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from tables import DECIMALS, Rows, Table, Vector

MOST_FACTORS = 8


@dataclass(frozen=True)
class Shape:
    """Features and labels both follow from a few hidden factors of each row."""

    rows: int
    features: int
    classes: int = 2  # 0 for regression
    noise: float = 0.3  # of the labels, against a signal of about 1
    is_curved: bool = True
    words: int = 0  # if set, rows are sparse, with so many draws from a vocabulary of `features`
    decades: float = 0  # between the columns' scales

    def __str__(self) -> str:
        notes = [f"{self.classes:,} classes"] * (self.classes > 2)
        notes += ["sparse"] * (self.words > 0) + ["unscaled"] * (self.decades > 0)
        return ", ".join([f"{self.rows:,} × {self.features:,}", *notes])

    def draw(self, count: int | None = None) -> Table:
        """The training rows or, given a count, so many others."""
        world = np.random.default_rng([self.rows, self.features])
        random = np.random.default_rng([self.rows, self.features, count or 0, 1])
        factors = random.standard_normal((count or self.rows, min(self.features, MOST_FACTORS)))
        if self.classes > 2:
            labels = np.arange(len(factors), dtype=np.float64) % self.classes
            centres = world.standard_normal((self.classes, factors.shape[1]))
            factors = centres[labels.astype(int)] + 2 * self.noise * factors
        else:
            labels = self.signal(factors, world) + self.noise * random.standard_normal(len(factors))
            labels = np.where(labels > 0.2, 1.0, -1.0) if self.classes else labels.round(DECIMALS)
        return Table((self.texts if self.words else self.measurements)(factors, world, random), labels)

    def signal(self, factors: Vector, world: np.random.Generator) -> Vector:
        a, b, c = (factors @ normalize(world.standard_normal((3, factors.shape[1]))).T).T
        return np.asarray(np.sin(2 * a) + 0.6 * b * c + 0.4 * b if self.is_curved else a)

    def measurements(self, factors: Vector, world: np.random.Generator, random: np.random.Generator) -> Rows:
        rows = factors @ normalize(world.standard_normal((factors.shape[1], self.features)), axis=0)
        rows += 0.3 * random.standard_normal(rows.shape)
        rows *= 10 ** (self.decades * world.random(self.features))
        return rows.round(DECIMALS, out=rows)

    def texts(self, factors: Vector, world: np.random.Generator, random: np.random.Generator) -> Rows:
        """Each word has a Zipf rank within a topic, and a row's factors weigh the topics."""
        weights = np.exp(1.5 * np.hstack([factors, -factors])).cumsum(axis=1)
        draws = random.random((len(factors), self.words)) * weights[:, -1:]
        topics = sum(draws > weights[:, [k]] for k in range(weights.shape[1] - 1))
        ranks = (self.features ** random.random(draws.shape)).astype(int)
        columns = (ranks + world.integers(self.features, size=weights.shape[1])[topics]) % self.features
        places = np.repeat(np.arange(len(factors)), self.words), columns.ravel()
        rows = normalize(sparse.csr_matrix((np.log1p(ranks).ravel(), places), (len(factors), self.features)))
        rows.data = rows.data.round(DECIMALS)
        return rows
