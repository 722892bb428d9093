"""Features of predicted segmentation and depth, for SLIM's student. The policy sees nothing else of an image."""

from dataclasses import dataclass
from typing import NamedTuple, override

import torch
from torch import Tensor, nn

from locograsp.control.mask_statistics import MaskStatistics, compute_mask_statistics
from locograsp.control.perception import Perception, append_frame, apply_dead_reckoning
from locograsp.control.segmentation_classes import (
    CLASS_COUNT,
    FINGER_CLASS,
    FIRST_BASKET_CLASS,
    FIRST_CUBE_CLASS,
    NEARNESS_CHANNEL,
    convert_nearness_to_depth,
)
from locograsp.control.types import DECISION_PERIOD, MAX_TIMER_DURATION, EstimatedPose, State, register_constant_buffers
from locograsp.networks.unet import UNet
from locograsp.robots import Robot
from locograsp.utils.rotations import apply_rotation
from locograsp_deploy.common.instruction import COLOURS

# The masks are those of the cube, the basket and the fingers, in that order. The first two are the objects.
OBJECT_COUNT = 2
BASKET_INDEX = 1
WINDOW_RADII = (12, 40, 64)  # map pixels that are kept around each mask's peak
OBJECT_CENTER_HEIGHTS = (0.015, 0.05)  # m, of a cube and a basket on the floor

MAP_STRIDE = 2  # image pixels per map pixel
TRACKING_TIMEOUT = 0.55  # s out of view, after which an object no longer counts as tracked
MIN_RAY_SLOPE = 0.12  # It bounds the distance at which a nearly horizontal ray meets the floor.
MAX_FORWARD_DISTANCE = 1.0  # m
MAX_TRACKED_DISTANCE = 1.2  # m
MIN_BEARING_DISTANCE = 0.1  # m; it keeps the bearing of a nearby object finite
ARM_REACH = 0.53  # m

# Each of these scales, in 1/m, is applied to a distance before `tanh`.
FLOOR_OFFSET_SCALE = 12.0
DEPTH_OFFSET_SCALE = 5.0
REACH_ERROR_SCALE = 12.0
COARSE_OFFSET_SCALE = 10.0
FINE_OFFSET_SCALE = 40.0


@dataclass
class SegmentationFeatureConfig:
    """The features that the student gets from RGB images.

    Args:
        frames: The student observes the features of this many stacked frames.
        width: The finest level of the segmentation U-Net has this many channels.
    """

    frames: int = 3
    width: int = 16


class FrameSummary(NamedTuple):
    """The features of one frame.

    Attributes:
        feature_blocks: The features of the masks and of the objects, each `(batch, count, size)`.
        object_pos_h: The x and y of each object if it is on the floor, `(batch, OBJECT_COUNT, 2)`, m.
        is_visible: Whether each object is detected, `(batch, OBJECT_COUNT, 1)`.
    """

    feature_blocks: tuple[Tensor, Tensor]
    object_pos_h: Tensor
    is_visible: Tensor


def update_time_unseen(time_unseen: Tensor, is_visible: Tensor) -> Tensor:
    """Advance the time since each object was in view, s, by one decision period.

    The timer wraps around, so that a long search repeats its sequence of poses.
    """
    time_unseen = time_unseen + DECISION_PERIOD
    time_unseen = time_unseen.masked_fill(time_unseen > MAX_TIMER_DURATION, TRACKING_TIMEOUT + DECISION_PERIOD)
    return torch.where(is_visible, 0.0, time_unseen)


def _compute_instructed_mask(probabilities: Tensor, first_class: int, color_one_hot: Tensor) -> Tensor:
    """Return the probability of the class that has the instructed color, `(batch, height, width)`."""
    color_probabilities = probabilities[..., first_class : first_class + len(COLOURS)]
    return (color_probabilities * color_one_hot[:, None, None]).sum(-1)


def _compute_mask_features(statistics: MaskStatistics) -> Tensor:
    """Return each mask's features, `(batch, mask_count, size)`. An undetected mask keeps only its confidence."""
    geometry = torch.cat((statistics.size, statistics.bearing, statistics.extent, statistics.nearness), -1)
    geometry = geometry.where(statistics.is_detected, 0.0)
    return torch.cat((statistics.is_detected.float(), statistics.confidence, geometry), -1)


