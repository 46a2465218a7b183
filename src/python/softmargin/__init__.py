"""Support vector machines on GPUs and CPUs, with scikit-learn's interface."""

import os
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from . import _core
from ._core import DeviceError, NotSeparableError
from ._estimators import SVC, SVR, NuSVC, NuSVR, OneClassSVM, load
from ._reports import Report, Sweep, SweepPoint, explain, explain_pairs, sweep
from ._tuning import GridPoint, Tuning, tune

__all__ = [
    "SVC",
    "SVR",
    "Device",
    "DeviceError",
    "GridPoint",
    "NotSeparableError",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Report",
    "Sweep",
    "SweepPoint",
    "Tuning",
    "devices",
    "explain",
    "explain_pairs",
    "load",
    "sweep",
    "tune",
]
__version__ = _core.version

os.register_at_fork(before=_core.stop_worker_threads)


class Device(NamedTuple):
    name: str  # as `device=` takes it
    usable: bool
    detail: str  # what it is, or why it cannot be used


def devices() -> list[Device]:
    return [Device(*each) for each in _core.devices()]


def __getattr__(name: str) -> ModuleType:
    """`plot` loads on first use, since it needs matplotlib."""
    if name != "plot":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(".plot", __name__)
