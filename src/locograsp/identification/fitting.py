"""Fits the parameters of a chain's joints to its log, by bounded nonlinear least squares on the position error."""

import math
from dataclasses import astuple

import numpy as np
from mujoco import minimize

from locograsp.identification.chain_simulator import DELAY, ChainSimulator
from locograsp.identification.chains import KinematicChain
from locograsp.robots.joint_parameters import MAX_COEFFICIENT, MAX_DELAY_S, JointParameters

# The optimizer's unit of each parameter is the value at which it matters about as much as these.
TIME_SCALE_S = 0.02
FRICTION_SCALE = 0.05  # of the torque that the standard deviation of the motion would cause as a position error
INITIAL_GUESS = (0.5, 0.5, 0.5, 0.25)  # in those units
# In slow motion, delay and damping cause the same lag. The joints of a chain share a bus, so a difference between their
# delays of 10 ms costs as much as an error of 1% of a joint's motion.
DELAY_SPREAD_WEIGHT = 1.0  # 1/s
LIMIT_MARGIN = 0.1  # of a joint's range
FINITE_DIFFERENCE_STEP = 1e-3  # It is large, because dry friction makes the error rough.
STEP_TOLERANCE = 2e-3
MAX_ITERATIONS = 30


def fit_chain(chain: KinematicChain, simulator: ChainSimulator, sample_count: int) -> dict[str, JointParameters]:
    """Return the parameters with which `simulator` best reproduces the first `sample_count` samples of `chain`."""
    measured_pos = np.stack([signals.pos[:sample_count] for signals in chain.signals.values()], axis=1)
    motion_std = measured_pos.std(axis=0)
    stiffness = np.array([signals.stiffness for signals in chain.signals.values()])
    units = np.stack(
        (
            stiffness * TIME_SCALE_S**2,
            stiffness * TIME_SCALE_S,
            stiffness * motion_std * FRICTION_SCALE,
            np.full_like(stiffness, TIME_SCALE_S),
        ),
        axis=1,
    )

    is_free = np.stack([_find_free_samples(chain, joint)[:sample_count] for joint in chain.signals], axis=1)
    sample_weights = is_free / motion_std / math.sqrt(sample_count)

    def compute_residuals(points: np.ndarray) -> np.ndarray:
        """Map `(parameters, points)` to `(residuals, points)`. Each joint's error is relative to its own motion."""
        parameter_sets = points.T.reshape(-1, *units.shape) * units
        errors = sample_weights * (simulator.simulate_positions(parameter_sets, sample_count) - measured_pos)
        delays = parameter_sets[..., DELAY]
        delay_spread = DELAY_SPREAD_WEIGHT * (delays - delays.mean(axis=1, keepdims=True))
        return np.concatenate((errors.reshape(len(parameter_sets), -1), delay_spread), axis=1).T

    max_values = astuple(JointParameters(MAX_COEFFICIENT, MAX_COEFFICIENT, MAX_COEFFICIENT, MAX_DELAY_S))
    solution, _ = minimize.least_squares(
        np.tile(INITIAL_GUESS, len(units)),
        compute_residuals,
        bounds=(np.zeros(units.size), (max_values / units).ravel()),
        eps=FINITE_DIFFERENCE_STEP,
        xtol=STEP_TOLERANCE,
        max_iter=MAX_ITERATIONS,
        verbose=minimize.Verbosity.SILENT,
    )
    rows = np.minimum(solution.reshape(units.shape) * units, max_values).tolist()
    return {joint: JointParameters(*row) for joint, row in zip(chain.signals, rows, strict=True)}


def _find_free_samples(chain: KinematicChain, joint: str) -> np.ndarray:
    """Return the samples to fit. Near a limit that the target reaches, the real stop may not be at the model's."""
    low, high = chain.machine.tree.model.joint(joint).range
    pos = chain.signals[joint].pos
    if low == high:  # The joint has no limits.
        return np.ones(len(pos), bool)
    margin = LIMIT_MARGIN * (high - low)
    setpoint = np.interp(chain.log.time, chain.log.setpoint_time, chain.signals[joint].setpoint)
    is_pressed = (setpoint <= low) | (setpoint >= high)
    if not is_pressed.any():
        return ~is_pressed
    return (np.minimum(pos, setpoint) > low + margin) & (np.maximum(pos, setpoint) < high - margin)
