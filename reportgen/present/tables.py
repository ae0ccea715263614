"""The chapter's tables."""

from dataclasses import replace
from operator import attrgetter, itemgetter
from typing import Any

from reportgen.present import records
from reportgen.present.formats import Format, bounds, correlation, fixed, percent, signed, significant
from reportgen.present.records import attributes, ends
from reportgen.present.tabular import Show, Tabular, tabulate
from reportgen.present.wording import Wording
from reportgen.results import ClaimResult, Results, Score
from reportgen.study.schema import Study, UntestedClaim


def chapter_tables(results: Results, study: Study, words: Wording) -> dict[str, Tabular]:
    tables = {
        "fit": _fit(results, words),
        "term_effects": _term_effects(results, words),
        "group_shares": _group_shares(results, words),
        "identity": _identity(results, words),
        "feature_effects": _feature_effects(results, words),
        "dependence": _dependence(results, words),
        "claims": _claims(results, study, words),
        "comparison": _comparison(results, words) if study.compare else None,
        "ladder": _ladder(results),
        "pair_dependence": _pairs(results, words) if results.pairs else None,
        "prediction": _prediction(results, words),
    }
    return {name: table for name, table in tables.items() if table}


def claim_format(claim: UntestedClaim, words: Wording) -> Format:
    """How a claim's statistic is written."""
    return {"direction": words.effect_units, "contrast": words.units}.get(getattr(claim, "kind", ""), fixed)


def _number(header: str, attribute: str, write: Format = fixed, *, optional: bool = False) -> Show:
    def cell(row: Any) -> str:
        value = getattr(row, attribute, None)
        return "" if value is None and optional else write(value)

    return header, cell, "decimal"


def _interval(attribute: str, write: Format) -> Show:
    return "95% interval", lambda row: bounds(getattr(row, attribute), write), "right"


def _measures(results: Results, words: Wording, *, optional: bool = False) -> list[Show]:
    if results.model.class_label is not None:
        measures = [
            ("MCC", "mcc", fixed),
            ("ROC AUC", "roc_auc", fixed),
            ("Brier", "brier", fixed),
            ("R²", "r2", fixed),
        ]
    else:
        errors = [("MAE", "mae", words.units), ("RMSE", "rmse", words.units)]
        measures = [("R²", "r2", fixed), *errors, ("Spearman", "spearman", fixed)]  # type: ignore[list-item]
    return [_number(*measure, optional=optional) for measure in measures]


def _fit(results: Results, words: Wording) -> Tabular:
    def predictor(score: Score) -> str:
        return f"{score.predictor} (test)" if score.role.endswith("test") else score.predictor

    extra = ("mcc", "roc_auc", "brier") if results.model.class_label is not None else ()
    columns = {"predictor": predictor, **attributes("r2", "mae", "rmse", "spearman", *extra, "rows")}
    scored_on = {"test": "Test rows", "model": "Supplied rows", "held out": "Held-out rows, weights refitted"}
    shown = [score for role in scored_on for score in results.fit if score.role == role]
    shows = [
        ("Scored on", lambda s: scored_on[s.role], "text"),
        _number("Rows", "rows", lambda n: fixed(n, 0)),
    ]
    columns |= attributes("role", "ceiling", "ceiling_fraction")
    return tabulate(results.fit, columns, shows + _measures(results, words), shown)


def _comparison(results: Results, words: Wording) -> Tabular:
    levels = [
        Score(f"{identity.column} identity", "additive", results.data.rows_used, r2, None, None, None)  # type: ignore[arg-type]
        for identity in results.identities
        if (r2 := identity.variance_explained) is not None
    ]
    names = {f"{i.column} identity": f"{words.label(i.column)} identity" for i in results.identities}
    models = [score for score in results.fit if score.role not in ("held out", "additive")]
    models.sort(key=lambda score: not score.role.endswith("test"))
    rows = [*models, *levels, *(score for score in results.fit if score.role == "additive")]
    table = tabulate(
        rows,
        attributes(
            "predictor",
            "role",
            "r2",
            "mae",
            "rmse",
            "spearman",
            "mcc",
            "roc_auc",
            "brier",
            "ceiling_fraction",
        ),
        [
            ("Predictor", lambda s: names[s.predictor] if s in levels else words.predictor(s), "text"),
            *_measures(results, words, optional=True),
            _number("Of its ceiling", "ceiling_fraction", percent, optional=True),
        ],
    )
    return replace(table, ruled_rows=(len(models),))


def _term_effects(results: Results, words: Wording) -> Tabular:
    terms = records.strongest_first(results.terms)
    units = words.effect_units
    some_minor = not all(term.major for term in terms)
    return tabulate(
        terms,
        {
            **records.term_effects(results.data.target),
            **ends("effect_interval", "effect_"),
            **attributes("full_range", "major", "sign_stability"),
        },
        [
            (
                "Term" if words.is_equation else "Feature",
                lambda term: words.term(term.term) + "\u00a0†" * (term.major and some_minor),
                "text",
            ),
            ("Group", lambda t: words.group(t.group), "text")
            if results.model.groups_from != "features"
            else None,
            _number("Weight", "weight", lambda weight: significant(weight, words.digits), optional=True),
            _number("β" if words.is_equation else "SD", "beta", units),
            _number("Effect", "effect", units),
            ("95% interval", lambda term: bounds(term.effect_interval, units) * bool(term.effect), "right"),
            _number("Range", "full_range", units) if words.rare_terms else None,
            _number("Sign kept", "sign_stability", percent, optional=True),
        ],
    )


