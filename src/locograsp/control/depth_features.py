"""Features of object masks and depth images, for VBC's student. Nothing here is learned."""

from dataclasses import dataclass
from typing import NamedTuple, override

import numpy as np
import torch
from torch import Tensor, nn

from locograsp.control.perception import Perception, append_frame, apply_dead_reckoning
from locograsp.control.types import EstimatedPose, State, register_constant_buffers
from locograsp.robots import Robot
from locograsp.robots.robot import TRUNK
from locograsp.utils.rotations import apply_inverse_rotation, apply_rotation

MAX_DEPTH_SPAN = 0.2  # m behind the nearest pixel; beyond that, a ragged mask includes background
MAX_PIXEL_VALUE = 255
OFFSET_SCALE = 5.0  # 1/m, applied to the object's offset from the gripper before `tanh`
CERTAINTY_DECAY = 0.9  # per frame in which no camera sees the object


@dataclass
class DepthFeatureConfig:
    """The features that the student gets from masks and depth images.

    Args:
        frames: The student observes a stack of this many frames.
        pooling: Images are averaged over squares of this side length, in pixels, before the convolutions.
        near: Depth values below this distance, in m, are invalid.
        far: Depth values are capped at this distance, in m.
        geometry: If true, the student also observes the mean and covariance of the masked points, located by the
            robot's own kinematics.
    """

    frames: int = 3
    pooling: int = 3
    near: float = 0.2
    far: float = 2.0
    geometry: bool = True


class FrameMoments(NamedTuple):
    """The statistics of one frame's masked points.

    Attributes:
        features: The concatenated terms of all cameras, `(batch, size)`.
        centroid_h: The centroid of each camera's points, `(batch, camera_count, 3)`, m.
        point_count: The number of each camera's valid points, `(batch, camera_count, 1)`.
    """

    features: Tensor
    centroid_h: Tensor
    point_count: Tensor


def _compute_signed_sqrt(values: Tensor) -> Tensor:
    return values.sign() * values.abs().sqrt()


