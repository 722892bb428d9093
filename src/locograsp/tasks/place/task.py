"""The place task's environment."""

import math
from collections.abc import Mapping
from typing import override

import torch
from torch import Tensor

from locograsp.control.joint_action import JointDeltaAction
from locograsp.control.segmentation_features import TRACKING_TIMEOUT, SegmentationFeatureExtractor
from locograsp.control.types import CONTROL_PERIOD, JointCommand, State
from locograsp.errors import InputError
from locograsp.policies.policy import EnvironmentModules
from locograsp.sim.engines import SimConfig
from locograsp.sim.scene import JAW_CONTACT_SENSORS
from locograsp.tasks.hierarchical_task import HierarchicalTask, PerceptionInputs
from locograsp.tasks.motion_metrics import MotionMetrics, add_motion_sensors
from locograsp.tasks.place.config import PlaceConfig
from locograsp.tasks.place.events import CubePerturbations, randomize_arm_mount
from locograsp.tasks.place.objects import TARGET_BASKET_INDEX, TARGET_BODIES, TARGET_CUBE_INDEX, PlaceObjects
from locograsp.tasks.place.observations import compute_privileged_observation
from locograsp.tasks.place.rewards import DEFAULT_REWARD_WEIGHTS, REWARD_TERMS, compute_remaining_distance
from locograsp.tasks.place.rgb_sensor import BatchedSegmenter, RgbCameraSensor
from locograsp.tasks.place.scene import build_place_scene
from locograsp.tasks.place.scripted_expert import ScriptedPlaceExpert
from locograsp.tasks.place.state import CUBE, TARGET_COUNT, PlaceState, make_camera_frustum
from locograsp.tasks.place.subtasks import Subtask
from locograsp.tasks.place.terminations import PlaceTermination
from locograsp.tasks.place.visual_randomization import AppearanceSampler
from locograsp.tasks.sampling import ALL_WORLDS, WorldIndex
from locograsp.tasks.task import Observation
from locograsp.tasks.terminations import TIME_OUT, TerminationReason
from locograsp_deploy.common.instruction import COLOURS, Instruction

REACHED_TAGS = tuple(f"reached/{subtask.key}" for subtask in Subtask if subtask != Subtask.SEARCH)


