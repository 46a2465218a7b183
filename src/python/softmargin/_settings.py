"""An estimator's parameters, as the library's options and resources. The library checks their ranges."""

import os
import sys
import time
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

DEFAULT_CACHE_SIZE = 200
KERNELS = ("rbf", "linear", "poly", "sigmoid", "precomputed")
LARGEST_INT = 2**31 - 1
UNREACHED_C = 1e30  # regression takes a finite C, and one that no multiplier reaches acts as infinity


def require(holds: bool, name: str, value: object, rule: str) -> None:
    if not holds:
        raise ValueError(f"The {name!r} parameter must be {rule}. Got {value!r} instead.")


def real(name: str, value: Any) -> float:
    require(isinstance(value, Real), name, value, "a number")
    return float(value)


def whole(name: str, value: Any, least: int) -> int:
    require(isinstance(value, Integral) and int(value) >= least, name, value, f"an integer, at least {least}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    require(isinstance(value, bool | np.bool_), name, value, "True or False")
    return bool(value)


def choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    require(isinstance(value, str) and value in choices, name, value, f"one of {choices}")
    return str(value)


def wants_probability(value: Any) -> bool:
    """scikit-learn's default is the word, so its `get_params()` may bring it here."""
    return bool(value) and value != "deprecated"


def options_of(parameters: Mapping[str, Any], model_type: str) -> dict[str, Any]:
    kernel, gamma = parameters["kernel"], parameters["gamma"]
    options: dict[str, Any] = {
        "type": model_type,
        "kernel": "precomputed" if callable(kernel) else choice("kernel", kernel, KERNELS),
        "gamma": choice("gamma", gamma, ("scale", "auto"))
        if isinstance(gamma, str)
        else real("gamma", gamma),
        "degree": min(whole("degree", parameters["degree"], 0), LARGEST_INT),
        "class_weight": {},
    }
    for name in ("C", "nu", "epsilon", "coef0", "tol"):
        if name in parameters:
            options[name] = real(name, parameters[name])
    if model_type == "epsilon-svr":
        options["C"] = UNREACHED_C if options["C"] == np.inf else options["C"]
    if (max_iter := whole("max_iter", parameters["max_iter"], -1)) >= 0:
        options["max_iter"] = min(max_iter, sys.maxsize)
    if (probability := parameters.get("probability", False)) != "deprecated":
        options["probability"] = flag("probability", probability)
    if (state := parameters.get("random_state")) is not None:
        is_seed = isinstance(state, Integral)
        require(not is_seed or state < 2**64, "random_state", state, "below 2**64")
        options["seed"] = (
            whole("random_state", state, 0) if is_seed else check_random_state(state).randint(LARGEST_INT)
        )
    flag("shrinking", parameters["shrinking"])
    return options


class ProgressLines:
    """Writes a line to standard error at each new phase, and every second."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.start = self.shown_at = time.monotonic()
        self.phase = ""

    def __call__(self, phase: str, rows: int, rounds: int, violation: float) -> None:
        now = time.monotonic()
        if phase != self.phase or now - self.shown_at >= 1:
            self.phase, self.shown_at = phase, now
            solving = f", round {rounds}, violation {violation:.3g}" if rounds else ""
            say(self.name, f"{now - self.start:.1f} s  {phase}: {rows} rows{solving}")


def say(name: str, text: str) -> None:
    print(f"[{name}] {text}", file=sys.stderr, flush=True)


def resources_of(parameters: Mapping[str, Any], name: str) -> dict[str, Any]:
    device, megabytes = parameters["device"], real("cache_size", parameters["cache_size"])
    require(isinstance(device, str), "device", device, "a name such as 'auto', 'cpu' or 'cuda'")
    require(0 < megabytes < 2**40, "cache_size", megabytes, "a positive number of megabytes")
    # joblib gives each of its workers a share of the cores through this variable.
    threads = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return {
        "device": device,
        "threads": min(int(threads), LARGEST_INT) if threads.isdecimal() else 0,
        "memory_bytes": 0 if megabytes == DEFAULT_CACHE_SIZE else max(1, int(megabytes * 2**20)),
        "show": ProgressLines(name) if parameters["verbose"] else None,
    }
