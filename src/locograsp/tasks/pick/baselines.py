"""The pick task under the baselines that VBC compares itself with. The action term's `base` selects one."""

from typing import Any, override

import mujoco
import torch
from torch import Tensor

from locograsp.control.types import CONTROL_PERIOD, LEG_COUNT, LEG_JOINT_COUNT, LowLevelCommand, SensorReadings, State
from locograsp.robots.robot import ARM, TRUNK
from locograsp.tasks.articulation import ROOT_QPOS_SIZE, ROOT_QVEL_SIZE
from locograsp.tasks.hierarchical_task import PerceptionInputs
from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.task import Observation, StepResult
from locograsp.utils.devices import assign_rows
from locograsp.utils.rotations import convert_quat_to_euler, convert_yaw_to_quat

# Neither the arm nor its load can move such a trunk.
FLOATING_TRUNK_MASS = 1e5  # kg
FLOATING_TRUNK_INERTIA = (1e5, 1e5, 1e5, 0, 0, 0)  # kg m²
HEIGHT_GAIN = 10  # 1/s
MAX_VERTICAL_SPEED = 0.3  # m/s
STATIONARY_START_OFFSET = 0.05  # m, half-width


class FloatingBasePickTask(PickTask):
    """The trunk stays level and follows its command exactly, and the legs collide with nothing."""

    @override
    def modify_scene(self, spec: mujoco.MjSpec) -> None:
        trunk = spec.body(TRUNK)
        trunk.mass = FLOATING_TRUNK_MASS
        trunk.fullinertia = FLOATING_TRUNK_INERTIA
        trunk.gravcomp = 1
        for link in trunk.find_all(mujoco.mjtObj.mjOBJ_BODY):
            if link.name.startswith(ARM):
                continue
            for geom in link.geoms:
                geom.contype = 0
                geom.conaffinity = 0

    @override
    def step_physics(self, controls: Tensor, ids: Tensor | None = None) -> None:
        """Step the physics, and then prescribe the trunk's motion and the legs' pose for the next control step."""
        super().step_physics(controls, ids)
        trunk_height = self.articulation.qpos[:, 2].float()
        self._set_trunk_motion(trunk_height)
        self._set_leg_pose(trunk_height)

    def _set_trunk_motion(self, trunk_height: Tensor) -> None:
        articulation = self.articulation
        yaw = convert_quat_to_euler(articulation.qpos[:, 3:7])[:, 2]
        speed, yaw_rate = self.last_high_level_state["velocity"].T
        crouch_depth = self.low_level.config.crouch_drop * self.low_level_state["crouch"][:, 0]
        height_error = articulation.robot.legs.standing_height - crouch_depth - trunk_height
        vertical_speed = (HEIGHT_GAIN * height_error).clamp(-MAX_VERTICAL_SPEED, MAX_VERTICAL_SPEED)
        articulation.qpos[:, 3:7] = convert_yaw_to_quat(yaw)
        articulation.qvel[:, :3] = torch.stack((speed * yaw.cos(), speed * yaw.sin(), vertical_speed), -1)
        articulation.qvel[:, 3:5] = 0
        articulation.qvel[:, 5] = yaw_rate

    def _set_leg_pose(self, trunk_height: Tensor) -> None:
        """Put the feet on the floor, because the low level estimates the trunk's height from the legs."""
        legs = self.low_level.legs
        foot_z_b = (legs.foot_radius - trunk_height)[:, None, None].expand(-1, LEG_COUNT, 1)
        feet_b = torch.cat((legs.stance_h.expand(len(trunk_height), -1, -1), foot_z_b), -1)
        joint_pos = legs.compute_joint_targets(feet_b, foot_load=torch.zeros_like(foot_z_b[..., 0]))
        self.articulation.qpos[:, ROOT_QPOS_SIZE : ROOT_QPOS_SIZE + LEG_JOINT_COUNT] = joint_pos.flatten(1)
        self.articulation.qvel[:, ROOT_QVEL_SIZE : ROOT_QVEL_SIZE + LEG_JOINT_COUNT] = 0


class StationaryPickTask(PickTask):
    """The robot starts within 5 cm of its working distance, as if an operator had driven it there."""

    @override
    def reset_scene(self, ids: Tensor) -> None:
        super().reset_scene(ids)
        offset_w = self.sampler.sample_symmetric(STATIONARY_START_OFFSET, len(ids), 2)
        assign_rows(self.articulation.qpos[:, :2], ids, self.object_pose_w[ids, :2] + offset_w)
        self.articulation.qpos[ids, 0] -= self.config.working_distance + self.articulation.robot.mount[0]


class NonHierarchicalPickTask(PickTask):
    """No low-level policy runs. Each step is one control step, and the action and `proprio` include the low level's.

    Attributes:
        leg_action: The leg joints' part of the latest action, `(num_worlds, 12)`.
    """

    step_period_s = CONTROL_PERIOD

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Take the arguments of `PickTask`, and extend the action by the leg joints'."""
        super().__init__(*args, **kwargs)
        self.action_size += LEG_JOINT_COUNT
        self.leg_action = torch.zeros(self.sim.num_worlds, LEG_JOINT_COUNT, device=self.device)

    @override
    def advance(self, action: Tensor) -> StepResult:
        high_level_size = self.action_term.action_size
        self.leg_action = action[:, high_level_size:]
        return super().advance(action[:, :high_level_size])

    @override
    def run_low_level_steps(self, command: LowLevelCommand, step_count: int) -> None:
        """Take one control step with `leg_action`, whatever `step_count` is."""
        targets, self.low_level_state = self.low_level.compute_joint_targets(self.leg_action, self.low_level_state)
        self.step_physics(self.articulation.compute_controls(targets), self.find_active_worlds())
        sensors = self.articulation.read_sensors()
        self.low_level_state = self.low_level.update_estimates(sensors, command, self.low_level_state)

    @override
    def compute_robot_observations(
        self,
        sensors: SensorReadings,
        perception_inputs: PerceptionInputs,
        high_level_state: State,
        low_level_state: State,
        perception_state: State,
    ) -> tuple[Observation, State]:
        observation, perception_state = super().compute_robot_observations(
            sensors, perception_inputs, high_level_state, low_level_state, perception_state
        )
        low_level_observation = low_level_state["history"][:, -1]
        observation["proprio"] = torch.cat((observation["proprio"], low_level_observation), -1)
        return observation, perception_state


BASELINE_TASK_CLASSES: dict[str, type[PickTask]] = {
    "floating": FloatingBasePickTask,
    "stationary": StationaryPickTask,
    "direct": NonHierarchicalPickTask,
}
