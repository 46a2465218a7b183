"""The same parameters, attributes and answers as scikit-learn's classes."""

import pickle
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import dump_svmlight_file, make_blobs
from sklearn.exceptions import ConvergenceWarning

import softmargin
from softmargin import SVC
from swap_classes import NAMES

X, Y = make_blobs(90, 5, centers=4, cluster_std=2, center_box=(-2, 2), random_state=0)


def dense(array: Any) -> Any:
    return array.toarray() if sparse.issparse(array) else array


def output(estimator: Any, rows: Any) -> Any:
    return getattr(estimator, "decision_function", estimator.predict)(rows)


@pytest.mark.parametrize("name", NAMES)
def test_parameters_and_defaults(name: str) -> None:
    theirs = getattr(svm, name)().get_params()
    kept = {"probability": False} if "probability" in theirs else {}
    assert getattr(softmargin, name)().get_params() == theirs | kept | {"device": "auto"}
    getattr(softmargin, name)(**theirs).fit(X, Y)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(("name", "classes"), [(name, 4) for name in NAMES] + [("SVC", 2), ("NuSVC", 2)])
def test_attributes_have_the_same_values_and_layout(
    name: str, classes: int, kernel: str, container: Any
) -> None:
    rows, y = container(X + 3 * (name == "OneClassSVM")), Y % classes
    # The classes overlap so much that a smaller nu leaves no margin.
    parameters = {"kernel": kernel, "tol": 1e-7} | ({"nu": 0.9} if name == "NuSVC" else {})
    ours, theirs = (getattr(module, name)(**parameters).fit(rows, y) for module in (softmargin, svm))
    public = [each for each in vars(theirs) if each.endswith("_") and not each.startswith("_")]
    for attribute in [*public, "n_support_", *(["coef_"] if kernel == "linear" else [])]:
        mine, expected = getattr(ours, attribute), getattr(theirs, attribute)
        assert type(mine) is type(expected), attribute
        assert getattr(mine, "dtype", None) == getattr(expected, "dtype", None), attribute
        assert np.shape(mine) == np.shape(expected), attribute
        if attribute != "n_iter_":
            assert_allclose(dense(mine), dense(expected), rtol=1e-3, atol=1e-3, err_msg=attribute)
    assert_allclose(output(ours, rows), output(theirs, rows), atol=2e-3)
    if "SVC" in name:
        assert_array_equal(ours.predict(rows), theirs.predict(rows))
        ours.decision_function_shape = theirs.decision_function_shape = "ovo"
        assert_allclose(output(ours, rows), output(theirs, rows), atol=2e-3)


@pytest.mark.parametrize("sample_weight", [None, 1.0 + np.arange(90) % 3])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 5, 2: 0.3}])
def test_weights(class_weight: Any, sample_weight: Any) -> None:
    y = Y % 3
    ours, theirs = (
        each(class_weight=class_weight, tol=1e-6).fit(X, y, sample_weight) for each in (SVC, svm.SVC)
    )
    assert_allclose(ours.class_weight_, theirs.class_weight_)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


def test_sigmoids_have_the_signs_of_libsvm() -> None:
    model = SVC(probability=True).fit(X[:70], Y[:70] == 0)
    first = 1 / (1 + np.exp(-model.probA_ * model.decision_function(X) + model.probB_))
    assert model.probA_ < 0 and model.probB_ != 0
    assert_allclose(model.predict_proba(X)[:, 0], first, atol=1e-6)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([7, 200], np.uint8),
        np.array([-2, 30], np.float32),
        np.array(["Yes", "no"]),
        np.array(["Zug", "é"], object),
        np.array([2**60, 2**60 + 1]),
    ],
    ids=repr,
)
def test_labels_come_back_as_they_went_in(classes: Any) -> None:
    y = classes[Y % 2]
    model = SVC(class_weight={classes[0]: 2}).fit(X, y)
    assert_array_equal(
        model.predict(X), classes[SVC(class_weight={0: 2}).fit(X, Y % 2).predict(X)], strict=True
    )
    assert softmargin.explain(model, X, y).training_data


