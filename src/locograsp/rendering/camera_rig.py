"""The robot's cameras, and their poses in every world."""

import numpy as np
import torch
from torch import Tensor

from locograsp.robots import Robot
from locograsp.sim.simulator import Simulator
from locograsp.utils.rotations import convert_quat_to_matrix

# Multiplying our camera's rotation by this on the right gives MuJoCo's, which looks along -z with y up.
CAMERA_TO_OPENGL = ((0, 0, -1), (-1, 0, 0), (0, 1, 0))


class CameraRig:
    """The cameras of a robot in a simulator.

    Attributes:
        intrinsics: The first camera, whose resolution and field of view all cameras share.
        body_ids: The body that carries each camera, `(cameras,)`.
        nominal_mounts: The transform of each camera in that body's frame, `(cameras, 3, 4)`.
    """

    def __init__(self, sim: Simulator, robot: Robot) -> None:
        """Look up the cameras of `robot` in the model of `sim`."""
        self.intrinsics = robot.cameras[0]
        self.body_ids = torch.tensor([sim.model.body(camera.body).id for camera in robot.cameras], device=sim.device)
        mounts = np.array([np.column_stack((camera.rotation, camera.pos)) for camera in robot.cameras])
        self.nominal_mounts = torch.tensor(mounts, dtype=torch.float32, device=sim.device)
        self._body_pos_w = sim.get_data_field("xpos")
        self._body_quat_w = sim.get_data_field("xquat")

    def get_body_poses(self) -> Tensor:
        """Return the position (m) and quaternion of every body in the world frame, `(num_worlds, bodies, 7)`."""
        return torch.cat((self._body_pos_w, self._body_quat_w), -1).float()

    def compute_world_transforms(self, body_poses: Tensor, mounts: Tensor) -> tuple[Tensor, Tensor]:
        """Return the transforms of the bodies and of the cameras in the world frame.

        Args:
            body_poses: The pose of every body in the world frame, `(scenes, bodies, 7)`.
            mounts: The transform of each camera in its body's frame, `(scenes, cameras, 3, 4)`.

        Returns:
            The body transforms, `(scenes, bodies, 3, 4)`, and the camera transforms, `(scenes, cameras, 3, 4)`.
        """
        body_pos_w = body_poses[..., :3]
        body_quat_w = torch.nn.functional.normalize(body_poses[..., 3:], dim=-1)
        body_transforms = torch.cat((convert_quat_to_matrix(body_quat_w), body_pos_w.unsqueeze(-1)), -1)
        camera_transforms = body_transforms[:, self.body_ids, :, :3] @ mounts
        camera_transforms[..., 3] += body_pos_w[:, self.body_ids]
        return body_transforms, camera_transforms
