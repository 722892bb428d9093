"""The pick task's events: the randomization at each reset, and the relocation of the object during an episode."""

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from locograsp.tasks.pick.scene import TABLE_BODY, TABLE_HALF_SIZE
from locograsp.tasks.pick.terminations import TIME_LIMIT_STEPS
from locograsp.utils.devices import assign_rows, select_masked_rows
from locograsp.utils.rotations import convert_yaw_to_quat

if TYPE_CHECKING:
    from locograsp.tasks.pick.task import PickTask

# These count the task's steps.
EARLIEST_RELOCATION_STEP = 20
RELOCATION_WINDOW_STEPS = 40
NO_RELOCATION_STEP = TIME_LIMIT_STEPS  # An episode times out before it has more steps.

RELOCATION_CLEARANCE = 0.1  # m from the gripper point to the object's bounding sphere


def select_objects(task: "PickTask", ids: Tensor) -> None:
    """Set `object_index` in the worlds `ids`. Training samples the objects, and an evaluation takes them in turn."""
    if task.planned_episode_count is None:
        entries = task.sampler.sample_integers(len(task.object_sampling_indices), len(ids))
        object_indices = task.object_sampling_indices[entries]
    else:
        object_indices = task.episode_index[ids] % len(task.objects)
    if not task.sim.shapes_fixed:
        task.object_index[ids] = object_indices


def randomize_friction(task: "PickTask", ids: Tensor) -> None:
    """Sample the friction coefficients of the object and the table in the worlds `ids`."""
    grip_friction = task.sampler.sample_uniform(task.config.grip_friction, len(ids))
    table_friction = task.sampler.sample_uniform(task.config.table_friction, len(ids))
    task.grip_friction[ids] = grip_friction
    sliding_friction = task.sim.get_model_field("geom_friction")[..., 0]
    assign_rows(sliding_friction[:, task.object_library.geom_slots], ids, grip_friction.unsqueeze(-1))
    assign_rows(sliding_friction[:, task.sim.model.geom(TABLE_BODY).id], ids, table_friction)


def reset_robot_pose(task: "PickTask", ids: Tensor, clearance: Tensor | float) -> None:
    """Reset the physics of the worlds `ids`, with the robot facing the table and `clearance` m above the floor."""
    config = task.config
    xy_w = task.sampler.sample_symmetric(config.start_offset, len(ids), 2)
    xy_w[:, 0] -= TABLE_HALF_SIZE[0] + config.start_distance
    yaw = task.sampler.sample_symmetric(config.start_heading, len(ids))
    xy_w, yaw = task.scene_randomizer.sample_extended_start_pose(xy_w, yaw)
    task.articulation.reset_root_pose(ids, xy_w, yaw, clearance)


def set_table_height(task: "PickTask", ids: Tensor, table_height: Tensor) -> None:
    """Move the tables' tops in the worlds `ids` to `table_height`, `(len(ids),)`, in m, and update `resting_z_w`."""
    task.table_height[ids] = table_height
    assign_rows(task.table_pos_w[:, 2], ids, table_height - TABLE_HALF_SIZE[2])
    task.resting_z_w[ids] = table_height + task.object_properties.rest_heights[task.object_index[ids]]


def sample_object_pose(task: "PickTask", ids: Tensor) -> Tensor:
    """Return a random resting pose on the table for each of the worlds `ids`, `(len(ids), 7)`, in the world frame."""
    x_w = task.sampler.sample_uniform(task.config.object_along, len(ids), 1)
    y_w = task.sampler.sample_uniform(task.config.object_across, len(ids), 1)
    quat_w = convert_yaw_to_quat(task.sampler.sample_symmetric(math.pi, len(ids)))
    return torch.cat((x_w, y_w, task.resting_z_w[ids, None], quat_w), -1)


def reset_table_and_objects(task: "PickTask", ids: Tensor) -> None:
    """Sample the table's height, the object's pose and any distractors in the worlds `ids`."""
    table_height = task.sampler.sample_uniform(task.config.table_height, len(ids))
    set_table_height(task, ids, table_height)
    pose_w = sample_object_pose(task, ids)
    assign_rows(task.object_pose_w, ids, pose_w)
    footprint_radius = task.object_properties.footprint_radii[task.object_index[ids]]
    task.scene_randomizer.spawn_distractors(ids, pose_w[:, :2], footprint_radius, table_height)


def schedule_relocation(task: "PickTask", ids: Tensor) -> None:
    """Sample whether, and from which step, the object of each of the worlds `ids` is due to be relocated."""
    is_relocated = task.sampler.sample_bernoulli(task.config.relocation_share, len(ids))
    step = EARLIEST_RELOCATION_STEP + task.sampler.sample_integers(RELOCATION_WINDOW_STEPS, len(ids))
    task.relocation_step[ids] = torch.where(is_relocated, step, NO_RELOCATION_STEP)


def relocate_objects(task: "PickTask") -> None:
    """Move each object that is due, while the gripper is open. A new pose too near the gripper is retried next step."""
    is_open = task.high_level_state["close"][:, 0] == 0
    ids, is_due = select_masked_rows((task.steps >= task.relocation_step) & is_open)
    if not len(ids):
        return
    pose_w = sample_object_pose(task, ids)
    gripper_distance = (pose_w[:, :3] - task.articulation.gripper_pos_w[ids]).norm(dim=-1)
    bounding_radius = task.object_properties.bounding_radii[task.object_index[ids]]
    should_move = is_due & (gripper_distance > RELOCATION_CLEARANCE + bounding_radius)
    assign_rows(task.object_pose_w, ids, pose_w, should_move)
    assign_rows(task.object_velocity, ids, pose_w.new_zeros(task.object_velocity.shape[1]), should_move)
    assign_rows(task.relocation_step, ids, torch.full_like(ids, NO_RELOCATION_STEP), should_move)