@pytest.mark.parametrize(
    "parameters",
    [
        {"C": -1},
        {"C": "1"},
        {"C": np.nan},
        {"gamma": "big"},
        {"gamma": -1},
        {"degree": 2.5},
        {"kernel": "cubic"},
    ]
    + [{"tol": 0}, {"device": "abacus"}, {"class_weight": "even"}, {"max_iter": -2}, {"probability": "yes"}],
    ids=str,
)
def test_a_bad_parameter_is_named(parameters: dict[str, Any]) -> None:
    with pytest.raises(ValueError, match=next(iter(parameters))):
        SVC(**parameters).fit(X, Y)


def test_a_limit_warns_and_leaves_a_model() -> None:
    rows, y = make_blobs(3000, centers=2, cluster_std=8, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = SVC(C=100, max_iter=1).fit(rows, y)
    assert (model.summary_.status, model.fit_status_) == ("limit", 1)
    assert model.predict(rows).shape == y.shape


def test_a_refit_replaces_every_attribute() -> None:
    model = SVC().fit(X, Y)
    assert model.dual_coef_.shape == (3, len(model.support_vectors_))
    model.fit(X[:20, :2], Y[:20] % 2)
    assert_array_equal(model.support_vectors_, X[model.support_, :2])
    assert model.dual_coef_.shape == (1, len(model.support_))


@pytest.mark.parametrize("name", NAMES)
def test_pickles_and_model_files_keep_every_bit(name: str, tmp_path: Path) -> None:
    frame = pd.DataFrame(X.astype(np.float32), columns=list("abcde"))
    model = getattr(softmargin, name)(gamma=0.2, tol=1e-4).fit(frame, Y)
    model.save(tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(model)), softmargin.load(tmp_path / "model")):
        assert type(copy) is type(model) and copy.get_params() == model.get_params()
        assert_array_equal(output(copy, frame), output(model, frame))
        for attribute in ("feature_names_in_", "support_", "dual_coef_", "support_vectors_", "intercept_"):
            assert_array_equal(getattr(copy, attribute), getattr(model, attribute))


@pytest.mark.parametrize("classes", [2, 4])
def test_models_move_to_and_from_the_command_line_and_libsvm(classes: int, tmp_path: Path) -> None:
    def run(*command: str) -> None:
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    y = (Y + 1) % classes
    dump_svmlight_file(X, y, str(tmp_path / "rows"), zero_based=False)
    model = SVC(gamma=0.2, tol=1e-6, decision_function_shape="ovo").fit(X, y)
    model.save(tmp_path / "python")
    run("softmargin", "predict", "python", "rows", "-o", "labels")
    assert_array_equal(np.loadtxt(tmp_path / "labels"), model.predict(X))

    run("softmargin", "train", "rows", "--gamma", "0.2", "--tol", "1e-6", "-o", "command")
    run("svm-train", "-g", "0.2", "-e", "1e-6", "rows", "libsvm")
    for name in ("command", "libsvm"):
        loaded = softmargin.load(tmp_path / name).set_params(decision_function_shape="ovo")
        assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
        assert_allclose(loaded.decision_function(X), model.decision_function(X), atol=1e-4)
        assert_allclose(loaded.dual_coef_, model.dual_coef_, atol=1e-3)
        assert_allclose(loaded.intercept_, model.intercept_, atol=1e-4)


