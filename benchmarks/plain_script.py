"""The yardstick: a shorter chapter for the same study, scripted directly in pandas and pyplot.

It makes four summary figures and one for each plotted feature, each in three formats, then five tables,
Markdown, HTML and a PDF. Usage: python plain_script.py STUDY.toml FOLDER
"""

import json
import math
import sys
import tomllib
from pathlib import Path

import markdown
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import weasyprint

study_file, folder = map(Path, sys.argv[1:])
folder.mkdir(exist_ok=True)
study = tomllib.loads(study_file.read_text())
table = pd.read_csv(study_file.parent / study["data"]["path"])
equation = json.loads((study_file.parent / study["model"]["path"]).read_text())
target = table[study["data"]["target"]]
chapter = [f"# {study['title']}"]


def evaluate(node, rows):
    if "feature" in node:
        column, powers = rows[node["feature"]].astype(float), {"id": 1, "sqrt": 0.5, "inv": -1, "sq": 2}
        return np.log(column) if node["transform"] == "log" else column ** powers[node["transform"]]
    values = [evaluate(operand, rows) for operand in node["operands"]]
    if node["operation"] in ("atom", "product"):
        return math.prod(values)
    above = 1 if node["operation"] == "ratio" else 2
    return sum(values[:above]) / sum(values[above:])


def parts_of(rows):
    weighted = zip(equation["weights"], equation["terms"], strict=True)
    return pd.concat([weight * evaluate(term, rows) for weight, term in weighted], axis=1, ignore_index=True)


def predicted(rows):
    return (parts_of(rows).sum(axis=1) + equation["intercept"]).clip(*equation["bounds"])


def add_figure(name):
    plt.tight_layout()
    for suffix in ("png", "pdf", "svg"):
        plt.savefig(folder / f"{name}.{suffix}", dpi=300, bbox_inches="tight")
    plt.close()
    chapter.append(f"![{name}]({name}.svg)")


def add_table(name, values, with_figure=True):
    values.to_csv(folder / f"{name}.csv")
    chapter.extend([f"## {name}", pd.DataFrame(values).to_html()])
    if with_figure:
        values.plot.barh(figsize=(6, 4))
        add_figure(name)


parts = parts_of(table)
features = [{operand["feature"] for operand in term["operands"]} for term in equation["terms"]]
homes = [
    next((g for g, names in study["groups"].items() if used <= set(names)), "mixed") for used in features
]
total = parts.sum(axis=1)
add_table("effects", parts.quantile([0.1, 0.9]).diff().iloc[1])
add_table("shares", parts.apply(total.cov).groupby(homes).sum() / total.var())
by_label = {name: target.groupby(table[name]).transform("mean") for name in study["data"]["identities"]}
add_table("identity", pd.DataFrame(by_label).var() / target.var())
add_table("features", table[sorted(set().union(*features))].rank().corrwith(target.rank()), with_figure=False)
add_table("prediction", parts.iloc[0], with_figure=False)

plt.figure(figsize=(5, 3))
plt.plot(target, predicted(table), ".")
add_figure("fit")
for name in (feature for feature in study["dependence"]["features"] if isinstance(feature, str)):
    grid = np.unique(
        table[name] if table[name].nunique() <= 50 else table[name].quantile(np.linspace(0, 1, 50))
    )
    stacked = table.drop(columns=name).merge(pd.DataFrame({name: grid}), how="cross")
    curves = pd.DataFrame(predicted(stacked).to_numpy().reshape(-1, len(grid)), columns=grid)
    plt.figure(figsize=(5, 3))
    plt.plot(curves.iloc[::10].T, color="silver", linewidth=0.4)
    plt.fill_between(grid, curves.mean() - curves.std(), curves.mean() + curves.std(), alpha=0.2)
    plt.plot(curves.mean(), "o-")
    plt.xlabel(name)
    add_figure(name)

(folder / "report.md").write_text("\n\n".join(chapter))
page = markdown.markdown("\n\n".join(chapter))
(folder / "report.html").write_text(page)
weasyprint.HTML(string=page, base_url=folder).write_pdf(folder / "report.pdf")