class MaskedDepthFeatureExtractor(Perception):
    """Computes the `images` and `geometry` observation groups.

    The inputs are `mask` (0 or 1) and `depth` (m, 0 where invalid), each `(batch, camera_count, height, width)`.
    The state holds the stacked `images` and `moments`, the object's remembered position `object_h`, `(batch, 3)`, and
    its `certainty`, `(batch, 1)`, which is 0 until the object is first seen.

    Attributes:
        ray_products: The flattened outer product of each pixel's ray with itself, `(pixel_count, 9)`. A ray is
            `(1, left, up)`, so the first three entries are the ray itself.
        on_trunk: This is 1 for a camera on the trunk and 0 for one on the gripper, `(camera_count, 1)`.
        mount_pos: Each camera's position in its parent's frame, `(camera_count, 3)`, m.
        mount_rot: Each camera's rotation in its parent's frame, `(camera_count, 3, 3)`.
        upper_triangle_selector: The matrix that selects the distinct entries of a symmetric 3x3 matrix, `(9, 6)`.
    """

    ray_products: Tensor
    on_trunk: Tensor
    mount_pos: Tensor
    mount_rot: Tensor
    upper_triangle_selector: Tensor

    def __init__(self, robot: Robot, config: DepthFeatureConfig) -> None:
        """Build the extractor for the robot's cameras, which all have the first one's intrinsics."""
        super().__init__()
        self.config = config
        cameras = robot.cameras
        rays = cameras[0].compute_rays().reshape(-1, 3)
        mounts = [robot.get_camera_mount(camera) for camera in cameras]
        register_constant_buffers(
            self,
            ray_products=(rays[:, :, None] * rays[:, None]).reshape(-1, 9),
            on_trunk=[[camera.body == TRUNK] for camera in cameras],
            mount_pos=np.array([pos for pos, _ in mounts]),
            mount_rot=np.array([rot for _, rot in mounts]),
            upper_triangle_selector=np.eye(9)[:, np.ravel_multi_index(np.triu_indices(3), (3, 3))],
        )
        self.input_shape = (len(cameras), cameras[0].height, cameras[0].width)

        inputs = self.make_example_inputs()
        _, channel_count, height, width = self._pool_images(inputs["mask"], inputs["depth"]).shape
        self.image_stack_shape = (config.frames * channel_count, height, width)
        moments = self._compute_moments(inputs["mask"], inputs["depth"], self.make_example_pose())
        self.moment_stack_size = config.frames * moments.features.shape[-1]

    @override
    def make_example_inputs(self) -> dict[str, Tensor]:
        return {
            "mask": self.ray_products.new_zeros(1, *self.input_shape),
            "depth": self.ray_products.new_zeros(1, *self.input_shape),
        }

    @override
    def create_initial_state(self, batch_size: int) -> State:
        return {
            "images": self.ray_products.new_zeros((batch_size, *self.image_stack_shape), dtype=torch.uint8),
            "moments": self.ray_products.new_zeros(batch_size, self.moment_stack_size),
            "object_h": self.ray_products.new_zeros(batch_size, 3),
            "certainty": self.ray_products.new_zeros(batch_size, 1),
        }

    @override
    def update_state(self, encoded: dict[str, Tensor], pose: EstimatedPose, velocity: Tensor, state: State) -> State:
        mask = encoded["mask"]
        depth = nn.functional.threshold(encoded["depth"] * mask, self.config.near, 0.0).clamp(max=self.config.far)
        state = state | {"images": append_frame(state["images"], self._pool_images(mask, depth))}
        if not self.config.geometry:
            return state

        moments = self._compute_moments(mask, depth, pose)
        total_count = moments.point_count.sum(1)
        measured_h = (moments.point_count * moments.centroid_h).sum(1) / total_count.clamp(min=1)
        predicted_h = apply_dead_reckoning(state["object_h"].unsqueeze(1), velocity).squeeze(1)
        predicted_h = torch.where(state["certainty"] > 0, predicted_h, 0.0)
        is_visible = total_count > 0
        return state | {
            "moments": append_frame(state["moments"], moments.features),
            "object_h": torch.where(is_visible, measured_h, predicted_h),
            "certainty": torch.where(is_visible, 1.0, CERTAINTY_DECAY * state["certainty"]),
        }

    @override
    def compute_observations(self, pose: EstimatedPose, state: State) -> dict[str, Tensor]:
        """Return the uint8 `images`, and as `geometry` the stacked moments and the object's remembered position.

        `geometry` has no columns if `config.geometry` is false.
        """
        if not self.config.geometry:
            return {"images": state["images"], "geometry": state["moments"][:, :0]}
        offset_h = (OFFSET_SCALE * (state["object_h"] - pose.gripper_pos_h)).tanh()
        offset_h = torch.where(state["certainty"] > 0, offset_h, 0.0)
        geometry = torch.cat((state["moments"], state["object_h"], offset_h, state["certainty"]), -1)
        return {"images": state["images"], "geometry": geometry}

    def _pool_images(self, mask: Tensor, depth: Tensor) -> Tensor:
        """Return the pooled masks and then the pooled depth images as uint8, with `2 * camera_count` channels."""
        pooled_mask = MAX_PIXEL_VALUE * nn.functional.avg_pool2d(mask, self.config.pooling)
        pooled_depth = MAX_PIXEL_VALUE / self.config.far * nn.functional.avg_pool2d(depth, self.config.pooling)
        return torch.cat((pooled_mask, pooled_depth), 1).round().to(torch.uint8)

    def _average_ray_products(self, pixel_weights: Tensor, pixel_count: Tensor) -> Tensor:
        """Return the weighted sum of `ray_products` divided by `pixel_count`, `(batch, camera_count, 3, 3)`."""
        mean_products = pixel_weights @ self.ray_products / pixel_count.clamp(min=1)
        return mean_products.unflatten(-1, (3, 3))

    def _compute_mask_moments(self, mask: Tensor, area: Tensor) -> tuple[Tensor, Tensor]:
        """Return each mask's mean bearing (left, up), and the three distinct entries of that bearing's covariance."""
        mean_products = self._average_ray_products(mask, area)
        bearing = mean_products[..., 0, 1:]
        left_covariances = mean_products[..., 1, 1:] - bearing[..., :1] * bearing
        up_variance = mean_products[..., 2, 2:] - bearing[..., 1:] ** 2
        return bearing, torch.cat((left_covariances, up_variance), -1)

    def _compute_point_moments(self, depth: Tensor, point_count: Tensor, pose: EstimatedPose) -> tuple[Tensor, Tensor]:
        """Return each camera's centroid, m, and its covariance's six distinct entries, m², in the heading frame."""
        centroid = self._average_ray_products(depth, point_count)[..., 0, :]
        second_moment = self._average_ray_products(depth * depth, point_count)
        covariance = second_moment - centroid.unsqueeze(-1) * centroid.unsqueeze(-2)

        # `on_trunk` is 0 or 1, so the interpolation selects the body that carries each camera.
        parent_pos_h = torch.lerp(pose.gripper_pos_h[:, None], pose.trunk_pos_h[:, None], self.on_trunk)
        parent_rot_h = torch.lerp(pose.gripper_rot_h[:, None], pose.trunk_rot_h[:, None], self.on_trunk[..., None])
        centroid_in_parent = self.mount_pos + apply_rotation(self.mount_rot, centroid)
        centroid_h = parent_pos_h + apply_rotation(parent_rot_h, centroid_in_parent)
        camera_rot_h = parent_rot_h @ self.mount_rot
        covariance_h = camera_rot_h @ covariance @ camera_rot_h.mT
        return centroid_h, covariance_h.flatten(-2) @ self.upper_triangle_selector

    def _compute_moments(self, mask: Tensor, depth: Tensor, pose: EstimatedPose) -> FrameMoments:
        """Summarize each camera's mask and masked `depth`, each `(batch, camera_count, height, width)`."""
        mask = mask.flatten(2)
        area = mask.sum(-1, keepdim=True)
        bearing, bearing_covariance = self._compute_mask_moments(mask, area)

        depth = depth.flatten(2)
        nearest_depth = depth.where(depth > 0, self.config.far).amin(-1, keepdim=True)
        depth = depth.where(depth < nearest_depth + MAX_DEPTH_SPAN, 0.0)
        point_count = depth.sign().sum(-1, keepdim=True)
        centroid_h, covariance_h = self._compute_point_moments(depth, point_count, pose)
        offset_h = centroid_h - pose.gripper_pos_h[:, None]
        offset_in_gripper = apply_inverse_rotation(pose.gripper_rot_h[:, None], offset_h)

        has_points = point_count > 0
        terms = {
            "has_mask": area.sign(),
            "mask_size": area.sqrt(),
            "bearing": bearing,
            "bearing_spread": _compute_signed_sqrt(bearing_covariance),
            "valid_fraction": point_count / area.clamp(min=1),
            "nearest_depth": nearest_depth.where(has_points, 0.0),
            "centroid_h": centroid_h.where(has_points, 0.0),
            "offset_in_gripper": (OFFSET_SCALE * offset_in_gripper).tanh().where(has_points, 0.0),
            "point_spread_h": _compute_signed_sqrt(covariance_h),
        }
        features = torch.cat(list(terms.values()), -1).flatten(1)
        return FrameMoments(features, centroid_h, point_count)
