"""The contract that every physics engine keeps, and Warp against the CPU engine."""

from pathlib import Path

import mujoco
import pytest
import torch
from engine_helpers import WARP_ENGINES, WORLD_COUNT, make_pick_task, require_engine, run_policy

from locograsp import tasks
from locograsp.api import make_task
from locograsp.errors import InputError
from locograsp.evaluation.protocol import make_evaluation_sim
from locograsp.evaluation.runner import run_episodes
from locograsp.policies.serialization import load_policy
from locograsp.sim.engines import SimConfig
from locograsp.tasks.episodes import count_successes
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.evaluation import sample_objects
from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.tracking.config import TrackingConfig
from locograsp.tasks.tracking.task import TrackingTask
from locograsp.utils.constants import GRAVITY
from locograsp.utils.devices import copy_to_device

ALL_ENGINES = ["cpu", *WARP_ENGINES, pytest.param("motrix", marks=require_engine("motrix"))]
FIRST_ARM_COLUMN = 19  # of `qpos`, after the trunk's pose and the leg joints

pytestmark = pytest.mark.usefixtures("sample_on_host")


def make_standing_task(policy, engine):
    config = TrackingConfig(standing_share=1).simplify_physics()
    return TrackingTask(policy.get_environment_modules(), config, make_evaluation_sim(engine), WORLD_COUNT, 0)


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_a_written_state_falls_as_in_mujoco_with_each_worlds_servos_and_delay(engine, low_level):
    step_count = 20
    fall_duration_s = 0.1
    leg_tolerance = 0.015 if engine == "motrix" else 1e-4  # rad; Motrix has another integrator
    arm_tolerance = 0.04 if engine == "motrix" else 1e-4
    task = make_standing_task(low_level, engine)
    reference_batch = make_standing_task(low_level, "cpu").sim.batch
    task.articulation.qpos[:, 2] = 3.0
    task.articulation.qvel[:, 0] = 1.0
    task.articulation.ctrl[:] = 0.1
    task.sim.step(step_count)

    for world_index in range(WORLD_COUNT):
        data = reference_batch.get_data(world_index)
        data.qpos[2] = 3.0
        data.qvel[0] = 1.0
        data.ctrl[:] = 0.1
        mujoco.mj_step(reference_batch.get_model(world_index), data, step_count)
        assert data.qpos[2] == pytest.approx(3 - GRAVITY * fall_duration_s**2 / 2, abs=0.02)
        errors = abs(task.articulation.qpos[world_index].cpu().numpy() - data.qpos)
        assert errors[:FIRST_ARM_COLUMN].max() < leg_tolerance
        assert errors[FIRST_ARM_COLUMN:].max() < arm_tolerance
    assert task.articulation.qpos[:, 8].std() > 1e-3


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_a_reset_clears_only_its_worlds(engine, low_level):
    task = make_standing_task(low_level, engine)
    run_policy(task, low_level, 5)
    qpos = task.articulation.qpos
    qpos_before = qpos.clone()
    task.sim.reset(torch.tensor([1, 6], device=task.device))

    assert (qpos != qpos_before).any(1).nonzero().flatten().tolist() == [1, 6]
    assert qpos[1].tolist() == pytest.approx(task.sim.model.qpos0)
    assert not task.articulation.qvel[[1, 6]].any()


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_a_divergence_flags_only_its_world_until_the_restart(engine, low_level):
    task = make_standing_task(low_level, engine)
    sim = task.sim
    run_policy(task, low_level, 5)
    task.reset()
    task.articulation.qvel[3] = torch.nan
    sim.step(4)
    assert sim.get_diverged_mask().nonzero().flatten().tolist() == [3]
    assert all(sim.get_data_field(name).isfinite().all() for name in ("qpos", "qvel", "sensordata"))

    task.restart(torch.tensor([3], device=sim.device))
    sim.step(4)
    assert not sim.get_diverged_mask().any()


