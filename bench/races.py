"""One job, done by softmargin and by its peers: each is timed in a process of its own."""

import contextlib
import math
import multiprocessing
import os
import resource
import signal
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from tables import Vector
from trainers import OURS

REPEAT_SECONDS = 0.4  # a job is repeated until its runs have taken this long
SECOND_RUN_SECONDS = 2  # a first run is slow to get its memory, so one that is shorter is never the only one
WARM_UP_SECONDS = 0.4  # that a first run may take, however fast the best peer is
OUR_LIMITS = 10  # softmargin's time limit, in the peers'


@dataclass
class Job:
    run: Callable[[], Any]
    answer: Callable[[Any], Any] = lambda result: result  # numbers to compare; not timed
    # For a program that times itself: the wall time and the CPU time in its result.
    own_times: Callable[[Any], tuple[float, float]] | None = None


# Sets a job up, untimed, in an empty current folder. Its argument is the case's `given()`.
Side = Callable[[Any], Job]


@dataclass
class Race:
    name: str
    data: str
    given: Callable[[], Any]
    sides: dict[str, Side]  # softmargin's, then the peers', the likeliest to win first
    most_difference: float = 0.02
    is_bulk: bool = True  # fitting or batch prediction, which has the higher target


@dataclass
class Timing:
    seconds: float  # the least of its runs, or the limit that it reached
    answer: Vector | None = None  # None at the limit
    failure: str = ""


@dataclass
class Clock:
    peer_seconds: float
    counts_cpu: bool

    def now(self) -> float:
        if not self.counts_cpu:
            return time.perf_counter()
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    def end_process_in(self, seconds: float) -> None:
        signal.setitimer(signal.ITIMER_PROF if self.counts_cpu else signal.ITIMER_REAL, seconds)


def time_job(job: Job, clock: Clock, limit: float) -> Timing:
    first, least = clock.now(), math.inf
    runs = 0
    while clock.now() - first < (SECOND_RUN_SECONDS if runs < 2 else REPEAT_SECONDS):
        runs += 1
        clock.end_process_in(limit)
        start = clock.now()
        result = job.run()
        seconds = clock.now() - start
        clock.end_process_in(0)
        least = min(least, job.own_times(result)[clock.counts_cpu] if job.own_times else seconds)
    return Timing(least, np.ravel(job.answer(result)).astype(np.float64))


def time_side(side: Side, given: Any, clock: Clock, limit: float) -> Timing:
    def work(sender: Connection) -> None:
        os.setpgid(0, 0)
        os.chdir(folder)
        try:
            sender.send(time_job(side(given), clock, limit))
        except Exception as error:  # noqa: BLE001 - the table shows it
            sender.send(Timing(math.inf, failure=f"{type(error).__name__}: {error}".splitlines()[0]))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=work, args=(sender,))
    with tempfile.TemporaryDirectory() as folder:
        process.start()
        sender.close()
        try:
            timing: Timing = receiver.recv()
        except EOFError:
            process.join()
            at_limit = process.exitcode in (-signal.SIGALRM, -signal.SIGPROF)
            timing = Timing(limit) if at_limit else Timing(math.inf, failure=f"status {process.exitcode}")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid or 0, signal.SIGKILL)  # with any program that it left running
            process.join()
    return timing


def run_race(race: Race, clock: Clock, known: dict[str, Timing]) -> dict[str, Timing]:
    """Times each side that is not known. A peer that is slower than another need not finish."""
    given = race.given()
    timings = {OURS: time_side(race.sides[OURS], given, clock, OUR_LIMITS * clock.peer_seconds)}
    limit = clock.peer_seconds
    for peer, side in race.sides.items():
        if peer != OURS:
            timings[peer] = known.get(peer) or time_side(side, given, clock, limit)
            limit = min(limit, max(timings[peer].seconds, WARM_UP_SECONDS))

    def is_near(peer: str) -> bool:
        ours, theirs = timings[OURS].answer, timings[peer].answer
        return ours is not None and theirs is not None and difference(ours, theirs) <= race.most_difference

    # The fastest peer may be the one that is wrong, so in a dispute the others get time to answer.
    peers = [peer for peer in timings if peer != OURS]
    if any(timings[peer].answer is not None for peer in peers):
        for peer in peers:
            if timings[peer].answer is None and not any(map(is_near, peers)):
                timings[peer] = time_side(race.sides[peer], given, clock, OUR_LIMITS * clock.peer_seconds)
    return timings


def difference(ours: Vector, theirs: Vector) -> float:
    """The root mean square of the difference, over that of the peer's numbers."""
    return (
        float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))
        if ours.size == theirs.size
        else math.inf
    )
