"""The true state of the place task, and the subtask that follows from it."""

from typing import NamedTuple

import torch
from torch import Tensor

from locograsp.control.segmentation_features import OBJECT_CENTER_HEIGHTS, TRACKING_TIMEOUT, update_time_unseen
from locograsp.robots import Robot
from locograsp.tasks.articulation import GroundTruthState
from locograsp.tasks.place.subtasks import Subtask
from locograsp.tasks.place.terminations import locate_in_basket
from locograsp.utils.devices import make_constant
from locograsp.utils.rotations import apply_rotation

# The indices on the axis that holds the target cube and the target basket. Pairs of constants have the same order.
CUBE = 0
BASKET = 1
TARGET_COUNT = 2

# The arm reaches the floor past the head from 0.455 to 0.545 m.
REACH_DISTANCES = (0.5, 0.55)  # m from the trunk
# A robot that stands has wider tolerances than one that walks, so that it stays stopped.
WALKING_REACH_TOLERANCES = (0.02, 0.04)  # m
STANDING_REACH_TOLERANCES = (0.047, 0.09)  # m
WALKING_BEARING_TOLERANCE = 0.14  # rad
STANDING_BEARING_TOLERANCE = 0.35  # rad
MAX_VISIBLE_DISTANCES = (2.6, 6.0)  # m; beyond them, an object covers under a pixel or two
MAX_GRIP_DISTANCE = 0.045  # m from the gripper point to the cube
LIFTED_HEIGHT = 0.07  # m of the cube
MAX_DROP_OFFSET = 0.04  # m, horizontally from the gripper point to the basket's center
MAX_DROP_HEIGHT = 0.3  # m of the gripper point


class CameraFrustum(NamedTuple):
    """The nominal field of view of the wrist camera, whose frame has x forward, y left and z up.

    Attributes:
        mount_pos: The camera's position in the gripper frame, `(3,)`, in m.
        mount_rot: The camera's rotation in the gripper frame, `(3, 3)`.
        half_angle_tangents: The tangents of the horizontal and vertical half-angles, `(2,)`.
    """

    mount_pos: Tensor
    mount_rot: Tensor
    half_angle_tangents: Tensor


def make_camera_frustum(robot: Robot, device: torch.device) -> CameraFrustum:
    """Return the frustum of `robot`'s only camera, as float32 tensors on `device`."""
    (camera,) = robot.cameras
    mount_pos, mount_rot = robot.get_camera_mount(camera)
    tangents = (camera.width / (2 * camera.focal), camera.height / (2 * camera.focal))
    return CameraFrustum(
        mount_pos=torch.tensor(mount_pos, dtype=torch.float32, device=device),
        mount_rot=torch.tensor(mount_rot, dtype=torch.float32, device=device),
        half_angle_tangents=torch.tensor(tangents, dtype=torch.float32, device=device),
    )


