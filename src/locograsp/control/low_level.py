"""The 50 Hz whole-body controller, which maps sensor readings and a command to joint targets."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from locograsp.control.arm_controllers import ArmController, DifferentialIkController, JointPositionController
from locograsp.control.arm_kinematics import ArmKinematics
from locograsp.control.gait import GaitClock, compute_step_trigger
from locograsp.control.leg_kinematics import LegKinematics
from locograsp.control.low_level_config import LowLevelConfig
from locograsp.control.reference import ReferenceGenerator
from locograsp.control.state_estimation import (
    average_over_stance_feet,
    compute_trunk_rotation,
    estimate_height,
    estimate_tilt,
    estimate_velocity,
)
from locograsp.control.types import (
    ARM_JOINTS,
    CONTROL_PERIOD,
    JOINTS_PER_LEG,
    LEG_COUNT,
    LEG_JOINT_COUNT,
    JointTargets,
    LowLevelCommand,
    SensorReadings,
    State,
    register_constant_buffers,
)
from locograsp.networks.low_level import HISTORY_LENGTH, LowLevelActor
from locograsp.robots import Robot

# The entries of the low-level state that the high level observes, in the order of the exported `feedback` vector.
FEEDBACK_KEYS = ("tilt", "height", "odometry_b", "stepping", "closure")
MAX_ACTION = 6.0
MAX_STRIDE_STEP = 0.08  # m/s and rad/s per control step

# These factors scale the observation terms to about ±1.
TILT_SCALE = 4.0  # 1/rad
JOINT_POS_SCALE = 2.0  # 1/rad
JOINT_VEL_SCALE = 0.2  # s/rad
LEG_ERROR_SCALE = 4.0  # 1/rad
PREVIOUS_ACTION_SCALE = 0.5
VELOCITY_SCALE = 2.0  # s/m and s/rad
HEIGHT_SCALE = 10.0  # 1/m


class LowLevelController(nn.Module):
    """Drives the legs with a residual policy on a reference trot, and the arm with an `ArmController`.

    One step is `update_estimates`, then the actor on `state["history"]`, then `compute_joint_targets`. `forward` does
    all three. Training calls the two methods itself and supplies the action.

    The state has these entries, and those of the arm controller. Shapes omit the batch axis.

    - `tilt` `(2,)`: the filtered roll and pitch, rad.
    - `height` `(1,)`: the filtered trunk height, m.
    - `feet_b` `(4, 3)`: the foot centers, m.
    - `odometry_b` `(3,)`: the trunk's linear velocity by leg odometry, m/s.
    - `phase`, `stepping` `(1,)`: the state of the `GaitClock`.
    - `stride` `(2,)`: the rate-limited velocity command that sets the stride, m/s and rad/s.
    - `crouch` `(1,)`: the depth of the crouch, 0 to 1.
    - `arm_target` `(arm_joint_count,)`: the arm's planned joint positions, rad.
    - `closure` `(1,)`: the rate-limited gripper command, from 0 (open) to 1 (closed).
    - `action` `(12,)`: the previous leg action.
    - `gyro_b` `(3,)`, `close` `(1,)`: the latest gyro reading and gripper command.
    - `up_b` `(3,)`: the unit vector opposite to gravity.
    - `reference` `(12,)`: the leg targets for a zero action, rad.
    - `history` `(HISTORY_LENGTH, observation_size)`: the recent observations, oldest first.

    Attributes:
        default_joint_pos: The default pose, `(joint_count,)`, rad.
        leg_joint_limits: The lower and upper limits of the leg joints, `(2, 12)`, rad.
        layout: The size of each observation term, in order.
        observation_size: The total size of one observation.
        feedback_layout: The size of each entry of `FEEDBACK_KEYS`, in order.
    """

    default_joint_pos: Tensor
    leg_joint_limits: Tensor

    def __init__(self, robot: Robot, config: LowLevelConfig) -> None:
        """Build the controller, and size its actor from a sample observation."""
        super().__init__()
        self.robot = robot
        self.config = config
        self.arm = ArmKinematics(robot, config.ik)
        self.legs = LegKinematics(robot)
        self.gait = GaitClock(config.gait_frequency)
        self.reference_generator = ReferenceGenerator(self.legs, self.gait, robot.legs.standing_height, config)
        self.arm_controller: ArmController
        if config.joint_commands:
            self.arm_controller = JointPositionController(self.arm)
        else:
            self.arm_controller = DifferentialIkController(self.arm, config.crouch_below)
        register_constant_buffers(
            self,
            default_joint_pos=[servo.default for servo in robot.servos],
            leg_joint_limits=np.array([robot.model.joint(servo.joint).range for servo in robot.legs.servos]).T,
        )

        sensors, command = self.make_default_inputs()
        state = self.create_initial_state(sensors, command)
        terms = self._compute_observation_terms(sensors, command, state)
        self.layout = {name: term.shape[-1] for name, term in terms.items()}
        self.observation_size = sum(self.layout.values())
        self.feedback_layout = {name: state[name].shape[-1] for name in FEEDBACK_KEYS}
        self.actor = LowLevelActor(self.observation_size, LEG_JOINT_COUNT, config.network)

    def make_default_inputs(self, batch_size: int = 1) -> tuple[SensorReadings, LowLevelCommand]:
        """Return the readings of a robot that stands level in its default pose, and the command that holds it there."""
        joint_pos = self.default_joint_pos.repeat(batch_size, 1)
        sensors = SensorReadings(
            joint_pos=joint_pos,
            joint_vel=torch.zeros_like(joint_pos),
            tilt=joint_pos.new_zeros(batch_size, 2),
            gyro_b=joint_pos.new_zeros(batch_size, 3),
        )
        command = self.arm_controller.make_hold_command(joint_pos[:, ARM_JOINTS], self.robot.legs.standing_height)
        return sensors, command

    def create_initial_state(self, sensors: SensorReadings, command: LowLevelCommand) -> State:
        """Return the state of a standing robot after its first readings, with the history filled by them."""
        state = self._advance_state(sensors, command, self._create_standing_state(sensors, command))
        observation = self._compute_observation(sensors, command, state)
        return state | {"history": observation.repeat(1, HISTORY_LENGTH, 1)}

    def update_estimates(self, sensors: SensorReadings, command: LowLevelCommand, state: State) -> State:
        """Return `state` advanced by one control step, with the new observation appended to its history."""
        state = self._advance_state(sensors, command, state)
        observation = self._compute_observation(sensors, command, state)
        return state | {"history": torch.cat((state["history"][:, 1:], observation), 1)}

    def compute_joint_targets(self, action: Tensor, state: State) -> tuple[JointTargets, State]:
        """Return the targets of all joints for the leg `action`, `(batch, 12)`, and the updated state."""
        action = action.clamp(-MAX_ACTION, MAX_ACTION)
        lower_limits, upper_limits = self.leg_joint_limits
        leg_targets = torch.clamp(state["reference"] + self.config.action_scale * action, lower_limits, upper_limits)

        arm_pose = self.arm(state["arm_target"])
        next_arm_pos, arm_targets = self.arm_controller.compute_arm_targets(state, arm_pose)
        arm_vel = (next_arm_pos - state["arm_target"]) / CONTROL_PERIOD
        # MuJoCo's `gravcomp` is not used, because it would also take the arm's weight off the trunk.
        gravity_torque = self.arm.compute_gravity_torque(arm_pose, state["up_b"])

        closure, gripper_target, gripper_torque = self._compute_gripper_targets(state)
        targets = JointTargets(
            pos=torch.cat((leg_targets, arm_targets, gripper_target), -1),
            vel=nn.functional.pad(arm_vel, (LEG_JOINT_COUNT, 1)),
            torque=nn.functional.pad(torch.cat((gravity_torque, gripper_torque), -1), (LEG_JOINT_COUNT, 0)),
        )
        return targets, state | {"action": action, "arm_target": next_arm_pos, "closure": closure}

    def forward(self, sensors: SensorReadings, command: LowLevelCommand, state: State) -> tuple[JointTargets, State]:
        """Run one control step with the actor's mean action, and return the joint targets and the next state."""
        state = self.update_estimates(sensors, command, state)
        action = self.actor.compute_action_from_history(state["history"])
        return self.compute_joint_targets(action, state)

    def _compute_gripper_targets(self, state: State) -> tuple[Tensor, Tensor, Tensor]:
        """Return the gripper's next closure, position target and feed-forward torque, each `(batch, 1)`."""
        arm = self.robot.arm
        travel = arm.gripper_closed - arm.gripper_open
        max_closure_step = arm.servos[-1].speed * CONTROL_PERIOD / abs(travel)
        closure_step = (state["close"] - state["closure"]).clamp(-max_closure_step, max_closure_step)
        closure = state["closure"] + closure_step
        position_target = arm.gripper_open + travel * closure
        torque = math.copysign(arm.squeeze, travel) * closure
        return closure, position_target, torque

    def _compute_foot_positions(self, sensors: SensorReadings) -> Tensor:
        """Return the foot centers in the trunk frame, `(batch, 4, 3)`, m."""
        return self.legs(sensors.joint_pos[:, :LEG_JOINT_COUNT].unflatten(-1, (LEG_COUNT, JOINTS_PER_LEG)))

    def _create_standing_state(self, sensors: SensorReadings, command: LowLevelCommand) -> State:
        """Return the filter states of a motionless robot whose four feet are on the ground."""
        zero = torch.zeros_like(sensors.tilt[:, :1])
        feet_b = self._compute_foot_positions(sensors)
        state = {
            "tilt": sensors.tilt,
            "height": self.legs.foot_radius - feet_b[..., 2].mean(-1, keepdim=True),
            "feet_b": feet_b,
            "odometry_b": zero.repeat(1, 3),
            "phase": zero,
            "stepping": zero,
            "stride": zero.repeat(1, 2),
            "crouch": zero,
            "arm_target": sensors.joint_pos[:, ARM_JOINTS],
            "closure": zero,
            "action": zero.repeat(1, LEG_JOINT_COUNT),
        }
        return state | self.arm_controller.create_initial_state(command)

    def _advance_state(self, sensors: SensorReadings, command: LowLevelCommand, state: State) -> State:
        """Run the state estimator, the gait clock, the arm controller and the reference generator once."""
        tilt = estimate_tilt(state["tilt"], sensors)
        trunk_rot_h = compute_trunk_rotation(tilt)
        up_b = trunk_rot_h[:, 2]

        should_step = compute_step_trigger(command.velocity, tilt, state["odometry_b"])
        phase, stepping = self.gait.advance_phase(state["phase"], state["stepping"], should_step.float())
        stance_weights = self.gait.compute_stance_weights(phase, stepping)
        stance_share = stance_weights / stance_weights.sum(-1, keepdim=True)

        feet_b = self._compute_foot_positions(sensors)
        support_pos_b = average_over_stance_feet(stance_share, feet_b)
        support_displacement_b = average_over_stance_feet(stance_share, feet_b - state["feet_b"])
        stride_step = (command.velocity - state["stride"]).clamp(-MAX_STRIDE_STEP, MAX_STRIDE_STEP)
        state = state | {
            "tilt": tilt,
            "gyro_b": sensors.gyro_b,
            "up_b": up_b,
            "height": estimate_height(state["height"], support_pos_b, up_b, self.legs.foot_radius),
            "feet_b": feet_b,
            "odometry_b": estimate_velocity(state["odometry_b"], support_pos_b, support_displacement_b, sensors.gyro_b),
            "phase": phase,
            "stepping": stepping,
            "stride": state["stride"] + stride_step,
            "close": command.close,
        }
        state |= self.arm_controller.update_state(sensors, command, state, trunk_rot_h)

        if self.config.reference:
            state["reference"] = self.reference_generator.compute_leg_targets(state, stance_share)
        else:
            state["reference"] = self.default_joint_pos[:LEG_JOINT_COUNT].expand_as(state["action"])
        # Compiled code is specialized to one memory layout.
        return {name: value.contiguous() for name, value in state.items()}

    def _compute_observation_terms(
        self, sensors: SensorReadings, command: LowLevelCommand, state: State
    ) -> dict[str, Tensor]:
        """Return the actor's named inputs, each `(batch, size)` and about ±1. The gripper joint is left out."""
        clock_angle = 2 * math.pi * state["phase"]
        clock = torch.cat((clock_angle.sin(), clock_angle.cos(), torch.ones_like(clock_angle)), -1)
        terms = {
            "tilt": TILT_SCALE * state["tilt"],
            "gyro_b": sensors.gyro_b,
            "joint_pos": JOINT_POS_SCALE * (sensors.joint_pos - self.default_joint_pos)[:, :-1],
            "joint_vel": JOINT_VEL_SCALE * sensors.joint_vel[:, :-1],
            "leg_error": LEG_ERROR_SCALE * (state["reference"] - sensors.joint_pos[:, :LEG_JOINT_COUNT]),
            "action": PREVIOUS_ACTION_SCALE * state["action"],
            "clock": clock * state["stepping"],
            "odometry_b": VELOCITY_SCALE * state["odometry_b"],
            "height": HEIGHT_SCALE * (state["height"] - self.robot.legs.standing_height),
            "velocity_command": VELOCITY_SCALE * command.velocity,
            "stride": VELOCITY_SCALE * state["stride"],
        }
        return terms | self.arm_controller.compute_observation_terms(state)

    def _compute_observation(self, sensors: SensorReadings, command: LowLevelCommand, state: State) -> Tensor:
        """Return one frame of the history, `(batch, 1, observation_size)`."""
        terms = self._compute_observation_terms(sensors, command, state)
        return torch.cat(list(terms.values()), -1).unsqueeze(1)
