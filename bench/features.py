#!/usr/bin/env python3
"""Times every feature through every interface beside its fastest peer, and prints the ratios, worst first."""

import argparse
import math
import os
import pickle
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from races import Clock, Race, Timing, difference, run_race
from run import ROOT, positive
from trainers import OURS, SLOWING_VARIABLES

BULK_TARGET = 3  # for fitting and batch prediction, where the peer takes over BULK_SECONDS; otherwise 1
BULK_SECONDS = 0.1
HEADER = "| job | rows × features | softmargin, ms | fastest peer | its time, ms | ratio | difference |"


@dataclass
class Outcome:
    race: Race
    ours: Timing
    peers: dict[str, Timing]

    @property
    def fastest(self) -> tuple[str, Timing]:
        return min(self.peers.items(), key=lambda item: (item[1].seconds, item[1].answer is None))

    @property
    def ratio(self) -> float:
        return 0 if self.ours.answer is None else self.fastest[1].seconds / self.ours.seconds

    @property
    def is_short(self) -> bool:
        return self.ratio < (
            BULK_TARGET if self.race.is_bulk and self.fastest[1].seconds > BULK_SECONDS else 1
        )

    @property
    def difference(self) -> float:
        """From the nearest answer of a peer; NaN if there is none."""
        ours, theirs = self.ours.answer, [each.answer for each in self.peers.values()]
        found = [difference(ours, each) for each in theirs if ours is not None and each is not None]
        return min(found, default=math.nan)

    @property
    def has_failed(self) -> bool:
        return self.ours.answer is None or self.difference > self.race.most_difference

    def __str__(self) -> str:
        peer, timing = self.fastest
        over = "over " * (timing.answer is None)
        ratio = f"{over}{self.ratio:.{2 if self.ratio < 1 else 1}f}"
        cells = [
            self.race.name,
            self.race.data,
            self.ours.failure or milliseconds(self.ours.seconds),
            peer,
            timing.failure or over + milliseconds(timing.seconds),
            f"**{ratio}**" if self.is_short else ratio,
            ("" if math.isnan(self.difference) else f"{self.difference:.0e}") + " FAILED" * self.has_failed,
        ]
        return f"| {' | '.join(cells)} |"


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f}" if seconds >= 0.1 else f"{1000 * seconds:.3g}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", type=re.compile, help="runs the races whose line in --list matches any")
    add("--list", action="store_true", help="only names the races")
    add("--build", type=Path, default=ROOT / "build", help="with Python and the benchmarks (default: build)")
    add("--peer-seconds", type=positive, default=8, help="the time limit of a peer's run (default: 8)")
    add("--cpu-time", action="store_true", help="counts CPU time, as on a busy machine under `taskset -c 0`")
    add("--peer-file", type=Path, help="keeps the peers' results, so that a later run times softmargin alone")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    if not (build / "python").is_dir() or not (build / "softmargin_bench_fit").is_file():
        sys.exit(f"{build} must be built with -DSOFTMARGIN_PYTHON=ON -DSOFTMARGIN_BENCHMARKS=ON")
    sys.path.insert(0, str(build / "python"))
    os.environ["PATH"] = f"{build}{os.pathsep}{os.environ['PATH']}"
    for name in SLOWING_VARIABLES:
        os.environ.pop(name, None)
    from feature_cases import RACES  # it imports softmargin

    named = {f"{race.name} on {race.data}": race for race in RACES}
    chosen = [
        name for name in named if any(each.search(name) for each in arguments.patterns or [re.compile("")])
    ]
    if arguments.list or not chosen:
        print("\n".join(chosen) or "no race matches")
        return 0 if chosen else 1

    file = arguments.peer_file
    known: dict[str, dict[str, Timing]] = pickle.loads(file.read_bytes()) if file and file.exists() else {}
    outcomes = []
    for name in chosen:
        known[name] = run_race(
            named[name], Clock(arguments.peer_seconds, arguments.cpu_time), known.get(name, {})
        )
        outcomes.append(Outcome(named[name], known[name].pop(OURS), known[name]))
        print(outcomes[-1], file=sys.stderr, flush=True)
        if file:
            file.write_bytes(pickle.dumps(known))

    print(HEADER, "|---" * 7 + "|", *sorted(outcomes, key=lambda each: each.ratio), sep="\n")
    print(f"\n{sum(each.is_short for each in outcomes)} of {len(outcomes)} ratios are short of their target.")
    return 1 if any(each.has_failed for each in outcomes) else 0


if __name__ == "__main__":
    sys.exit(main())
