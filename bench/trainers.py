"""Runs each trainer at its best, one process for each fit, and has its answer judged."""

import json
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from cases import Case
from check import Answer, Verdict, judge
from tables import Table

OURS = "softmargin"
TOLERANCE = 1e-3
PEER_MODULES = {
    "intelex": "sklearnex",
    "libsvm": "sklearn",
    "liblinear": "sklearn",
    "thundersvm": "thundersvm",
}
SLOWING_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
REPEAT_BELOW_SECONDS = 60
MOST_DENSE_VALUES = 5e8
LEAST_DENSE_SHARE = 0.005


@dataclass
class Settings:
    program: Path
    device: str
    repeats: int
    peer_seconds: float
    check_seconds: float
    one_form: bool


@dataclass
class Fit:
    seconds: float
    peak_kilobytes: int
    answer: Answer
    work: dict[str, int]
    status: str


@dataclass
class Result:
    trainer: str
    status: str
    form: str = ""
    seconds: float | None = None  # the median, or the time limit if it was reached
    all_seconds: list[float] = field(default_factory=list)
    peak_megabytes: float | None = None
    work: dict[str, int] = field(default_factory=dict)
    verdict: Verdict | None = None


class FitError(Exception):
    """A trainer's process failed, or its answer did."""


def is_installed(peer: str) -> bool:
    return find_spec(PEER_MODULES[peer]) is not None


def forms_for(peer: str, table: Table) -> list[str]:
    """The forms of the rows that a peer might be fastest on, the likeliest first."""
    if peer in (OURS, "liblinear"):  # these turn any form into their own
        return ["sparse float64" if table.is_sparse else "dense float64"]
    if peer == "thundersvm":  # it keeps sparse rows in any case
        return ["sparse float64"]
    may_be_dense = math.prod(table.rows.shape) <= MOST_DENSE_VALUES and table.density >= LEAST_DENSE_SHARE
    layouts = ["dense"] if may_be_dense or not table.is_sparse else []
    if table.density < 0.75:
        layouts.insert(0 if table.density < 0.02 else 1, "sparse")
    number_types = ["float32", "float64"] if peer == "intelex" else ["float64"]
    return [f"{layout} {number_type}" for layout in layouts for number_type in number_types]


def run_fit(command: list[str], data: Path, case: Case, *extra: str) -> Fit | None:
    """None if the process reached its time limit."""
    environment = {name: value for name, value in os.environ.items() if name not in SLOWING_VARIABLES}
    with tempfile.TemporaryDirectory() as folder:
        arguments = [
            str(data),
            folder,
            repr(case.c),
            repr(case.gamma) if case.gamma else "linear",
            "classes" if case.epsilon is None else repr(case.epsilon),
            repr(TOLERANCE),
        ]
        process = subprocess.run(
            [*command, *arguments, *extra],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if process.returncode == -signal.SIGALRM:
            return None
        if process.returncode != 0:
            raise FitError((process.stderr.strip() or f"exit status {process.returncode}").splitlines()[-1])
        report = json.loads(process.stdout.splitlines()[-1])
        answer = Answer(**{path.stem: np.fromfile(path) for path in Path(folder).iterdir()})
    return Fit(
        report["seconds"],
        report["peak_kilobytes"],
        answer,
        report.get("work", {}),
        report.get("status", "finished"),
    )


def measure(trainer: str, data: Path, table: Table, case: Case, settings: Settings) -> Result:
    def run(form: str, limit: float) -> Fit | None:
        if trainer == OURS:
            return run_fit([str(settings.program)], data, case, settings.device)
        return run_fit(
            [sys.executable, str(Path(__file__).with_name("peer.py"))],
            data,
            case,
            trainer,
            form,
            str(limit),
        )

    best: Fit | None = None
    best_form = ""
    failure = ""
    timed_out = False
    for form in forms_for(trainer, table)[: 1 if settings.one_form else None]:
        try:
            fit = run(form, best.seconds if best else settings.peer_seconds)  # a slower form need not finish
        except FitError as error:
            failure = f"failed: {error}"
            continue
        timed_out |= fit is None
        if fit and (best is None or fit.seconds < best.seconds):
            best, best_form = fit, form
    if best is None:
        return (
            Result(trainer, "time limit", seconds=settings.peer_seconds)
            if timed_out
            else Result(trainer, failure)
        )

    times = [best.seconds]
    while len(times) < settings.repeats and best.seconds < REPEAT_BELOW_SECONDS:
        again = run(best_form, settings.peer_seconds)
        times.append(again.seconds if again else settings.peer_seconds)
    verdict = judge(table, case, best.answer, settings.check_seconds)
    return Result(
        trainer,
        best.status,
        best_form,
        statistics.median(times),
        times,
        best.peak_kilobytes / 1024,
        best.work,
        verdict,
    )
