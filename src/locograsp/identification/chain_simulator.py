"""Replays the log of a chain in MuJoCo, open loop from its first state."""

import copy
import math

import mujoco
import numpy as np
from mujoco import rollout

from locograsp.identification.chains import KinematicChain
from locograsp.sim.scene import INTEGRATOR

TIMESTEP_S = 0.005  # as in every evaluation, because the fitted values absorb the integrator's own lag
STATE_SPEC = mujoco.mjtState.mjSTATE_FULLPHYSICS
QPOS_STATE_OFFSET = 1  # The state begins with the time.
# The columns of a parameter array, in the order of the fields of `JointParameters`.
ARMATURE, DAMPING, FRICTION, DELAY = range(4)


class ChainSimulator:
    """Simulates one chain under its logged setpoints, with many sets of parameters at once."""

    def __init__(self, chain: KinematicChain, thread_count: int) -> None:
        """Build the model of `chain`, and its state at the first sample."""
        spec = chain.build_spec()
        spec.option.timestep = TIMESTEP_S
        spec.option.integrator = INTEGRATOR
        self._model = spec.compile()
        self._time = chain.log.time
        self._thread_data = [mujoco.MjData(self._model) for _ in range(thread_count)]
        # Every joint has one degree of freedom, so these index both `qpos` and the `dof_` arrays.
        self._dof_ids = self._model.actuator_trnid[:, 0]
        self._initial_state = self._make_initial_state(chain)

        # The mean of a held setpoint over any interval is the difference of its integral, which is exact between
        # these knots. The first and last setpoints are held beyond the log.
        setpoint_time = chain.log.setpoint_time
        self._knot_time = np.concatenate(([setpoint_time[0] - 1], setpoint_time[1:], [setpoint_time[-1] + 1]))
        setpoints = np.array([signals.setpoint for signals in chain.signals.values()])
        integrals = np.cumsum(setpoints * np.diff(self._knot_time), axis=1)
        self._setpoint_integrals = np.pad(integrals, ((0, 0), (1, 0)))

    def simulate_positions(self, parameter_sets: np.ndarray, sample_count: int) -> np.ndarray:
        """Return the joint positions at the first `sample_count` samples of the log, `(sets, sample_count, joints)`.

        Args:
            parameter_sets: The fields of each joint's `JointParameters`, `(sets, joints, 4)`.
            sample_count: The number of samples to simulate.
        """
        sample_time = self._time[:sample_count]
        step_time = TIMESTEP_S * np.arange(math.ceil(sample_time[-1] / TIMESTEP_S) + 1)
        models = [self._make_model(parameters) for parameters in parameter_sets]
        controls = [self._compute_controls(step_time, parameters[:, DELAY]) for parameters in parameter_sets]
        states, _ = rollout.rollout(models, self._thread_data, self._initial_state, np.array(controls))

        positions = np.empty((len(parameter_sets), sample_count, len(self._dof_ids)))
        for joint_index, column in enumerate(QPOS_STATE_OFFSET + self._dof_ids):
            for set_index, set_states in enumerate(states):
                step_positions = np.append(self._initial_state[column], set_states[:, column])
                positions[set_index, :, joint_index] = np.interp(sample_time, step_time, step_positions)
        return positions

    def _make_initial_state(self, chain: KinematicChain) -> np.ndarray:
        data = mujoco.MjData(self._model)
        data.qpos[self._dof_ids] = [signals.pos[0] for signals in chain.signals.values()]
        data.qvel[self._dof_ids] = [signals.vel[0] for signals in chain.signals.values()]
        for follower, coupling in chain.machine.tree.source.couplings.items():
            if coupling.leader in chain.signals:
                data.joint(follower).qpos = coupling.compute_position(chain.signals[coupling.leader].pos[0])
        state = np.empty(mujoco.mj_stateSize(self._model, STATE_SPEC))
        mujoco.mj_getState(self._model, data, state, STATE_SPEC)
        return state

    def _make_model(self, parameters: np.ndarray) -> mujoco.MjModel:
        model = copy.copy(self._model)
        model.dof_armature[self._dof_ids] = parameters[:, ARMATURE]
        model.dof_damping[self._dof_ids] = parameters[:, DAMPING]
        model.dof_frictionloss[self._dof_ids] = parameters[:, FRICTION]
        mujoco.mj_setConst(model, self._thread_data[0])
        return model

    def _compute_controls(self, step_time: np.ndarray, delays: np.ndarray) -> np.ndarray:
        """Return the mean of each delayed setpoint over each physics step, `(steps, joints)`."""
        columns = []
        for integral, delay in zip(self._setpoint_integrals, delays, strict=True):
            columns.append(np.diff(np.interp(step_time - delay, self._knot_time, integral)) / TIMESTEP_S)
        return np.stack(columns, axis=1)
