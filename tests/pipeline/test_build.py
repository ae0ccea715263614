import getpass
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import pikepdf
import polars as pl
import psutil
import pytest
from sklearn.linear_model import LinearRegression

import reportgen.charts.draw
from reportgen import InputError, ReportgenError, build
from reportgen.pipeline import build as pipeline
from reportgen.publish.folder import OutputFolder

QUICK = '[output]\nformats = ["md"]\nfigure_formats = ["svg"]\n'


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def quick_study(small_study):
    small_study.write_text(small_study.read_text() + QUICK)
    return small_study


@pytest.fixture
def work(monkeypatch):
    """What the builds of a test computed and drew."""
    done = []

    def watch(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *arguments: done.append(name) or real(*arguments))

    watch(pipeline, "run_analyses")
    watch(reportgen.charts.draw, "export")
    return done


def test_builds_are_byte_identical_whatever_the_folder_jobs_and_settings(
    small_study, command, files_of, tmp_path
):
    elsewhere = tmp_path / "else where"
    elsewhere.mkdir()
    for name in ("study.toml", "runs.csv"):
        shutil.copy(tmp_path / name, elsewhere)
    (elsewhere / "matplotlibrc").write_text("font.size: 30\nlines.linewidth: 9\n")
    (scratch := tmp_path / "scratch").mkdir()
    first = command("build", small_study, "--jobs", 2, PYTHONHASHSEED="1", TMPDIR=str(scratch))
    assert list(scratch.iterdir()) == []
    hostile = {"TZ": "Asia/Tokyo", "LC_ALL": "C", "HOME": "/proc/none", "PYTHONHASHSEED": "2"}
    second = command("build", "study.toml", "--jobs", 1, "-q", cwd=elsewhere, **hostile)
    assert (first.returncode, second.returncode, second.stdout + second.stderr) == (0, 0, "")
    files = files_of(tmp_path / "output/study")
    assert files == files_of(elsewhere / "output/study")
    assert not [name for name, content in files.items() if str(tmp_path).encode() in content]


def test_only_what_depends_on_a_change_is_redone(quick_study, work, files_of, tmp_path):
    def rebuild(**options):
        work.clear()
        build(quick_study, jobs=1, **options)
        return work.count("run_analyses"), work.count("export")

    edit(quick_study, "[dependence]", '[labels]\na = "First"\n[[claims]]\ntext = "Old words."\n[dependence]')
    folder, everything = tmp_path / "output/study", rebuild()
    assert everything == (1, len(list(folder.glob("figures/*"))))
    assert rebuild() == (0, 0) and not build(quick_study).rebuilt
    before = files_of(folder)
    (folder / "figures/fit.svg").write_text("altered")
    assert rebuild() == (0, 1)
    (folder / "figures/fit.edited-1.svg").unlink()
    (folder / "results.json").unlink()
    assert rebuild() == (1, 0)
    assert rebuild(force=True) == everything and files_of(folder) == before

    edit(quick_study, "A small study", "Another title")
    assert rebuild() == (0, 0)
    edit(quick_study, "Old words", "New words")
    assert rebuild() == (0, 0)
    assert all(words in (folder / "report.md").read_text() for words in ("Another title", "New words"))
    edit(quick_study, 'First"', 'Second"')
    assert rebuild()[0] == 0 and 0 < work.count("export") < everything[1]
    build(quick_study, tmp_path / "fresh", jobs=1)
    assert files_of(tmp_path / "fresh").items() <= files_of(folder).items()


def test_new_data_gives_a_page_of_changes_and_trips_the_alarm(quick_study, command, tmp_path):
    folder = build(quick_study, jobs=1).folder
    assert not (folder / "changes.md").exists()
    pl.read_csv(tmp_path / "runs.csv").with_columns(pl.col("a") * 2).write_csv(tmp_path / "runs.csv")
    build(quick_study, jobs=1)
    assert "data (runs.csv): changed" in (folder / "changes.md").read_text()
    assert "settings" not in (folder / "changes.md").read_text()
    assert "data:image/svg" in (folder / "changes.html").read_text()
    old = folder / "history/results-0001.json"
    statuses = [
        command("diff", old, folder, *more).returncode
        for more in ([], ["--tolerance", 0.01], ["--tolerance", 99])
    ]
    assert statuses == [0, 3, 0]
    build(quick_study, tmp_path / "fresh", jobs=1)
    assert (folder / "report.md").read_bytes() == (tmp_path / "fresh/report.md").read_bytes()
    edit(quick_study, "2*a", "3*a")
    assert "- settings: changed" in (build(quick_study, jobs=1).folder / "changes.md").read_text()


