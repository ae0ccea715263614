import tomllib
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.tree import DecisionTreeRegressor

from reportgen import build
from reportgen.errors import InputError
from reportgen.inputs.loading import load_study
from reportgen.pipeline.starter import write_study
from reportgen.study.schema import Study

TARGET = 'yield "t/ha"'


@pytest.fixture
def trial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    site, variety = np.divmod(np.arange(96) % 48, 8)
    frame = pd.DataFrame(
        {
            "run": [f"r{n}" for n in range(96)],
            "cell": [f"c{n % 48}" for n in range(96)],
            "region": np.where(site < 3, "north", "south"),
            "site_id": site + 101,
            "Variety name": [f"v{n}" for n in variety],
            "rain": rng.uniform(1, 2, 6)[site],
            "height": rng.uniform(1, 2, 8)[variety],
            "dose": rng.uniform(1, 2, 96),
        }
    )
    frame[TARGET] = 0.1 * frame["rain"] + 9 * frame["height"] + frame["dose"]
    frame["won"] = np.where(frame["dose"] + rng.normal(0, 0.3, 96) > 1.5, "yes", "no")
    frame.drop(columns="won").to_csv("trial.csv", index=False, sep=";", decimal=",")
    return frame


def init(folder, model, target=TARGET, trust=False):
    path = write_study(folder / "trial.csv", target, folder / model, folder / "deep" / "s.toml", trust=trust)
    load_study(Study.load(path), (), trust=trust)
    return tomllib.loads(path.read_text(encoding="utf-8"))


def test_it_finds_identities_and_groups(trial, tmp_path):
    (tmp_path / "m.txt").write_text("0.1*rain + 9*height + dose")
    study = init(tmp_path, "m.txt")
    assert study["data"] == {
        "path": "../trial.csv",
        "target": TARGET,
        "identities": ["site_id", "Variety name"],
    }
    assert study["model"] == {"path": "../m.txt"}
    assert study["groups"] == {"site_id": ["rain"], "Variety name": ["height"]}
    assert "dependence" not in study  # a list would replace the default plots of pairs


def test_it_finds_the_link_of_a_coefficient_table(trial, tmp_path):
    trial.to_csv("trial.csv")
    smf.logit("I(1 * (won == 'yes')) ~ dose", trial).fit(disp=0).params.to_csv("m.csv")
    assert init(tmp_path, "m.csv", "won")["model"]["link"] == "logit"


def test_an_estimator_without_names_gets_its_columns_listed(trial, tmp_path):
    columns = ["rain", "height", "dose"]
    joblib.dump(
        DecisionTreeRegressor(random_state=0).fit(trial[columns].to_numpy(), trial[TARGET]), "m.joblib"
    )
    with pytest.raises(InputError, match="--trust"):
        init(tmp_path, "m.joblib")
    assert init(tmp_path, "m.joblib", trust=True)["model"]["features"] == columns


def test_a_model_that_needs_a_key_gets_a_study_to_start_from(trial, tmp_path):
    (tmp_path / "m.csv").write_text("Complexity,Loss,Equation\n1,0.5,x0\n")
    with pytest.raises(InputError, match=r'(?s)variables = .*\[model\]\npath = "../m.csv"'):
        init(tmp_path, "m.csv")
    assert not (tmp_path / "deep").exists()


def test_it_never_overwrites(trial, tmp_path):
    (tmp_path / "m.txt").write_text("dose")
    (tmp_path / "study.toml").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        write_study(tmp_path / "trial.csv", TARGET, tmp_path / "m.txt", None, trust=False)
    assert (tmp_path / "study.toml").read_text() == "mine"


def test_an_r_export_with_a_text_outcome_and_na_levels_builds_unedited(tmp_path):
    random = np.random.default_rng(0)
    x, home = random.normal(size=200), random.choice(["own", "rent", "NA"], 200, p=[0.5, 0.45, 0.05])
    status = np.where(random.logistic(size=200) < 2 * x + (home == "rent"), "bad", "good")
    (tmp_path / "d.csv").write_text("x,home,status\n" + "".join(map("{},{},{}\n".format, x, home, status)))
    known = home != "NA"
    fit = sm.Logit(status[known] == "bad", np.column_stack([x**0, x, home == "rent"])[known]).fit(disp=0)
    (tmp_path / "m.csv").write_text("term,estimate\n(Intercept),{}\nx,{}\nhomerent,{}\n".format(*fit.params))
    study = write_study(tmp_path / "d.csv", "status", tmp_path / "m.csv", tmp_path / "s.toml", trust=False)
    study.write_text(study.read_text() + "[output]\nformats = []\nfigure_formats = []\n")
    results = build(study).results
    assert (results.model.link, results.model.class_label) == ("logit", "bad")
    assert results.data.rows_used == sum(home != "NA")


