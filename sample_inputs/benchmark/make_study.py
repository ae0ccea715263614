"""Run the benchmark behind classifiers.toml, and write runs.csv and the three equations beside it.

    python sample_inputs/benchmark/make_study.py

Twelve classifiers meet twenty datasets. Five datasets are bundled with scikit-learn (iris, wine, breast
cancer, 600 of the digits, and diabetes cut at its median); the other fifteen are generated here.
Every random choice is seeded, and nothing is downloaded.
"""

import json
import warnings
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import matthews_corrcoef, r2_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

HERE = Path(__file__).parent
SEED = 0
BOUNDS = (-1.0, 1.0)
COUNTS = ("rows", "features", "classes")
MODEL_FEATURES = ("memorisation", "flexibility", "selectivity")
LEAST_NOVELTY = 0.25  # the share of a new term's variance that the terms before it must leave unexplained

# The name of each equation, and the group of each of its terms in the order of their selection.
EQUATIONS = {
    "equation.json": (
        "Benchmark equation",
        ["dataset", "mixed", "dataset", "model", "mixed", "dataset", "mixed", "model", "mixed", "mixed"],
    ),
    "equation_dataset_only.json": ("Dataset descriptors only", ["dataset"] * 4),
    "equation_model_only.json": ("Model descriptors only", ["model"] * 2),
}

MODELS = {
    "Logistic regression": LogisticRegression(max_iter=500),
    "Linear discriminant": LinearDiscriminantAnalysis(),
    "Naive Bayes": GaussianNB(var_smoothing=1e-2),
    "1 neighbour": KNeighborsClassifier(1),
    "15 neighbours": KNeighborsClassifier(15),
    "Kernel SVM": SVC(C=3),
    "Neural network": MLPClassifier((32,), solver="lbfgs", alpha=1, max_iter=150, random_state=SEED),
    "Decision tree": DecisionTreeClassifier(min_samples_leaf=3, random_state=SEED),
    "AdaBoost": AdaBoostClassifier(n_estimators=40, random_state=SEED),
    "Random forest": RandomForestClassifier(60, min_samples_leaf=2, random_state=SEED),
    "Extra trees": ExtraTreesClassifier(60, random_state=SEED),
    "Gradient boosting": HistGradientBoostingClassifier(max_iter=40, max_depth=4, max_bins=63),
}


def benchmark_datasets():
    digits, digit = datasets.load_digits(return_X_y=True)
    patients, progression = datasets.load_diabetes(return_X_y=True)
    inputs, response = datasets.make_friedman1(500, noise=1, random_state=SEED)
    return {
        "Iris": datasets.load_iris(return_X_y=True),
        "Wine": datasets.load_wine(return_X_y=True),
        "Breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "Digits": (digits[:600], digit[:600]),
        "Diabetes": (patients, progression > np.median(progression)),
        "Moons": datasets.make_moons(300, noise=0.25, random_state=SEED),
        "Moons, padded": padded(*datasets.make_moons(400, noise=0.25, random_state=SEED + 1), columns=18),
        "Circles": datasets.make_circles(300, noise=0.15, factor=0.5, random_state=SEED),
        "Circles, padded": padded(*datasets.make_circles(500, noise=0.15, factor=0.5, random_state=SEED), 6),
        "Shells": datasets.make_gaussian_quantiles(n_samples=600, n_features=4, random_state=SEED),
        "Hastie": datasets.make_hastie_10_2(800, random_state=SEED),
        "Friedman": (inputs, np.digitize(response, np.quantile(response, [1 / 3, 2 / 3]))),
        "Blobs": datasets.make_blobs(400, n_features=4, centers=6, cluster_std=4, random_state=SEED),
        "Clusters, clean": clusters(600, 6, 5, class_sep=1.6, n_clusters_per_class=3),
        "Clusters, close": clusters(400, 8, 6, class_sep=0.4, n_clusters_per_class=3),
        "Clusters, wide": clusters(150, 60, 5),
        "Five classes": clusters(700, 12, 8, n_classes=5),
        "Rare class": clusters(800, 10, 5, weights=[0.9]),
        "Mislabelled": clusters(500, 8, 4, flip_y=0.4),
        "Faint signal": clusters(250, 25, 3, class_sep=0.4, flip_y=0.3),
    }