def _compute_tracking_features(pose: EstimatedPose, state: State) -> Tensor:
    """Return the features of each object's remembered position, `(batch, OBJECT_COUNT, size)`."""
    object_pos_h = state["places_h"]
    time_unseen = state["unseen"].unsqueeze(-1)
    is_tracked = time_unseen < TRACKING_TIMEOUT
    distance = object_pos_h.norm(dim=-1, keepdim=True)
    offset_h = object_pos_h - pose.gripper_pos_h[:, None, :2]
    position_terms = {
        "distance": distance.clamp(max=MAX_TRACKED_DISTANCE),
        "reach_error": (REACH_ERROR_SCALE * (distance - ARM_REACH)).tanh(),
        "bearing_sine": object_pos_h[..., 1:] / distance.clamp(min=MIN_BEARING_DISTANCE),
        "coarse_offset_h": (COARSE_OFFSET_SCALE * offset_h).tanh(),
        "fine_offset_h": (FINE_OFFSET_SCALE * offset_h).tanh(),
    }
    position_features = torch.cat(list(position_terms.values()), -1).where(is_tracked, 0.0)
    return torch.cat((position_features, is_tracked.float(), time_unseen), -1)


def _mark_basket_features(feature_block: Tensor) -> Tensor:
    """Return which entries of a flattened row of `feature_block`, `(batch, count, size)`, describe the basket."""
    is_basket = torch.zeros(feature_block.shape[1:], dtype=torch.bool)
    is_basket[BASKET_INDEX] = True
    return is_basket.flatten()


