"""Whole reports, timed as whole processes beside a plain script and beside effector."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import studies
import watch

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parent / "sample_inputs" / "benchmark" / "classifiers.toml"
REPORTGEN = [sys.executable, "-m", "reportgen"]
TARGETS = ("small", "booster", "million", "additive", "scaling", "history")
PARTS = (*TARGETS, "twenty", "forest")

# A process started from this one would inherit its peak memory, so a small one stands between.
STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
EFFECTOR = """
import warnings, effector, joblib, pandas as pd
warnings.simplefilter("ignore")
table, forest = pd.read_parquet("table.parquet"), joblib.load("model.joblib")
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


def build(*files):
    """Into an empty folder."""
    output = files[0].parent / "out"
    shutil.rmtree(output, ignore_errors=True)
    return run(*REPORTGEN, "build", "-q", "--trust", *files, "-o", output)


def build_twice(study):
    """The second time, once Numba has compiled and kept what the study needs."""
    build(study)
    return build(study)


def row(work, ours, yardstick, target):
    print(f"| {work} | {ours:.2f} s | {yardstick:.2f} s | {ours / yardstick:.3f} | {target} |", flush=True)


def small_study(study, baseline, repeats):
    text, folder = study.read_text(), study.parent
    again = [*REPORTGEN, "build", "-q", study, "-o", folder / "out"]

    def retitled():
        study.write_text(text.replace('title = "', f'title = "{time.time()} ', 1))
        return run(*again)

    def script(imports):
        code = f"import {imports}; reportgen.build({study.name!r}, '{time.time()}')"
        return run(sys.executable, "-c", code, cwd=folder)

    works = {
        ("The study into an empty folder", 0.4): lambda: build(study),
        ("After a change of title", 0.25): retitled,
        ("With nothing changed", 0.05): lambda: run(*again),
        ("`reportgen --help`", 0.03): lambda: run(*REPORTGEN, "--help"),
        ("`import reportgen`", 0.03): lambda: run(sys.executable, "-c", "import reportgen"),
        ("`build()` from a script, into an empty folder", 0.5): lambda: script("reportgen"),
        ("The same after importing pandas, which starts threads", "none"): lambda: script(
            "pandas, reportgen"
        ),
    }
    build(study)  # compiles the templates
    # The contestants take turns, so that a slow spell of the machine falls on all of them.
    rounds = [[run(*baseline)[0], *(work()[0] for work in works.values())] for _ in range(repeats)]
    plain, *ours = map(statistics.median, zip(*rounds, strict=True))
    for (work, target), seconds in zip(works, ours, strict=True):
        row(work, seconds, plain, target)
    row("`--watch`, from saving prose to the new HTML", watch.seconds_to_page(study, repeats), plain, 0.05)


def booster(folder):
    study = studies.booster(folder)
    plain = run(sys.executable, HERE / "plain_booster.py", folder, folder / "plain")[0]
    row("A booster's report: 20,000 rows, 30 features and a test table", build_twice(study)[0], plain, 0.2)


def million_rows(folder, small):
    seconds, memory = build(studies.survey(folder, 10**6))
    work = f"A weighted logistic regression on 1,000,000 rows, in {memory:,.0f} MB, against the small study"
    row(work, seconds, build(small)[0], "5, and 1,500 MB")


def compare_sizes(work, large, small, target):
    row(f"Ten times the {work} ({large[1] / small[1]:.1f} times the memory)", large[0], small[0], target)


def additive(folder):
    large, small = (build(studies.logistic(folder, features)) for features in (300, 30))
    compare_sizes("features of an additive model: 300", large, small, 5)


def ten_times(folder):
    cases = {
        "rows of a booster": (lambda size: studies.booster(folder, size, 10), 10_000),
        "features of a booster": (lambda size: studies.booster(folder, 2_000, size), 10),
        "classes of a Pipeline": (lambda size: studies.pipeline(folder, size), 3),
        "labels of an identity": (lambda size: studies.equation(folder, labels=size), 500),
        "ranked methods": (lambda size: studies.results(folder, size), 10),
    }
    for work, (make, size) in cases.items():
        small = (build_twice if work == "rows of a booster" else build)(make(size))
        compare_sizes(f"{work}: {10 * size:,}", build(make(10 * size)), small, 10)


def history(folder, runs=20):
    """A build after a change to the table. The earlier runs are copies of one."""
    study = studies.equation(folder, rows=1_000, terms=4, labels=10)
    table, found = pd.read_parquet(folder / "table.parquet"), []
    for count in (10 * runs, runs):
        build(study)
        (folder / "out/history").mkdir(exist_ok=True)
        for number in range(1, count):
            shutil.copyfile(folder / "out/results.json", folder / f"out/history/results-{number:04}.json")
        table[count:].to_parquet(folder / "table.parquet")
        found.append(run(*REPORTGEN, "build", "-q", study, "-o", folder / "out"))
    compare_sizes(f"history: {10 * runs} runs", *found, 10)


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
    from sklearn.ensemble import RandomForestRegressor

    study = studies.fitted(
        folder, RandomForestRegressor(100, max_depth=10, n_jobs=-1, random_state=0), 20_000
    )
    study.write_text(study.read_text() + '[output]\nformats = ["html"]\n')
    ours = build_twice(study)[0]
    row(
        "A forest's HTML report, against effector",
        ours,
        run(sys.executable, "-c", EFFECTOR, cwd=folder)[0],
        0.5,
    )


def main(parts=TARGETS, study=SAMPLE, baseline=None, repeats=3):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for file in filter(Path.is_file, study.parent.iterdir()):
            shutil.copyfile(file, folder / file.name)
        script = [baseline] if baseline else [HERE / "plain_script.py", study]
        small, script = folder / study.name, [sys.executable, *script, folder / "plain"]
        works = {
            "small": lambda _: small_study(small, script, repeats),
            "booster": booster,
            "million": lambda own: million_rows(own, small),
            "additive": additive,
            "scaling": ten_times,
            "history": history,
            "twenty": lambda _: twenty_studies(small),
            "forest": forest,
        }
        print("| Work | reportgen | Yardstick | Ratio | Target |\n|---|--:|--:|--:|--:|")
        for part in parts:
            works[part](folder / f"{part}_part")
