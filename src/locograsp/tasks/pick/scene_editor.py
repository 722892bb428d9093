"""The live viewer's controls for the pick task's scene."""

from collections.abc import Sequence
from typing import override

import mujoco
import numpy as np
import torch

from locograsp.objects.asset import ObjectAsset
from locograsp.tasks.episode_spec import EpisodeSpec
from locograsp.tasks.pick.scene import TABLE_HALF_SIZE
from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.pick.terminations import OFF_TABLE
from locograsp.tasks.sampling import ALL_WORLDS
from locograsp.tasks.scene_editor import DropdownControl, MovableObjectEditor, SceneControl, SliderControl
from locograsp.tasks.terminations import TerminationReason
from locograsp.utils.rotations import convert_quat_to_euler, convert_yaw_to_quat

MAX_TABLE_HEIGHT = 0.8  # m
EDGE_MARGIN = 0.05  # the minimum distance from the object's center to the table's edge, m
ROBOT_CLEARANCE = 0.15  # the gap to the table after the robot has been moved back, m
RETREAT_STEP = 0.02  # m


def compute_robot_boxes(task: PickTask) -> np.ndarray:
    """Return each robot geom's bounding box as center and half-size, world frame, `(geoms, 2, 3)`, m."""
    model = task.sim.model
    data = mujoco.MjData(model)
    data.qpos[:] = task.articulation.qpos[0].cpu().numpy()
    mujoco.mj_kinematics(model, data)
    is_robot = model.body_rootid[model.geom_bodyid] == model.body_rootid[task.articulation.trunk.id]
    rotations = data.geom_xmat[is_robot].reshape(-1, 3, 3)
    local_boxes = model.geom_aabb[is_robot]
    centers = data.geom_xpos[is_robot] + np.einsum("nij,nj->ni", rotations, local_boxes[:, :3])
    half_sizes = np.einsum("nij,nj->ni", np.abs(rotations), local_boxes[:, 3:])
    return np.stack((centers, half_sizes), axis=1)


def detect_overlap(boxes: np.ndarray, other_boxes: np.ndarray, margin: float = 0.0) -> bool:
    """Return whether any of `boxes` is within `margin` (m) of any of `other_boxes`. Both are `(count, 2, 3)`."""
    distances = np.abs(boxes[:, None, 0] - other_boxes[:, 0])
    limits = boxes[:, None, 1] + other_boxes[:, 1] + margin
    return bool((distances < limits).all(axis=-1).any())


class PickSceneEditor(MovableObjectEditor[PickTask]):
    """Moves the object and the table, and stores the selected object and table height.

    Attributes:
        objects: The objects that can be selected, by name.
        object_name: The name of the selected object.
        selected_height: The selected table height in m, or None while each episode samples one.
    """

    object_half_range = (TABLE_HALF_SIZE[0] - EDGE_MARGIN, TABLE_HALF_SIZE[1] - EDGE_MARGIN)

    def __init__(self, objects: Sequence[ObjectAsset]) -> None:
        """Select the first of `objects`."""
        super().__init__({})
        self.objects = {asset.name: asset for asset in objects}
        self.object_name = objects[0].name
        self.selected_height: float | None = None

    @override
    def make_episode_spec(self, seed: int) -> EpisodeSpec:
        overrides = {}
        if self.selected_height is not None:
            overrides["table_height"] = (self.selected_height, self.selected_height)
        return EpisodeSpec(seed, {"objects": [self.objects[self.object_name]]}, overrides)

    @override
    def attach_task(self, task: PickTask) -> None:
        super().attach_task(task)
        # The task's value for "no relocation" is a step count that an unbounded session exceeds.
        task.relocation_step.fill_(torch.iinfo(task.relocation_step.dtype).max)
        if self.selected_height is not None:
            self._move_robot_clear()

    @override
    def list_controls(self) -> list[SceneControl]:
        return [
            DropdownControl("Object", list(self.objects), lambda: self.object_name, self.select_object),
            SliderControl("Table height", (0.0, MAX_TABLE_HEIGHT), self.get_table_height, self.set_table_height),
        ]

    @override
    def describe_goal(self) -> str:
        return f"Pick up {self.object_name}"

    @override
    def get_hint(self, reason: TerminationReason) -> str:
        if reason == OFF_TABLE:
            return "Move the object onto the table to continue."
        return super().get_hint(reason)

    def select_object(self, name: str) -> None:
        """Use the object `name` from the next episode on."""
        self.object_name = name

    @override
    def get_object_position(self) -> np.ndarray:
        """Return the object's center of mass, world frame, `(3,)`, m."""
        return self.task.object_pose_w[0, :3].cpu().numpy().copy()

    @override
    def set_object_position(self, x: float, y: float) -> None:
        """Put the object upright on the table at `x` and `y` (world frame, m), with its yaw unchanged."""
        yaw = convert_quat_to_euler(self.task.object_pose_w[:, 3:])[:, 2]
        self.task.set_object_position(self.get_table_height(), x, y)
        self.task.object_pose_w[:, 3:] = convert_yaw_to_quat(yaw)

    def get_table_height(self) -> float:
        """Return the height of the table top, m."""
        return float(self.task.table_height[0])

    def set_table_height(self, height: float) -> None:
        """Set the table top to `height` (m), in this episode and later ones.

        An object on the table moves with it. If the table would rise into the robot, the robot is moved back.
        """
        task = self.task
        self.selected_height = min(max(height, 0.0), MAX_TABLE_HEIGHT)
        height_change = self.selected_height - self.get_table_height()
        object_pose_w = task.object_pose_w.clone()
        is_over_table = (np.abs(self.get_object_position()[:2]) < TABLE_HALF_SIZE[:2]).all()
        if is_over_table and not self._is_object_gripped():
            object_pose_w[:, 2] += height_change
        task.set_object_position(self.selected_height, 0.0, 0.0)
        task.object_pose_w[:] = object_pose_w
        if height_change > 0:
            self._move_robot_clear()

    def _is_object_gripped(self) -> bool:
        return bool(self.task.jaws(ALL_WORLDS).all())

    def _move_robot_clear(self) -> None:
        """If the robot intersects the table or the object on it, translate it backwards along its heading."""
        task = self.task
        is_gripped = self._is_object_gripped()
        object_half_size = np.abs(self.objects[self.object_name].triangles).max(axis=(0, 1))
        object_half_size[:2] = np.linalg.norm(object_half_size[:2])  # at any yaw
        object_box = np.array([(self.get_object_position(), object_half_size)])
        obstacle_boxes = np.array([(task.table_pos_w[0].tolist(), TABLE_HALF_SIZE)])
        robot_boxes = compute_robot_boxes(task)
        if is_gripped:
            robot_boxes = np.concatenate((robot_boxes, object_box))
        else:
            obstacle_boxes = np.concatenate((obstacle_boxes, object_box))
        if not detect_overlap(robot_boxes, obstacle_boxes):
            return

        step_w = -RETREAT_STEP * task.articulation.get_ground_truth().heading_w[0, :, 0]
        while detect_overlap(robot_boxes, obstacle_boxes, ROBOT_CLEARANCE):
            robot_boxes[:, 0] += step_w.cpu().numpy()
            task.articulation.qpos[0, :3] += step_w
            if is_gripped:
                task.object_pose_w[0, :3] += step_w
        task.sim.forward()
