"""Write the seedling study: two generated tables and a classifier fitted on the first.

No seedling is real. `survival_chance` is the truth that the report should recover.
Run it with `python make_study.py`; the same versions of the libraries give the same tables.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

HERE = Path(__file__).parent
SITES, ROWS, HELD_OUT_ROWS = 24, 1200, 600
SPECIES = {"Alder": 0.2, "Birch": 0.7, "Oak": -0.6, "Pine": 0.0}
SOILS = {"Clay": -0.3, "Loam": 0.5, "Sand": -0.6}
LABELS = ["species", "soil", "shelter"]
NUMBERS = ["rainfall", "slope", "height", "root_collar"]


def plant(random: np.random.Generator) -> pd.DataFrame:
    sites = pd.DataFrame(
        {
            "site": [f"Site {number:02}" for number in range(1, SITES + 1)],
            "soil": np.resize(list(SOILS), SITES),
            "rainfall": random.integers(450, 1300, SITES),
        }
    )
    count = ROWS + HELD_OUT_ROWS
    height = random.gamma(9, 4, count)
    return (
        sites.iloc[random.integers(0, SITES, count)]
        .reset_index(drop=True)
        .assign(
            slope=random.uniform(0, 30, count).round(1),
            species=random.choice(list(SPECIES), count),
            height=height.round(1),
            root_collar=(height / 6 * random.lognormal(0, 0.18, count)).round(1),
            shelter=random.choice(["None fitted", "Mesh", "Tube"], count),
        )
    )


def survival_chance(rows: pd.DataFrame) -> pd.Series:
    """Rain helps up to a point, and most on sand. Thick stems help; height and slope do nothing."""
    water = np.minimum(rows.rainfall - 900, 0) / 450
    log_odds = (
        0.6
        + water * np.where(rows.soil == "Sand", 4.0, 2.0)
        + 1.8 * np.log(rows.root_collar / 6)
        + rows.species.map(SPECIES)
        + rows.soil.map(SOILS)
        + rows.shelter.map({"None fitted": -0.5, "Mesh": 0.3, "Tube": 0.8})
    )
    return 1 / (1 + np.exp(-log_odds))


def record(rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """The outcome, and the gaps that a field sheet has."""
    return rows.assign(
        survived=(random.random(len(rows)) < survival_chance(rows)).astype(int),
        root_collar=rows.root_collar.mask(random.random(len(rows)) < 0.10),
        shelter=rows.shelter.mask(random.random(len(rows)) < 0.05),
    )


def fit(rows: pd.DataFrame) -> LGBMClassifier:
    """LightGBM's text form, unlike a saved scikit-learn model, loads in any later version."""
    booster = LGBMClassifier(n_estimators=60, max_depth=2, deterministic=True, n_jobs=1, verbose=-1)
    return booster.fit(rows[LABELS + NUMBERS].astype(dict.fromkeys(LABELS, "category")), rows.survived)


def main() -> None:
    random = np.random.default_rng(0)
    rows = record(plant(random), random)
    rows[:ROWS].to_csv(HERE / "seedlings.csv", index=False)
    rows[ROWS:].to_csv(HERE / "seedlings_held_out.csv", index=False)
    fit(rows[:ROWS]).booster_.save_model(HERE / "survival.txt")


if __name__ == "__main__":
    main()
