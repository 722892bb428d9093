"""Marks and environments that the tests of the physics engines, the Warp renderers and GPU training share."""

from importlib.util import find_spec

import pytest
import torch

from locograsp.evaluation.protocol import make_evaluation_sim
from locograsp.sim.engines import ENGINES
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.task import PickTask
from locograsp.utils.devices import copy_to_device

WORLD_COUNT = 8  # in every test, because Warp compiles some kernels again for each count


def require_engine(engine):
    """Return a mark that skips a test unless `engine` is installed."""
    is_installed = all(find_spec(module) for module in ENGINES[engine].required_modules)
    return pytest.mark.skipif(not is_installed, reason=f"install {engine}")


WARP_ENGINES = [
    pytest.param("warp_cpu", marks=[require_engine("warp_cpu"), pytest.mark.extended]),
    pytest.param("warp", marks=[require_engine("warp"), pytest.mark.gpu], id="warp_gpu"),
]


def make_pick_task(policy, engine, objects):
    """Return a reset pick task that every engine can simulate, in which world `i` has `objects[i]`."""
    modules = policy.get_environment_modules()
    config = PickConfig().simplify_physics()
    task = PickTask(modules, config, make_evaluation_sim(engine), WORLD_COUNT, 0, objects[:WORLD_COUNT])
    task.set_episode_count(WORLD_COUNT)
    task.reset()
    return task


@torch.no_grad()
def run_policy(task, policy, step_count):
    """Reset `task`, and have `policy` act in it for `step_count` steps."""
    step = task.reset()
    actor = copy_to_device(policy, task.device).actor()
    for _ in range(step_count):
        _, step = task.step_and_maybe_reset(actor(step))
