"""Checks that a log moves each joint enough to identify it."""

from dataclasses import replace

import numpy as np

from locograsp.errors import InputError
from locograsp.identification.chains import KinematicChain

# A joint is excited if it travels this far, and changes between the outer quarters of that travel this often.
MIN_REVOLUTE_TRAVEL = 0.1  # rad
MIN_PRISMATIC_TRAVEL = 0.003  # m
MIN_STROKE_COUNT = 4
MAX_RANGE_EXCESS = 0.5  # of a joint's range, by which a measured position may be outside it


def select_excited_joints(chain: KinematicChain, sample_count: int) -> KinematicChain:
    """Return `chain` without any gripper joint that its first `sample_count` samples do not excite.

    Raises:
        InputError: If another joint is not excited, or any is far outside its range.
    """
    excited_signals = {}
    problems = []
    for joint, signals in chain.signals.items():
        _check_within_range(chain, joint)
        problem = _describe_excitation_problem(chain, joint, sample_count)
        if not problem:
            excited_signals[joint] = signals
        elif not chain.machine.is_gripper(joint):
            problems.append(problem)
    if problems:
        raise InputError(
            f"{chain.log.path} has too little excitation in its first {chain.log.time[sample_count - 1]:.1f} s: "
            f"{', '.join(problems)}; sweep each joint back and forth at a rising frequency"
        )
    return replace(chain, signals=excited_signals)


def _describe_excitation_problem(chain: KinematicChain, joint: str, sample_count: int) -> str:
    """Return what the motion of `joint` lacks, or an empty string."""
    signals = chain.signals[joint]
    pos = signals.pos[:sample_count]
    is_prismatic = chain.machine.is_prismatic(joint)
    min_travel = MIN_PRISMATIC_TRAVEL if is_prismatic else MIN_REVOLUTE_TRAVEL
    travel = min(np.ptp(pos), np.ptp(signals.setpoint))
    if travel < min_travel:
        return f"{joint} or its target travels {travel:.3f} of {min_travel} {'m' if is_prismatic else 'rad'}"
    stroke_count = _count_strokes(pos)
    if stroke_count < MIN_STROKE_COUNT:
        return f"{joint} makes {stroke_count} of {MIN_STROKE_COUNT} strokes"
    return ""


def _check_within_range(chain: KinematicChain, joint: str) -> None:
    low, high = chain.machine.tree.model.joint(joint).range
    margin = MAX_RANGE_EXCESS * (high - low)
    pos = chain.signals[joint].pos
    if margin and (pos.min() < low - margin or pos.max() > high + margin):
        raise InputError(
            f"{chain.log.path}: {joint} is at {pos.min():.3g} to {pos.max():.3g}, and its range is {low:.3g} to "
            f"{high:.3g}; give positions in rad or m, with the model's zero and sign"
        )


def _count_strokes(pos: np.ndarray) -> int:
    """Return how often `pos` passes from the lowest quarter of its travel to the highest, or back."""
    offset = (pos - pos.min()) / np.ptp(pos) - 0.5
    sides = np.sign(offset[abs(offset) > 0.25])
    return int(np.count_nonzero(np.diff(sides)))
