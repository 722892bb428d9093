"""The cubes and baskets of all worlds, as views of the simulator's state."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

from locograsp.sim.simulator import Simulator
from locograsp.tasks.place.layouts import BODY_COUNT, sample_layout
from locograsp.tasks.place.scene import BASKET_BODIES, CUBE_BODIES, get_resting_height
from locograsp.tasks.sampling import Range, Sampler
from locograsp.utils.devices import assign_rows
from locograsp.utils.rotations import convert_yaw_to_quat

# Tensors with one entry per body hold both cubes and then both baskets. The instruction names the first of each.
TARGET_CUBE_INDEX = 0
TARGET_BASKET_INDEX = len(CUBE_BODIES)
TARGET_BODIES = slice(TARGET_CUBE_INDEX, None, TARGET_BASKET_INDEX)
FREE_JOINT_QPOS_SIZE = 7
FREE_JOINT_QVEL_SIZE = 6


class PlaceObjects:
    """Reads and writes the state of the free bodies of `build_place_scene`.

    Attributes:
        poses_w: A live view of the position and quaternion of both cubes and both baskets, `(num_worlds, 4, 7)`.
        cube_velocity: A live view of the target cube's linear and angular velocity, `(num_worlds, 6)`.
        resting_height: The height of the center of a cube that stands on the floor, in m.
    """

    def __init__(self, sim: Simulator, shape: str) -> None:
        """Bind the objects' state in `sim`. `shape` is the cubes' key in `OBJECT_SHAPES`."""
        cube_joint = sim.model.joint(CUBE_BODIES[TARGET_CUBE_INDEX])
        object_qpos = sim.get_data_field("qpos")[:, int(cube_joint.qposadr[0]) :]
        self.sim = sim
        self.poses_w = object_qpos.unflatten(-1, (BODY_COUNT, FREE_JOINT_QPOS_SIZE))
        self.cube_velocity = sim.get_data_field("qvel").narrow(1, int(cube_joint.dofadr[0]), FREE_JOINT_QVEL_SIZE)
        self.resting_height = get_resting_height(shape)

    def randomize_friction(self, ids: Tensor, friction_range: Range, sampler: Sampler) -> None:
        """Sample the sliding friction of each cube in the worlds `ids`."""
        geom_friction = self.sim.get_model_field("geom_friction")
        for name in CUBE_BODIES:
            friction = sampler.sample_uniform(friction_range, len(ids))
            assign_rows(geom_friction[:, self.sim.model.geom(name).id, 0], ids, friction)

    def reset_poses(self, ids: Tensor, layout: str, heading: Tensor, sampler: Sampler) -> None:
        """Put the objects of the worlds `ids` on the floor, in `layout` around a robot whose yaw is `heading`."""
        xy_w = sample_layout(layout, heading, sampler)
        body_heights = [self.resting_height] * len(CUBE_BODIES) + [0.0] * len(BASKET_BODIES)
        heights = heading.new_tensor(body_heights).expand(len(ids), -1).unsqueeze(-1)
        quat_w = convert_yaw_to_quat(sampler.sample_symmetric(math.pi, len(ids), BODY_COUNT))
        assign_rows(self.poses_w, ids, torch.cat((xy_w, heights, quat_w), -1))

    def set_cube_state(self, ids: Tensor, pos_w: Tensor, velocity_xy_w: Tensor, row_mask: Tensor | None = None) -> None:
        """Move the target cube of the worlds `ids`, and give it a horizontal velocity and no spin.

        Args:
            ids: The worlds to change.
            pos_w: The cube's position, `(len(ids), 3)`, in m.
            velocity_xy_w: The cube's horizontal velocity, `(len(ids), 2)`, in m/s.
            row_mask: If given, only the rows where it is true are changed; see `select_masked_rows`.
        """
        velocity = pad(velocity_xy_w, (0, FREE_JOINT_QVEL_SIZE - 2))
        assign_rows(self.poses_w[:, TARGET_CUBE_INDEX, :3], ids, pos_w, row_mask)
        assign_rows(self.cube_velocity, ids, velocity, row_mask)
