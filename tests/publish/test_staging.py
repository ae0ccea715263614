"""The folder's guarantees, with real processes and real signals."""

import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from reportgen.errors import FolderBusyError, InputError
from reportgen.publish.folder import OutputFile, OutputFolder

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")

OLD = {"report.md": b"old", "same.txt": b"same", "gone/a.csv": b"a"}
NEW = {"report.md": b"new" * 5000, "same.txt": b"same", "figures/b.pdf": b"b"}

PRELUDE = f"""
import os, signal, sys
from pathlib import Path
from reportgen.errors import ReportgenError
from reportgen.publish.folder import OutputFile, OutputFolder

root = Path(sys.argv[1])

def build():
    with OutputFolder(root) as folder:
        files = {{name: OutputFile(content) for name, content in {NEW!r}.items()}}
        folder.publish(files, fingerprint="", inputs={{}}, versions={{}}, summary={{}})
"""

# Sends itself a signal just before its nth change to the disk.
SIGNALLED = """
steps_left, signal_number = map(int, sys.argv[2:])
signal.signal(signal.SIGINT, signal.default_int_handler)

def count_step(event, arguments):
    global steps_left
    is_write = event == "open" and arguments[2] & os.O_CREAT
    if is_write or event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod"):
        steps_left -= 1
        if steps_left == 0:
            signal.raise_signal(signal_number)

sys.addaudithook(count_step)
build()
"""

REPORTING_ERRORS = """
try:
    build()
except ReportgenError as error:
    print(error)
    sys.exit(error.exit_status)
"""


def command(script, *arguments):
    return [sys.executable, "-B", "-c", PRELUDE + script, *map(str, arguments)]


def run(script, *arguments):
    return subprocess.run(command(script, *arguments), capture_output=True, text=True)


def publish(root, contents):
    with OutputFolder(root) as folder:
        files = {name: OutputFile(content) for name, content in contents.items()}
        folder.publish(files, fingerprint="", inputs={}, versions={}, summary={})
    return root


def visible(files):
    return {name: data for name, data in files.items() if data is not None and not name.startswith(".")}


@pytest.mark.parametrize(
    ("is_first", "signal_name"), [(False, "SIGKILL"), (True, "SIGKILL"), (False, "SIGINT")]
)
def test_a_signal_at_any_step_loses_nothing(tmp_path, snapshot, is_first, signal_name):
    signal_number = getattr(signal, signal_name)
    old = {} if is_first else snapshot(publish(tmp_path / "old", OLD))
    new = snapshot(publish(tmp_path / "new", NEW))
    outcomes = set()
    for step in count(1):
        root = tmp_path / str(step)
        root.mkdir() if is_first else shutil.copytree(tmp_path / "old", root)
        status = run(SIGNALLED, root, step, int(signal_number)).returncode
        if status == 0:
            break
        assert status == -signal_number
        left = visible(snapshot(root))
        assert all(content in (old.get(name), new.get(name)) for name, content in left.items())
        assert visible(old).keys() & new.keys() <= left.keys()
        if left.get("manifest.json") == new["manifest.json"]:
            assert left == visible(new)

        with OutputFolder(root) as folder:
            assert folder.is_intact() or is_first
        if left == visible(old):
            assert visible(snapshot(root)) in (visible(old), visible(new))
            assert not (root / ".reportgen/staging").exists()
        else:
            assert snapshot(root) == new
        outcomes.add("old" if left == visible(old) else "new" if left == visible(new) else "cut short")
    assert outcomes == {"old", "cut short", "new"}


def test_a_repair_spares_a_file_that_the_user_added_after_the_kill(tmp_path, snapshot):
    root = publish(tmp_path / "out", OLD)
    script = """
def die_before_the_figure_moves(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("b.pdf"):
        signal.raise_signal(signal.SIGKILL)

sys.addaudithook(die_before_the_figure_moves)
build()
"""
    assert run(script, root).returncode == -signal.SIGKILL
    (root / "figures/b.pdf").write_text("mine")
    with pytest.raises(InputError, match=r"figures/b\.pdf"), OutputFolder(root):
        pass
    assert (root / "figures/b.pdf").read_text() == "mine"
    (root / "figures/b.pdf").unlink()
    with OutputFolder(root):
        assert snapshot(root) == snapshot(publish(tmp_path / "new", NEW))


def test_the_lock_dies_with_its_holder_though_a_forked_child_lives(tmp_path):
    script = """
with OutputFolder(root):
    if os.fork() == 0:
        print("forked", flush=True)
        sys.stdin.read()
        print("outlived", flush=True)
        os._exit(0)
    signal.pause()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(script, tmp_path), **pipes) as holder:
        try:
            assert holder.stdout.readline() == "forked\n"
            with pytest.raises(FolderBusyError):
                publish(tmp_path, OLD)
        finally:
            holder.kill()
            holder.wait()
        publish(tmp_path, OLD)
        holder.stdin.close()
        assert holder.stdout.read() == "outlived\n"


@pytest.mark.parametrize("is_first", [False, True])
def test_a_write_that_runs_out_of_room_changes_nothing(tmp_path, snapshot, is_first):
    root = tmp_path / "out" if is_first else publish(tmp_path / "out", OLD)
    before = snapshot(tmp_path)
    done = run(
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))" + REPORTING_ERRORS, root
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert "File too large. Nothing was changed." in done.stdout
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("read_only", [".", "gone", ".reportgen"])
def test_a_read_only_folder_changes_nothing(snapshot, read_only):
    # Modes do not bind root, and no other user may enter pytest's own temporary folders.
    script = "import secrets, pydantic; pydantic.TypeAdapter(int); os.getuid() or os.setuid(65534)"
    with TemporaryDirectory() as name:
        root = publish(Path(name), OLD)
        before = snapshot(root)
        for path in [root, *root.rglob("*")]:
            path.chmod(0o777)
        (root / read_only).chmod(0o555)
        done = run(script + REPORTING_ERRORS, root)
        assert (done.returncode, done.stderr) == (1, "")
        assert "Nothing was changed." in done.stdout
        assert snapshot(root) == before


def test_checking_a_folder_loads_no_heavy_library(tmp_path):
    done = run("build(); print(sys.modules.keys() & {'numpy', 'polars', 'asyncio'})", tmp_path)
    assert done.stdout == "set()\n"