class SegmentationFeatureExtractor(Perception):
    """Computes the `features` observation group.

    The inputs are `image`, `(batch, height, width, 3)` in 0-255, and `instruction`, which concatenates the one-hot
    colors of the cube and the basket. `encode_inputs` adds the network's output as `maps`.

    The state holds the stacked frame features as `summaries`, the remembered x and y of the objects as `places_h`,
    `(batch, OBJECT_COUNT, 2)`, m, and the time since each was in view as `unseen`, `(batch, OBJECT_COUNT)`, s.

    Attributes:
        row_bearings: The up component of each map row's ray, whose forward component is 1.
        column_bearings: The left component of each map column's ray.
        window_radii: `WINDOW_RADII` in the unit of those components.
        center_heights: `OBJECT_CENTER_HEIGHTS`, m.
        mount_pos: The camera's position in the gripper frame, `(3,)`, m.
        mount_rot: The camera's rotation in the gripper frame, `(3, 3)`.
    """

    row_bearings: Tensor
    column_bearings: Tensor
    window_radii: Tensor
    center_heights: Tensor
    mount_pos: Tensor
    mount_rot: Tensor

    def __init__(self, robot: Robot, config: SegmentationFeatureConfig) -> None:
        """Build the extractor for a robot whose only camera is on its wrist."""
        super().__init__()
        self.config = config
        self.network = UNet(config.width, CLASS_COUNT)
        (camera,) = robot.cameras
        rays = camera.compute_rays()
        mount_pos, mount_rot = robot.get_camera_mount(camera)
        register_constant_buffers(
            self,
            row_bearings=rays[:, 0, 2].reshape(-1, MAP_STRIDE).mean(1),
            column_bearings=rays[0, :, 1].reshape(-1, MAP_STRIDE).mean(1),
            window_radii=[(radius + 0.5) * MAP_STRIDE / camera.focal for radius in WINDOW_RADII],
            center_heights=OBJECT_CENTER_HEIGHTS,
            mount_pos=mount_pos,
            mount_rot=mount_rot,
        )
        self.image_shape = (camera.height, camera.width, 3)
        frame_size = sum(block.numel() for block in self._summarize_example_frame().feature_blocks)
        self.summary_stack_size = config.frames * frame_size

    @override
    def make_example_inputs(self) -> dict[str, Tensor]:
        return {
            "image": self.mount_pos.new_zeros(1, *self.image_shape),
            "instruction": self.mount_pos.new_zeros(1, OBJECT_COUNT * len(COLOURS)),
        }

    @override
    def create_initial_state(self, batch_size: int) -> State:
        return {
            "summaries": self.mount_pos.new_zeros(batch_size, self.summary_stack_size),
            "places_h": self.mount_pos.new_zeros(batch_size, OBJECT_COUNT, 2),
            "unseen": self.mount_pos.new_full((batch_size, OBJECT_COUNT), TRACKING_TIMEOUT),
        }

    @override
    def encode_inputs(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return `inputs` with the U-Net's `maps`, `(batch, height / 2, width / 2, CLASS_COUNT + 1)`."""
        return inputs | {"maps": self.network(inputs["image"])}

    @override
    def update_state(self, encoded: dict[str, Tensor], pose: EstimatedPose, velocity: Tensor, state: State) -> State:
        summary = self._summarize_frame(encoded["maps"], encoded["instruction"], pose)
        frame_features = torch.cat([block.flatten(1) for block in summary.feature_blocks], -1)
        predicted_pos_h = apply_dead_reckoning(state["places_h"], velocity)
        return state | {
            "summaries": append_frame(state["summaries"], frame_features),
            "places_h": torch.where(summary.is_visible, summary.object_pos_h, predicted_pos_h),
            "unseen": update_time_unseen(state["unseen"], summary.is_visible.squeeze(-1)),
        }

    @override
    def compute_observations(self, pose: EstimatedPose, state: State) -> dict[str, Tensor]:
        """Return as `features` the stacked frame features, and then those of the objects' remembered positions."""
        tracking_features = _compute_tracking_features(pose, state).flatten(1)
        return {"features": torch.cat((state["summaries"], tracking_features), -1)}

    def compute_masks(self, maps: Tensor, instruction: Tensor) -> Tensor:
        """Return the probabilities of the instructed cube and basket and the fingers, `(batch, 3, height, width)`."""
        probabilities = maps[..., :CLASS_COUNT].softmax(-1)
        cube_color, basket_color = instruction.chunk(OBJECT_COUNT, -1)
        cube_mask = _compute_instructed_mask(probabilities, FIRST_CUBE_CLASS, cube_color)
        basket_mask = _compute_instructed_mask(probabilities, FIRST_BASKET_CLASS, basket_color)
        return torch.stack((cube_mask, basket_mask, probabilities[..., FINGER_CLASS]), 1)

    def make_basket_feature_mask(self) -> Tensor:
        """Return which columns of `features` describe the basket, as a boolean vector on the CPU."""
        feature_blocks = self._summarize_example_frame().feature_blocks
        frame_mask = torch.cat([_mark_basket_features(block) for block in feature_blocks])
        tracking_features = _compute_tracking_features(self.make_example_pose(), self.create_initial_state(1))
        return torch.cat((frame_mask.repeat(self.config.frames), _mark_basket_features(tracking_features)))

    def _summarize_example_frame(self) -> FrameSummary:
        maps = self.mount_pos.new_zeros(1, len(self.row_bearings), len(self.column_bearings), NEARNESS_CHANNEL + 1)
        return self._summarize_frame(maps, self.make_example_inputs()["instruction"], self.make_example_pose())

    def _summarize_frame(self, maps: Tensor, instruction: Tensor, pose: EstimatedPose) -> FrameSummary:
        """Compute the statistics of the three masks, and locate the two objects in the heading frame."""
        masks = self.compute_masks(maps, instruction)
        statistics = compute_mask_statistics(
            masks, maps[..., NEARNESS_CHANNEL], self.row_bearings, self.column_bearings, self.window_radii
        )
        camera_pos_h = pose.gripper_pos_h + apply_rotation(pose.gripper_rot_h, self.mount_pos)
        camera_rot_h = pose.gripper_rot_h @ self.mount_rot
        rays_h = nn.functional.pad(statistics.bearing[:, :OBJECT_COUNT], (1, 0), value=1.0) @ camera_rot_h.mT

        # A ray's intersection with the floor is more accurate than the predicted depth, unless the object is lifted.
        floor_depth = (camera_pos_h[:, 2:] - self.center_heights) / (-rays_h[..., 2]).clamp(min=MIN_RAY_SLOPE)
        object_pos_h = camera_pos_h[:, None, :2] + rays_h[..., :2] * floor_depth.unsqueeze(-1)
        floor_offset_h = object_pos_h - pose.gripper_pos_h[:, None, :2]
        predicted_depth = convert_nearness_to_depth(statistics.nearness[:, :OBJECT_COUNT])
        depth_offset_h = (camera_pos_h - pose.gripper_pos_h).unsqueeze(1) + rays_h * predicted_depth

        object_terms = {
            "floor_offset_h": (FLOOR_OFFSET_SCALE * floor_offset_h).tanh(),
            "depth_offset_h": (DEPTH_OFFSET_SCALE * depth_offset_h).tanh(),
            "forward_distance": object_pos_h[..., :1].clamp(max=MAX_FORWARD_DISTANCE),
        }
        is_visible = statistics.is_detected[:, :OBJECT_COUNT]
        object_features = torch.cat(list(object_terms.values()), -1).where(is_visible, 0.0)
        return FrameSummary((_compute_mask_features(statistics), object_features), object_pos_h, is_visible)
