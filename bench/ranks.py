#!/usr/bin/env python3
"""Times one case on single-threaded MPI ranks and on as many threads, and prints what the ranks exchange."""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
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
PICKS: list[Callable[[list[float]], float]] = [statistics.median, min]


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


def measure(data: Path, arguments: argparse.Namespace) -> dict[str, list[Report]]:
    """The reports of each way to run, starting with one rank. The runs take turns."""
    case = CASES[arguments.case]
    train = [arguments.program.resolve(), "train", data, "--json", "--quiet"]
    train += ["--device", arguments.device, "--tol", TOLERANCE, "-C", case.c, "--kernel", case.kernel]
    train += [] if case.gamma is None else ["--gamma", case.gamma]
    train += [] if case.epsilon is None else ["--type", "epsilon-svr", "--epsilon", case.epsilon]
    launcher = shlex.split(arguments.launcher)
    commands = {
        f"ranks: {count}": [*launcher, "-n", count, *train, "--distributed", "--threads", 1]
        for count in arguments.ranks
    }
    commands |= {f"threads: {count}": [*train, "--threads", count] for count in arguments.ranks}
    reports: dict[str, list[Report]] = {name: [] for name in commands}
    for _ in range(arguments.repeats):
        for name, words in commands.items():
            reports[name].append(json.loads(subprocess.check_output([str(word) for word in words])))
    return reports


def print_tables(reports: dict[str, list[Report]]) -> None:
    times = {name: [run["seconds"]["fit"] for run in runs] for name, runs in reports.items()}
    one_rank = next(iter(times.values()))
    print(
        "| run | median, s | against one rank | best, s | against one rank's best | rounds | dual objective |"
    )
    print("|---" * 7 + "|")
    for name, (run, *_) in reports.items():
        cells = [f"{pick(times[name]):.3f} | {pick(one_rank) / pick(times[name]):.2f}x" for pick in PICKS]
        print(f"| {name} | {' | '.join(cells)} | {run['work']['rounds']} | {run['dual_objective']:.3f} |")

    print(
        "\n| ranks | messages a round | kB a round | levels, MB | problems, MB | setup, MB | busiest rank |"
    )
    print("|---" * 7 + "|")
    for run, *_ in reports.values():
        if "ranks" in run:
            traffic, rounds = run["traffic"], max(1, run["work"]["rounds"])
            totals = " | ".join(
                f"{traffic[key]['bytes'] / 1e6:.1f}" for key in ("levels", "problems", "setup")
            )
            values = [rank["kernel_values"] for rank in run["ranks"]]
            print(
                f"| {len(values)} | {traffic['rounds']['messages'] / rounds:.1f} "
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
