"""Whole reports, timed as whole processes beside a plain script and beside effector."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import numpy as np
import polars as pl

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parent / "sample_inputs" / "benchmark" / "classifiers.toml"
REPORTGEN = [sys.executable, "-m", "reportgen"]

# A process started from this one would inherit its peak memory, so a small one stands between.
STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
FOREST = """
import joblib, numpy as np, pandas as pd
from sklearn.ensemble import RandomForestRegressor
random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(20_000, 10)), columns=[f"x{i}" for i in range(10)])
y = np.sin(X.x0) + X.x1 * X.x2 + 0.5 * X.x3**2 + 0.3 * X.x4 + random.normal(0, 0.3, len(X))
joblib.dump(RandomForestRegressor(100, max_depth=10, n_jobs=-1, random_state=0).fit(X, y), "forest.joblib")
X.assign(y=y).to_csv("forest.csv", index=False)
"""
EFFECTOR = """
import warnings, effector, joblib, pandas as pd
warnings.simplefilter("ignore")
table, forest = pd.read_csv("forest.csv"), joblib.load("forest.joblib")
names = list(table.columns[:-1])
predict = lambda rows: forest.predict(pd.DataFrame(rows, columns=names))
X, y = table[names].to_numpy(), table["y"].to_numpy()
effector.explain(X, predict, y=y, schema={"feature_names": names}).to_html("effector.html")
"""


def run(*command, cwd=None):
    """Seconds, and the peak memory in MB of the largest process."""
    launcher = [sys.executable, "-c", STOPWATCH, *map(str, command)]
    seconds, kilobytes = map(float, subprocess.check_output(launcher, cwd=cwd).split())
    return seconds, kilobytes / 1024


def build(*studies):
    """Into an empty folder."""
    output = studies[0].parent / "out"
    shutil.rmtree(output, ignore_errors=True)
    return run(*REPORTGEN, "build", "-q", *studies, "-o", output)


def row(work, ours, yardstick, target):
    print(f"| {work} | {ours:.2f} s | {yardstick:.2f} s | {ours / yardstick:.3f} | {target} |", flush=True)


def small_study(study, baseline, repeats):
    text, folder = study.read_text(), study.parent
    again = [*REPORTGEN, "build", "-q", study, "-o", folder / "out"]

    def retitled():
        study.write_text(text.replace('title = "', f'title = "{time.time()} ', 1))
        return run(*again)

    works = {
        ("The study into an empty folder", 0.5): lambda: build(study),
        ("After a change of title", 0.35): retitled,
        ("With nothing changed", 0.05): lambda: run(*again),
        ("`reportgen --help`", 0.03): lambda: run(*REPORTGEN, "--help"),
        ("`import reportgen`", 0.03): lambda: run(sys.executable, "-c", "import reportgen"),
        ("`build()` from a script, into an empty folder", 0.5): lambda: run(
            sys.executable,
            "-c",
            f"import reportgen; reportgen.build({study.name!r}, '{time.time()}')",
            cwd=folder,
        ),
    }
    # The contestants take turns, so that a slow spell of the machine falls on all of them.
    rounds = [[run(*baseline)[0], *(work()[0] for work in works.values())] for _ in range(repeats)]
    plain, *ours = map(statistics.median, zip(*rounds, strict=True))
    for (work, target), seconds in zip(works, ours, strict=True):
        row(work, seconds, plain, target)
    return ours[0]


def million_rows(study, small):
    text, folder = study.read_text(), study.parent
    data = tomllib.loads(text)["data"]
    table = pl.read_csv(folder / data["path"], infer_schema_length=None).sample(
        10**6, with_replacement=True, seed=0
    )
    random = np.random.default_rng(0)
    # Measurements get noise of their own, so that no two rows are the same.
    table = table.with_columns(c * random.uniform(1, 1.01, 10**6) for c in table if c.dtype.is_float())
    table.write_parquet(folder / "million.parquet")
    (folder / "million.toml").write_text(text.replace(data["path"], "million.parquet"))
    seconds, memory = build(folder / "million.toml")
    row(
        f"1,000,000 rows from Parquet, in {memory:,.0f} MB, against the small study",
        seconds,
        small,
        "5, and 1,500 MB",
    )


def scaled_study(folder, rows=20_000, terms=20, labels=500, plotted=4):
    random = np.random.default_rng(0)
    values = {f"x{number}": random.uniform(1, 9, rows) for number in range(max(terms, 40))}
    site, names = random.integers(labels, size=rows), list(values)[:terms]
    target = sum(np.log(values[name]) for name in names) + random.normal(size=rows)
    pl.DataFrame(
        values | {"site": site, "kind": site % 7 + random.integers(3, size=rows), "y": target}
    ).write_parquet(folder / "scaled.parquet")
    (folder / "scaled.toml").write_text(
        '[data]\npath = "scaled.parquet"\ntarget = "y"\nidentities = ["site", "kind"]\n'
        f"[model]\nterms = {json.dumps([f'log({name})' for name in names])}\n"
        f"[dependence]\nfeatures = {json.dumps(names[:plotted])}\n"
    )
    return build(folder / "scaled.toml")


def ten_times(folder):
    base = {"rows": 20_000, "terms": 40, "labels": 500, "plotted": 4}
    seconds, memory = scaled_study(folder, **base)
    for name, size in base.items():
        more_seconds, more_memory = scaled_study(folder, **base | {name: 10 * size})
        row(
            f"Ten times the {name}: {10 * size:,} ({more_memory / memory:.1f} times the memory)",
            more_seconds,
            seconds,
            10,
        )


def twenty_studies(study):
    copies = [study.with_name(f"copy{number}.toml") for number in range(20)]
    for number, copy in enumerate(copies):
        copy.write_text(study.read_text().replace('title = "', f'title = "{number}. ', 1))
    row(
        "Twenty studies in one command, against twenty",
        build(*copies)[0],
        sum(build(c)[0] for c in copies),
        0.6,
    )


def forest(folder):
    run(sys.executable, "-c", FOREST, cwd=folder)
    settings = '[data]\npath = "forest.csv"\ntarget = "y"\n[model]\npath = "forest.joblib"\n'
    (folder / "forest.toml").write_text(settings + '[output]\nformats = ["html"]\n')
    ours = run(*REPORTGEN, "build", "-q", "--trust", "forest.toml", cwd=folder)[0]
    row(
        "A forest's HTML report, against effector",
        ours,
        run(sys.executable, "-c", EFFECTOR, cwd=folder)[0],
        0.5,
    )


def main(study=SAMPLE, baseline=None, repeats=5):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for file in filter(Path.is_file, study.parent.iterdir()):
            shutil.copyfile(file, folder / file.name)
        script = [baseline] if baseline else [HERE / "plain_script.py", study]
        print("| Work | reportgen | Yardstick | Ratio | Target |\n|---|--:|--:|--:|--:|")
        small = small_study(folder / study.name, [sys.executable, *script, folder / "plain"], repeats)
        million_rows(folder / study.name, small)
        ten_times(folder)
        twenty_studies(folder / study.name)
        forest(folder)
