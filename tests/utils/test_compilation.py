"""Compiled and bfloat16 code against eager float32 code, and the fallback for a computer without a compiler."""

import os
import subprocess
import sys
from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import pytest
import torch
from tensordict import TensorDictBase
from torch.nn.functional import cosine_similarity, mse_loss
from torchrl.envs import ExplorationType, set_exploration_type

from locograsp.control.low_level_config import LowLevelConfig
from locograsp.sim.engines import SimConfig
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.scripted_expert import GraspExpertConfig
from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.place.config import PlaceConfig
from locograsp.tasks.place.subtasks import Subtask
from locograsp.tasks.place.task import PlaceTask
from locograsp.tasks.registry import get_stage_definition
from locograsp.tasks.stages import TrainingSetup
from locograsp.tasks.task import Task
from locograsp.tasks.terminations import SUCCESS
from locograsp.tasks.tracking.config import TrackingConfig
from locograsp.tasks.tracking.task import TrackingTask
from locograsp.training.algorithms.ppo import PpoConfig
from locograsp.training.config.cli import build_training_cli
from locograsp.training.data.rollouts import RolloutDataModule, TaskSettings
from locograsp.training.stages.low_level import AdaptationConfig, LowLevelStage
from locograsp.utils import compilation
from locograsp.utils.compilation import compile_methods


class StepPair(NamedTuple):
    compiled_task: Task
    compiled: TensorDictBase
    eager: TensorDictBase


@pytest.fixture
def require_single_compilation(caplog):
    """Fails the test if a method is compiled twice, or falls back to eager mode."""
    torch.compiler.reset()
    with torch._dynamo.config.patch(error_on_recompile=True):
        yield
    assert [record.message for record in caplog.get_records("call") if record.name == compilation.__name__] == []


@torch.no_grad()
def step_in_lockstep(make_task, actor, step_count):
    """Step an eager and a compiled task with the same actions from the same states, and yield each `StepPair`."""
    eager_task = make_task()
    compiled_task = make_task()
    step = eager_task.reset()
    compiled_task.reset()
    for step_index in range(step_count):
        if step_index == 1:
            compile_methods(compiled_task)
        compiled_task.sim.batch.state[:] = eager_task.sim.batch.state
        # One more pixel in a mask samples more noise, which would shift all later samples.
        compiled_task.sampler.host_generator.set_state(eager_task.sampler.host_generator.get_state())
        step = actor(step)
        compiled_transition, _ = compiled_task.step_and_maybe_reset(step.clone())
        eager_transition, step = eager_task.step_and_maybe_reset(step)
        assert torch.equal(compiled_transition["next", "done"], eager_transition["next", "done"])
        yield StepPair(compiled_task, compiled_transition["next"], eager_transition["next"])


class MatchCounter:
    """Counts the matching entries of each key. A marginal contact or pixel may differ, so not all of them match."""

    def __init__(self):
        self.matches = defaultdict(list)

    def add_step(self, pair):
        for key, value in pair.compiled.items():
            self.matches[key].append(torch.isclose(value.float(), pair.eager[key].float(), atol=0.02))

    def find_mismatched_keys(self):
        return [key for key, matches in self.matches.items() if torch.stack(matches).float().mean() < 0.98]


def compute_gradient(module, loss):
    module.zero_grad()
    loss.backward()
    return torch.cat([parameter.grad.flatten() for parameter in module.parameters() if parameter.grad is not None])


def assert_gradients_match(gradients, expected_gradients, min_cosine, norm_tolerance):
    for gradient, expected in zip(gradients, expected_gradients, strict=True):
        assert cosine_similarity(gradient, expected, 0) > min_cosine
        assert float(gradient.norm() / expected.norm()) == pytest.approx(1, abs=norm_tolerance)


@pytest.mark.extended
def test_the_compiled_tracking_task_matches_the_eager_one(low_level, require_single_compilation):
    world_count = 6

    def make_task():
        config = TrackingConfig(rough_share=0)
        return TrackingTask(low_level.get_environment_modules(), config, SimConfig(), world_count, 0)

    episode_count = 0
    for _, compiled, eager in step_in_lockstep(make_task, low_level.actor(), 510):
        torch.testing.assert_close(compiled["history"], eager["history"], atol=5e-3, rtol=0)
        torch.testing.assert_close(compiled["extras"], eager["extras"], atol=0.05, rtol=1e-3)
        torch.testing.assert_close(compiled["reward"], eager["reward"], atol=1e-3, rtol=0)
        episode_count += int(compiled["done"].sum())
    assert episode_count == world_count


@pytest.mark.extended
def test_the_compiled_pick_task_matches_the_eager_one_through_a_pick(
    student, teacher, objects, require_single_compilation
):
    modules = replace(teacher.get_environment_modules(), perception=student.perception)

    def make_task():
        config = PickConfig(table_height=(0.2, 0.4))
        return PickTask(modules, config, SimConfig(timestep=0.005), 3, 0, objects[:1], GraspExpertConfig())

    counter = MatchCounter()
    success_count = 0
    for pair in step_in_lockstep(make_task, teacher.actor(), 90):
        counter.add_step(pair)
        is_success = pair.compiled_task.episode_results["reason_code"] == SUCCESS.code
        assert (pair.compiled["reward"][is_success] > 0.9).all()
        success_count += int(is_success.sum())
    assert success_count >= 2
    assert counter.find_mismatched_keys() == []