def _group_shares(results: Results, words: Wording) -> Tabular:
    def share(value: float | None) -> str:
        return percent(value, 1)

    return tabulate(
        results.shares,
        records.GROUP_SHARES | ends("share_interval", "share_"),
        [
            ("Group", lambda row: words.group(row.group), "text"),
            _number("Terms" if words.is_equation else "Parts", "n_terms", lambda n: fixed(n, 0)),
            _number("Share", "share", share),
            _interval("share_interval", share),
            _number("Joint effect", "effect_sum", words.effect_units),
        ],
        sorted(results.shares, key=lambda row: -(row.share or 0)),
    )


def _identity(results: Results, words: Wording) -> Tabular:
    return tabulate(
        results.identities,
        records.IDENTITY | attributes("adjusted") | ends("adjusted_interval", "adjusted_"),
        [
            ("Knowing only", lambda row: words.label(row.column), "text"),
            _number("Labels", "n_groups", lambda n: fixed(n, 0)),
            _number("R²", "variance_explained"),
            _number("Adjusted R²", "adjusted"),
            _interval("adjusted_interval", fixed),
        ],
    )


def _ladder(results: Results) -> Tabular | None:
    if not results.label_grid or not results.label_grid.ladder:
        return None
    shows = [
        _number("Rank", "rank", str),
        _number("R²", "r2"),
        _number("R², residuals shuffled", "shuffled_r2"),
    ]
    return tabulate(results.label_grid.ladder, attributes("rank", "r2", "shuffled_r2"), shows)


def _feature_effects(results: Results, words: Wording) -> Tabular:
    def numeric_only(header: str, attribute: str, write: Format) -> Show:
        return header, lambda row: "" if row.categorical else write(getattr(row, attribute)), "decimal"

    units = words.effect_units
    return tabulate(
        results.features,
        attributes("feature", "n_terms", "direction", "effect", "swing", "marginal")
        | ends("swing_interval", "swing_"),
        [
            ("Feature", lambda row: words.label(row.feature), "text"),
            _number("Terms", "n_terms", str) if words.is_equation else None,
            _number("Swing", "swing", units),
            _interval("swing_interval", units),
            numeric_only("Effect", "effect", units),
            numeric_only("Direction", "direction", correlation),
            numeric_only("Marginal", "marginal", correlation),
        ],
    )


def _dependence(results: Results, words: Wording) -> Tabular:
    rows = [
        (curve.feature, results.model.class_label, *point)
        for curve in results.dependence
        for point in zip(curve.grid, curve.mean, curve.std, strict=True)
    ]
    return tabulate(
        rows,
        {name: itemgetter(at) for at, name in enumerate(("feature", "class", "value", "mean", "std"))},
        [
            ("Feature", lambda row: words.label(row[0]), "text"),
            ("Value", lambda row: _grid_value(row[2]), "right"),
            ("Mean", lambda row: words.units(row[3]), "decimal"),
            ("SD", lambda row: words.units(row[4]), "decimal"),
        ],
    )


def _pairs(results: Results, words: Wording) -> Tabular:
    rows = [
        (pair.features[0], first, pair.features[1], second, mean)
        for pair in results.pairs
        for first, means in zip(pair.first_grid, pair.mean, strict=True)
        for second, mean in zip(pair.second_grid, means, strict=True)
    ]
    names = ("first", "first_value", "second", "second_value", "mean")
    return tabulate(
        rows,
        {name: itemgetter(at) for at, name in enumerate(names)},
        [
            ("First", lambda row: f"{words.label(row[0])} = {_grid_value(row[1])}", "text"),
            ("Second", lambda row: f"{words.label(row[2])} = {_grid_value(row[3])}", "text"),
            ("Mean", lambda row: words.units(row[4]), "decimal"),
        ],
    )


def _grid_value(value: float | str) -> str:
    return value if isinstance(value, str) else significant(value)


def _prediction(results: Results, words: Wording) -> Tabular | None:
    if (example := results.example) is None:
        return None
    units, model = words.effect_units, results.model
    start = "Intercept" if words.is_equation else "Mean prediction"
    rows = [(start.lower(), model.intercept, start, units(model.intercept))]
    rows += [(term, value, words.term(term), signed(units(value))) for term, value in example.parts]
    if others := len(results.terms) - len(example.parts):
        noun = ("term" if words.is_equation else "part") + "s" * (others > 1)
        rows.append(("rest", example.rest, f"{others:,} other {noun}", signed(units(example.rest))))
    parts = len(rows)
    rows.append(("sum", example.total, "Sum", units(example.total)))
    if model.link != "identity" or (model.clip and not model.clip[0] <= example.total <= model.clip[1]):
        shown = "Clipped prediction" if model.link == "identity" else words.prediction_axis
        rows.append(("prediction", example.prediction, shown, words.units(example.prediction)))
    rows.append(("actual", example.actual, "Observed", words.units(example.actual)))
    shows: list[Show] = [("Part", itemgetter(2), "text"), ("Value", itemgetter(3), "decimal")]
    return replace(
        tabulate(rows, {"part": itemgetter(0), "value": itemgetter(1)}, shows), ruled_rows=(parts,)
    )


def _claims(results: Results, study: Study, words: Wording) -> Tabular:
    places = {id(result): place for place, result in enumerate(results.claims)}

    def write(result: ClaimResult) -> Format:
        return claim_format(study.claims[places[id(result)]], words)

    return tabulate(
        results.claims,
        attributes("claim", "verdict", "statistic") | ends("interval") | attributes("margin"),
        [
            ("No.", lambda row: str(places[id(row)] + 1), "right"),
            ("Claim", attrgetter("claim"), "text"),
            ("Verdict", attrgetter("verdict"), "text"),
            ("Statistic", lambda row: "" if row.statistic is None else write(row)(row.statistic), "decimal"),
            ("95% interval", lambda row: bounds(row.interval, write(row)), "right"),
        ],
    )
