import pytest

from reportgen import InputError, Study, build


def test_all_mistakes_are_reported_together_with_the_nearest_name(tmp_path):
    (tmp_path / "s.toml").write_text(
        'titel = "x"\n[data]\npath = "a.csv"\nidentities = "Site"\nclip = [0, 1]\n'
        '[model]\npath = "e"\nequation = "x"\n'
        '[dependence]\ngrid_points = 1000000000\n[[claims]]\ntext = "t"\nkind = "directon"\n'
        '[[claims]]\ntext = "t"\nkind = "direction"\nfeatur = "x"\nexpect = "up"\n[output]\nstyle = "natur"\n'
    )
    with pytest.raises(InputError) as raised:
        Study.load(tmp_path / "s.toml")
    for expected in (
        "titel: unknown key. Did you mean 'title'?",
        "data.target: is required.",
        "data.identities: write a list",
        "data.clip: unknown key. It belongs under [model].",
        "model: give exactly one of",
        "dependence.grid_points: should be less than or equal to 1000",
        "claims[1]: unknown kind 'directon'. Did you mean 'direction'?",
        "claims[2].featur: unknown key. Did you mean 'feature'?",
        "claims[2].expect: should be 'raises' or 'lowers'",
        "Did you mean 'nature'?",
    ):
        assert expected in str(raised.value)


def test_unknown_columns_are_reported_together(trial, analyse):
    with pytest.raises(InputError, match="4 mistakes") as raised:
        analyse(trial, "sooil", identities=["sitte"], groups={"g": ["dosse"]}, labels={"sizze": "Size"})
    assert all(f"Did you mean {name!r}?" in str(raised.value) for name in ("soil", "site", "dose", "size"))


def test_letter_case_in_the_study_does_not_split_a_column(trial, analyse):
    results = analyse(trial, "Soil + size", groups={"g": ["SOIL"]}, dependence={"features": ["soil"]})
    assert (results.terms[0].group, results.dependence[0].feature) == ("g", "Soil")


def test_the_target_cannot_be_a_feature(trial, analyse):
    with pytest.raises(InputError, match="cannot also be a feature"):
        analyse(trial, "soil + y")


def test_a_broken_file_names_its_line(tmp_path):
    (tmp_path / "s.toml").write_text('title = "x"\n[data\n')
    with pytest.raises(InputError, match="line 2"):
        build(tmp_path / "s.toml")
