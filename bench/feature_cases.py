"""What features.py measures: one line for each race."""

from program_races import commands, cross_validation, drop_in, liblinear, library_fit, libsvm, native, read
from python_races import explain, fit, predict, store, sweep, task, tune
from shapes import Shape

TINY = Shape(150, 4)
SMALL = Shape(1500, 12)
MEDIUM = Shape(6000, 25)
LARGE = Shape(20_000, 14)
WIDE = Shape(5000, 600)
TEXT = Shape(6000, 30_000, words=60)
TINY_CURVE = Shape(200, 3, classes=0)
CURVE = Shape(4000, 10, classes=0)
LARGE_CURVE = Shape(15_000, 10, classes=0)
FLAT = Shape(200_000, 40, is_curved=False)
FLAT_TEXT = Shape(100_000, 100_000, words=50, is_curved=False)
SHORT_TEXT = Shape(20_000, 5000, words=30, is_curved=False)
TEXT_LINE = Shape(20_000, 30_000, classes=0, words=50, is_curved=False)
DIGITS = Shape(10_000, 50, classes=10)

FITS = [
    # Sizes and shapes
    task(TINY),
    task(Shape(150, 4, classes=3)),
    task(TINY, kernel="linear"),
    task(TINY_CURVE, "SVR"),
    task(TINY, "OneClassSVM"),
    task(SMALL),
    task(LARGE),
    task(WIDE),
    task(Shape(300, 20_000)),
    task(TEXT),
    task(Shape(5000, 20, decades=3)),
    task(Shape(30_000, 5, noise=0.05), C=10),
    # Types
    task(LARGE, "NuSVC"),
    task(Shape(20_000, 20, noise=0.05, is_curved=False), "NuSVC", nu=0.25),
    task(Shape(10_000, 14), "OneClassSVM"),
    task(Shape(30_000, 6), "OneClassSVM", nu=0.02),
    task(LARGE_CURVE, "SVR"),
    task(CURVE, "SVR", C=100),
    task(Shape(3000, 400, classes=0), "SVR"),
    task(LARGE_CURVE, "NuSVR"),
    task(Shape(20_000, 3, classes=0), "NuSVR", nu=0.1),
    # Kernels
    task(LARGE, kernel="poly"),
    task(MEDIUM, kernel="poly", degree=4, coef0=1),
    task(CURVE, "SVR", kernel="poly", degree=2, coef0=1),
    task(LARGE, kernel="sigmoid", gamma=0.005),
    task(MEDIUM, kernel="precomputed"),
    task(SMALL, kernel="precomputed", C=100),
    # Extreme C and gamma
    task(LARGE, C=0.001),
    task(MEDIUM, C=1000),
    task(SMALL, C=100_000),
    task(MEDIUM, C=10_000, gamma=0.001),
    task(LARGE, gamma=1e-6),
    task(MEDIUM, gamma=100),
    task(LARGE, C=10, gamma=1),
    # Weights, probabilities and classes
    task(LARGE, weighted=True, class_weight="balanced"),
    task(TINY, probability=True),
    task(MEDIUM, probability=True),
    task(DIGITS),
    task(DIGITS, probability=True),
    task(Shape(6000, 30, classes=100)),
    task(Shape(3000, 16, classes=600)),
    task(Shape(4000, 20_000, classes=20, words=60)),
    # The linear kernel. Only a tolerance that is named holds for LIBLINEAR too.
    task(SMALL, kernel="linear"),
    task(FLAT, kernel="linear"),
    task(Shape(50_000, 30, is_curved=False, decades=3), kernel="linear"),
    task(Shape(20_000, 100, is_curved=False), kernel="linear", C=100),
    task(Shape(4000, 2000, is_curved=False), kernel="linear"),
    task(FLAT_TEXT, kernel="linear"),
    task(SHORT_TEXT, kernel="linear", C=10),
    task(SHORT_TEXT, kernel="linear", C=10, tol=0.001),
    task(Shape(100_000, 30, classes=0, is_curved=False), "SVR", kernel="linear"),
    task(TEXT_LINE, "SVR", kernel="linear"),
    task(TEXT_LINE, "SVR", kernel="linear", tol=0.001),
    task(Shape(20_000, 40, is_curved=False), "NuSVC", kernel="linear"),
    task(DIGITS, kernel="linear"),
]

RACES = [
    *map(fit, FITS),
    predict(task(TINY), 1),
    predict(task(MEDIUM), 1),
    predict(task(Shape(2000, 600)), 1),
    predict(task(Shape(2000, 30_000, words=60)), 1),
    predict(task(DIGITS), 1),
    predict(task(SMALL, kernel="linear"), 1),
    predict(task(MEDIUM), 30),
    predict(task(SMALL), 1_000_000),
    predict(task(TINY), 1_000_000),
    predict(task(SMALL, kernel="linear"), 1_000_000),
    predict(task(SMALL, kernel="poly"), 300_000),
    predict(task(CURVE, "SVR"), 200_000),
    predict(task(Shape(2000, 600)), 30_000),
    predict(task(Shape(2000, 30_000, words=60)), 30_000),
    predict(task(DIGITS), 100_000),
    predict(task(DIGITS), 100_000, "decision_function"),
    predict(task(DIGITS, kernel="linear"), 200_000),
    predict(task(Shape(2000, 50, classes=10), probability=True), 50_000, "predict_proba"),
    predict(task(Shape(2000, 30, classes=100)), 10_000),
    store(task(TINY), "pickle"),
    store(task(Shape(2000, 600)), "pickle"),
    store(task(Shape(2000, 600)), "file"),
    store(task(Shape(2000, 30, classes=100)), "pickle"),
    explain(task(LARGE)),
    sweep(task(MEDIUM), [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30]),
    tune(task(TINY)),
    tune(task(SMALL)),
    tune(task(Shape(700, 6, classes=0), "SVR")),
    drop_in(TINY, ""),
    drop_in(MEDIUM, ""),
    drop_in(MEDIUM, "-s 1 -t 1"),
    drop_in(CURVE, "-s 4"),
    drop_in(Shape(2000, 30_000, words=60), "-g 1"),
    drop_in(TINY, "", predicted_rows=1),
    drop_in(MEDIUM, "", predicted_rows=1),
    drop_in(SMALL, "", predicted_rows=50_000),
    cross_validation(SMALL),
    commands(TINY, native("--gamma auto"), [libsvm("")]),
    commands(MEDIUM, native("--gamma auto --bias penalised"), [libsvm("")]),
    commands(
        Shape(30_000, 40, is_curved=False), native("--kernel linear --bias penalised"), [liblinear("-s 3")]
    ),
    commands(
        Shape(30_000, 50_000, words=50, is_curved=False), native("--kernel linear"), [liblinear("-s 3")]
    ),
    commands(TINY, native("--gamma auto"), [libsvm("")], predicted_rows=1),
    commands(
        Shape(1000, 4, is_curved=False),
        native("--kernel linear"),
        [liblinear("-s 3")],
        predicted_rows=300_000,
    ),
    library_fit(TINY, 1, 0.25),
    library_fit(Shape(12_000, 70), 3, 0.02),
    read(SMALL, ".svm"),
    read(TEXT, ".svm"),
    read(SMALL, ".csv"),
    read(Shape(300_000, 2), ".csv"),
    read(Shape(1000, 600), ".csv"),
    read(SMALL, ".npy"),
    read(FLAT, ".npy"),
]
