"""Metrics of how much an episode would wear a real robot."""

import mujoco
import torch
from torch import Tensor

from locograsp.control.types import CONTROL_PERIOD
from locograsp.robots import Robot
from locograsp.sim.scene import add_foot_sensors
from locograsp.tasks.articulation import Articulation
from locograsp.utils.constants import GRAVITY

SATURATION_FRACTION = 0.98  # of a joint's torque limit
MIN_FOOT_LOAD_FRACTION = 0.02  # of the robot's weight; a foot that carries less does not count as slipping
MIN_IMPACT_SPEED = 0.1  # m/s of the gripper
MOTION_METRIC_NAMES = ("saturated_s", "foot_slip_m", "table_impacts", "gripper_toggles")


def add_motion_sensors(spec: mujoco.MjSpec, robot: Robot) -> None:
    """Add the sensors that `MotionMetrics` reads to a scene."""
    add_foot_sensors(spec, robot)
    for foot in robot.legs.feet:
        spec.add_sensor(
            name=f"{foot}_spin",
            type=mujoco.mjtSensor.mjSENS_FRAMEANGVEL,
            objtype=mujoco.mjtObj.mjOBJ_GEOM,
            objname=foot,
        )


class MotionMetrics:
    """Sums torque saturation, foot slip, impacts and gripper toggles over each world's episode.

    Attributes:
        totals: One column for each of `MOTION_METRIC_NAMES`, `(num_worlds, 4)`.
    """

    def __init__(self, articulation: Articulation, furniture_contacts: Tensor | None = None) -> None:
        """Bind the sensors. `furniture_contacts` is a live `(num_worlds, 1)` count of the robot's contacts with it."""
        sim = articulation.sim
        feet = articulation.robot.legs.feet
        self.articulation = articulation
        self.foot_contacts = [sim.get_sensor_data(f"{foot}_contact") for foot in feet]
        self.foot_velocities_w = [sim.get_sensor_data(f"{foot}_velocity") for foot in feet]
        self.foot_spins_w = [sim.get_sensor_data(f"{foot}_spin") for foot in feet]
        self.foot_radius = float(sim.model.geom(feet[0]).size[0])
        self.min_foot_load = MIN_FOOT_LOAD_FRACTION * GRAVITY * articulation.trunk.subtreemass[0]
        joint_count = len(articulation.default_joint_pos) - 1  # the gripper saturates by design
        self.torque = sim.get_data_field("qfrc_actuator")[:, articulation.joint_qvel_columns][:, :joint_count]
        self.torque_limit = sim.get_model_field("jnt_actfrcrange")[:, 1 : 1 + joint_count, 1]
        self.totals = torch.zeros(sim.num_worlds, len(MOTION_METRIC_NAMES), device=sim.device)
        self.furniture_contacts = (
            torch.zeros_like(self.totals[:, :1]) if furniture_contacts is None else furniture_contacts
        )
        self.last_close = torch.zeros(sim.num_worlds, device=sim.device)
        self.last_gripper_speed = torch.zeros_like(self.last_close)
        self.was_touching = torch.zeros_like(self.last_close, dtype=torch.bool)
        self.last_gripper_pos_w = articulation.gripper_pos_w.clone()

    def reset(self, ids: Tensor) -> None:
        """Clear the totals of the worlds `ids`."""
        self.totals[ids] = 0
        self.last_close[ids] = 0
        self.last_gripper_speed[ids] = 0
        self.was_touching[ids] = False
        self.last_gripper_pos_w[ids] = self.articulation.gripper_pos_w[ids]

    def get_totals(self) -> dict[str, Tensor]:
        """Return each metric's total, `(num_worlds,)`, by its name."""
        return dict(zip(MOTION_METRIC_NAMES, self.totals.T, strict=True))

    def add_step(self, close: Tensor) -> None:
        """Add the control step just taken. `close` is the gripper command, `(num_worlds,)`."""
        is_touching = self.furniture_contacts[:, 0] > 0
        is_saturated = (self.torque.abs() >= SATURATION_FRACTION * self.torque_limit).any(-1)
        increments = (
            CONTROL_PERIOD * is_saturated,
            CONTROL_PERIOD * self._compute_slip_speed(),
            is_touching & ~self.was_touching & (self.last_gripper_speed > MIN_IMPACT_SPEED),
            close != self.last_close,
        )
        self.totals += torch.stack([increment.float() for increment in increments], -1)
        gripper_pos_w = self.articulation.gripper_pos_w
        self.last_gripper_speed = (gripper_pos_w - self.last_gripper_pos_w).norm(dim=-1).float() / CONTROL_PERIOD
        self.last_gripper_pos_w = gripper_pos_w.clone()
        self.last_close = close.clone()
        self.was_touching = is_touching

    def _compute_slip_speed(self) -> Tensor:
        """Sum the speeds of the loaded feet's lowest points, since a ball that rolls does not slip."""
        force = torch.stack(self.foot_contacts, 1)[..., 1:].norm(dim=-1)
        velocity_w = torch.stack(self.foot_velocities_w, 1)
        spin_w = torch.stack(self.foot_spins_w, 1)
        slip_x = velocity_w[..., 0] - self.foot_radius * spin_w[..., 1]
        slip_y = velocity_w[..., 1] + self.foot_radius * spin_w[..., 0]
        return slip_x.hypot(slip_y).where(force > self.min_foot_load, 0).sum(-1)