@pytest.mark.extended
def test_the_compiled_place_task_matches_the_eager_one(slim_student, slim_teacher, require_single_compilation):
    def make_task():
        modules = slim_student.get_environment_modules()
        return PlaceTask(modules, PlaceConfig(), SimConfig(timestep=0.005), 2, 0, use_scripted_expert=True)

    counter = MatchCounter()
    visited_subtasks = set()
    for pair in step_in_lockstep(make_task, slim_teacher.actor(), 220):
        counter.add_step(pair)
        visited_subtasks.update(pair.compiled["subtask"].flatten().tolist())
    assert len(visited_subtasks) == len(Subtask)
    assert counter.find_mismatched_keys() == []


@pytest.mark.parametrize(("use_bfloat16", "tolerance"), [(False, 1e-4), (True, 0.02)])
@pytest.mark.extended
def test_the_compiled_ppo_gradient_matches_the_eager_one(
    low_level, require_single_compilation, use_bfloat16, tolerance
):
    task_settings = TaskSettings(TrackingConfig(), TrainingSetup())
    data = RolloutDataModule(get_stage_definition("vbc/low_level"), task_settings, SimConfig())
    stage = LowLevelStage(data, LowLevelConfig(), PpoConfig(entropy=0.01, bfloat16=True), AdaptationConfig())
    stage.regularization_weight.fill_(0.1)
    learner = stage.learner
    task = TrackingTask(low_level.get_environment_modules(), TrackingConfig(), SimConfig(), 32, 0)
    with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
        rollout = task.rollout(16, stage.select_action, break_when_any_done=False)
        batch = learner.build_training_batch(rollout, ("estimated_latent",))
        batch["action_log_prob"] += 0.1 * torch.randn(len(batch))  # so that some ratios are clipped

    def compute_gradients():
        modules = (stage.actor_network.mlp, stage.privileged_encoder, learner.networks.critic, learner.networks.noise)
        return [compute_gradient(module, learner.compute_loss(batch.copy())[0]) for module in modules]

    expected_gradients = compute_gradients()
    stage.use_bfloat16 = use_bfloat16
    compile_methods(learner)
    assert_gradients_match(compute_gradients(), expected_gradients, 1 - tolerance, 5 * tolerance)


@pytest.mark.extended
def test_the_compiled_bfloat16_sac_and_segmentation_gradients_match_the_eager_ones(require_single_compilation):
    stage = build_training_cli(["stage=slim/student", "--model.teacher=slim/teacher"]).model
    stage.sac_networks.subtask_weights.fill_(1)
    task = stage.make_task(stage.data.sim, 8, 0)
    labeled_images = task.rgb_sensor.render_training_batch(task.reset()["poses"], 0.01, 0.05, 0.05)
    batch_shape = (1, 512)
    label = torch.randn(*batch_shape, stage.actor_network.action_size)
    batch = {
        "inputs": torch.randn(*batch_shape, stage.actor_network.input_size),
        "next_inputs": torch.randn(*batch_shape, stage.actor_network.input_size),
        "label": label,
        "action": label / 2,
        "reward": torch.rand(batch_shape),
        "terminal": torch.rand(batch_shape) < 0.1,
    }

    def compute_gradients():
        return [
            compute_gradient(stage.actor_network, stage.learner.compute_loss(batch)[0]),
            compute_gradient(stage.sac_networks.critics, stage.learner.compute_loss(batch)[0]),
            compute_gradient(stage.policy.perception, sum(stage.segmentation_learner.compute_losses(*labeled_images))),
        ]

    expected_gradients = compute_gradients()
    stage.use_bfloat16 = True
    for learner in stage.list_learners():
        compile_methods(learner)
    assert_gradients_match(compute_gradients(), expected_gradients, 0.98, 0.05)


def test_a_student_in_bfloat16_acts_and_learns_as_in_float32(student, objects):
    task = PickTask(student.get_environment_modules(), PickConfig(), SimConfig(), 16, 0, objects)
    with torch.no_grad():
        steps = task.rollout(8, student.actor()).reshape(-1)
    network = deepcopy(student.actor_network).requires_grad_()
    label = torch.randn(len(steps), task.action_size)

    def compute_action_and_gradient(use_bfloat16):
        with torch.autocast("cpu", torch.bfloat16, enabled=use_bfloat16):
            action = network(steps["proprio"], steps["geometry"], steps["images"])
        return action.detach(), compute_gradient(network, mse_loss(action, label))

    expected_action, expected_gradient = compute_action_and_gradient(use_bfloat16=False)
    action, gradient = compute_action_and_gradient(use_bfloat16=True)
    assert action.dtype == torch.float32
    assert 0 < (action - expected_action).abs().mean() < 0.01
    assert cosine_similarity(gradient, expected_gradient, 0) > 0.98


@pytest.mark.extended
def test_training_needs_no_compiler(tmp_path):
    environment = os.environ | {"CXX": str(tmp_path / "none"), "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    args = ["fit", "stage=vbc/low_level", "experiment=smoke", "--trainer.max_epochs=32"]
    command = [sys.executable, "-m", "locograsp", *args]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "runs uncompiled" in result.stderr
    assert "Traceback" not in result.stderr
    assert list(tmp_path.glob("runs/vbc/low_level/*/policy.safetensors"))
