"""One simulated world without a step limit, controlled by a policy or manually."""

from enum import IntEnum

import numpy as np
import torch

from locograsp.control.types import CONTROL_PERIOD, DECISION_PERIOD, State
from locograsp.errors import InputError
from locograsp.policies.policy import Policy
from locograsp.robots.dimensions import measure_robot
from locograsp.tasks.definition import Options
from locograsp.tasks.hierarchical_task import HierarchicalTask
from locograsp.tasks.registry import get_system_task_definition, get_task_definition
from locograsp.tasks.scene_editor import MovableObjectEditor, SceneEditor
from locograsp.tasks.terminations import DIVERGED, RUNNING, TerminationReason
from locograsp.visualization.stepping import EpisodeStepper, make_episode_task

CONTROL_DECIMALS = 3  # Rounding lets repeated increments return to exactly 0, which is the command to stand.
MAX_SPEED = 0.6  # m/s
MAX_YAW_RATE = 1.0  # rad/s
MAX_ROLL_CHANGE = 1.0  # rad from the default pose
PITCH_LIMITS = (-0.6, 1.6)  # rad
MAX_GRIPPER_YAW = 1.3  # rad


class Control(IntEnum):
    """Indices into the control vector. The gripper's goal is in the heading frame; units are m, rad and s."""

    SPEED = 0
    YAW_RATE = 1
    GRIPPER_X = 2
    GRIPPER_Y = 3
    GRIPPER_Z = 4
    GRIPPER_ROLL = 5
    GRIPPER_PITCH = 6
    GRIPPER_YAW = 7
    CLOSE = 8  # 1 closes the gripper, and 0 opens it


VELOCITY_CONTROLS = slice(Control.SPEED, Control.GRIPPER_X)
GOAL_CONTROLS = slice(Control.GRIPPER_X, Control.CLOSE)