def test_an_idle_run_and_the_help_load_no_heavy_library(quick_study, command):
    build(quick_study, jobs=1)
    for arguments, said in ((["build", quick_study], "Nothing changed"), (["--help"], "usage")):
        run = command(*arguments, PYTHONPROFILEIMPORTTIME="1")
        loaded = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
        assert said in run.stdout + run.stderr and "reportgen.cli" in loaded
        assert not loaded & {"numpy", "polars", "pandas", "matplotlib", "weasyprint", "jinja2"}


def test_code_needs_trust_and_is_never_taken_as_unchanged(quick_study, command, tmp_path):
    (tmp_path / "own.py").write_text("open(__file__ + '.ran', 'w')\nmodel = lambda rows: rows['a'] * 2.0\n")
    edit(quick_study, 'equation = "1 + 2*a - b"', 'object = "own.py:model"')
    refused = command("build", quick_study)
    assert refused.returncode == 2 and "--trust" in refused.stderr and not (tmp_path / "own.py.ran").exists()
    assert build(quick_study, trust=True, jobs=1).rebuilt and build(quick_study, trust=True, jobs=1).rebuilt


def test_an_override_of_the_phrases_need_not_define_the_legend(quick_study, tmp_path):
    before = (build(quick_study, tmp_path / "plain", jobs=1).folder / "report.md").read_text()
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/phrases.md.j2").write_text("{% macro unused() %}{% endmacro %}")
    quick_study.write_text('templates = "mine"\n' + quick_study.read_text())
    assert (build(quick_study, jobs=1).folder / "report.md").read_text() == before


def test_a_pickle_of_installed_code_is_hashed(quick_study, command, tmp_path):
    frame = pl.read_csv(tmp_path / "runs.csv")
    joblib.dump(LinearRegression().fit(frame.drop("y"), frame["y"]), tmp_path / "model.joblib")
    edit(quick_study, 'equation = "1 + 2*a - b"', 'path = "model.joblib"')
    assert "Wrote" in command("build", quick_study, "--trust").stderr
    assert "Nothing changed" in command("build", quick_study, "--trust").stderr
    assert "**The fitted equation.**" in (tmp_path / "output/study/report.md").read_text()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("study.toml", "runs.csv", "gone.csv", "gone.csv"),
        ("study.toml", "2*a - b", "2*a - (b", "equation"),
        ("study.toml", "2*a", "log(a - a)", "not finite"),
        ("study.toml", "2*a", "exp(100*a)", "too large"),
        ("runs.csv", "a,b,y\n", "a,b,y\n1,many,2\n", "line 2"),
    ],
)
def test_bad_input_leaves_the_last_report_untouched(quick_study, files_of, tmp_path, file, old, new, message):
    before = files_of(build(quick_study, jobs=1).folder)
    edit(tmp_path / file, old, new)
    with pytest.raises(InputError, match=message):
        build(quick_study, jobs=2)
    assert files_of(tmp_path / "output/study") == before


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_build_leaves_the_last_report_and_no_worker(small_study, files_of, how):
    before = files_of(folder := build(small_study).folder)
    edit(small_study, "2*a", "3*a")
    line = [sys.executable, "-m", "reportgen", "build", small_study, "--jobs", "2"]
    with psutil.Popen(line, stderr=subprocess.PIPE, text=True) as run:
        while len(children := run.children(recursive=True)) < 4:  # the typesetter, the painter and its two
            assert run.poll() is None
            time.sleep(0.005)
        run.send_signal(how)
        assert "Traceback" not in run.communicate(timeout=60)[1]
    alive = psutil.wait_procs(children, timeout=1)[1]
    assert not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
    assert files_of(folder) == before
    with OutputFolder(folder) as unlocked:
        assert unlocked.is_intact()


def test_a_second_run_on_a_folder_exits_4(quick_study, command, tmp_path):
    with OutputFolder(tmp_path / "output/study"):
        assert command("build", quick_study).returncode == 4


