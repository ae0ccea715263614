"""What XGBoost and LightGBM share: a bare Booster, or one inside a scikit-learn wrapper."""

from abc import ABC, abstractmethod
from typing import Any

from reportgen.models.adapters.base import Adapter
from reportgen.table import Table


class BoosterAdapter(Adapter, ABC):
    """It is given arrays, with codes for its categories, so that no frame's own categories can mislead it."""

    follows_sklearn = takes_numbers = takes_offsets = True
    title: str

    def __init__(self, estimator: Any) -> None:
        self.estimator, self.is_bare = estimator, type(estimator).__name__ == "Booster"
        self.name = self.title if self.is_bare else type(estimator).__name__
        if self.is_fitted():
            wraps = hasattr(estimator, "get_booster")  # as XGBoost's wrapper does; LightGBM's has booster_
            self.booster = estimator.get_booster() if wraps else getattr(estimator, "booster_", estimator)
            self.read_objective()

    @abstractmethod
    def read_objective(self) -> None:
        """Sets `link`, and what else follows from the loss that it was trained on."""

    def form(self, table: Table) -> str:
        return "numpy"