def test_a_path_is_read_with_the_models_categories_and_fill(tmp_path: Path) -> None:
    (tmp_path / "old.csv").write_text("Size,Code,label\n1,7,no\n2,7,no\n3,9,yes\n6,9,yes\n")
    command = "softmargin train old.csv --categories Code --fill mean -o model"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "new.csv").write_text("code;size\n9;5\n007;\n")
    model = softmargin.load(tmp_path / "model")
    encoded = pd.DataFrame([[5, 0, 1], [3, 1, 0]], columns=["Size", "Code=7", "Code=9"])
    assert_array_equal(model.decision_function(tmp_path / "new.csv"), model.decision_function(encoded))
    assert_array_equal(model.predict(str(tmp_path / "new.csv")), model.predict(encoded))
    with pytest.raises(OSError, match="absent"):
        model.predict(tmp_path / "absent")


def test_the_command_line_scores_words_that_look_like_numbers(tmp_path: Path) -> None:
    SVC().fit([[0], [1]], ["01", "2.0"]).save(tmp_path / "model")
    (tmp_path / "rows").write_text("01 1:0\n2.0 1:1\n")
    done = subprocess.run(
        ["softmargin", "predict", "model", "rows"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout == "01\n2.0\n" and "(2/2)" in done.stderr


@pytest.mark.parametrize("spare_rows", [0, 1, 2])
def test_a_precomputed_kernel_from_libsvm_takes_the_plain_gram_matrix(
    spare_rows: int, tmp_path: Path
) -> None:
    rows = np.array([[-1.0], [1], [3], [4]])[: 2 + spare_rows]  # only the first two are support vectors
    gram, y = rows @ rows.T, rows[:, 0] > 0
    SVC(kernel="precomputed").fit(gram, y).save(tmp_path / "libsvm", format="libsvm")
    dump_svmlight_file(np.c_[1 : len(y) + 1, gram], y, str(tmp_path / "rows"))
    train = ["softmargin", "train", "rows", "--kernel", "precomputed", "-o", "native"]
    subprocess.run(train, cwd=tmp_path, check=True, capture_output=True)
    for name in ("libsvm", "native"):
        assert_allclose(softmargin.load(tmp_path / name).decision_function(gram), rows[:, 0])


def test_a_model_from_libsvm_takes_columns_that_its_vectors_do_not_show(tmp_path: Path) -> None:
    (tmp_path / "model").write_text(
        "svm_type c_svc\nkernel_type rbf\ngamma 1\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 0\nnr_sv 1 1\nSV\n"
        "1 1:1\n-1 5:1\n"
    )
    model, rows = softmargin.load(tmp_path / "model"), np.array([[1, 0, 0, 0, 0, 1]])
    assert_allclose(model.decision_function(rows), np.exp(-1) - np.exp(-3))
    assert softmargin.explain(model, rows, [1]).errors == 0
    with pytest.raises(ValueError, match="expecting 5 features"):
        model.predict(rows[:, :4])
    with pytest.raises(ValueError, match="expecting 5 features"):
        model.fit(np.eye(5)[:2], [0, 1]).predict(rows)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_pickle_protocol_keeps_labels_that_are_not_utf_8(protocol: int) -> None:
    rows, y = (
        pd.DataFrame([[0], [1]], columns=pd.Index(["\udc80"], object)),
        np.array(["a", "\udce9"], object),
    )
    assert_array_equal(pickle.loads(pickle.dumps(SVC().fit(rows, y), protocol)).predict(rows), y)


def test_tune_takes_a_rule_for_gamma_and_refuses_a_splitters_indices() -> None:
    tuned = softmargin.tune(SVC(), X, Y, C=[1], gamma="auto", folds=2)
    assert [point.gamma for point in tuned.grid] == [1 / X.shape[1]]
    with pytest.raises(ValueError, match="each row's fold"):
        softmargin.tune(SVC(), X[:40], Y[:40], folds=[(np.arange(20), np.arange(20, 40))])


def test_a_file_that_is_no_model_is_named(tmp_path: Path) -> None:
    with pytest.raises(OSError, match="caf\udce9"):
        softmargin.load(tmp_path / "caf\udce9")
    (tmp_path / "notes").write_text("neither kind of model\n")
    with pytest.raises(OSError, match="notes"):
        softmargin.load(tmp_path / "notes")
