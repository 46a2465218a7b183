"""One fit by one peer, in a process of its own. Its arguments and output follow fit.cpp's.

peer.py DATA_FOLDER ANSWER_FOLDER C GAMMA|linear EPSILON|classes TOLERANCE PEER FORM SECONDS
"""

import json
import re
import signal
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import tables

CACHE_MEGABYTES = 4000
LIBLINEAR_TOLERANCE = 0.1  # its own default for this solver


def make_estimator(peer: str, kind: str, **parameters: Any) -> Any:
    """`kind` and the parameters are those of one of scikit-learn's kernel estimators."""
    if peer == "thundersvm":
        import thundersvm

        getattr(thundersvm, kind)().fit(np.eye(4), [0, 1, 0, 1])  # CUDA's start-up is not timed
        return getattr(thundersvm, kind)(**parameters)
    if peer == "intelex":
        from sklearnex import svm
    else:
        from sklearn import svm
    if peer != "liblinear":
        return getattr(svm, kind)(cache_size=CACHE_MEGABYTES, **parameters)
    del parameters["kernel"]
    same_loss = {"loss": "hinge"} if kind == "SVC" else {"epsilon": 0.1}
    usual = {"dual": True, "tol": LIBLINEAR_TOLERANCE, "random_state": 0}
    return getattr(svm, f"Linear{kind}")(**(same_loss | usual | parameters))


def in_form(rows: tables.Rows, form: str) -> tables.Rows:
    layout, number_type = form.split()
    return (tables.dense(rows) if layout == "dense" else sparse.csr_matrix(rows)).astype(
        number_type, copy=False
    )


def main() -> None:
    data, answer, c, gamma, epsilon, tolerance, peer, form, limit = sys.argv[1:]
    parameters: dict[str, Any] = {"kernel": "linear"} if gamma == "linear" else {"gamma": float(gamma)}
    kind, own = ("SVC", {}) if epsilon == "classes" else ("SVR", {"epsilon": float(epsilon)})
    parameters["tol"] = LIBLINEAR_TOLERANCE if peer == "liblinear" else float(tolerance)
    estimator = make_estimator(peer, kind, C=float(c), **parameters, **own)
    table = tables.load(Path(data))
    order = np.arange(len(table.labels))
    if peer == "thundersvm" and kind == "SVC":  # it numbers the classes as they first appear
        firsts = np.unique(table.labels, return_index=True)[1]
        order = np.concatenate((firsts, np.delete(order, firsts)))
        table = tables.Table(table.rows[order], table.labels[order])
    table.rows = in_form(table.rows, form)

    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from what is resident now
    signal.setitimer(signal.ITIMER_REAL, float(limit))  # its signal ends the process
    start = time.perf_counter()
    estimator.fit(table.rows, table.labels)
    seconds = time.perf_counter() - start
    signal.setitimer(signal.ITIMER_REAL, 0)
    peak_kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    # With more than two classes, scikit-learn makes the earlier class of a pair the positive one.
    # ThunderSVM does so with two as well, and its intercepts are LIBSVM's rho, which is subtracted.
    sign = -1 if len(estimator.intercept_) > 1 or (peer, kind) == ("thundersvm", "SVC") else 1
    biases = (-sign if peer == "thundersvm" else sign) * estimator.intercept_.astype(np.float64)
    biases.tofile(Path(answer) / "biases.f64")
    if peer == "liblinear":
        estimator.coef_.astype(np.float64).tofile(Path(answer) / "weights.f64")
    else:
        coefficients = np.atleast_2d(tables.dense(estimator.dual_coef_))
        beta = np.zeros((len(coefficients), len(table.labels)))
        beta[:, order[estimator.support_]] = sign * coefficients
        beta.tofile(Path(answer) / "beta.f64")
    print(json.dumps({"seconds": seconds, "peak_kilobytes": peak_kilobytes}))


if __name__ == "__main__":
    main()