def test_one_failing_study_does_not_stop_the_others(quick_study, command, tmp_path):
    text = quick_study.read_text()
    (tmp_path / "bad.toml").write_text(text.replace('"y"', '"z"'))
    (tmp_path / "dies.py").write_text("import os\nos._exit(9)\n")
    (tmp_path / "dies.toml").write_text(text.replace('equation = "1 + 2*a - b"', 'object = "dies.py:model"'))
    run = command(
        "build",
        "bad.toml",
        "dies.toml",
        "study.toml",
        "-o",
        "out",
        "--json",
        "--trust",
        "--jobs",
        2,
        cwd=tmp_path,
    )
    outcomes = [(study["status"], study["exit_status"]) for study in json.loads(run.stdout)["studies"]]
    assert outcomes == [("failed", 2), ("failed", 1), ("built", 0)]
    assert (
        run.returncode == 1 and "Failed: bad.toml, dies.toml" in run.stderr and "Traceback" not in run.stderr
    )
    assert (tmp_path / "out/study/report.md").exists()
    assert "both be written" in command("build", "study.toml", quick_study, "-o", "out", cwd=tmp_path).stderr


def test_strict_exits_3_after_writing_and_again_when_nothing_changed(quick_study, command, tmp_path):
    claim = '[[claims]]\ntext = "More a is worse."\nkind = "direction"\nfeature = "a"\nexpect = "lowers"\n'
    quick_study.write_text(quick_study.read_text() + claim)
    assert [command("build", quick_study, *more).returncode for more in (["--strict"], ["--strict"], [])] == [
        3,
        3,
        0,
    ]
    assert "challenged" in (tmp_path / "output/study/report.md").read_text()


def test_an_anonymous_report_names_nobody(small_study, files_of, tmp_path, monkeypatch):
    (tmp_path / "runs.csv").rename(tmp_path / "Author_runs.csv")
    edit(small_study, '"runs.csv"', json.dumps(str(tmp_path / "Author_runs.csv")))
    build(small_study)
    small_study.write_text(small_study.read_text() + '[output]\nanonymous = true\npaper = "letter"\n')
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    folder = build(small_study).folder
    secrets = (
        b"Author",
        os.fsencode(tmp_path),
        os.fsencode(Path.home() / "x")[:-1],
        f"/{getpass.getuser()}/".encode(),
    )
    assert not [name for name, content in files_of(folder).items() if any(s in content for s in secrets)]
    with pikepdf.open(folder / "report.pdf") as pdf:
        assert "/Author" not in pdf.docinfo and list(pdf.pages[0].MediaBox)[2:] == [612, 792]
    assert "1970-01-02" in (folder / "report.md").read_text()


def test_a_missing_pango_gets_one_line(small_study, command, tmp_path):
    (tmp_path / "weasyprint.py").write_text("print('a banner')\nraise OSError('cannot load library')\n")
    run = command("build", small_study, PYTHONPATH=str(tmp_path))
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1) and "pango" in run.stderr


@pytest.mark.parametrize("sample", ["benchmark", "classifier"])
def test_the_samples_build(samples, sample):
    report = build(next((samples / sample).glob("*.toml")))
    assert report.results.fit[0].r2 > 0 and (report.folder / "report.pdf").exists()


def test_an_input_that_changes_during_a_build_is_not_published(quick_study, tmp_path, monkeypatch):
    real = pipeline.run_analyses
    monkeypatch.setattr(
        pipeline, "run_analyses", lambda *given: edit(tmp_path / "runs.csv", "1", "2") or real(*given)
    )
    with pytest.raises(ReportgenError, match="changed while"):
        build(quick_study, jobs=1)
    assert not (tmp_path / "output").exists()


def test_a_new_label_needs_no_analysis_and_a_new_file_name_no_history(quick_study, work, tmp_path):
    folder = build(quick_study, jobs=1).folder
    quick_study.write_text(quick_study.read_text() + '[labels]\na = "First"\n')
    build(quick_study, jobs=1)
    assert work.count("run_analyses") == 1
    (tmp_path / "runs.csv").rename(tmp_path / "other.csv")
    edit(quick_study, "runs.csv", "other.csv")
    build(quick_study, jobs=1)
    assert not (folder / "history").exists()
    edit(quick_study, "2*a - b", "2*b")
    build(quick_study, jobs=1)
    work.clear()
    edit(quick_study, "A small", "Another")
    assert build(quick_study, jobs=1).rebuilt and not work  # though a label is now for an unused column
    edit(quick_study, 'a = "First"', 'aa = "First"')
    with pytest.raises(InputError, match="no column 'aa'"):
        build(quick_study, jobs=1)


def test_a_build_runs_inside_a_callers_own_pool(quick_study):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(build, [quick_study], {"jobs": 2}).rebuilt