@pytest.mark.parametrize("engine", ALL_ENGINES)
@torch.no_grad()
def test_the_feet_carry_each_worlds_own_payload(engine, low_level):
    task = make_standing_task(low_level, engine)
    actor = copy_to_device(low_level, task.device).low_level.actor
    run_policy(task, low_level, 25)
    vertical_forces = []
    for _ in range(20):
        task.advance(actor.compute_action_from_history(task.control["history"]))
        vertical_forces.append(task.feet[..., 3].sum(-1).abs())

    weights = GRAVITY * task.sim.get_model_field("body_mass").sum(-1)
    assert weights.max() - weights.min() > 60
    assert (torch.stack(vertical_forces).mean(0) - weights).abs().median() < 10
    assert task.feet[..., 0].sum(-1).min() >= 2
    assert not task.articulation.trunk_on_ground.any()


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_the_gripper_sensor_matches_mujocos_kinematics(engine, low_level):
    task = make_standing_task(low_level, engine)
    run_policy(task, low_level, 45)
    task.sim.forward()
    data = mujoco.MjData(task.sim.model)
    data.qpos = task.articulation.qpos[2].cpu()
    mujoco.mj_forward(task.sim.model, data)
    assert task.articulation.gripper_pos_w[2].tolist() == pytest.approx(data.sensor("gripper_pos").data, abs=1e-5)


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_each_worlds_own_object_rests_on_its_own_table(engine, teacher, objects):
    task = make_pick_task(teacher, engine, objects)
    task.object_pose_w[:, 2] += 0.01
    task.sim.step(60)
    assert task.object_index.tolist() == list(range(WORLD_COUNT))
    assert task.object_properties.rest_heights.std() > 0.01
    assert task.object_pose_w[:, 2].tolist() == pytest.approx(task.resting_z_w.tolist(), abs=0.003)


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_the_shipped_teacher_picks(engine, teacher, objects):
    sim = make_evaluation_sim(engine)
    config = PickConfig(measure_motion=True)
    if sim.capabilities.restricts_scenes:
        config = config.simplify_physics()
    sampled_objects = sample_objects(objects, WORLD_COUNT, 0)
    task = PickTask(teacher.get_environment_modules(), config, sim, WORLD_COUNT, 0, sampled_objects)
    assert count_successes(run_episodes(teacher, task, WORLD_COUNT)) / WORLD_COUNT >= 0.75


def test_no_task_names_an_engine():
    source = "".join(path.read_text().lower() for path in Path(tasks.__file__).parent.rglob("*.py"))
    assert "class task" in source
    assert [name for name in ("warp_", '"warp"', "isaac", "motrix", "unisim") if name in source] == []


@pytest.mark.parametrize("engine", WARP_ENGINES)
@pytest.mark.parametrize(
    ("stage", "step_count", "tolerance"), [("vbc/low_level", 50, 0.003), ("slim/teacher", 10, 0.01)]
)
def test_warp_walks_for_a_second_as_the_cpu_engine_does(engine, stage, step_count, tolerance):
    policy = load_policy(stage)
    cpu_task = make_task(policy, WORLD_COUNT, sim="cpu")
    warp_task = make_task(policy, WORLD_COUNT, sim=engine)
    run_policy(cpu_task, policy, step_count)
    run_policy(warp_task, policy, step_count)

    errors = (cpu_task.articulation.qpos - warp_task.articulation.qpos.cpu()).abs()  # m and rad
    errors_on_flat_ground = errors[~cpu_task.is_rough] if isinstance(cpu_task, TrackingTask) else errors
    assert errors_on_flat_ground.amax(1).median() < tolerance
    assert errors[:, :3].amax(1).median() < 0.01
    assert (errors[:, 2] < 0.02).all()


@pytest.mark.parametrize("engine", WARP_ENGINES)
@pytest.mark.parametrize("setting", ["max_contacts", "max_constraints"])
def test_a_warp_buffer_overflow_names_the_setting(engine, low_level, setting):
    task = make_standing_task(low_level, SimConfig(engine, **{setting: 2}))
    with pytest.raises(InputError, match=f"--data.sim.{setting}"):
        run_policy(task, low_level, 10)
