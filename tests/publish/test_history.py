import json
import math
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from reportgen.errors import InputError
from reportgen.publish.folder import OutputFile, OutputFolder
from reportgen.publish.history import RECENT_RUNS, carry_history, entry_name, read_runs
from reportgen.publish.stored import as_if_stored, dump_results, load_results, read_results
from reportgen.stats.estimate import Lead


@pytest.fixture
def build(tmp_path, make_results):
    """Publishes results that are told apart by their unit, and returns the history."""

    def build(unit, **options):
        latest = dump_results(make_results(unit))
        with OutputFolder(tmp_path) as folder:
            history = carry_history(folder, latest, **options)
            runs, warnings = read_runs(folder, history)
            files = history.files | {"results.json": OutputFile(latest)}
            folder.publish(files, fingerprint="", inputs={}, versions={}, summary={}, kept=history.kept)
        return SimpleNamespace(runs=runs, warnings=history.warnings + warnings)

    return build


def units(history):
    return [(number, results.model.intercept) for number, results in history.runs]


def entries(root):
    return sorted(path.relative_to(root).as_posix() for path in root.glob("history*/*"))


def test_results_read_back_exactly(make_results, make_curve):
    digits_as_levels = make_curve("dose", ("1", "2.5"), (0.1 + 0.2, 5e-324))
    results = make_results(1 / 3, dependence=(digits_as_levels,), leads={"shares": Lead(math.inf, None)})
    content = dump_results(results)
    assert load_results(content, "here") == results
    assert "Größe" in content.decode()
    json.loads(content, parse_constant=pytest.fail)


def test_the_type_of_a_number_does_not_change_the_bytes(make_results):
    assert len({repr(as_if_stored(make_results(two))) for two in (2, 2.0, np.float64(2))}) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format_version": 99}', "newer version"),
        (b'{"format_version": 1}', "lacks 'fit'"),
        (b"[]", "another shape"),
        (b"{", "not valid JSON"),
        (b"\xff\xd8", "not valid JSON"),
    ],
)
def test_other_files_get_a_message(content, message):
    with pytest.raises(InputError, match=f"^that file .*{message}"):
        load_results(content, "that file")


def test_results_are_read_from_a_folder_or_a_file(tmp_path, build, make_results):
    with pytest.raises(InputError, match=r"Cannot read .*results\.json"):
        read_results(tmp_path)
    build(1)
    assert read_results(tmp_path) == read_results(tmp_path / "results.json") == make_results()


def test_only_a_change_of_results_adds_a_run(tmp_path, build, snapshot, make_results):
    assert units(build(1)) == units(build(1)) == []
    assert not (tmp_path / "history").exists()
    assert units(build(2)) == [(1, 1)]
    before = snapshot(tmp_path)
    assert units(build(2)) == [(1, 1)]
    assert snapshot(tmp_path) == before
    history = build(1)
    assert (units(history), history.warnings) == ([(1, 1), (2, 2)], ())
    assert read_results(tmp_path / "history/results-0002.json") == make_results(2)


def test_the_history_is_kept_whole_and_only_its_end_is_read(tmp_path, build, monkeypatch):
    build(1), build(2)
    for number in range(2, 201):
        shutil.copy(tmp_path / entry_name(1), tmp_path / entry_name(number))
    read, read_bytes = set(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.add(path) or read_bytes(path))
    assert units(build(3))[-1] == (201, 2)
    assert len(entries(tmp_path)) == 201
    assert len([path for path in read if path.parent.name == "history"]) <= RECENT_RUNS


@pytest.mark.parametrize("loses_the_manifests", [False, True])
def test_a_limit_drops_the_oldest_but_no_entry_that_a_person_changed(tmp_path, build, loses_the_manifests):
    for unit in range(1, 6):
        build(unit)
    (tmp_path / entry_name(1)).write_text("a note")
    if loses_the_manifests:
        shutil.rmtree(tmp_path / ".reportgen")
        (tmp_path / "manifest.json").unlink()
    else:
        (tmp_path / entry_name(2)).write_bytes((tmp_path / entry_name(2)).read_bytes() + b" ")
    build(5, limit=1)
    assert entries(tmp_path) == [entry_name(n) for n in ((1, 4) if loses_the_manifests else (1, 2, 4))]


def test_another_study_starts_anew_and_every_run_of_the_last_is_kept(tmp_path, build, make_results):
    build(1), build(2)
    assert units(build(3, starts_anew=True)) == units(build(4, starts_anew=True)) == []
    assert units(build(5, limit=1)) == [(1, 4)]
    kept = {"history-1/results-0001.json": 1, "history-1/results-0002.json": 2}
    kept |= {"history-2/results-0001.json": 3, "history/results-0001.json": 4}
    assert {name: read_results(tmp_path / name) for name in entries(tmp_path)} == {
        name: make_results(unit) for name, unit in kept.items()
    }
    build(5, anonymous=True)
    assert not [name for name in kept if "runs.csv" in (tmp_path / name).read_text()]
    assert read_results(tmp_path / "history-1/results-0002.json").fit == make_results(2).fit


@pytest.mark.parametrize(
    "accident",
    [
        lambda root: (root / "results.json").unlink(),
        lambda root: (root / "results.json").write_text("{}"),
        lambda root: (root / "manifest.json").unlink(),
        lambda root: shutil.rmtree(root / ".reportgen"),
    ],
)
def test_no_single_accident_loses_a_run(tmp_path, build, accident):
    build(1), build(2)
    accident(tmp_path)
    assert units(build(3)) == [(1, 1), (2, 2)]


def test_a_run_that_is_lost_for_good_is_reported(tmp_path, build):
    build(1), build(2)
    (tmp_path / "results.json").unlink()
    shutil.rmtree(tmp_path / ".reportgen")
    history = build(3)
    assert units(history) == [(1, 1)]
    assert "that run is not in the history" in history.warnings[0]


def test_an_altered_sole_copy_is_kept_as_found(tmp_path, build, make_results):
    build(1)
    (tmp_path / "results.json").write_bytes(dump_results(make_results(7)))
    shutil.rmtree(tmp_path / ".reportgen")
    history = build(2)
    assert units(history) == [(1, 7)]
    assert "as it was found" in history.warnings[0]


def test_a_damaged_entry_is_kept_and_reported(tmp_path, build):
    build(1), build(2)
    (tmp_path / "history/results-0001.json").write_text("half a file")
    (tmp_path / "history/results-7.json").write_text("the user's")
    build(3)
    history = build(3)
    assert units(history) == [(2, 2)]
    assert history.warnings == ("history/results-0001.json cannot be read, so no comparison uses it.",)
    assert (tmp_path / "history/results-0001.json").read_text() == "half a file"
    assert (tmp_path / "history/results-7.json").read_text() == "the user's"


def test_an_entry_from_a_newer_version_stops_the_build(tmp_path, build, make_results):
    build(1), build(2)
    newer = dump_results(replace(make_results(), format_version=99))
    (tmp_path / "history/results-0001.json").write_bytes(newer)
    with pytest.raises(InputError, match=r"results-0001\.json was written by a newer version"):
        build(3)
