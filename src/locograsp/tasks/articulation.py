"""The simulated robot in every world: its randomized physics, its noisy sensors and its servos."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from locograsp.control.types import CONTROL_PERIOD, LEG_JOINT_COUNT, JointTargets, SensorReadings
from locograsp.errors import InputError
from locograsp.robots import Robot
from locograsp.robots.robot import TRUNK
from locograsp.robots.spec_builders import CollisionGroup
from locograsp.sim.scene import FLOOR_GEOM, MAX_LEG_DELAY_S, ROUGH_TERRAIN_GEOM
from locograsp.sim.simulator import Simulator
from locograsp.tasks.randomization import RandomizationConfig
from locograsp.tasks.sampling import ALL_WORLDS, Sampler, WorldIndex
from locograsp.utils.devices import assign_rows
from locograsp.utils.rotations import (
    apply_inverse_rotation,
    convert_quat_to_euler,
    convert_quat_to_matrix,
    convert_yaw_to_matrix,
    convert_yaw_to_quat,
)

FALL_ANGLE = 0.8  # rad of roll or pitch
JAW_FRICTION = 1.5
JOINT_DYNAMICS_FIELDS = ("dof_armature", "dof_damping", "dof_frictionloss")
HARSH_SEVERITY = 2  # the factor on every noise and latency in a harsh episode

# Half-widths of the uniform sensor noise.
JOINT_POS_NOISE = 0.01  # rad
JOINT_VEL_NOISE = 0.5  # rad/s
TILT_NOISE = 0.02  # rad
GYRO_NOISE = 0.1  # rad/s

# The trunk's free joint comes first in MuJoCo's state.
ROOT_QPOS_SIZE = 7
ROOT_QVEL_SIZE = 6


def make_sensor_noise_scale(robot: Robot) -> list[float]:
    """Return the half-width of the noise on each number of `SensorReadings`, in the order of its fields."""
    joint_pos = [JOINT_POS_NOISE * servo.per_radian for servo in robot.servos]
    joint_vel = [JOINT_VEL_NOISE * servo.per_radian for servo in robot.servos]
    return [*joint_pos, *joint_vel, TILT_NOISE, TILT_NOISE, GYRO_NOISE, GYRO_NOISE, GYRO_NOISE]


def compute_feedforward_torque[Array: (Tensor, np.ndarray)](target_vel: Array, torque: Array, damping: Array) -> Array:
    """Return the part of a PD controller's torque that depends neither on the joint's state nor on its stiffness."""
    return damping * target_vel + torque


class GroundTruthState:
    """The robot's exact state, with one row per world. Only critics, teachers, rewards and scores may read it.

    Attributes:
        joint_pos: The joint positions, `(worlds, joints)`, in rad.
        joint_vel: The joint velocities, `(worlds, joints)`, in rad/s.
        pos_w: The trunk's position, `(worlds, 3)`, in m.
        rpy: The trunk's roll, pitch and yaw, `(worlds, 3)`, in rad.
        gyro_b: The trunk's angular velocity, `(worlds, 3)`, in rad/s.
        heading_w: The rotation from the heading frame to the world frame, `(worlds, 3, 3)`.
        velocity_h: The trunk's linear velocity, `(worlds, 3)`, in m/s.
        yaw_rate: The time derivative of the yaw, `(worlds,)`, in rad/s.
        gripper_pos_w: The gripper point, `(worlds, 3)`, in m.
        gripper_pos_h: The same point in the heading frame.
        gripper_rot_h: The gripper's orientation, `(worlds, 3, 3)`.
    """

    def __init__(self, articulation: "Articulation", ids: WorldIndex) -> None:
        """Copy the state of the worlds `ids`, as float32."""
        qpos = articulation.qpos[ids].float()
        qvel = articulation.qvel[ids].float()
        self.joint_pos = qpos[:, articulation.joint_qpos_columns]
        self.joint_vel = qvel[:, articulation.joint_qvel_columns]
        self.pos_w = qpos[:, :3]
        self.rpy = convert_quat_to_euler(qpos[:, 3:7])
        self.gyro_b = qvel[:, 3:6]
        self.heading_w = convert_yaw_to_matrix(self.rpy[:, 2])
        self.velocity_h = apply_inverse_rotation(self.heading_w, qvel[:, :3])
        roll = self.rpy[:, 0]
        pitch = self.rpy[:, 1]
        self.yaw_rate = (self.gyro_b[:, 1] * roll.sin() + self.gyro_b[:, 2] * roll.cos()) / pitch.cos()
        self.gripper_pos_w = articulation.gripper_pos_w[ids].float()
        self.gripper_pos_h = self.convert_to_heading(self.gripper_pos_w)
        self.gripper_rot_h = self.heading_w.mT @ convert_quat_to_matrix(articulation.gripper_quat_w[ids].float())

    def convert_to_heading(self, point_w: Tensor) -> Tensor:
        """Express `point_w`, `(worlds, 3)`, in the heading frame, whose origin is on the ground below the trunk."""
        origin_w = torch.nn.functional.pad(self.pos_w[:, :2], (0, 1))
        return apply_inverse_rotation(self.heading_w, point_w - origin_w)


class Articulation:
    """The robot in all worlds of a simulator.

    Attributes:
        qpos: A live view of MuJoCo's positions, `(num_worlds, nq)`. `qvel` and `ctrl` are likewise.
        default_joint_pos: The default joint positions, `(joints,)`.
        stiffness: The randomized servo stiffness, `(num_worlds, joints)`. `damping` is likewise.
        physics_parameters: The sampled physics, each scaled to about ±1, `(num_worlds, parameters)`.
        severity: The factor on each world's noise and latency, 1 or `HARSH_SEVERITY`, `(num_worlds,)`.
        has_harsh_episodes: Whether any episode can have a severity above 1.
    """

    def __init__(self, sim: Simulator, robot: Robot, config: RandomizationConfig, sampler: Sampler) -> None:
        """Bind the robot's state in `sim`. Its physics stay nominal until `randomize_physics` is called."""
        model = sim.model
        joint_count = len(robot.servos)
        self.sim = sim
        self.robot = robot
        self.config = config
        self.sampler = sampler
        self.substep_count = round(CONTROL_PERIOD / model.opt.timestep)
        if abs(self.substep_count * model.opt.timestep - CONTROL_PERIOD) > 1e-9:
            raise InputError(f"sim.timestep is {model.opt.timestep}; choose one that divides {CONTROL_PERIOD} s")
        self.has_harsh_episodes = bool(config.harsh_share)
        self.max_severity = HARSH_SEVERITY if self.has_harsh_episodes else 1
        max_leg_delay = config.leg_delay[1] * self.max_severity
        if max_leg_delay > MAX_LEG_DELAY_S:
            raise InputError(f"leg_delay reaches {max_leg_delay} s; keep it within {MAX_LEG_DELAY_S}")

        self.joint_qpos_columns = slice(ROOT_QPOS_SIZE, ROOT_QPOS_SIZE + joint_count)
        self.joint_qvel_columns = slice(ROOT_QVEL_SIZE, ROOT_QVEL_SIZE + joint_count)
        self.qpos = sim.get_data_field("qpos")
        self.qvel = sim.get_data_field("qvel")
        self.ctrl = sim.get_data_field("ctrl")
        self.gripper_pos_w = sim.get_sensor_data("gripper_pos")
        self.gripper_quat_w = sim.get_sensor_data("gripper_quat")
        self.trunk_on_ground = sim.get_sensor_data("trunk_on_ground")
        self.trunk = model.body(TRUNK)
        ground_names = (FLOOR_GEOM, ROUGH_TERRAIN_GEOM)
        self.ground_geom_ids = [geom for geom in range(model.ngeom) if model.geom(geom).name in ground_names]

        self.default_joint_pos = self._make_tensor([servo.default for servo in robot.servos])
        self.nominal_stiffness = self._make_tensor([servo.stiffness for servo in robot.servos])
        self.nominal_damping = self._make_tensor([servo.damping for servo in robot.servos])
        self._nominal_leg_delays = self._make_tensor(list(robot.joint_delays.values())[:LEG_JOINT_COUNT])
        self.torque_limits = self._make_tensor(model.jnt_actfrcrange[1 : 1 + joint_count])
        self.sensor_noise_scale = config.sensor_noise * self._make_tensor(make_sensor_noise_scale(robot))
        self.reset_joint_pos = self._make_tensor(robot.default_joint_pos)  # including joints that a linkage moves
        self.stiffness = self.nominal_stiffness.repeat(sim.num_worlds, 1)
        self.damping = self.nominal_damping.repeat(sim.num_worlds, 1)
        self.severity = torch.ones(sim.num_worlds, device=sim.device)
        zeros = torch.zeros(sim.num_worlds, 1, device=sim.device)
        self.physics_parameters = self._normalize_physics(
            zeros, zeros, zeros.expand(-1, 3), zeros, zeros.expand(-1, LEG_JOINT_COUNT)
        )
        # The friction of a contact is the lower of its two geoms', so the ground's or the object's decides.
        sim.get_model_field("geom_friction")[:, :, 0] = max(config.friction[1], JAW_FRICTION)

    def _make_tensor(self, values: Sequence[float] | np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.sim.device)

    def _normalize_physics(
        self, friction: Tensor, payload: Tensor, center_shift: Tensor, leg_delay: Tensor, strength: Tensor
    ) -> Tensor:
        """Concatenate the parameters, each mapped from the protocol's range to about ±1."""
        max_payload = self.config.payload[1] or 1
        columns = (
            2 * friction - 2,
            2 * payload / max_payload - 1,
            20 * center_shift,
            100 * leg_delay - 1,
            5 * strength - 5,
        )
        return torch.cat(columns, -1)

    def randomize_physics(self, ids: Tensor) -> None:
        """Sample new physics for the worlds `ids`. Call `sim.update_constants` afterwards."""
        count = len(ids)
        config = self.config
        friction = self.sampler.sample_uniform(config.friction, count, 1)
        payload = self.sampler.sample_uniform(config.payload, count, 1)
        center_shift = self.sampler.sample_symmetric(config.centre_of_mass, count, 3)
        leg_delay = self.sampler.sample_uniform(config.leg_delay, count, 1)
        if self.has_harsh_episodes:
            is_harsh = self.sampler.sample_bernoulli(config.harsh_share, count)
            self.severity[ids] = torch.where(is_harsh, float(HARSH_SEVERITY), 1.0)
        leg_delay *= self.severity[ids, None]
        strength = self.sampler.sample_uniform(config.motor_strength, count, LEG_JOINT_COUNT)
        arm_factors = self.sampler.sample_uniform(config.arm_gains, 2, count, len(self.robot.arm.servos))
        stiffness = self.nominal_stiffness * torch.cat((strength, arm_factors[0]), -1)
        damping = self.nominal_damping * torch.cat((strength, arm_factors[1]), -1)
        self.physics_parameters[ids] = self._normalize_physics(friction, payload, center_shift, leg_delay, strength)
        self.stiffness[ids] = stiffness
        self.damping[ids] = damping

        get_field = self.sim.get_model_field
        for geom_id in self.ground_geom_ids:
            assign_rows(get_field("geom_friction")[:, geom_id, :1], ids, friction)
        assign_rows(get_field("body_mass")[:, self.trunk.id], ids, self.trunk.mass[0] + payload[:, 0])
        center_b = center_shift + center_shift.new_tensor(self.trunk.ipos)
        assign_rows(get_field("body_ipos")[:, self.trunk.id], ids, center_b)
        assign_rows(get_field("actuator_delay")[:, :LEG_JOINT_COUNT], ids, self._nominal_leg_delays + leg_delay)
        assign_rows(get_field("actuator_gainprm")[..., 0], ids, stiffness)
        bias = torch.stack((stiffness * self.default_joint_pos, -stiffness, -damping), -1)
        assign_rows(get_field("actuator_biasprm")[..., :3], ids, bias)
        leg_torque_limits = self.torque_limits[:LEG_JOINT_COUNT] * strength.clamp(max=1).unsqueeze(-1)
        assign_rows(get_field("jnt_actfrcrange")[:, 1 : 1 + LEG_JOINT_COUNT], ids, leg_torque_limits)
        if self.robot.joint_parameters:
            self._randomize_identified_joints(ids)

    def _randomize_identified_joints(self, ids: Tensor) -> None:
        """Scale each identified armature, damping and dry friction by a factor of its own."""
        model = self.sim.model
        for index, servo in enumerate(self.robot.servos):
            if servo.joint not in self.robot.joint_parameters:
                continue
            dof_id = ROOT_QVEL_SIZE + index
            factor_range = self.config.motor_strength if index < LEG_JOINT_COUNT else self.config.arm_gains
            factors = self.sampler.sample_uniform(factor_range, len(JOINT_DYNAMICS_FIELDS), len(ids))
            for name, factor in zip(JOINT_DYNAMICS_FIELDS, factors, strict=True):
                nominal_value = float(getattr(model, name)[dof_id])
                assign_rows(self.sim.get_model_field(name)[:, dof_id], ids, nominal_value * factor)

    def select_ground(self, ids: Tensor, is_rough: Tensor) -> None:
        """Use the rough terrain where `is_rough`, else the flat floor. Call `sim.update_constants` afterwards."""
        for geom_id in self.ground_geom_ids:
            is_present = is_rough if self.sim.model.geom(geom_id).name == ROUGH_TERRAIN_GEOM else ~is_rough
            collision_group = torch.where(is_present, int(CollisionGroup.WORLD), 0)
            assign_rows(self.sim.get_model_field("geom_contype")[:, geom_id], ids, collision_group)

    def reset_root_pose(self, ids: Tensor, xy_w: Tensor, yaw: Tensor, clearance: Tensor | float = 0.0) -> None:
        """Reset the worlds `ids`, with the robot standing in its default pose, `clearance` m above the floor."""
        self.sim.reset(ids)
        height = torch.zeros_like(yaw) + self.robot.legs.standing_height + clearance
        joint_pos = self.reset_joint_pos.expand(len(ids), -1)
        qpos = torch.cat((xy_w, height[:, None], convert_yaw_to_quat(yaw), joint_pos), -1)
        assign_rows(self.qpos[:, : qpos.shape[1]], ids, qpos)

    def get_ground_truth(self, ids: WorldIndex = ALL_WORLDS) -> GroundTruthState:
        """Return the exact state of the worlds `ids`."""
        return GroundTruthState(self, ids)

    def has_fallen(self) -> Tensor:
        """Return which robots lean beyond `FALL_ANGLE` or touch the ground with their trunk, `(num_worlds,)`."""
        tilt = convert_quat_to_euler(self.qpos[:, 3:7].float())[:, :2]
        return (tilt.abs().amax(-1) > FALL_ANGLE) | (self.trunk_on_ground[:, 0] > 0)

    def sample_sensor_noise(self, ids: WorldIndex = ALL_WORLDS) -> Tensor:
        """Return unit noise for `read_sensors`, scaled by each world's severity."""
        severity = self.severity[ids].unsqueeze(-1)
        return severity * self.sampler.sample_symmetric(1, len(severity), len(self.sensor_noise_scale))

    def read_sensors(self, ids: WorldIndex = ALL_WORLDS, noise: Tensor | None = None) -> SensorReadings:
        """Return noisy encoder and IMU readings. Compiled callers pass `noise`, from `sample_sensor_noise`."""
        if noise is None:
            noise = self.sample_sensor_noise(ids)
        qpos = self.qpos[ids].float()
        qvel = self.qvel[ids].float()
        tilt = convert_quat_to_euler(qpos[:, 3:7])[:, :2]
        exact = (qpos[:, self.joint_qpos_columns], qvel[:, self.joint_qvel_columns], tilt, qvel[:, 3:6])
        noisy = torch.addcmul(torch.cat(exact, -1), self.sensor_noise_scale, noise)
        return SensorReadings(*noisy.split([part.shape[-1] for part in exact], -1))

    def compute_controls(self, targets: JointTargets) -> Tensor:
        """Return MuJoCo's `ctrl`. A position servo gives the same torque if its target absorbs the other two terms."""
        feedforward_torque = compute_feedforward_torque(targets.vel, targets.torque, self.damping)
        return targets.pos - self.default_joint_pos + feedforward_torque / self.stiffness

    def step_physics(self, controls: Tensor, ids: Tensor | None = None) -> None:
        """Apply `controls` for one control period in the worlds `ids`, or in all."""
        self.ctrl.copy_(controls)
        self.sim.step(self.substep_count, ids)
