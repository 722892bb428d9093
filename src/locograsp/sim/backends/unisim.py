"""The `Simulator` protocol on unisim's Isaac Gym and Motrix backends.

The backend integrates the bodies, and reports the forces on the feet. MuJoCo mirrors the same worlds without ever
stepping them, and computes the other sensors from their state, because Isaac Gym's adapter cannot report which two
bodies are in contact.
"""

import os
import weakref
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import override

import mujoco
import numpy as np
import torch
import unisim
from torch import Tensor
from unisim.backend.isaacgym import dependencies
from unisim.dr import TensorResetRandomizationPayload

from locograsp.errors import InputError
from locograsp.robots.spec_builders import CollisionGroup
from locograsp.sim.backends.cpu import CpuSimulator
from locograsp.sim.backends.unisim_host import UnisimHostInterface
from locograsp.sim.backends.unisim_scene import FLOOR_HALF_WIDTH_M, FLOOR_HEIGHT_M, UnisimSceneExporter

# Geoms closer than this count as in contact, because these backends keep them from overlapping.
_CONTACT_MARGIN_M = 0.001
_ISAAC_GYM_WORLD_SPACING_M = 2.1 * FLOOR_HALF_WIDTH_M
_MAX_FREE_BODIES = 2  # the robot and one object
_RANDOMIZED_BODY_FIELDS = ("body_mass", "body_ipos")
_SIMPLIFY_REMEDY = "train with its sim= config unchanged, or evaluate with `eval --simplified`"


def check_isaac_gym_runtime() -> None:
    """Raise `InputError` with installation steps if unisim cannot find Isaac Gym."""
    if not dependencies.isaacgym_runtime_available():
        home = dependencies.default_isaacgym_home()
        raise InputError(
            "Isaac Gym is not installed; unpack Preview 4 from https://developer.nvidia.com/isaac-gym as "
            f"{home}/isaacgym, and make a Python 3.8 environment with torch and ninja at {home}/miniconda3/envs/hsgym "
            f"({dependencies.ENV_HOME} selects another directory)"
        )


def _check_model_supported(model: mujoco.MjModel, engine: str) -> None:
    if model.neq:
        raise InputError(f"{engine} lacks coupled joints, as in the WidowX's fingers; choose cpu or warp")
    if model.body_gravcomp.any():
        raise InputError(f"{engine} lacks gravity compensation, as in the floating base; choose cpu or warp")
    free_body_count = (model.jnt_type == mujoco.mjtJoint.mjJNT_FREE).sum()
    if free_body_count > _MAX_FREE_BODIES:
        raise InputError(f"{engine} lacks scenes with several objects, got {free_body_count - 1}; {_SIMPLIFY_REMEDY}")
    mocap_geom_count = model.body_geomnum[model.body_mocapid >= 0].sum()
    if mocap_geom_count > 1:
        raise InputError(f"{engine} lacks furniture of several geoms, got {mocap_geom_count}; {_SIMPLIFY_REMEDY}")
    if model.nhfield:
        raise InputError(f"{engine} lacks rough ground; {_SIMPLIFY_REMEDY}")


def _close_backend(backend: unisim.SimBackend, scene_directory: TemporaryDirectory) -> None:
    backend.close()
    scene_directory.cleanup()