class PlaceTask(HierarchicalTask[PlaceState]):
    """Finds the instructed cube, picks it up and drops it into the instructed basket, through a frozen low level.

    The observation groups are:

    - `proprio`: what the robot measures of itself.
    - `features`: the features of the camera's predicted segmentation, if the modules have a perception.
    - `privileged` and `subtask`: the true state, for teachers and critics.
    - `episode`: the index of each world's episode.
    - `poses`: the poses of all bodies for `render_training_batch`, if the modules have a perception.
    - `script`: the scripted expert's action, with `use_scripted_expert`.

    A reward term may read the attributes below, `jaws`, and the base classes' `articulation`, `high_level_state`,
    `last_high_level_state` and `low_level_state`. Unless a shape is given, each tensor is `(num_worlds,)`.

    Attributes:
        config: The task's configuration.
        objects: The live state of the cubes and baskets.
        appearance: The colors and lighting of each world's episode.
        termination: The termination reason and the placement counters.
        view: The true state at the end of the latest step. A restart does not update it.
        subtask: The value of the present `Subtask`.
        last_subtask: That value before the latest step.
        furthest_subtask: The highest subtask of the present placement.
        remaining: The distance to the end of the present subtask, in m; see `compute_remaining_distance`.
        last_remaining: That distance before the latest step.
        time_unseen: The time since the target cube and basket were in view, `(num_worlds, 2)`, in s.
    """

    compiled_methods = (*HierarchicalTask.compiled_methods, "_run_segmentation_network")
    action_term: JointDeltaAction
    termination: PlaceTermination

    def __init__(
        self,
        modules: EnvironmentModules,
        config: PlaceConfig,
        sim: SimConfig,
        num_worlds: int,
        seed: int,
        instruction: Instruction | None = None,
        use_scripted_expert: bool = False,
        use_bfloat16: bool = False,
    ) -> None:
        """Build the scene.

        Args:
            modules: The low level, a `JointDeltaAction`, and optionally a `SegmentationFeatureExtractor`.
            config: The scene, its randomization and the reward weights.
            sim: The physics engine.
            num_worlds: The batch size.
            seed: The seed of the episodes.
            instruction: The colors of the target cube and basket. By default, each episode samples them.
            use_scripted_expert: Whether to add the `script` observation group.
            use_bfloat16: Whether to run the segmentation network in bfloat16.
        """
        config.check_values()
        if not isinstance(modules.action_term, JointDeltaAction):
            raise InputError(f"the place task needs a JointDeltaAction, got {type(modules.action_term).__name__}")
        robot = modules.robot
        spec = build_place_scene(robot, config.shape, config.cube_mass)
        if config.measure_motion:
            add_motion_sensors(spec, robot)
        simulator = sim.build_simulator(spec, num_worlds)
        reward_weights = DEFAULT_REWARD_WEIGHTS | config.rewards
        super().__init__(modules, simulator, config.randomisation, seed, REWARD_TERMS, reward_weights)

        self.config = config
        self.fixed_instruction = instruction
        self.objects = PlaceObjects(simulator, config.shape)
        self.jaw_contact_sensors = [simulator.get_sensor_data(name) for name in JAW_CONTACT_SENSORS]
        self.camera_frustum = make_camera_frustum(robot, simulator.device)
        time_limit_steps = round(config.time_limit / CONTROL_PERIOD)
        self.termination = PlaceTermination(num_worlds, simulator.device, time_limit_steps, config.tasks)
        self.perturbations = CubePerturbations(self.articulation, self.objects, config.nudge_share, config.knock_share)
        self.motion_metrics = MotionMetrics(self.articulation) if config.measure_motion else None
        self.scripted_expert = ScriptedPlaceExpert(robot, self.action_term) if use_scripted_expert else None
        self.appearance_sampler = AppearanceSampler(config.looks, self.sampler)
        color_indices = self.appearance_sampler.sample_color_indices(num_worlds)
        self.appearance = self.appearance_sampler.sample_appearance(color_indices)

        self.rgb_sensor: RgbCameraSensor | None = None
        self.segmenter: BatchedSegmenter | None = None
        if isinstance(modules.perception, SegmentationFeatureExtractor):
            opengl_spec = spec if config.renderer == "opengl" else None
            self.rgb_sensor = RgbCameraSensor(self.articulation, self.appearance_sampler, config.viewpoint, opengl_spec)
            self.segmenter = BatchedSegmenter(modules.perception.network, num_worlds, use_bfloat16)
            self.attach_cameras(self.rgb_sensor.camera_randomizer)
        elif modules.perception is not None:
            raise InputError(
                f"the place task needs a SegmentationFeatureExtractor, got {type(modules.perception).__name__}"
            )

        self.subtask = torch.zeros_like(self.worlds)
        self.last_subtask = torch.zeros_like(self.worlds)
        self.furthest_subtask = torch.zeros_like(self.worlds)
        self.remaining = torch.zeros(num_worlds, device=self.device)
        self.last_remaining = torch.zeros_like(self.remaining)
        self.time_unseen = torch.zeros(num_worlds, TARGET_COUNT, device=self.device)
        self.view = self.take_snapshot(ALL_WORLDS)

    def get_instruction(self, world_index: int = 0) -> Instruction:
        """Return the instruction of one world's present episode."""
        cube_color, basket_color = self.appearance.color_indices[world_index, TARGET_BODIES].tolist()
        return Instruction(cube_color, basket_color)

    def encode_instructions(self, ids: WorldIndex = ALL_WORLDS) -> Tensor:
        """Return the one-hot color of the target cube and then that of the target basket, `(worlds, 8)`."""
        color_indices = self.appearance.color_indices[ids, TARGET_BODIES, None]
        return (color_indices == torch.arange(len(COLOURS), device=self.device)).flatten(1).float()

    def jaws(self, ids: WorldIndex) -> Tensor:
        """Return 1 where a jaw touches the target cube in the worlds `ids`, and 0 elsewhere, `(worlds, 2)`."""
        return (torch.cat([sensor[ids] for sensor in self.jaw_contact_sensors], -1) > 0).float()

    def set_object_position(self, x: float, y: float) -> None:
        """Put every world's target cube at rest on the floor at `x` and `y` of the world frame, in m."""
        pos_w = torch.tensor((x, y, self.objects.resting_height), device=self.device).expand(len(self.worlds), -1)
        self.objects.set_cube_state(self.worlds, pos_w, torch.zeros_like(pos_w[:, :2]))

    @override
    def reset_scene(self, ids: Tensor) -> None:
        config = self.config
        self.articulation.randomize_physics(ids)
        self.objects.randomize_friction(ids, config.grip_friction, self.sampler)
        randomize_arm_mount(self.articulation, ids, config.mount_shift, config.mount_turn)
        self.sim.update_constants(ids)
        heading = self.sampler.sample_symmetric(math.pi, len(ids))
        self.articulation.reset_root_pose(ids, heading.new_zeros(len(ids), 2), heading)
        self.objects.reset_poses(ids, config.layout, heading, self.sampler)
        self._randomize_appearance(ids)
        self.perturbations.reset(ids)

    @override
    def reset_task_state(self, ids: Tensor) -> PlaceState:
        self.time_unseen[ids] = TRACKING_TIMEOUT
        snapshot = self.take_snapshot(ids)
        self.subtask[ids] = snapshot.subtask
        self.furthest_subtask[ids] = snapshot.subtask
        self.remaining[ids] = compute_remaining_distance(snapshot)
        self.time_unseen[ids] = snapshot.time_unseen
        return snapshot

    @override
    def apply_events(self) -> None:
        self.perturbations.apply_perturbations(self.subtask)
        is_between_placements = self.termination.is_between_placements()
        self.perturbations.respawn_cube(is_between_placements)
        # The next placement starts from the first subtask without a `fall_back_cost`.
        self.subtask.masked_fill_(is_between_placements, Subtask.SEARCH.value)
        self.furthest_subtask.masked_fill_(is_between_placements, Subtask.SEARCH.value)
        self.time_unseen[:, CUBE].masked_fill_(is_between_placements, TRACKING_TIMEOUT)

    @override
    def compute_command(self, action: Tensor) -> JointCommand:
        command = super().compute_command(action)
        assert isinstance(command, JointCommand)
        noise = self.sampler.sample_normal(self.config.target_noise, *command.arm_pos.shape)
        return command._replace(arm_pos=command.arm_pos + noise)

    @override
    def update_terminations(self) -> None:
        poses_w = self.objects.poses_w.float()
        self.termination.update_conditions(
            cube_pos_w=poses_w[:, TARGET_CUBE_INDEX, :3],
            cube_velocity=self.objects.cube_velocity.float(),
            basket_pose_w=poses_w[:, TARGET_BASKET_INDEX],
            jaw_count=self.jaws(ALL_WORLDS).sum(-1),
            has_fallen=self.articulation.has_fallen(),
        )

    @override
    def sample_step_measurements(self) -> tuple[Tensor, PerceptionInputs]:
        # A seed's episodes depend on this order: first the camera's random numbers, and then the sensor noise.
        perception_inputs = {} if self.perception is None else self._read_active_cameras()
        return self.articulation.sample_sensor_noise(), perception_inputs

    @override
    def read_perception_inputs(self, ids: Tensor) -> PerceptionInputs:
        return {"maps": self._predict_maps(ids), "instruction": self.encode_instructions(ids)}

    @override
    def take_snapshot(self, ids: WorldIndex) -> PlaceState:
        return PlaceState(
            robot=self.articulation.get_ground_truth(ids),
            target_poses_w=self.objects.poses_w[ids, TARGET_BODIES].float(),
            jaw_contacts=self.jaws(ids),
            frustum=self.camera_frustum,
            last_time_unseen=self.time_unseen[ids],
            is_closing=self.high_level_state["close"][ids, 0] > 0,
            is_standing=self.high_level_state["stand"][ids, 0] > 0,
        )

    @override
    def compute_step_rewards(self, snapshot: PlaceState) -> Tensor:
        # Restarts and events write into these tensors, so none may share memory with the snapshot.
        self.view = snapshot
        self.last_subtask = self.subtask
        self.subtask = snapshot.subtask.clone()
        self.furthest_subtask = self.furthest_subtask.maximum(snapshot.subtask)
        self.last_remaining = self.remaining
        self.remaining = compute_remaining_distance(snapshot)
        self.time_unseen = snapshot.time_unseen.clone()
        return self.compute_weighted_rewards()

    @override
    def compute_task_observations(self, ids: WorldIndex, snapshot: PlaceState) -> Observation:
        observation = {
            "privileged": compute_privileged_observation(snapshot),
            "subtask": snapshot.subtask.unsqueeze(-1),
            "episode": self.episode_index[ids, None].clone(),
        }
        if self.scripted_expert is not None:
            high_level_state = _select_state_rows(self.high_level_state, ids)
            low_level_state = _select_state_rows(self.low_level_state, ids)
            observation["script"] = self.scripted_expert.compute_action(snapshot, high_level_state, low_level_state)
        if self.rgb_sensor is not None:
            observation["poses"] = self.rgb_sensor.renderer.rig.get_body_poses()[ids]
        return observation

    @override
    def get_episode_details(self) -> dict[str, Tensor]:
        return {"furthest": self.furthest_subtask, "placed": self.termination.placement_count}

    @override
    def log_episode_metrics(self, has_ended: Tensor) -> None:
        later_subtasks = torch.arange(Subtask.MOVE_TO.value, len(Subtask), device=self.device)
        self.metrics.add_samples(REACHED_TAGS, self.furthest_subtask >= later_subtasks[:, None], has_ended)

    @override
    def classify_failure(self, reason: TerminationReason, results: Mapping[str, float]) -> str:
        if reason != TIME_OUT:
            return reason.key
        furthest_subtask = Subtask(int(results["furthest"]))
        return f"{reason.key}_after_{furthest_subtask.key}"

    def _randomize_appearance(self, ids: Tensor) -> None:
        color_indices = self.appearance_sampler.sample_color_indices(len(ids), self.fixed_instruction)
        new_appearance = self.appearance_sampler.sample_appearance(color_indices)
        for values, new_values in zip(self.appearance, new_appearance, strict=True):
            values[ids] = new_values

    def _read_active_cameras(self) -> PerceptionInputs:
        """Return the perception's inputs for all worlds. An idle world is not rendered, and its maps are 0."""
        active_ids = self.find_active_worlds()
        if active_ids is None:
            return self.read_perception_inputs(self.worlds)
        active_maps = self._predict_maps(active_ids)
        maps = active_maps.new_zeros(len(self.worlds), *active_maps.shape[1:]).index_copy_(0, active_ids, active_maps)
        return {"maps": maps, "instruction": self.encode_instructions()}

    def _predict_maps(self, ids: Tensor) -> Tensor:
        assert self.rgb_sensor is not None and self.segmenter is not None
        images = self.rgb_sensor.render_frames(ids, self.appearance)
        return self.segmenter.predict_maps(images, self._run_segmentation_network)

    def _run_segmentation_network(self, images: Tensor) -> Tensor:
        """Run the network on one full batch. This is a method of the task so that `compiled_methods` can name it."""
        assert self.segmenter is not None
        return self.segmenter.run_network(images)


def _select_state_rows(state: State, ids: WorldIndex) -> State:
    return {name: value[ids] for name, value in state.items()}
