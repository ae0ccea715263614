"""Generate a made-up variety trial, with column names of the kind that trouble LaTeX."""

from pathlib import Path

import numpy as np
import polars as pl

SITES, VARIETIES = 14, 8

random = np.random.default_rng(7)
site, variety = (index.ravel() for index in np.indices((SITES, VARIETIES)))
rain = random.uniform(280, 900, SITES).round()[site]
clay = random.uniform(8, 45, SITES).round(1)[site]
height = random.uniform(70, 115, VARIETIES).round()[variety]
tolerance = random.uniform(0.1, 0.9, VARIETIES).round(2)[variety]
nitrogen = random.choice([40, 80, 120, 160, 200], len(site))

harvest = -9.5 + 2.2 * np.log(rain) + 0.025 * clay + 0.2 * np.sqrt(nitrogen) - 0.018 * height
harvest += 700 * tolerance / rain + random.normal(0, 0.2, SITES)[site] + random.normal(0, 0.3, len(site))

columns = {
    "Site": [f"S{number + 1:02}" for number in site],
    "Variety": [chr(ord("A") + number) for number in variety],
    "rain_mm": rain,
    "clay %": clay,
    "Größe": height,
    "α tolerance": tolerance,
    "N & P (kg/ha)": nitrogen,
    "yield (t/ha)": harvest.round(2),
}
pl.DataFrame(columns).write_csv(Path(__file__).with_name("trial.csv"))