def clusters(rows, features, informative, **options):
    return datasets.make_classification(
        rows, features, n_informative=informative, n_redundant=0, random_state=SEED, **options
    )


def padded(X, y, columns):
    """The same problem with columns of pure noise added."""
    return np.hstack([X, np.random.default_rng(SEED).normal(size=(len(X), columns))]), y


def cross_validated_mcc(model, X, y):
    folds = StratifiedKFold(5, shuffle=True, random_state=SEED)
    return matthews_corrcoef(y, cross_val_predict(make_pipeline(StandardScaler(), model), X, y, cv=folds))


def describe_dataset(X, y):
    X = scale(X[:, X.std(axis=0) > 0])
    y = np.unique(y, return_inverse=True)[1]
    shares = np.bincount(y) / len(y)
    neighbours = NearestNeighbors(n_neighbors=5).fit(X).kneighbors(return_distance=False)
    information = mutual_info_classif(X, y, random_state=SEED) / -(shares @ np.log(shares))
    linear = adjusted_r2(X, y)
    return {
        "rows": len(X),
        "features": X.shape[1],
        "classes": len(shares),
        # How often a row's five nearest neighbours are of another class; 1 is chance.
        "overlap": (y[neighbours] != y[:, None]).mean() / (1 - shares @ shares),
        # What a linear fit explains of the classes, and what the squares of the features add to that.
        "linear_signal": linear,
        "curved_signal": max(0, adjusted_r2(np.hstack([X, X**2]), y) - linear),
        # The share of the class entropy that the most telling feature accounts for.
        "best_feature": information.max(),
    }


def adjusted_r2(X, y):
    """Of a least-squares fit to the class indicators."""
    indicators = np.eye(y.max() + 1)[y]
    fitted = LinearRegression().fit(X, indicators).predict(X)
    r2 = r2_score(indicators, fitted, multioutput="variance_weighted")
    return max(0, 1 - (1 - r2) * (len(X) - 1) / (len(X) - X.shape[1] - 1))


def describe_model(model):
    """Measured on three probe problems, none of which is in the benchmark."""
    rng = np.random.default_rng(SEED + 2)
    X, coin = rng.normal(size=(600, 30)), rng.random(600) < 0.5
    return {
        # MCC on its own training rows when the labels are coin flips.
        "memorisation": matthews_corrcoef(coin, clone(model).fit(X[:, :8], coin).predict(X[:, :8])),
        # MCC on a saddle-shaped boundary, where no straight line beats chance.
        "flexibility": max(0, cross_validated_mcc(model, X[:, :3], X[:, 0] * X[:, 1] + X[:, 2] ** 2 > 0.5)),
        # MCC when two features decide the class and 28 are noise.
        "selectivity": cross_validated_mcc(model, X, X[:, 0] + X[:, 1] > 0),
    }


def run_benchmark():
    descriptors = {name: describe_model(model) for name, model in MODELS.items()}
    rows = []
    for dataset, (X, y) in benchmark_datasets().items():
        print(f"Running {dataset}")
        described = describe_dataset(X, y)
        for name, model in MODELS.items():
            score = cross_validated_mcc(model, X, y)
            rows.append({"Dataset": dataset, "Model": name, "MCC": score} | described | descriptors[name])
    return pl.DataFrame(rows).with_columns(pl.col(pl.Float64).round(4))