class PlaceState:
    """The task's true state, with one row per world. An axis of size 2 holds the target cube and the target basket.

    Attributes:
        robot: The robot's exact state.
        jaw_contacts: 1 where a jaw touches the target cube, `(worlds, jaws)`.
        object_pos_h: The center of each object in the heading frame, `(worlds, 2, 3)`, in m.
        camera_pos_h: The camera's nominal position in the heading frame, `(worlds, 3)`, in m.
        time_unseen: The time since each object was in the camera's frustum, `(worlds, 2)`, in s.
        is_tracked: Whether that time is below `TRACKING_TIMEOUT`, `(worlds, 2)`.
        gripper_offset_h: The vector from the gripper point to each object, `(worlds, 2, 3)`, in m.
        reach_error: Each object's horizontal distance minus its entry of `REACH_DISTANCES`, `(worlds, 2)`, in m.
        bearing: Each object's angle to the left of the heading, `(worlds, 2)`, in rad.
        is_gripping: Whether the gripper is commanded closed around the cube, `(worlds,)`.
        is_carrying: Whether the gripped cube is also above `LIFTED_HEIGHT`, `(worlds,)`.
        subtask: The value of the present `Subtask`, `(worlds,)`.
    """

    def __init__(
        self,
        robot: GroundTruthState,
        target_poses_w: Tensor,
        jaw_contacts: Tensor,
        frustum: CameraFrustum,
        last_time_unseen: Tensor,
        is_closing: Tensor,
        is_standing: Tensor,
    ) -> None:
        """Derive the state.

        Args:
            robot: The robot's exact state.
            target_poses_w: The position and quaternion of the target cube and basket, `(worlds, 2, 7)`.
            jaw_contacts: 1 where a jaw touches the target cube, `(worlds, jaws)`.
            frustum: The camera's field of view.
            last_time_unseen: The `time_unseen` of the previous step.
            is_closing: Whether the gripper is commanded closed, `(worlds,)`.
            is_standing: Whether the robot is commanded to stand, `(worlds,)`.
        """
        self.robot = robot
        self.jaw_contacts = jaw_contacts
        cube_pos_w = target_poses_w[:, CUBE, :3]
        basket_pose_w = target_poses_w[:, BASKET]
        cube_pos_h = robot.convert_to_heading(cube_pos_w)
        basket_center_offset = make_constant((0, 0, OBJECT_CENTER_HEIGHTS[BASKET]), cube_pos_h)
        basket_pos_h = robot.convert_to_heading(basket_pose_w[:, :3]) + basket_center_offset
        self.object_pos_h = torch.stack((cube_pos_h, basket_pos_h), 1)

        self.camera_pos_h = robot.gripper_pos_h + apply_rotation(robot.gripper_rot_h, frustum.mount_pos)
        self.time_unseen = update_time_unseen(last_time_unseen, self._find_visible_objects(frustum))
        self.is_tracked = self.time_unseen < TRACKING_TIMEOUT

        self.gripper_offset_h = self.object_pos_h - robot.gripper_pos_h[:, None]
        self.reach_error = self.object_pos_h[..., :2].norm(dim=-1) - make_constant(REACH_DISTANCES, cube_pos_h)
        self.bearing = self.object_pos_h[..., 1].atan2(self.object_pos_h[..., 0])
        self.is_gripping = is_closing & (self.gripper_offset_h[:, CUBE].norm(dim=-1) < MAX_GRIP_DISTANCE)
        self.is_carrying = self.is_gripping & (cube_pos_h[:, 2] > LIFTED_HEIGHT)
        is_cube_over_basket, _ = locate_in_basket(cube_pos_w, basket_pose_w)
        self.subtask = self._classify_subtask(is_standing, is_cube_over_basket)

    def select_target(self, values: Tensor) -> Tensor:
        """From `values`, `(worlds, 2, ...)`, return the basket's entry where the cube is carried, else the cube's."""
        trailing_axes = (1,) * (values.ndim - 2)
        return torch.where(self.is_carrying.view(-1, *trailing_axes), values[:, BASKET], values[:, CUBE])

    def _find_visible_objects(self, frustum: CameraFrustum) -> Tensor:
        camera_rot_h = self.robot.gripper_rot_h @ frustum.mount_rot
        pos_camera = (self.object_pos_h - self.camera_pos_h[:, None]) @ camera_rot_h
        depth = pos_camera[..., 0]
        is_in_frame = (pos_camera[..., 1:].abs() < depth.unsqueeze(-1) * frustum.half_angle_tangents).all(-1)
        return is_in_frame & (depth < make_constant(MAX_VISIBLE_DISTANCES, depth))

    def _find_reachable_objects(self, is_standing: Tensor) -> Tensor:
        is_standing = is_standing.unsqueeze(-1)
        reach_tolerance = torch.where(
            is_standing,
            make_constant(STANDING_REACH_TOLERANCES, self.reach_error),
            make_constant(WALKING_REACH_TOLERANCES, self.reach_error),
        )
        bearing_tolerance = torch.where(is_standing, STANDING_BEARING_TOLERANCE, WALKING_BEARING_TOLERANCE)
        return (self.reach_error.abs() < reach_tolerance) & (self.bearing.abs() < bearing_tolerance)

    def _classify_subtask(self, is_standing: Tensor, is_cube_over_basket: Tensor) -> Tensor:
        """Derive the subtask from the present state alone, so that a lost object returns it to an earlier one."""
        # Searching, moving and manipulating are consecutive values of `Subtask`, without the cube and with it.
        is_reachable = self.is_tracked & self._find_reachable_objects(is_standing)
        phase = self.select_target(self.is_tracked.long() + is_reachable)
        subtask = torch.where(self.is_carrying, phase + Subtask.SEARCH_WITH_OBJECT.value, phase)
        subtask = subtask.masked_fill(self.is_gripping & ~self.is_carrying, Subtask.GRASP.value)

        is_centered = self.gripper_offset_h[:, BASKET, :2].norm(dim=-1) < MAX_DROP_OFFSET
        is_low_enough = self.robot.gripper_pos_h[:, 2] < MAX_DROP_HEIGHT
        is_ready_to_drop = is_centered & is_low_enough & (subtask == Subtask.MOVE_GRIPPER_TO.value)
        is_dropped = is_cube_over_basket & ~self.is_gripping
        return subtask.masked_fill(is_ready_to_drop | is_dropped, Subtask.DROP_INTO.value)
