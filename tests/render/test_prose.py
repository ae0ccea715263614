import re

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsRegressor

IDENTITIES = ["site", "kind"]
SLIPS = re.compile(
    r"\bNone\b|\bnan\b|\binf\b|\bone \w+[^s]s\b(?<!does)| [,.;)]|\.\.|\(\)|\{\{|\{%|−0\.0+\b|[a-z]\.[A-Z]"
)


def assert_reads_well(text):
    sentences = re.sub(r"```math.*?```|`[^`]*`|\$[^$]*\$|!\[.*?\)", "x", text)
    assert not SLIPS.findall(sentences), [
        sentences[m.start() - 60 : m.end() + 30] for m in SLIPS.finditer(sentences)
    ]
    assert set(re.findall(r"\]\(#([\w-]+)\)", text)) <= set(re.findall(r'<a id="([\w-]+)"', text))


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.sampled_from(["log(soil)", "-size", "soil*dose", "0*dose", "soil^2", '[kind == "k0"]']),
        unique=True,
    ),
    st.lists(st.sampled_from(IDENTITIES), unique=True),
    st.sampled_from([{}, {"a": ["soil"], "b": ["size"], "c": ["dose"]}, {"a": ["soil", "size", "dose"]}]),
    st.sampled_from([1, 2, 7, 72]),
    st.sampled_from([0.0, 1e-9, 1.0, 1e7]),
)
def test_any_study_reads_without_a_slip(trial, prose, terms, identities, groups, rows, unit):
    data = trial.head(rows).with_columns(pl.col("y") * unit)
    claims = [{"text": "It helps.", "kind": "direction", "feature": "soil", "expect": "raises"}]
    claims += [{"text": "Sites matter.", "kind": "identity", "larger": "site", "smaller": "kind"}] * (
        len(identities) > 1
    )
    text = prose(
        data,
        " + ".join(["2", *terms]),
        identities=identities,
        groups=groups,
        claims=claims,
        compare={"Plain": "soil"},
    )
    assert_reads_well(text)
    assert not re.search("MCC|ataset|lassifier", text)


def test_an_intercept_alone_says_why_its_tables_are_empty(trial, prose):
    text = prose(trial, "3")
    assert "only an intercept" in text
    assert "Each feature" not in text and "Partial dependence" not in text and "identity" not in text


def test_one_term_is_the_only_term(trial, prose):
    text = prose(trial, "2 + 0.3*soil")
    assert "The only term, *soil*, has an effect of" in text and "one term in one feature" in text
    assert "carries the equation" not in text


def test_a_tie_is_called_a_tie(prose):
    a = np.arange(20.0)
    text = prose({"a": a, "b": np.roll(a, 10), "y": a % 3}, "a + b")
    assert "are level" in text and "about equally" in text


def test_a_negative_share_is_explained(trial, prose):
    text = prose(
        trial.with_columns(twin=pl.col("soil") + pl.col("dose") / 9),
        "3*soil - twin",
        groups={"a": ["soil"], "b": ["twin"]},
    )
    assert "share of the *b* group is negative" in text and "can exceed 100%" in text


def test_a_label_for_every_row_means_nothing(trial, prose):
    assert "means nothing" in prose(trial.with_row_index("run"), "soil", identities=["run"])


def test_a_ceiling_is_claimed_only_where_features_are_constant_within_labels(trial, prose):
    def text(feature):
        return prose(trial, "soil + dose", identities=["site"], groups={"place": [feature]})

    assert "no model of them alone" in text("soil") and "no model of them alone" not in text("dose")


def test_an_equation_worse_than_the_mean_is_flagged_in_the_summary(trial, prose):
    assert "worse than the mean" in prose(trial, "100 - soil").split("The data")[0]
    assert "worse than the mean" not in prose(trial, ["soil"])


def test_labels_replace_column_names_everywhere(trial, prose):
    labels = {"soil": "Depth of loam", "y": "Harvest", "site": "Farm"}
    text = prose(trial, "log(soil) + soil*dose", identities=IDENTITIES, labels=labels)
    assert not re.search(r"\b(soil|site|y)\b", re.sub(r"dependence_soil", "", text))


@pytest.mark.parametrize("with_test", [False, True])
def test_only_test_rows_are_presented_as_unseen(trial, prose, with_test):
    model = KNeighborsRegressor().fit(trial.select("soil", "dose"), trial["y"])
    text = prose(trial, model, test=trial.head(9).with_columns(pl.col("soil") + 0.01) if with_test else None)
    assert ("On nine test rows" in text) == with_test
    assert ("not a measure of its accuracy on new data" in text) != with_test
    assert "model’s own predictions" in text and "carry no interval" in text
    assert_reads_well(text)


def test_the_summary_reports_no_association_that_noise_could_give(trial, prose):
    random = np.random.default_rng(3)
    noise = trial.with_columns(y=random.normal(size=72), pair=np.arange(72) // 2)
    summary = prose(noise, ["soil", "dose"], identities=["pair"]).split("[1 ")[0]
    assert "being equal" not in summary and "than chance would" in summary


def test_a_claim_quotes_the_values_between_which_its_swing_is_taken(trial, prose):
    claim = {"text": "T.", "kind": "direction", "feature": "rare", "expect": "raises"}
    assert "As *rare* goes from 0 to 1" in prose(
        trial.with_columns(rare=np.arange(72) // 69), "rare", claims=[claim]
    )


def test_terms_that_cancel_get_the_digits_to_be_evaluated_by_hand(trial, prose):
    data = trial.with_columns(year=pl.col("dose") + 2021)
    weights = re.search(r"& (\S+) ([-+] \S+)\\,\S+ ([-+] \S+)\\,", prose(data, ["year", "year^2"])).groups()
    by_hand = np.polyval([float(re.sub("[{,} ]", "", weight)) for weight in weights[::-1]], data["year"])
    assert by_hand.mean() == pytest.approx(data["y"].mean(), abs=0.05)


def test_a_rare_level_is_not_left_to_its_effect(trial, prose):
    text = prose(trial, 'soil + 9*[site == "s1"] + [site == "s2"]')
    assert "The effect understates *\\[site = s1\\]*" in text and "| Range |" in text


def test_rows_lost_to_a_compared_model_are_blamed_on_it(trial, prose):
    gappy = trial.with_columns(dose=pl.when(pl.int_range(72) > 2).then("dose"))
    assert "could use three of these, but a compared model cannot" in prose(
        gappy, "soil", compare={"Other": "dose"}
    )


def test_one_outlier_does_not_take_the_axis(prose):
    a = np.r_[np.linspace(-1, 1, 99), 80]
    text = prose({"a": a, "b": np.cos(a), "y": a}, "a*b", dependence={"features": ["a", ["a", "b"]]})
    assert "leave out far outlying values" in text
    assert re.search(r"across \*?a\*?, the mean prediction runs from −0\.\d+ to 0\.\d+", text)
