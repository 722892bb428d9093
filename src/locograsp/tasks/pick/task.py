"""The pick environment: a high-level policy walks to a table and lifts an object, through a frozen low level."""

from collections.abc import Mapping, Sequence
from typing import override

import mujoco
import numpy as np
import torch
from torch import Tensor

from locograsp.control.end_effector_action import EndEffectorDeltaAction
from locograsp.control.types import LowLevelCommand
from locograsp.errors import InputError
from locograsp.objects.asset import CATEGORIES, ObjectAsset
from locograsp.policies.policy import EnvironmentModules
from locograsp.rendering.factory import create_depth_renderer
from locograsp.sim.engines import SimConfig
from locograsp.sim.scene import JAW_CONTACT_SENSORS
from locograsp.tasks.articulation import ROOT_QPOS_SIZE, ROOT_QVEL_SIZE
from locograsp.tasks.hierarchical_task import HierarchicalTask, PerceptionInputs
from locograsp.tasks.motion_metrics import MotionMetrics, add_motion_sensors
from locograsp.tasks.pick import events
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.depth_sensor import MaskedDepthSensor
from locograsp.tasks.pick.object_properties import ObjectProperties, make_sampling_indices
from locograsp.tasks.pick.observations import (
    ObjectState,
    compute_extras_terms,
    compute_privileged_terms,
    concatenate_terms,
)
from locograsp.tasks.pick.rewards import DEFAULT_REWARD_WEIGHTS, REWARD_TERMS
from locograsp.tasks.pick.scene import OBJECT_BODY, ObjectLibrary, build_pick_scene
from locograsp.tasks.pick.scene_randomization import SceneRandomizer, add_randomized_scene_elements
from locograsp.tasks.pick.scripted_expert import GraspExpertConfig, ScriptedGraspExpert
from locograsp.tasks.pick.terminations import JAW_COUNT, LIFT_HEIGHT, PickTerminationTracker
from locograsp.tasks.sampling import ALL_WORLDS, WorldIndex
from locograsp.tasks.task import Observation
from locograsp.tasks.terminations import SUCCESS, TIME_OUT, TerminationReason

CATEGORY_SUCCESS_TAGS = tuple(f"success/{category}" for category in CATEGORIES)
MIN_REPORTED_LIFT = 0.05  # m; a time-out after a higher lift is counted as `time_out_after_lifting`