class ViewerSession:
    """The viewer's state and logic, without a user interface.

    An episode is one scene. An attempt is one run of the task's timer and termination conditions within that scene.

    Attributes:
        task: The task of the present episode.
        presenter: The presenter of that task.
        has_high_level: Whether the policy can act in the task. If not, control is always manual.
        is_manual: Whether `controls` drives the robot, instead of the policy.
        controls: The control vector, indexed by `Control`. While the policy acts, it follows the policy's command.
        control_limits: The minimum and maximum of each manual control.
    """

    task: HierarchicalTask
    controls: np.ndarray
    _stepper: EpisodeStepper

    def __init__(
        self, policy: Policy, editor: SceneEditor, seed: int, task_id: str | None = None, engine: str = "cpu"
    ) -> None:
        """Start the first episode.

        Args:
            policy: It supplies the robot and the low level. It also acts, if it was trained for the task.
            editor: The task's scene editor.
            seed: The seed of the first episode. Each further episode increments it.
            task_id: A registered hierarchical task. By default it is the policy's own.
            engine: The name of the physics engine.
        """
        self.policy = policy
        self.editor = editor
        self.seed = seed
        self.task_id = task_id or policy.task_id
        self.engine = engine
        self.presenter = get_task_definition(self.task_id).presenter
        self.has_high_level = self.task_id == policy.task_id
        self.is_manual = not self.has_high_level
        self.start_episode()
        self.control_limits = self._compute_control_limits()

    @property
    def termination_reason(self) -> TerminationReason:
        """The present attempt's result, or `RUNNING`."""
        if self.task.sim.get_diverged_mask():
            return DIVERGED
        termination = self.task.termination
        return termination.get_reason(int(termination.reason_code))

    @property
    def elapsed_s(self) -> float:
        """The present attempt's duration in simulated time, in s."""
        return int(self.task.termination.step_count) * CONTROL_PERIOD

    def start_episode(self) -> None:
        """Replace the world with a new one that has the editor's choices. The control mode is unchanged."""
        task = make_episode_task(self.policy, self.task_id, self.editor.make_episode_spec(self.seed), self.engine)
        if not isinstance(task, HierarchicalTask) or task.step_period_s != DECISION_PERIOD:
            raise InputError(
                f"the live viewer needs a task that commands a low level every {DECISION_PERIOD} s, and that of "
                f"{self.policy.stage} does not; add --video FILE"
            )
        self._stepper = EpisodeStepper(task, self.policy)
        self.editor.attach_task(task)
        self.task = task
        self.seed += 1
        self.controls = self._read_command()

    def set_manual(self, is_manual: bool) -> None:
        """Switch the control mode. Manual control starts standing still; the policy starts a new attempt."""
        if is_manual == self.is_manual or not self.has_high_level:
            return
        self.is_manual = is_manual
        if is_manual:
            self.stop_walking()
        else:
            self._start_attempt()

    def set_control(self, control: Control, value: float) -> None:
        """Switch to manual control, and set `control` to `value`, clipped to `control_limits`."""
        self.set_manual(True)
        minimum, maximum = self.control_limits[control]
        self.controls[control] = np.clip(value, minimum, maximum)

    def increment_control(self, control: Control, change: float) -> None:
        """Switch to manual control, and add `change` to `control`."""
        self.set_manual(True)
        self.set_control(control, round(self.controls[control] + change, CONTROL_DECIMALS))

    def stop_walking(self) -> None:
        """Switch to manual control with zero velocity."""
        self.set_control(Control.SPEED, 0.0)
        self.set_control(Control.YAW_RATE, 0.0)

    def toggle_gripper(self) -> None:
        """Switch to manual control, and open a closed gripper or close an open one."""
        self.set_control(Control.CLOSE, 1.0 - self.controls[Control.CLOSE])

    def move_object(self, x: float | None = None, y: float | None = None) -> None:
        """Move the object of a `MovableObjectEditor` within its range (world frame, m). None keeps a coordinate."""
        assert isinstance(self.editor, MovableObjectEditor)
        current_x, current_y, _ = self.editor.get_object_position()
        half_range = np.array(self.editor.object_half_range)
        target_xy_w = np.array((current_x if x is None else x, current_y if y is None else y))
        target_x, target_y = target_xy_w.clip(-half_range, half_range).tolist()
        self.editor.set_object_position(target_x, target_y)
        self.resume_if_finished()

    def resume_if_finished(self) -> None:
        """Start a new attempt if the last one has a result. Call this after editing the scene."""
        if self.termination_reason != RUNNING:
            self._start_attempt()

    @torch.no_grad()
    def step_simulation(self) -> None:
        """Simulate one decision period. Once the policy's attempt has a result, the robot stands still."""
        task = self.task
        if self.is_manual:
            task.teleop_override = self._compute_manual_state()
            self._stepper.step_without_policy()
            return
        if self.termination_reason == RUNNING:
            task.teleop_override = {}
            self._stepper.step_with_policy()
        else:
            zero_velocity = torch.zeros_like(task.high_level_state["velocity"])
            task.teleop_override = task.high_level_state | {"velocity": zero_velocity}
            self._stepper.step_without_policy()
        self.controls = self._read_command()

    def _start_attempt(self) -> None:
        """Reset the result, the timer and the policy's recurrent state, and leave the scene as it is."""
        self.task.termination.reset(self.task.worlds)
        self._stepper.reset_policy_state()

    def _compute_control_limits(self) -> dict[Control, tuple[float, float]]:
        dimensions = measure_robot(self.policy.robot)
        max_distance = round(float(dimensions.shoulder_pos_h[0] + dimensions.reach), 1)
        max_height = round(float(dimensions.shoulder_pos_h[2] + dimensions.reach), 1)
        default_roll = round(float(self.controls[Control.GRIPPER_ROLL]), 1)
        return {
            Control.SPEED: (-MAX_SPEED, MAX_SPEED),
            Control.YAW_RATE: (-MAX_YAW_RATE, MAX_YAW_RATE),
            Control.GRIPPER_X: (0.0, max_distance),
            Control.GRIPPER_Y: (-max_distance, max_distance),
            Control.GRIPPER_Z: (0.0, max_height),
            Control.GRIPPER_ROLL: (default_roll - MAX_ROLL_CHANGE, default_roll + MAX_ROLL_CHANGE),
            Control.GRIPPER_PITCH: PITCH_LIMITS,
            Control.GRIPPER_YAW: (-MAX_GRIPPER_YAW, MAX_GRIPPER_YAW),
            Control.CLOSE: (0.0, 1.0),
        }

    def _read_command(self) -> np.ndarray:
        """Return the control vector that is equivalent to the task's present command."""
        state = self.task.high_level_state
        goal_h = self.task.action_term.compute_gripper_goal(state, self.task.low_level_state)
        controls = torch.cat((state["velocity"], goal_h, state["close"]), -1)
        return controls[0].cpu().numpy().astype(float)

    def _compute_manual_state(self) -> State:
        """Return the entries of the action term's state that carry out `controls`."""
        task = self.task
        controls = task.action_term.default_joint_pos.new_tensor(self.controls).unsqueeze(0)
        goal_h = controls[:, GOAL_CONTROLS]
        arm_state = task.action_term.compute_teleop_arm_state(goal_h, task.high_level_state, task.low_level_state)
        return arm_state | {"velocity": controls[:, VELOCITY_CONTROLS], "close": controls[:, Control.CLOSE :]}


def create_session(policy: Policy, options: Options, seed: int, engine: str = "cpu") -> ViewerSession:
    """Return a session in the task of `policy`, with that task's editor and the user's task-specific `options`.

    A low level's own task has nothing to command, so it is driven manually in the task of its system's last stage.
    """
    definition = get_task_definition(policy.task_id)
    if not issubclass(definition.environment_class, HierarchicalTask):
        definition = get_system_task_definition(policy.system)
    definition.check_options(policy, options)
    editor = definition.presenter.create_scene_editor(policy.robot, options, seed)
    return ViewerSession(policy, editor, seed, definition.task_id, engine)
