import numpy as np
import pandas as pd
import pytest

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "age": RANDOM.uniform(20, 70, 200).round(),
        "load": RANDOM.uniform(1, 5, 200),
        "kind": RANDOM.choice(["p", "q", "r"], 200),
        "sex": RANDOM.integers(0, 2, 200),
    }
)
NOISE = RANDOM.normal(0, 0.5, 200)


@pytest.fixture
def summary(prose):
    return lambda *given, **named: prose(*given, **named).split("## Summary")[1].split("- [1")[0]


def test_relevelling_a_factor_changes_no_sentence(summary):
    data = FRAME.assign(y=FRAME.sex * FRAME.kind.map({"p": 1, "q": 5, "r": 2}) + NOISE)
    settings = {"groups": {"a": ["kind"], "b": ["sex"]}}
    texts = [
        summary(
            data, ["sex", *(f'[kind == "{level}"]{by}' for level in kept for by in ("", "*sex"))], **settings
        )
        for kept in ("qr", "pr")
    ]
    assert texts[0] == texts[1]
    assert "is higher where *sex* is 1" in texts[0] and "highest where *kind* is *q*" in texts[0]


def test_centring_changes_no_sentence(summary):
    data = FRAME.assign(y=FRAME.age * FRAME.load / 10 + NOISE)
    centred = data.assign(age=data.age - data.age.mean(), load=data.load - data.load.mean())
    texts = [summary(each, ["age", "load", "age*load"], groups={"a": ["age"]}) for each in (data, centred)]
    assert texts[0] == texts[1]
    assert (
        "rises with *load* and *age*" in texts[0] and "interaction is that of *load* with *age*" in texts[0]
    )


def test_a_curve_that_turns_is_named_for_its_turn(summary):
    text = summary(FRAME.assign(y=NOISE), "load/9 - (age - 42)^2/100")
    assert "where *age* is near" not in text  # the rows give those weights no support
    data = FRAME.assign(y=NOISE - (FRAME.age - 42) ** 2 / 100)
    assert "peaks where *age* is near 42" in summary(data, ["age", "age^2", "load"])


def test_dates_and_years_read_as_a_person_writes_them(prose):
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=50), "year": 2003 + np.arange(50) % 7})

    def model(rows):
        return rows.year - (rows.day - pd.Timestamp("2020-01-21")).dt.days ** 2 / 100

    text = prose(data.assign(y=model(data)), model, features=["day", "year"])
    assert "*day* is near 2020-01-21" in text and "from 2003 to 2009" in text


def test_tied_features_carry_their_caveat(summary):
    data = FRAME.assign(twin=FRAME.age + 3 * FRAME.load, y=FRAME.age + NOISE)
    assert "*age* is strongly correlated with *twin*" in summary(data, "age + 0.01*twin")


def test_long_labels_do_not_make_it_long(trial, summary):
    labels = {name: f"The measured value of {name}" for name in trial.columns}
    claims = [{"text": "It helps.", "kind": "direction", "feature": "soil", "expect": "raises"}]
    terms = ["log(soil)", "size", "soil*dose"]
    text = summary(
        trial, terms, identities=["site", "kind"], labels=labels, claims=claims, compare={"A": "soil"}
    )
    assert 100 < len(text.split()) <= 180


def test_given_weights_are_not_credited_with_the_score_of_a_refit(summary):
    data = FRAME.assign(y=2 * FRAME.load + NOISE)
    far, near = summary(data, "2.5*load"), summary(data, "2*load")
    assert "which refits the weights" in far and "far from the best" in far
    assert "which refits the weights" in near and "far from the best" not in near
    assert "weights" not in summary(data, ["load"])


def test_a_date_is_later_and_counted_in_days(prose, summary):
    data = FRAME.assign(day=pd.date_range("2020-01-01", periods=200), y=NOISE + 3 * FRAME.sex)
    text = prose(data.assign(y=data.y + np.arange(200) / 50), ["day", "sex"])
    assert "with later *day*" in text and " per day;" in text and "in days since 1970-01-01" in text
    waves = data.assign(y=data.y + 2 * np.sin(np.arange(200) / 25))
    assert "rises and falls along *day*" in summary(waves, ["ns(day, 5)", "sex", "age", "load", "kind"])


def test_a_jump_past_the_swing_is_told(prose):
    data = FRAME.assign(calls=np.repeat([0, 1, 2, 3, 4], [50, 50, 50, 35, 15]))
    claims = [{"text": "It helps.", "kind": "direction", "feature": "calls", "expect": "raises"}]
    terms = "0.01*calls + 4*(calls > 3) + load"
    text = prose(data.assign(y=4 * (data.calls > 3) + data.load + NOISE), terms, claims=claims)
    assert "rises with *load* and *calls*" in text and "by 4.04 as *calls* goes from 0 to 4" in text
    assert "Most of the change lies outside that span" in text


def test_a_shallow_dip_does_not_hide_the_rise_after_it(summary):
    text = summary(FRAME.assign(y=NOISE + (FRAME.age - 33) ** 2 / 100), "(age - 33)^2/100")
    assert "dips where *age* is near 33 and then rises well above where it began" in text


def test_a_yes_or_no_does_not_rise(summary):
    data = FRAME.assign(insured=np.where(FRAME.sex, "yes", "no"), y=FRAME.sex + NOISE)
    assert "is higher where *insured* is *yes*" in summary(data, '1*[insured == "yes"]')


def test_intervals_that_compare_the_clusters_are_said_to_rest_on_rows(trial, prose):
    claims = [{"text": "It is.", "kind": "contrast", "column": "site", "higher": ["s1"], "lower": ["s2"]}]
    text = prose(trial, "soil", identities=["site"], claims=claims)
    assert "or the rows where sites are compared" in text and "that interval takes the rows as" in text
    assert "the rows where" not in prose(trial, "soil", identities=["site", "kind"], claims=claims)