class UnisimSimulator(CpuSimulator):
    """Isaac Gym or Motrix. The backend starts at the first step, with the meshes that each world has by then.

    Attributes:
        engine: `isaacgym` or `motrix`.
        exporter: The mapping from the model to the backend's entities.
        backend: unisim's backend, or None before the first step.
    """

    def __init__(self, model: mujoco.MjModel, num_worlds: int, thread_count: int, engine: str) -> None:
        """Create MuJoCo's mirror of the worlds, or raise `InputError` if `engine` cannot simulate `model`."""
        _check_model_supported(model, engine)
        model.geom_margin[model.geom_contype == CollisionGroup.WORLD] = _CONTACT_MARGIN_M
        model.opt.iterations = 1  # MuJoCo's constraint forces are never read.
        super().__init__(model, num_worlds, thread_count)
        self.engine = engine
        self.exporter = UnisimSceneExporter(model, engine)
        self.backend: unisim.SimBackend | None = None
        self._host: UnisimHostInterface | None = None
        self._backend_body_ids = np.empty(0, int)  # of the robot's bodies
        self._backend_body_defaults: dict[str, np.ndarray] = {}
        self._backend_state = np.empty(0)  # as `_pack_state` gave it after the last step

        self._root_height_columns = model.jnt_qposadr[model.body_jntadr[self.exporter.root_body_ids]] + 2
        self._servo_joint_ids = model.actuator_trnid[:, 0]
        # A foot's sensor holds a contact count, and then the force.
        foot_addresses = model.sensor_adr[self.exporter.foot_sensor_ids]
        self._foot_force_columns = [slice(address + 1, address + 4) for address in foot_addresses]

        # Callers get our own copies of the fields that MuJoCo would overwrite.
        self._mujoco_sensor_data = super().get_data_field("sensordata")
        self._sensor_data = torch.zeros_like(self._mujoco_sensor_data)
        self._actuator_torque = torch.zeros_like(super().get_data_field("qfrc_actuator"))

        history_length = 1 + int(model.actuator_history[:, 0].max())
        self._ctrl_history = torch.zeros(num_worlds, history_length, model.nu, dtype=torch.float64)  # newest first
        self._needs_upload = np.ones(num_worlds, bool)  # The backend lacks these worlds' state and model fields.
        self._first_friction: Tensor | None = None
        self._object_mass_by_first_mesh: dict[int, float] = {}

    @override
    def get_data_field(self, name: str) -> Tensor:
        if name == "sensordata":
            return self._sensor_data
        if name == "qfrc_actuator":
            return self._actuator_torque
        return super().get_data_field(name)

    @override
    def update_constants(self, world_ids: Tensor) -> None:
        super().update_constants(world_ids)
        self._needs_upload[world_ids.numpy()] = True
        if self.model.nmocap:
            self._check_object_masses_constant(world_ids)
        if self.engine == "motrix":
            self._check_friction_constant(world_ids)

    @override
    def reset(self, world_ids: Tensor) -> None:
        super().reset(world_ids)
        self._needs_upload[world_ids.numpy()] = True
        self._ctrl_history[world_ids] = 0
        self._sensor_data[world_ids] = 0

    @override
    def forward(self, world_ids: Tensor | None = None) -> None:
        super().forward(world_ids)
        sensor_data = self._mujoco_sensor_data.clone()
        for columns in self._foot_force_columns:
            sensor_data[:, columns] = self._sensor_data[:, columns]
        self._sensor_data.copy_(sensor_data)

    @override
    def step(self, substeps: int, world_ids: Tensor | None = None) -> None:
        host = self._host or self.start_backend()
        self._reset_diverged_worlds()
        for _ in range(substeps):
            self._upload_changes(host)
            host.step(self._compute_servo_targets())
            self._download_state(host)
        self._download_foot_forces(host)
        self.forward()

    def start_backend(self) -> UnisimHostInterface:
        """Export the scene and start the backend, which fixes each world's meshes. Return the interface to it."""
        os.environ.setdefault("RUST_LOG", "error")  # Otherwise Motrix logs every MJCF attribute that it ignores.
        scene_directory = TemporaryDirectory(prefix="locograsp-")
        scene = self.exporter.export_scene(self, Path(scene_directory.name))
        options: dict[str, str | float] = {"base_name": self.exporter.robot_body_names[0]}
        if self.engine == "isaacgym":
            options["isaacgym_env_spacing"] = _ISAAC_GYM_WORLD_SPACING_M
        backend = unisim.create_backend(self.engine, scene, self.num_worlds, float(self.model.opt.timestep), **options)
        weakref.finalize(self, _close_backend, backend, scene_directory)
        host = UnisimHostInterface(backend)
        backend.materialize()
        self.backend = backend
        self.shapes_fixed = True
        self._host = host
        self._backend_body_ids = backend.get_body_ids(self.exporter.robot_body_names)
        self._backend_body_defaults = {name: backend.get_reset_term_default(name) for name in _RANDOMIZED_BODY_FIELDS}
        self._backend_state = self._pack_state()
        return host

    def build_randomization_payload(self, world_ids: np.ndarray) -> TensorResetRandomizationPayload:
        """Return the masses, centers of mass and (for Isaac Gym) friction of `world_ids`, in the backend's order."""
        fields = {}
        for name, defaults in self._backend_body_defaults.items():
            model_values = self.get_model_field(name).numpy()[world_ids]
            fields[name] = defaults[world_ids]
            fields[name][:, self._backend_body_ids] = model_values[:, self.exporter.robot_body_ids]
        if self.engine == "isaacgym":
            fields["body_mass"][:, 0] = 1  # The world body's mass is unused, but must be positive.
            friction = self.exporter.compute_friction(self)[world_ids][:, self.exporter.geom_ids]
            fields["geom_friction"] = friction[..., None] * (1, 1, 0)  # static, dynamic and unused
        tensors = {name: torch.tensor(values).float() for name, values in fields.items()}
        return TensorResetRandomizationPayload(**tensors)

    def _check_object_masses_constant(self, world_ids: Tensor) -> None:
        mesh_ids = self.get_model_field("geom_dataid")[world_ids, self.exporter.object_geom_id].tolist()
        masses = self.get_model_field("body_mass")[world_ids, self.exporter.root_body_ids[1]].tolist()
        for mesh_id, mass in zip(mesh_ids, masses, strict=True):
            first_mass = self._object_mass_by_first_mesh.setdefault(mesh_id, mass)
            if mass != first_mass:
                raise InputError(f"{self.engine} lacks objects whose mass differs between episodes; {_SIMPLIFY_REMEDY}")

    def _check_friction_constant(self, world_ids: Tensor) -> None:
        friction = self.get_model_field("geom_friction")[world_ids, :, 0]
        if self._first_friction is None:
            self._first_friction = friction[0]
        if (friction != self._first_friction).any():
            raise InputError(f"{self.engine} lacks friction that differs between episodes; {_SIMPLIFY_REMEDY}")

    def _pack_state(self) -> np.ndarray:
        """Return the backend's `qpos` and `qvel`, concatenated. Each ends with the lift joint of any mocap body."""
        lift_heights = self.batch.mocap_pos[..., 2]
        lift_speeds = np.zeros_like(lift_heights)
        state = np.concatenate((self.batch.qpos, lift_heights, self.batch.qvel, lift_speeds), 1)
        state[:, self._root_height_columns] += FLOOR_HEIGHT_M
        return state

    def _upload_changes(self, host: UnisimHostInterface) -> None:
        """Send the backend the state and model fields that callers have written since the last step."""
        state = self._pack_state()
        reset_ids = np.flatnonzero(self._needs_upload)
        modified_ids = np.flatnonzero((state != self._backend_state).any(1) & ~self._needs_upload)
        qpos, qvel = np.split(state.astype(np.float32), [self.model.nq + self.model.nmocap], 1)
        if len(reset_ids):
            host.set_state(reset_ids, qpos[reset_ids], qvel[reset_ids], self.build_randomization_payload(reset_ids))
        if len(modified_ids):
            host.set_state(modified_ids, qpos[modified_ids], qvel[modified_ids], None)
        self._needs_upload[:] = False

    def _download_state(self, host: UnisimHostInterface) -> None:
        for name, values in host.get_state().items():
            field = getattr(self.batch, name)
            field[:] = values[:, : field.shape[1]]
        self.batch.qpos[:, self._root_height_columns] -= FLOOR_HEIGHT_M
        self._reset_diverged_worlds()
        self._backend_state = self._pack_state()

    def _download_foot_forces(self, host: UnisimHostInterface) -> None:
        for sensor_id, columns in zip(self.exporter.foot_sensor_ids, self._foot_force_columns, strict=True):
            force_on_ground = -torch.tensor(host.read_sensor(f"foot{sensor_id}")).nan_to_num(0, 0, 0)
            if self.engine == "motrix":
                force_on_ground = force_on_ground.roll(-1, -1)  # Motrix gives the normal component first.
            self._sensor_data[:, columns] = force_on_ground

    def _apply_actuator_delay(self) -> Tensor:
        """Record the current `ctrl`, and return it after each world's delay, `(num_worlds, actuators)`."""
        self._ctrl_history = torch.cat((self.get_data_field("ctrl")[:, None], self._ctrl_history[:, :-1]), 1)
        delay_steps = (self.get_model_field("actuator_delay") / self.model.opt.timestep)[:, None]
        sample_ages = torch.arange(self._ctrl_history.shape[1])[:, None]
        interpolation_weights = (1 - (delay_steps - sample_ages).abs()).relu()
        return (interpolation_weights * self._ctrl_history).sum(1)

    def _compute_servo_targets(self) -> np.ndarray:
        """Return the backend's position targets for one physics step, `(num_worlds, actuators + mocap bodies)`.

        The backend's servos have the same gains in all worlds. At these targets they produce each world's own torque,
        with its randomized gains, delay and limits.
        """
        model = self.model
        ctrl = self._apply_actuator_delay()
        dof_ids = model.jnt_dofadr[self._servo_joint_ids]
        joint_pos = self.get_data_field("qpos")[:, model.jnt_qposadr[self._servo_joint_ids]]
        joint_vel = self.get_data_field("qvel")[:, dof_ids]
        gain = self.get_model_field("actuator_gainprm")[..., 0]
        bias = self.get_model_field("actuator_biasprm")
        torque = gain * ctrl + bias[..., 0] + bias[..., 1] * joint_pos + bias[..., 2] * joint_vel
        torque_range = self.get_model_field("jnt_actfrcrange")[:, self._servo_joint_ids]
        torque = torque.clamp(torque_range[..., 0], torque_range[..., 1])
        self._actuator_torque[:, dof_ids] = torque

        # This solves torque = stiffness * (target - position) - damping * velocity for the target.
        stiffness = model.actuator_gainprm[:, 0]
        damping = -model.actuator_biasprm[:, 2]
        targets = joint_pos.numpy() + (torque.numpy() + damping * joint_vel.numpy()) / stiffness
        return np.concatenate((targets, self.batch.mocap_pos[..., 2]), 1, dtype=np.float32)

    def _reset_diverged_worlds(self) -> None:
        is_finite = np.isfinite(self.batch.qpos).all(1) & np.isfinite(self.batch.ctrl).all(1)
        diverged = self._get_overspeed_mask() | ~is_finite
        if diverged.any():
            self.reset(torch.from_numpy(np.flatnonzero(diverged)))
            self._diverged |= diverged