def test_only_sources_are_identities_and_the_proof_is_written(tmp_path):
    random = np.random.default_rng(0)
    columns = {
        "herd": [f"h{number}" for number in random.integers(0, 12, 200)],
        "coat": random.choice(list("abcdefg"), 200, p=[0.6, 0.15, 0.05, 0.05, 0.05, 0.05, 0.05]),
        "x": random.random(200),
        "days": random.uniform(1, 9, 200),
    }
    columns["cases"] = random.poisson(columns["days"] * np.exp(columns["x"]))
    pd.DataFrame(columns).to_csv(tmp_path / "d.csv", index=False)
    fit = sm.Poisson(columns["cases"], sm.add_constant(columns["x"]), exposure=columns["days"]).fit(disp=0)
    (tmp_path / "m.csv").write_text("term,estimate\n(Intercept),{}\nx,{}\n".format(*fit.params))
    study = Study.load(
        write_study(tmp_path / "d.csv", "cases", tmp_path / "m.csv", tmp_path / "s.toml", trust=False)
    )
    assert (study.data.identities, study.model.link, study.model.offset) == (("herd",), "log", "log(days)")


def test_with_no_model_the_methods_are_ranked(tmp_path):
    rows = [
        f"d{task},m{method},s{seed},{task + method}"
        for task in range(3)
        for method in range(5)
        for seed in range(2)
    ]
    (tmp_path / "d.csv").write_text("\n".join(["data,learner,seed,rmse", *rows]))
    ranking = Study.load(
        write_study(tmp_path / "d.csv", "rmse", None, tmp_path / "s.toml", trust=False)
    ).ranking
    assert (ranking.among, ranking.within, ranking.better) == ("learner", "data", "lower")


def identities_found(frame, target, equation=None):
    frame.to_csv("numbered.csv", index=False)
    if model := equation and Path("equation.txt"):
        model.write_text(equation)
    path = write_study(Path("numbered.csv"), target, model, None, trust=False)
    load_study(Study.load(path), (), trust=False)
    found = tomllib.loads(path.read_text())["data"].get("identities")
    path.unlink()
    return found


def test_numbered_labels_are_found_by_their_grid(trial):
    rng, (firm, year) = np.random.default_rng(0), np.divmod(np.arange(96), 8)
    numbers = {"firm": firm, "year": 1990 + year, "age": rng.integers(20, 28, 96), "seed": year}
    panel = pd.DataFrame(numbers | {"x": rng.normal(size=96), "y": rng.normal(size=96)})[2:]
    assert identities_found(panel, "y", "2*x") == ["firm", "year"]
    assert identities_found(panel, "y") == ["firm", "year"]
    named = panel.assign(firm=[f"f{n}" for n in panel["firm"]])
    assert identities_found(named, "y", "2*x + year") == ["firm"]
    assert identities_found(panel.drop(columns="seed"), "y", "2*x + year") == ["firm"]
    sized = named.assign(staff=panel["firm"] * 7, year=panel["year"] % 4)
    assert identities_found(sized, "y") == ["firm", "year"]


def test_a_wide_table_whose_rows_are_numbered(trial):
    results = pd.DataFrame(np.random.default_rng(0).integers(5, 9, (12, 3)), columns=["A", "B", "C"])
    once = pd.concat([pd.DataFrame({"Taster": range(12)}), results], axis=1)
    assert identities_found(once, "score") == ["Taster", "Method"]
    twice = once.assign(Taster=np.arange(12) // 2, seed=np.arange(12) % 2)
    assert identities_found(twice, "score") == ["Taster", "Method"]
    with pytest.raises(InputError, match="no column 'score'"):
        identities_found(results, "score")


def test_a_link_that_no_refit_confirms_is_guessed_only_for_outcomes_and_counts(trial, tmp_path):
    trial.to_csv("trial.csv")
    start, slope = smf.logit("I(1 * (won == 'yes')) ~ dose", trial).fit(disp=0).params
    (tmp_path / "m.txt").write_text(f"{start * 1.3} + {slope * 1.3} * dose")
    assert init(tmp_path, "m.txt", "won")["model"]["link"] == "logit"
    (tmp_path / "deep/s.toml").unlink()
    (tmp_path / "m.txt").write_text("1.1 + 0.3 * dose")
    trial.assign(size=np.exp(1 + 0.31 * trial.dose).round()).to_csv("trial.csv")
    assert init(tmp_path, "m.txt", "size")["model"]["link"] == "log"
    (tmp_path / "deep/s.toml").unlink()
    trial.assign(size=np.exp(1 + 0.31 * trial.dose)).to_csv("trial.csv")
    with pytest.raises(InputError, match=r"(?s)no refit confirms.*Save these lines"):
        init(tmp_path, "m.txt", "size")


@pytest.mark.parametrize(
    ("name", "is_heaped", "equation", "is_identity"),
    [
        ("school", False, "x", True),
        ("school", True, "x", False),
        ("school", False, "x + school/100", False),
        ("school_id", True, "x", True),
        ("visits_per_patient", False, "x", False),
    ],
)
def test_an_amount_named_like_a_unit_is_no_identity(tmp_path, name, is_heaped, equation, is_identity):
    random = np.random.default_rng(0)
    numbers = np.where(is_heaped & (random.random(300) < 0.4), 12, random.integers(1, 19, 300))
    x = random.normal(size=300)
    pd.DataFrame({name: numbers, "x": x, "y": random.normal(x)}).to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "m.txt").write_text(equation)
    path = write_study(tmp_path / "d.csv", "y", tmp_path / "m.txt", tmp_path / "s.toml", trust=False)
    assert Study.load(path).data.identities == (name,) * is_identity
