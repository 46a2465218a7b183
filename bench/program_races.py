"""Races of the command line, svm-train and the C++ library against other programs and readers."""

import json
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import tables
from cases import Case
from python_races import LOOSE_DIFFERENCE, TEST_ROWS, rows_text, task
from races import Job, Race
from reading import PEERS
from shapes import Shape
from trainers import OURS, run_fit

# Labels of 1 and -1 are then this far apart if 2% of them differ.
LABEL_DIFFERENCE = 0.3


def call(words: str) -> bytes:
    """softmargin's programs are on the PATH, without its links to LIBSVM's names."""
    return subprocess.run(words.split(), check=True, capture_output=True).stdout


def write_text(table: tables.Table, name: str) -> None:
    dump_svmlight_file(table.rows, table.labels, name, zero_based=False)


def commands(shape: Shape, ours: str, peers: list[str], predicted_rows: int = 0) -> Race:
    """Each side is "FIT; PREDICT", on the files data, model, test and out. One of the two is timed."""

    def start(pair: str, given: tuple[tables.Table, tables.Table]) -> Job:
        write_text(given[0], "data")
        write_text(given[1], "test")
        fit, predict = pair.split(";")
        if predicted_rows:
            call(fit)
            return Job(partial(call, predict), lambda _: np.loadtxt("out"))
        return Job(partial(call, fit), lambda _: (call(predict), np.loadtxt("out"))[1])

    def given() -> tuple[tables.Table, tables.Table]:
        return shape.draw(), shape.draw(predicted_rows or TEST_ROWS)

    sides: dict[str, Any] = {OURS: partial(start, ours)}
    sides |= {peer.split()[0].removesuffix("-train") + " tools": partial(start, peer) for peer in peers}
    fit, predict = ([word for word in each.split() if word not in FILE_WORDS] for each in ours.split(";"))
    name = f"`{' '.join(predict)}`, {rows_text(predicted_rows)}" if predicted_rows else f"`{' '.join(fit)}`"
    return Race(name, str(shape), given, sides, LABEL_DIFFERENCE if shape.classes else LOOSE_DIFFERENCE)


FILE_WORDS = ("data", "model", "test", "out", "-o", "-q")


def libsvm(flags: str, prefix: str = "") -> str:
    cache = "" if prefix else "-m 4000"
    return f"{prefix} svm-train -q {cache} {flags} data model; {prefix} svm-predict test model out"


def liblinear(flags: str) -> str:
    return f"liblinear-train -q -B 1 {flags} data model; liblinear-predict test model out"


def native(options: str) -> str:
    return f"softmargin train data -q {options} -o model; softmargin predict model test -q -o out"


def drop_in(shape: Shape, flags: str, predicted_rows: int = 0) -> Race:
    return commands(shape, libsvm(flags, "softmargin"), [libsvm(flags)], predicted_rows)


def cross_validation(shape: Shape) -> Race:
    def start(prefix: str, table: tables.Table) -> Job:
        write_text(table, "data")
        return Job(
            partial(call, f"{prefix} svm-train -q -v 5 data"), lambda text: float(text.split()[-1][:-1])
        )

    sides: dict[str, Any] = {OURS: partial(start, "softmargin"), "svm tools": partial(start, "")}
    return Race("`softmargin svm-train -v 5`", str(shape), shape.draw, sides, LOOSE_DIFFERENCE)


def library_fit(shape: Shape, c: float, gamma: float) -> Race:
    """`train()` in a new process, against a peer that is warm."""
    settings = task(shape, C=c, gamma=gamma)

    def ours(table: tables.Table) -> Job:
        tables.save(table, Path())
        return Job(
            partial(run_fit, ["softmargin_bench_fit"], Path(), Case("", c, gamma), "cpu"),
            lambda fit: np.abs(fit.answer.beta).sum(),
            lambda fit: (fit.seconds, fit.seconds),
        )

    def theirs(peer: str, table: tables.Table) -> Job:
        return Job(settings.fitting(peer, table), lambda model: np.abs(model.dual_coef_).sum())

    sides: dict[str, Any] = {OURS: ours} | {peer: partial(theirs, peer) for peer in settings.peers}
    return Race(f"C++: train, C={c}, gamma={gamma}", str(shape), shape.draw, sides)


def read(shape: Shape, suffix: str) -> Race:
    """`read_dataset()` in a new process, against a peer that is warm."""
    peer, reader = PEERS.get(suffix, ("load_svmlight_file", load_svmlight_file))
    names = [f"data{suffix}"] + ["labels.npy"] * (suffix == ".npy")

    def start(job: Callable[[], Job], table: tables.Table) -> Job:
        if suffix == ".npy":
            np.save(names[0], table.rows)
            np.save(names[1], table.labels)
        elif suffix == ".csv":
            pd.DataFrame(table.rows).add_prefix("x").assign(label=table.labels).to_csv(names[0], index=False)
        else:
            write_text(table, names[0])
        return job()

    def ours() -> Job:
        return Job(
            lambda: json.loads(call(f"softmargin_bench_read {' '.join(names)}")),
            lambda report: report["sum"],
            lambda report: (report["seconds"], report["cpu_seconds"]),
        )

    def total(parts: Any) -> float:
        return float(sum(map(total, parts)) if isinstance(parts, list | tuple) else abs(parts).sum().sum())

    def theirs() -> Job:
        return Job(lambda: [reader(Path(name)) for name in names], total)

    sides: dict[str, Any] = {OURS: partial(start, ours), peer: partial(start, theirs)}
    return Race(f"C++: read {suffix}", str(shape), shape.draw, sides, 1e-9, is_bulk=False)
