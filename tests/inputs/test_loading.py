import numpy as np
import pytest

from reportgen import InputError


def test_weights_reach_both_samples_and_zeros_are_left_out(plots, load):
    frame, test = plots(), plots(1)
    frame.loc[:2, "w"], frame.loc[3, "w"] = 0, np.nan
    loaded = load(frame, "x", weights="W", test=test)
    assert [(gap.rows, gap.is_zero, gap.for_comparison) for gap in loaded.left_out] == [
        (1, False, False),
        (3, True, False),
    ]
    assert loaded.sample.mean(loaded.sample.target) == pytest.approx(
        np.average(frame.y[4:], weights=frame.w[4:])
    )
    assert loaded.test_sample.weights.sum() == test.w.sum()
    with pytest.raises(InputError, match="row 1: the weight in 'w' is negative"):
        load(frame.assign(w=np.r_[-1, frame.w[1:]]), "x", weights="w")
    with pytest.raises(InputError, match="which the test table lacks"):
        load(frame, "x", weights="w", test=test.drop(columns="w"))


@pytest.mark.parametrize(
    ("clusters", "expected"), [(None, ["farm", "grade"]), (["zone"], ["zone"]), ([], [])]
)
def test_clusters_are_the_identities_unless_named(clusters, expected, plots, load):
    assert (
        list(load(plots(), "x", identities=["farm", "grade"], clusters=clusters).sample.clusters) == expected
    )


def test_the_order_of_rows_does_not_reach_the_sample(plots, load):
    frame = plots()
    first, second = (
        load(rows, "zone", "ill", weights="w", clusters=["farm"]).sample for rows in (frame, frame[::-1])
    )
    np.testing.assert_array_equal(first.weights, second.weights)
    np.testing.assert_array_equal(first.clusters["farm"].values, second.clusters["farm"].values)


def test_a_compared_classifier_with_other_classes_is_asked_for_their_names(plots, load):
    from sklearn.naive_bayes import GaussianNB

    frame = plots()
    named, coded = (GaussianNB().fit(frame[["x"]], y) for y in (frame.grade, frame.grade.factorize()[0]))
    with pytest.raises(InputError, match=r"no class 'mid', but '0', '1', '2'. Under its \[\[compare\]\]"):
        load(frame, named, "grade", compare={"coded": coded})


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_class_chooses_the_probability_of_main_and_compared_equations(link, plots, load):
    both = [
        load(plots(), "2 - x", "outcome", link=link, class_label=label, compare={"flat": "0.2 + 0*x"})
        for label in ("ill", "well")
    ]
    for pick in (lambda loaded: loaded.main, lambda loaded: loaded.compared["flat"]):
        np.testing.assert_allclose(
            sum(
                np.sort(sign * pick(each).model.outputs(pick(each).table)) * sign
                for each, sign in zip(both, (1, -1), strict=True)
            ),
            1,
        )
    assert both[0].sample.target.sum() == plots().ill.sum()


def test_training_rows_are_never_test_rows(plots, load):
    frame, new = plots(), plots(1)
    for test in (frame[::-1], frame[:5], new.mask(new.x < 1.5, frame, axis=0)):
        with pytest.raises(InputError, match=r"data.test: .* repeat a training row"):
            load(frame, "x", test=test)
    new.iloc[0] = frame.iloc[0]
    assert "1 equals a training row" in load(frame, "x", test=new).main.model.fitting.notes[-1]
    assert not load(frame, "zone", "ill", test=new).main.model.fitting.notes  # these repeat by chance
    with pytest.raises(InputError, match="repeat a training row"):
        load(frame, "zone", "ill", test=frame)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x * 1e-170, "too small"),
        (lambda x: x * 1e160, "too large"),
        (lambda x: "about " + x.astype(str), "150 labels in 150 rows"),
    ],
)
def test_a_feature_of_which_no_report_can_be_made_stops(change, message, plots, load):
    frame = plots()
    with pytest.raises(InputError, match=message):
        load(
            frame.assign(x=change(frame.x)), lambda rows: rows.x.astype(str).str[-1].map(ord), features=["x"]
        )


def test_an_equation_that_rises_with_the_named_class_is_its_probability(plots, load):
    model = load(plots(rows=2000), "x - 2", "outcome", link="logit", class_label="ill").main.model
    assert model.weights == (1,) and "probability of ill" in model.fitting.notes[-1]


def test_a_label_per_row_that_the_model_ignores_does_no_harm(plots, load):
    frame = plots()
    frame["name"] = [f"plot {number}" for number in frame.index]
    assert load(frame, lambda rows: rows.x, features=["x", "name"]).main.model.features == ("x", "name")
    with pytest.raises(InputError, match="'name'"):
        load(frame, ["x", "name"])
