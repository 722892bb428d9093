# ruff: noqa: E402
"""Fixtures that several packages' tests share."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

from locograsp.utils.osmesa import prefer_osmesa

prefer_osmesa()  # the tests that need OpenGL are skipped without it

import pytest
import torch
from filelock import FileLock
from playwright.sync_api import sync_playwright

from locograsp.cli.main import main
from locograsp.export.onnx_export import export_policy
from locograsp.objects.procedural import generate_objects
from locograsp.policies.serialization import load_policy
from locograsp.tasks.articulation import Articulation, GroundTruthState
from locograsp.tasks.sampling import Sampler


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture(scope="session")
def reference_directory():
    directory = os.environ.get("LOCOGRASP_REFERENCE_DATA")
    if not directory:
        pytest.skip("set LOCOGRASP_REFERENCE_DATA to a directory with robots/ and objects/vbc")
    return Path(directory)


@pytest.fixture
def opengl():
    if "MUJOCO_GL" not in os.environ:
        pytest.skip("install OSMesa, or set MUJOCO_GL")


@pytest.fixture(scope="session")
def objects():
    return generate_objects(16, 0)


@pytest.fixture(scope="session")
def low_level():
    return load_policy("vbc/low_level")


@pytest.fixture(scope="session")
def teacher():
    return load_policy("vbc/teacher")


@pytest.fixture(scope="session")
def student():
    return load_policy("vbc/student")


@pytest.fixture(scope="session")
def slim_teacher():
    return load_policy("slim/teacher")


@pytest.fixture(scope="session")
def slim_student():
    return load_policy("slim/student")


@pytest.fixture(scope="session")
def exports(tmp_path_factory):
    """A directory with the exports of both shipped students, made once for all of the test processes."""
    base_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base_directory = base_directory.parent
    directory = base_directory / "exports"
    with FileLock(f"{directory}.lock"):
        for system in ("vbc", "slim"):
            if not (directory / system).exists():
                export_policy(load_policy(f"{system}/student"), directory / system)
    return directory


@pytest.fixture
def browser():
    """A page of headless Chromium. Any error in its scripts fails the test."""
    chromium_path = shutil.which("chromium")
    if not chromium_path:
        pytest.skip("install chromium")
    errors = []
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=chromium_path, args=["--enable-unsafe-swiftshader"])
        page = chromium.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture
def scramble_ground_truth(monkeypatch):
    """A function after whose call all that tasks know of the robot's true state is noise."""

    def get_scrambled_state(articulation, ids=slice(None)):
        state = GroundTruthState(articulation, ids)
        vars(state).update({name: torch.randn_like(value) for name, value in vars(state).items()})
        return state

    return lambda: monkeypatch.setattr(Articulation, "get_ground_truth", get_scrambled_state)


@pytest.fixture
def sample_on_host(monkeypatch):
    """Gives a seed the same episodes on every device. A GPU's own generator would give other numbers."""

    def wrap_method(method):
        def sample_and_transfer(sampler, *args):
            host_sampler = SimpleNamespace(device="cpu", generator=sampler.host_generator)
            return method(host_sampler, *args).to(sampler.device)

        return sample_and_transfer

    for name in ("sample_uniform", "sample_normal", "sample_integers"):
        monkeypatch.setattr(Sampler, name, wrap_method(getattr(Sampler, name)))


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    """A function that runs `locograsp` in an empty directory, and returns its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run_command(*args):
        exit_status = main([str(arg) for arg in args])
        return exit_status, *capsys.readouterr()

    return run_command