def candidate_terms(runs, features):
    """Single features, products of two and ratios of two, in the form that an equation file holds."""
    operands = [{"feature": name, "transform": "log" if name in COUNTS else "id"} for name in features]
    roots = [{"feature": name, "transform": "sqrt"} for name in features if name not in COUNTS]
    terms = [{"operation": "atom", "operands": [operand]} for operand in operands + roots]
    terms += [{"operation": "product", "operands": list(pair)} for pair in combinations(operands, 2)]
    return terms + [
        {"operation": "ratio", "operands": [top, bottom]}
        for top, bottom in permutations(operands, 2)
        if evaluate_operand(runs, bottom).min() > 0.2
    ]


def evaluate_operand(runs, operand):
    transform = {"id": np.asarray, "log": np.log, "sqrt": np.sqrt}[operand["transform"]]
    return transform(runs[operand["feature"]].to_numpy().astype(float))


def evaluate(runs, terms):
    """A column of ones, then one column per term."""
    columns = [np.ones(len(runs))]
    for term in terms:
        values = [evaluate_operand(runs, operand) for operand in term["operands"]]
        columns.append(np.divide(*values) if term["operation"] == "ratio" else np.prod(values, axis=0))
    return np.column_stack(columns)


def group_of(term):
    groups = {"model" if operand["feature"] in MODEL_FEATURES else "dataset" for operand in term["operands"]}
    return groups.pop() if len(groups) == 1 else "mixed"


def select_terms(runs, candidates, groups):
    """For each of `groups` in turn, add its term that lowers the squared error most."""
    design, target = evaluate(runs, candidates), runs["MCC"].to_numpy()
    chosen = []
    for group in groups:
        basis = np.linalg.qr(design[:, [0, *(index + 1 for index in chosen)]]).Q
        fresh = design[:, 1:] - basis @ (basis.T @ design[:, 1:])
        # A term that the others nearly span would only give large weights that cancel.
        is_distinct = fresh.var(axis=0) > LEAST_NOVELTY * design[:, 1:].var(axis=0)
        allowed = [i for i, term in enumerate(candidates) if group_of(term) == group and is_distinct[i]]
        chosen.append(max(allowed, key=lambda i: abs(fresh[:, i] @ target) / np.linalg.norm(fresh[:, i])))
    return [candidates[index] for index in chosen]


def fit_weights(runs, terms):
    return np.linalg.lstsq(evaluate(runs, terms), runs["MCC"].to_numpy())[0]


def held_out_r2(runs, candidates, groups):
    """Each dataset is predicted by terms that were both chosen and weighted without it."""
    actual, predicted = [], []
    for (dataset,), unseen in runs.group_by("Dataset", maintain_order=True):
        seen = runs.filter(pl.col("Dataset") != dataset)
        terms = select_terms(seen, candidates, groups)
        actual.extend(unseen["MCC"])
        predicted.extend(np.clip(evaluate(unseen, terms) @ fit_weights(seen, terms), *BOUNDS))
    return r2_score(actual, predicted)


def write_equation(runs, file_name, name, groups):
    candidates = candidate_terms(runs, runs.columns[3:])
    terms = select_terms(runs, candidates, groups)
    design, weights = evaluate(runs, terms), fit_weights(runs, terms)
    equation = {
        "name": name,
        "intercept": round(weights[0], 5),
        "terms": terms,
        "weights": weights[1:].round(5).tolist(),
        "standardized_weights": (weights * design.std(axis=0))[1:].round(4).tolist(),
        "bounds": BOUNDS,
    }
    (HERE / file_name).write_text(json.dumps(equation, indent=2) + "\n")
    r2 = r2_score(runs["MCC"], np.clip(design @ weights, *BOUNDS))
    print(f"{name}: R² {r2:.3f}, on unseen datasets {held_out_r2(runs, candidates, groups):.3f}")


def main():
    # The neural network is stopped early on purpose, and more threads would only change the last digits.
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        runs = run_benchmark()
        runs.write_csv(HERE / "runs.csv")
        for file_name, (name, groups) in EQUATIONS.items():
            write_equation(runs, file_name, name, groups)


if __name__ == "__main__":
    main()
