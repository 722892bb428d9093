"""Caches that are unwritable or corrupt, and partial files of killed processes."""

import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch

from locograsp_deploy.common.files import write_atomically

NUMBA_SCRIPT = """
from locograsp.utils.jit import cached_njit

@cached_njit(nogil=True)
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""
WARP_SCRIPT = """
import warp as wp
from locograsp.sim.backends.warp_cache import enable_cache_repair

@wp.kernel
def fill(values: wp.array(dtype=int)):
    values[0] = 42

enable_cache_repair()
wp.config.log_level = wp.LOG_WARNING
values = wp.zeros(1, dtype=int, device="cpu")
wp.launch(fill, 1, [values], device="cpu")
print(values.numpy()[0])
"""
TORCH_SCRIPT = """
import torch
from locograsp.utils.compilation import _compile_with_fallback

print(_compile_with_fallback(lambda x: 2 * x + 1)(torch.ones(2)).tolist())
"""
KILLED_WRITER = """
import os, pathlib
from locograsp_deploy.common.files import write_atomically

with write_atomically(pathlib.Path("export")) as partial:
    partial.mkdir()
    os.kill(os.getpid(), 9)
"""
needs_warp = pytest.mark.skipif(not find_spec("warp"), reason="install the warp extra")


def run_script(directory, source, home):
    script = directory / "script.py"
    if not script.exists():
        script.write_text(source)
    overrides = ("XDG_", "NUMBA_CACHE", "WARP_CACHE", "MPLCONFIGDIR")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(overrides)}
    environment["HOME"] = str(home)
    return subprocess.run([sys.executable, script], cwd=directory, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        pytest.param(NUMBA_SCRIPT + "import matplotlib; matplotlib.get_cachedir()", "42 0\n", id="numba-matplotlib"),
        pytest.param(WARP_SCRIPT, "42\n", id="warp", marks=needs_warp),
    ],
)
def test_libraries_run_silently_without_a_writable_cache(tmp_path, source, expected):
    # Permissions do not stop root, but a file in the place of a directory does.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    result = run_script(tmp_path, source, tmp_path / "home")
    assert result.stdout == expected
    assert [line for line in result.stderr.splitlines() if "CUDA driver" not in line] == []


def test_a_corrupt_numba_entry_is_rebuilt(tmp_path):
    assert run_script(tmp_path, NUMBA_SCRIPT, tmp_path).stdout == "42 0\n"
    (entry,) = tmp_path.rglob("*.nbc")
    entry.write_bytes(entry.read_bytes().replace(b"\x7fELF", b"\0\0\0\0").replace(b"double", b"dxuble"))
    assert run_script(tmp_path, NUMBA_SCRIPT, tmp_path).stdout == "42 0\n"
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:40])
    assert [run_script(tmp_path, NUMBA_SCRIPT, tmp_path).stdout for _ in range(2)] == ["42 0\n", "42 1\n"]


@pytest.mark.extended
def test_a_corrupt_torch_compile_entry_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache"))
    assert run_script(tmp_path, TORCH_SCRIPT, tmp_path).stdout == "[3.0, 3.0]\n"
    libraries = list(tmp_path.rglob("*.so"))
    if not libraries:
        pytest.skip("install a C++ compiler")
    for library in libraries:
        library.write_bytes(b"corrupt")
    result = run_script(tmp_path, TORCH_SCRIPT, tmp_path)
    assert result.stdout == "[3.0, 3.0]\n" and "uncompiled" not in result.stderr


@needs_warp
@pytest.mark.extended
def test_a_corrupt_warp_entry_is_rebuilt(tmp_path):
    run_script(tmp_path, WARP_SCRIPT, tmp_path)
    (binary,) = tmp_path.rglob("*.o")
    binary.write_bytes(binary.read_bytes()[:40])
    assert run_script(tmp_path, WARP_SCRIPT, tmp_path).stdout.split()[-1:] == ["42"]
    assert binary.stat().st_size > 40


def test_the_next_write_removes_a_killed_writers_partial_directory(tmp_path):
    assert run_script(tmp_path, KILLED_WRITER, tmp_path).returncode == -signal.SIGKILL
    assert len(list(tmp_path.glob(".partial-*"))) == 1
    with write_atomically(tmp_path / "other") as partial:
        partial.touch()
    assert not list(tmp_path.glob(".partial-*"))


def test_partials_of_running_writers_and_other_hosts_are_kept_for_a_day(tmp_path):
    recent, old = tmp_path / ".partial-999999999@00000000-a", tmp_path / ".partial-999999999-b"
    recent.touch()
    old.touch()
    os.utime(old, (0, time.time() - 25 * 3600))
    with write_atomically(tmp_path / "first") as first:
        first.write_text("kept")
        with write_atomically(tmp_path / "second") as second:
            second.touch()
    assert (tmp_path / "first").read_text() == "kept"
    assert list(tmp_path.glob(".partial-*")) == [recent]


def test_a_terminated_export_leaves_nothing(run_cli, monkeypatch):
    def send_sigterm(*args, **kwargs):
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(torch.onnx, "export", send_sigterm)
    with pytest.raises(SystemExit, match="143"):
        run_cli("export", "vbc/low_level", "--out", "onnx")
    assert not list(Path().iterdir())
