"""Which library made an estimator, and what its wrappers hold. No library is imported here."""

from typing import Any


def library_of(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def kind_of(estimator: Any) -> str:
    """The name of a scikit-learn class. A subclass, which may behave otherwise, has none."""
    return type(estimator).__name__ if library_of(estimator) == "sklearn" else ""


def unwrap(estimator: Any) -> Any:
    """The estimator to which a search or a frozen wrapper hands its predictions."""
    if kind_of(estimator).endswith("SearchCV") and hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_)
    return unwrap(estimator.estimator) if kind_of(estimator) == "FrozenEstimator" else estimator


def steps_of(estimator: Any) -> list[Any]:
    """A Pipeline's steps, flattened, or else the estimator alone."""
    if kind_of(estimator := unwrap(estimator)) != "Pipeline":
        return [estimator]
    return [
        inner for _, step in estimator.steps if step not in (None, "passthrough") for inner in steps_of(step)
    ]
