"""`build()` inside someone else's program."""

import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest
from threadpoolctl import threadpool_info

from reportgen import build, workers
from reportgen.pipeline import fingerprint


def test_two_threads_give_the_same_bytes_and_leave_the_caller_as_it_was(small_study, tmp_path, files_of):
    small_study.write_text(small_study.read_text() + '[output]\nformats = ["md"]\nfigure_formats = ["svg"]\n')
    alone = files_of(build(small_study, tmp_path / "alone", jobs=1).folder)

    def state():
        return list(warnings.filters), matplotlib.rcParams.copy(), dict(os.environ), threadpool_info()

    with matplotlib.rc_context({"font.size": 31, "lines.linewidth": 7}), ThreadPoolExecutor(2) as threads:
        before = state()
        reports = list(threads.map(lambda name: build(small_study, tmp_path / name, jobs=1), "ab"))
        assert state() == before
    assert [files_of(report.folder) for report in reports] == [alone, alone]


def test_a_process_with_threads_is_never_forked(monkeypatch):
    monkeypatch.setattr(os, "fork", pytest.fail, raising=False)
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    try:
        with workers.workers(1) as pool:
            assert pool.submit(os.getpid).result() != os.getpid()
    finally:
        done.set()


@pytest.mark.parametrize("library", ["scipy", "pillow", "fonttools"])
def test_an_upgraded_library_changes_the_fingerprint(library, tmp_path, monkeypatch):
    (tmp_path / f"{library}-99.dist-info").mkdir()
    (tmp_path / f"{library}-99.dist-info/METADATA").write_text(f"Name: {library}\nVersion: 99\n")
    before = fingerprint.program()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(fingerprint, "versions", fingerprint.versions.__wrapped__)
    assert fingerprint.program.__wrapped__() != before


def test_a_script_without_threads_forks_its_workers_and_keeps_its_collector(bare_study):
    script = (
        "import gc, os, sys, reportgen\n"
        "forks, usual = [], gc.get_threshold()\n"
        "os.register_at_fork(before=lambda: forks.append(1))\n"
        "reportgen.build(sys.argv[1], jobs=2)\n"
        "print(len(forks), gc.get_threshold() == usual)"
    )
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", script, bare_study], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == (f"{2 * (sys.platform == 'linux')} True\n", "")
