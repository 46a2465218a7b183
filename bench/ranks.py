#!/usr/bin/env python3
"""Times one case on single-threaded MPI ranks, beside one process, and prints what the ranks exchange."""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from sklearn.datasets import dump_svmlight_file

import tables
from cases import CASES
from run import BUILD, ROOT
from trainers import TOLERANCE

Report = dict[str, Any]
# Fits that are all within the tolerance agree much more closely than this.
MOST_OBJECTIVE_DIFFERENCE = 1e-5


def counts(text: str) -> list[int]:
    return sorted({1, *(int(item) for item in text.split(","))})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("case", nargs="?", default="noisy-100k", choices=CASES, metavar="CASE", help="default: noisy-100k")
    add("--ranks", type=counts, default=[1, 2], help="default: 1,2")
    add("--repeats", type=int, default=5, help="default: 5")
    add("--launcher", default="mpirun", help="with its options, but not -n (default: mpirun)")
    add("--device", default="cpu", help="default: cpu")
    add("--program", type=Path, default=ROOT / "build" / "softmargin", help="default: build/softmargin")
    add("--cache", type=Path, default=BUILD / "data", help="where prepared arrays are kept")
    add("--text-folder", type=Path, help="LIBSVM files, named as the data sets")
    return parser.parse_args()


def measure(data: Path, arguments: argparse.Namespace) -> dict[int, list[Report]]:
    """The reports by number of ranks, with 0 for one process. The runs take turns."""
    case = CASES[arguments.case]
    train = [arguments.program.resolve(), "train", data, "--json", "--quiet", "--threads", 1]
    train += ["--device", arguments.device, "--tol", TOLERANCE, "-C", case.c, "--kernel", case.kernel]
    train += [] if case.gamma is None else ["--gamma", case.gamma]
    train += [] if case.epsilon is None else ["--type", "epsilon-svr", "--epsilon", case.epsilon]
    reports: dict[int, list[Report]] = {ranks: [] for ranks in [0, *arguments.ranks]}
    for _ in range(arguments.repeats):
        for ranks, runs in reports.items():
            words = (
                [*shlex.split(arguments.launcher), "-n", ranks, *train, "--distributed"] if ranks else train
            )
            runs.append(json.loads(subprocess.check_output([str(word) for word in words])))
    return reports


def print_tables(reports: dict[int, list[Report]]) -> None:
    times = {ranks: [run["seconds"]["fit"] for run in runs] for ranks, runs in reports.items()}
    medians = {ranks: statistics.median(seconds) for ranks, seconds in times.items()}
    print("| ranks | fit, s | range | against one rank | against one process | rounds | dual objective |")
    print("|---" * 7 + "|")
    for ranks, (run, *_) in reports.items():
        print(
            f"| {ranks or 'one process'} | {medians[ranks]:.3f} "
            f"| {min(times[ranks]):.3f} to {max(times[ranks]):.3f} | {medians[1] / medians[ranks]:.2f}x "
            f"| {medians[0] / medians[ranks]:.2f}x | {run['work']['rounds']} | {run['dual_objective']:.3f} |"
        )

    print(
        "\n| ranks | messages a round | kB a round | levels, MB | problems, MB | setup, MB | busiest rank |"
    )
    print("|---" * 7 + "|")
    for ranks, (run, *_) in reports.items():
        if ranks:
            traffic, rounds = run["traffic"], max(1, run["work"]["rounds"])
            totals = " | ".join(
                f"{traffic[key]['bytes'] / 1e6:.1f}" for key in ("levels", "problems", "setup")
            )
            values = [rank["kernel_values"] for rank in run["ranks"]]
            print(
                f"| {ranks} | {traffic['rounds']['messages'] / rounds:.1f} "
                f"| {traffic['rounds']['bytes'] / rounds / 1e3:.0f} | {totals} "
                f"| {max(values) / statistics.mean(values) - 1:.1%} over the mean |"
            )


def main() -> int:
    arguments = parse_arguments()
    try:
        table = tables.load(
            tables.prepare(CASES[arguments.case].data, arguments.cache, arguments.text_folder)
        )
    except tables.MissingDataError as error:
        sys.exit(str(error))
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data")
        dump_svmlight_file(table.rows, table.labels, str(data))
        reports = measure(data, arguments)
    print_tables(reports)
    objectives = [run["dual_objective"] for runs in reports.values() for run in runs]
    if max(objectives) - min(objectives) > MOST_OBJECTIVE_DIFFERENCE * abs(objectives[0]):
        sys.exit("the objectives disagree")
    return 0


if __name__ == "__main__":
    sys.exit(main())
