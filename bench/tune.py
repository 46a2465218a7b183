#!/usr/bin/env python3
"""Times `softmargin tune` beside GridSearchCV over scikit-learn-intelex, on the same grid and folds."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import dump_svmlight_file
from sklearn.model_selection import GridSearchCV, PredefinedSplit

import tables
from peer import in_form, make_estimator
from run import BUILD, ROOT, positive
from trainers import TOLERANCE, forms_for

# Two answers within the tolerance still differ on a few rows near the boundary.
MOST_SCORE_DIFFERENCE = 1e-3
TRIAL_ROWS = 8000


def numbers(text: str) -> list[float]:
    return sorted({positive(item) for item in text.split(",")})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", nargs="?", default="a9a", help="a data set of run.py (default: a9a)")
    add("-C", dest="c", type=numbers, default=[0.5, 1, 2], help="default: 0.5,1,2")
    add("--gamma", type=numbers, default=[0.02, 0.05], help="default: 0.02,0.05")
    add("--folds", type=int, default=5, help="default: 5")
    add("--jobs", type=int, default=1, help="GridSearchCV's n_jobs; each fit has threads too (default: 1)")
    add("--device", default="cpu", help="softmargin's device (default: cpu)")
    add("--program", type=Path, default=ROOT / "build" / "softmargin", help="default: build/softmargin")
    add("--cache", type=Path, default=BUILD / "data", help="where prepared arrays are kept")
    add("--text-folder", type=Path, help="LIBSVM files, named as the data sets")
    arguments = parser.parse_args()
    if not arguments.program.is_file():
        parser.error(f"--program: {arguments.program} is not a file")
    return arguments


def run_ours(table: tables.Table, arguments: argparse.Namespace) -> tuple[dict[str, Any], PredefinedSplit]:
    with tempfile.TemporaryDirectory() as folder:
        data, folds = Path(folder, "data"), Path(folder, "folds")
        dump_svmlight_file(table.rows, table.labels, str(data))
        options = {
            "-C": ",".join(map(repr, arguments.c)),
            "--gamma": ",".join(map(repr, arguments.gamma)),
            "--folds": arguments.folds,
            "--tol": TOLERANCE,
            "--device": arguments.device,
            "--save-folds": folds,
            "-o": Path(folder, "model"),
        }
        words = [str(word) for option in options.items() for word in option]
        output = subprocess.check_output([arguments.program.resolve(), "tune", data, "--json", *words])
        return json.loads(output), PredefinedSplit(np.loadtxt(folds, dtype=int))


def fit_seconds(estimator: Any, rows: tables.Rows, labels: tables.Vector) -> float:
    start = time.perf_counter()
    estimator.fit(rows, labels)
    return time.perf_counter() - start


def main() -> int:
    arguments = parse_arguments()
    try:
        table = tables.load(tables.prepare(arguments.data, arguments.cache, arguments.text_folder))
    except tables.MissingDataError as error:
        sys.exit(str(error))
    ours, folds = run_ours(table, arguments)

    peer = make_estimator("intelex", "SVC", C=arguments.c[0], gamma=arguments.gamma[0], tol=TOLERANCE)
    trial = slice(None, None, max(1, len(table.labels) // TRIAL_ROWS))

    def trial_seconds(form: str) -> float:
        return min(fit_seconds(peer, in_form(table.rows[trial], form), table.labels[trial]) for _ in range(2))

    form = min(forms_for("intelex", table), key=trial_seconds)
    search = GridSearchCV(peer, {"C": arguments.c, "gamma": arguments.gamma}, cv=folds, n_jobs=arguments.jobs)
    peer_seconds = fit_seconds(search, in_form(table.rows, form), table.labels)

    print("| C | gamma | softmargin | GridSearchCV |\n|---|---|---|---|")
    difference = 0.0
    for point, score in zip(ours["grid"], search.cv_results_["mean_test_score"], strict=True):
        print(f"| {point['c']:g} | {point['gamma']:g} | {point['score']:.5f} | {score:.5f} |")
        difference = max(difference, abs(point["score"] - score))
    seconds = ours["seconds"]["search"] + ours["seconds"]["fit"]
    print(
        f"\nSearch and refit: softmargin {seconds:.2f} s, GridSearchCV ({form}) {peer_seconds:.2f} s: "
        f"{peer_seconds / seconds:.1f}x. Scores differ by at most {difference:.5f}."
    )
    return 0 if difference <= MOST_SCORE_DIFFERENCE else 1


if __name__ == "__main__":
    sys.exit(main())