class PickTask(HierarchicalTask[ObjectState]):
    """Walk to a table, and lift the object from it.

    The observation groups are `proprio`, which the robot measures; `images` and `geometry`, with a perception;
    `privileged`, for a teacher; `shape_features`, with a shape encoder; `extras`, for a critic; and `script`, the
    scripted expert's action, with an `expert_config`.

    Reward terms may read the attributes below, and those of `HierarchicalTask`. Each tensor is `(num_worlds,)` unless
    another shape is given.

    Attributes:
        config: The task's configuration.
        objects: The objects that can be on the table. `object_properties` holds their constants as tensors.
        object_index: The index in `objects` of each world's object.
        object_mass: Its mass in this episode, in kg.
        grip_friction: Its friction coefficient in this episode.
        object_pose_w: A live view of its position (m) and quaternion, `(num_worlds, 7)`.
        object_velocity: A live view of its linear velocity in the world frame (m/s) and its angular velocity in its own
            frame (rad/s), `(num_worlds, 6)`.
        resting_z_w: The height of its center of mass while it rests on the table, in m.
        table_height: The height of the table's top, in m.
        table_pos_w: A live view of the center of the table's body, `(num_worlds, 3)`, in m.
        robot_on_table: A live count of the contacts between the robot and the table, `(num_worlds, 1)`.
        view: The exact state of the object and the robot at the end of the latest step. A restart does not update it.
        distance: The distance from the gripper point to the object at the end of that step, in m.
        lift: The object's rise at the end of that step, up to `LIFT_HEIGHT`, in m. It is 0 unless both jaws touch.
        closest: The episode's minimum of `distance`. While the rewards are computed, it excludes the latest step.
        highest: The episode's maximum of `lift`, which likewise excludes that step.
        last_joint_vel: The joint velocities one step before `view`, `(num_worlds, joints)`, in rad/s, likewise.
        slowing: A scalar that is 1 once the curriculum has added the `slowing` reward, and 0 before.
        wrist_camera_g: The wrist camera's nominal position, `(3,)`, in m, and rotation, `(3, 3)`, in the gripper frame.
        half_view: Half of that camera's horizontal and vertical field of view, `(2,)`, in rad.
        relocation_step: The step from which the object is due to be relocated.
        depth_sensor: The cameras, or None if the task has no perception.
    """

    action_term: EndEffectorDeltaAction
    termination: PickTerminationTracker

    def __init__(
        self,
        modules: EnvironmentModules,
        config: PickConfig,
        sim: SimConfig,
        num_worlds: int,
        seed: int,
        objects: Sequence[ObjectAsset],
        expert_config: GraspExpertConfig | None = None,
        object_probabilities: Sequence[float] | None = None,
    ) -> None:
        """Build the scene in `num_worlds` worlds.

        Args:
            modules: The frozen low level, an `EndEffectorDeltaAction`, and any perception and shape encoder.
            config: The scene, randomization, curricula and reward weights.
            sim: The physics engine.
            num_worlds: The batch size.
            seed: The seed of the episodes and of the rough terrain.
            objects: The objects that can be on the table.
            expert_config: If given, the scripted expert's action is observed as `script`.
            object_probabilities: The probability of each object in a training episode. By default they are equal.
        """
        config.check_values()
        if not isinstance(modules.action_term, EndEffectorDeltaAction):
            actual_name = type(modules.action_term).__name__
            raise InputError(f"modules.action_term is a {actual_name}; the pick task needs an EndEffectorDeltaAction")
        robot = modules.robot
        spec = build_pick_scene(robot, objects)
        add_randomized_scene_elements(spec, config.variety, seed)
        if config.measure_motion:
            add_motion_sensors(spec, robot)
        self.modify_scene(spec)
        simulator = sim.build_simulator(spec, num_worlds)
        reward_weights = DEFAULT_REWARD_WEIGHTS | config.rewards
        super().__init__(modules, simulator, config.randomisation, seed, REWARD_TERMS, reward_weights)

        self.config = config
        self.max_decimation = config.control_ratio[1]
        self.termination = PickTerminationTracker(num_worlds, self.device)
        self.scene_randomizer = SceneRandomizer(self.articulation, config.variety)
        self.objects = objects
        self.object_library = ObjectLibrary(self.sim, objects)
        self.object_properties = ObjectProperties(objects, modules, self.device)
        self.object_sampling_indices = make_sampling_indices(len(objects), object_probabilities, self.device)
        self.observe_shape = modules.observe_shape
        self.scripted_expert: ScriptedGraspExpert | None = None
        if expert_config is not None:
            self.scripted_expert = ScriptedGraspExpert(expert_config, self.action_term, robot.mount[0])

        # Live views of the simulator.
        object_joint = self.sim.model.joint(OBJECT_BODY)
        self.object_pose_w = self.articulation.qpos.narrow(1, int(object_joint.qposadr[0]), ROOT_QPOS_SIZE)
        self.object_velocity = self.articulation.qvel.narrow(1, int(object_joint.dofadr[0]), ROOT_QVEL_SIZE)
        self.table_pos_w = self.sim.get_data_field("mocap_pos")[:, 0]
        self.robot_on_table = self.sim.get_sensor_data("robot_on_table")
        self._jaw_contacts = [self.sim.get_sensor_data(name) for name in JAW_CONTACT_SENSORS]
        if config.measure_motion:
            self.motion_metrics = MotionMetrics(self.articulation, self.robot_on_table)

        # The cameras.
        self.depth_sensor: MaskedDepthSensor | None = None
        if self.perception is not None:
            renderer = create_depth_renderer(self.sim, robot, OBJECT_BODY, objects)
            self.depth_sensor = MaskedDepthSensor(renderer, self.articulation, config.sight)
            self.attach_cameras(self.depth_sensor.camera_randomizer)
        wrist_camera = robot.cameras[-1]
        camera_pos_g, camera_rot_g = robot.get_camera_mount(wrist_camera)
        self.wrist_camera_g = (self._make_tensor(camera_pos_g), self._make_tensor(camera_rot_g))
        image_size = self._make_tensor((wrist_camera.width, wrist_camera.height))
        self.half_view = (image_size / (2 * wrist_camera.focal)).atan()

        # What each restart samples.
        self.object_index = torch.zeros_like(self.worlds)
        self.relocation_step = torch.zeros_like(self.worlds)
        self.object_mass = torch.zeros(num_worlds, device=self.device)
        self.grip_friction = torch.zeros(num_worlds, device=self.device)
        self.table_height = torch.zeros(num_worlds, device=self.device)
        self.resting_z_w = torch.zeros(num_worlds, device=self.device)

        # What each step updates for the rewards.
        self.view = self.take_snapshot(ALL_WORLDS)
        self.distance = torch.zeros(num_worlds, device=self.device)
        self.lift = torch.zeros(num_worlds, device=self.device)
        self.closest = torch.zeros(num_worlds, device=self.device)
        self.highest = torch.zeros(num_worlds, device=self.device)
        self.last_joint_vel = torch.zeros(num_worlds, len(robot.servos), device=self.device)
        self.slowing = torch.zeros((), device=self.device)

    def modify_scene(self, spec: mujoco.MjSpec) -> None:
        """Let a subclass change the scene before it is compiled. No attribute of the task exists yet."""

    def jaws(self, ids: WorldIndex) -> Tensor:
        """Return 1 where a jaw touches the object in the worlds `ids`, else 0, `(worlds, 2)`."""
        contact_counts = torch.cat([contacts[ids] for contacts in self._jaw_contacts], -1)
        return (contact_counts > 0).float()

    def set_object_position(self, table_height: float, x_w: float, y_w: float) -> None:
        """Set every world's table to `table_height`, and rest its object at `x_w`, `y_w` (m) with a random yaw."""
        events.set_table_height(self, self.worlds, torch.full_like(self.table_height, table_height))
        self.object_velocity[:] = 0
        self.object_pose_w[:] = events.sample_object_pose(self, self.worlds)
        self.object_pose_w[:, 0] = x_w
        self.object_pose_w[:, 1] = y_w

    # Restart.

    @override
    def reset_scene(self, ids: Tensor) -> None:
        events.select_objects(self, ids)
        self.articulation.randomize_physics(ids)
        events.randomize_friction(self, ids)
        object_indices = self.object_index[ids]
        masses = self.scene_randomizer.sample_object_masses(self.object_properties.masses[object_indices])
        self.object_mass[ids] = masses
        self.scene_randomizer.randomize_table(ids)
        clearance = self.scene_randomizer.randomize_ground(ids)
        self.object_library.assign_objects(ids, object_indices, masses)  # This also updates the model's constants.
        events.reset_robot_pose(self, ids, clearance)
        events.reset_table_and_objects(self, ids)

    @override
    def reset_task_state(self, ids: Tensor) -> ObjectState:
        events.schedule_relocation(self, ids)
        snapshot = self.take_snapshot(ids)
        self.closest[ids] = snapshot.compute_gripper_distance()
        self.highest[ids] = 0
        self.last_joint_vel[ids] = 0
        return snapshot

    # Step.

    @override
    def apply_events(self) -> None:
        events.relocate_objects(self)

    @override
    def compute_command(self, action: Tensor) -> LowLevelCommand:
        """Apply `action` under the curricula of the speed limit, the action delay and the `slowing` reward."""
        self.slowing.fill_(self.progress >= self.config.slowing_from)
        high_level_state = self.action_term.apply_action(action, self.high_level_state, self._compute_speed_scale())
        delayed_command = self.apply_action_delay(high_level_state)
        if self.progress >= self.config.delay_from:
            return delayed_command
        return self.action_term.get_command(self.high_level_state)

    @override
    def sample_decimation(self) -> int:
        min_decimation, max_decimation = self.config.control_ratio
        return min_decimation + self.sampler.sample_host_integer(max_decimation - min_decimation + 1)

    @override
    def update_terminations(self) -> None:
        object_pos_w = self.object_pose_w[:, :3].float()
        self.termination.update_conditions(
            object_pos_w,
            rise=object_pos_w[:, 2] - self.resting_z_w,
            table_height=self.table_height,
            touching_jaw_count=self.jaws(ALL_WORLDS).sum(-1),
            has_fallen=self.articulation.has_fallen(),
        )

    @override
    def compute_step_rewards(self, snapshot: ObjectState) -> Tensor:
        self.view = snapshot
        self.distance = snapshot.compute_gripper_distance()
        is_gripped = snapshot.jaws.sum(-1) == JAW_COUNT
        self.lift = torch.where(is_gripped, snapshot.rise.clamp(max=LIFT_HEIGHT), 0)
        weighted_rewards = self.compute_weighted_rewards()
        self.closest = self.closest.minimum(self.distance)
        self.highest = self.highest.maximum(self.lift)
        self.last_joint_vel = snapshot.truth.joint_vel.clone()
        return weighted_rewards

    # Observations.

    @override
    def take_snapshot(self, ids: WorldIndex) -> ObjectState:
        return self._make_object_state(ids, self.object_properties.points[self.object_index[ids]])

    @override
    def read_perception_inputs(self, ids: Tensor) -> PerceptionInputs:
        assert self.depth_sensor is not None
        frames = self.depth_sensor.render_frames(ids, self.object_index[ids])
        return {"mask": frames.mask, "depth": frames.depth}

    @override
    def compute_task_observations(self, ids: WorldIndex, snapshot: ObjectState) -> Observation:
        observed_state = snapshot
        if not self.observe_shape:
            # The object is then observed as a point at its center of mass.
            observed_state = self._make_object_state(ids, torch.zeros_like(snapshot.top_region_offsets_h))
        observation = {
            "privileged": concatenate_terms(compute_privileged_terms(observed_state)),
            "extras": concatenate_terms(compute_extras_terms(self, ids, snapshot)),
        }
        shape_features = self.object_properties.shape_features
        if shape_features is not None:
            observation["shape_features"] = shape_features[self.object_index[ids]]
        if self.scripted_expert is not None:
            high_level_state = {name: value[ids] for name, value in self.high_level_state.items()}
            low_level_state = {name: self.low_level_state[name][ids] for name in self.scripted_expert.low_level_keys}
            observation["script"] = self.scripted_expert.compute_action(snapshot, high_level_state, low_level_state)
        return observation

    # Episode results.

    @override
    def get_episode_details(self) -> dict[str, Tensor]:
        return {"object_index": self.object_index, "table_height": self.table_height, "max_lift": self.highest}

    @override
    def log_episode_metrics(self, has_ended: Tensor) -> None:
        all_categories = torch.arange(len(CATEGORIES), device=self.device).unsqueeze(-1)
        is_in_category = self.object_properties.category_indices[self.object_index] == all_categories
        is_success = self.episode_results["reason_code"] == SUCCESS.code
        self.metrics.add_samples(CATEGORY_SUCCESS_TAGS, is_success, is_in_category & has_ended)

    @override
    def classify_failure(self, reason: TerminationReason, results: Mapping[str, float]) -> str:
        """Return the reason's key, or for a time-out a key that says how far the robot got."""
        if reason != TIME_OUT:
            return reason.key
        if results["max_lift"] > MIN_REPORTED_LIFT:
            return "time_out_after_lifting"
        if results["attempts"]:
            return "time_out_after_misses"
        return "time_out_without_closing"

    def _compute_speed_scale(self) -> float:
        """Return the factor on the speed limit, which decreases linearly from `early_speed` to 1 during training."""
        if self.progress >= self.config.early_speed_until:
            return 1.0
        remaining_fraction = 1 - self.progress / self.config.early_speed_until
        return 1 + (self.config.early_speed - 1) * remaining_fraction

    def _make_object_state(self, ids: WorldIndex, points: Tensor) -> ObjectState:
        pose_w = self.object_pose_w[ids].float()
        rise = pose_w[:, 2] - self.resting_z_w[ids]
        return ObjectState(self.articulation.get_ground_truth(ids), pose_w, points, self.jaws(ids), rise)

    def _make_tensor(self, values: Sequence[float] | np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)
