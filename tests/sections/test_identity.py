import numpy as np
import pytest

IDENTITIES = ["site", "kind"]


def test_ungrouped_features_deny_a_group_named_other_its_ceiling(trial, analyse):
    results = analyse(trial, "soil + dose", identities=["site"], groups={"other": ["soil"]})
    assert results.identities[0].ceiling_for == ()


def test_noise_climbs_the_ladder_as_fast_as_its_shuffles(trial, analyse):
    noise = trial.with_columns(y=np.random.default_rng(2).normal(size=72))
    ladder = analyse(noise, "soil", identities=IDENTITIES).label_grid.ladder
    assert ladder[0].shuffled_r2 == pytest.approx(ladder[0].r2)
    assert [rung.shuffled_r2 for rung in ladder] == pytest.approx([rung.r2 for rung in ladder], abs=0.15)


def test_nested_identities_are_not_crossed(trial, analyse, prose):
    region = np.arange(72) // 18
    data = trial.with_columns(region=np.char.add("r", region.astype(str)), rain=region**2.0)
    given = data, ["soil", "rain", "dose"]
    results, text = (run(*given, identities=["region", "site"]) for run in (analyse, prose))
    assert {term.term: term.group for term in results.terms} == {
        "soil": "site",
        "rain": "region",
        "dose": "other",
    }
    assert "Each site occurs with only one region." in text
    assert "additive reference" not in text.lower() and "empty" not in text


def test_an_additive_reference_that_counts_twice_says_so(trial, prose):
    region = np.char.add("r", (np.arange(1, 73) // 18 % 4).astype(str))
    assert "counts twice what they share" in prose(
        trial.with_columns(region=region), "soil", identities=["site", "region"]
    )
