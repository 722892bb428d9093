"""The distributions as users install them."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import imageio.v2 as imageio
import pytest

import locograsp.errors
import locograsp_deploy.errors

ROOT = Path(__file__).parents[2]


def read_dependencies(directory):
    return set(tomllib.loads((directory / "pyproject.toml").read_text())["project"]["dependencies"])


def list_readme_commands():
    """Return the `locograsp` arguments of each make command on the README's first screen."""
    commands = []
    for line in re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1].splitlines():
        make_command = line.split("#")[0].split()
        if line.startswith("make train"):
            make_command.append("ARGS=experiment=smoke")
        else:
            make_command.append("ARGS=")
        dry_run = [*make_command, "-n", "--no-print-directory"]
        output = subprocess.run(dry_run, cwd=ROOT, capture_output=True, text=True, check=True).stdout
        program, *arguments = output.splitlines()[-1].split()
        if program.endswith("/locograsp"):
            commands.append(arguments)
    return commands


def test_both_distributions_raise_one_error_class():
    assert locograsp.errors.InputError is locograsp_deploy.errors.InputError


def test_the_wheel_requires_all_that_the_bundled_runtime_does():
    assert read_dependencies(ROOT / "deploy") <= read_dependencies(ROOT)


def test_no_source_file_is_a_symbolic_link():
    paths = [*(ROOT / "src").rglob("*"), *(ROOT / "deploy/src").rglob("*")]
    assert paths
    assert [path for path in paths if path.is_symlink()] == []


@pytest.mark.extended
def test_osmesa_and_torch_share_a_process_that_ends_silently(opengl):
    script = (
        "import locograsp.sim.engines; from locograsp.cli.main import load_handler; load_handler('evaluate:run_eval')"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr == ""
    assert result.returncode == 0


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A directory into which the wheel alone has been installed."""
    directory = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", directory, ROOT], check=True)
    return directory


@pytest.fixture
def run_python(site, tmp_path):
    """A function that runs Python on the installed wheel without a display or OpenGL, and returns its output."""
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    environment |= {"PYTHONPATH": str(site), "MUJOCO_GL": "disable"}

    def run_command(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True).stdout

    return run_command


def test_the_wheel_holds_the_runtime_and_all_package_data(site, run_python):
    script = "import locograsp_deploy as d, locograsp.utils.package_data as p; print(d.__file__, p.CONFIGS)"
    runtime_path, config_path = run_python("-c", script).split()
    assert Path(runtime_path).is_relative_to(site)
    assert Path(config_path) == site / "locograsp/configs"
    assert (site / "locograsp/configs/train.yaml").is_file()
    assert (site / "locograsp/visualization/templates/report.html").is_file()
    assert (site / "bin/locograsp-deploy").is_file()
    assert (site / "locograsp/checkpoints/vbc/student.safetensors").is_file()


@pytest.mark.extended
def test_the_wheel_alone_runs_the_readmes_commands_without_a_display_or_opengl(run_python, tmp_path):
    vbc_demo, slim_demo, emulation, training = (run_python("-m", "locograsp", *args) for args in list_readme_commands())
    assert vbc_demo.count(" m up") == 4
    assert vbc_demo.count("picked up") >= 2
    assert "basket: done" in slim_demo
    assert "Episode 1: success" in emulation
    assert training.count("Wrote") == 4
    assert imageio.get_reader(tmp_path / "demo.mp4").get_data(20).std() > 15
