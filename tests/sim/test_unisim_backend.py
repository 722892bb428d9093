"""Training on Motrix, and all the work of Isaac Gym's adapter in this process. Isaac Gym's worker never starts."""

from pathlib import Path

import numpy as np
import pytest
from engine_helpers import require_engine

from locograsp.api import make_task
from locograsp.objects.procedural import generate_objects
from locograsp.policies.serialization import load_policy

ISAAC_GYM_WORLD_COUNT = 4
WORLD_IDS = np.array([1, 3])


@pytest.fixture(params=["vbc/low_level", "vbc/teacher"])
def isaac_gym_sim(request, monkeypatch):
    from unisim.backend.isaacgym import backend, dependencies

    monkeypatch.setattr(dependencies, "isaacgym_runtime_available", lambda: True)
    monkeypatch.setattr(backend.IsaacGymBackend, "materialize", lambda self: None)
    options = {"rough_share": 0} if request.param == "vbc/low_level" else {"objects": generate_objects(3, 0)}
    sim = make_task(load_policy(request.param), ISAAC_GYM_WORLD_COUNT, sim="isaacgym", **options).sim
    sim.start_backend()
    return sim


@require_engine("motrix")
@pytest.mark.parametrize("stage", ["vbc/low_level", "vbc/teacher"])
def test_motrix_trains(run_cli, stage):
    exit_status, _, _ = run_cli("fit", f"stage={stage}", "sim=motrix", "experiment=smoke")
    assert exit_status == 0
    (run_directory,) = Path("runs", stage).iterdir()
    assert load_policy(run_directory).training_metadata["steps"] == 192


@require_engine("isaacgym")
def test_isaac_gyms_adapter_accepts_the_randomized_masses_and_friction(isaac_gym_sim):
    sim = isaac_gym_sim
    tables = sim.backend._validated_mapped_reset_randomization(sim.build_randomization_payload(WORLD_IDS), WORLD_IDS)
    trunk_id = sim.backend.get_body_ids(sim.exporter.robot_body_names[:1])[0]
    expected_masses = sim.get_model_field("body_mass")[WORLD_IDS, 1].numpy()
    assert tables.body_mass[:, trunk_id].numpy() == pytest.approx(expected_masses)

    geom_names = [geom.name for entity in sim.backend.get_scene_layout().entities for geom in entity.geoms]
    assert geom_names == [f"geom{geom_id}" for geom_id in sim.exporter.geom_ids]
    floor_friction = sim.get_model_field("geom_friction")[WORLD_IDS, 0, 0].numpy()
    assert tables.geom_friction[:, geom_names.index("geom0"), 0].numpy() == pytest.approx(floor_friction)
    assert tables.geom_friction[:, 0, 0].numpy() == pytest.approx(floor_friction)


@require_engine("isaacgym")
def test_isaac_gyms_adapter_accepts_the_state_and_the_servo_targets(isaac_gym_sim):
    from unisim.backend.subprocess_ipc.scene_materialization import full_state_reset_patches

    sim = isaac_gym_sim
    layout = sim.backend.get_scene_layout()
    qpos, qvel = np.split(sim._pack_state()[WORLD_IDS], [layout.nq], 1)
    robot_patch = full_state_reset_patches(layout, qpos, qvel)[0]
    assert robot_patch.joint_positions == pytest.approx(sim.get_data_field("qpos")[WORLD_IDS, 7:26].numpy())
    assert sim._compute_servo_targets().shape == (ISAAC_GYM_WORLD_COUNT, sim.backend.num_actuators)


@require_engine("isaacgym")
def test_isaac_gyms_foot_sensors_report_contacts_with_any_body(isaac_gym_sim):
    sensors = isaac_gym_sim.backend._get_scene_metadata().sensors
    for sensor_id in isaac_gym_sim.exporter.foot_sensor_ids:
        assert sensors[f"foot{sensor_id}"].target_body_name is None
