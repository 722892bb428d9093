"""Identifies every logged joint of a machine, and scores the result on data that the fit did not use."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from locograsp.errors import InputError
from locograsp.identification.actuator_log import ActuatorLog
from locograsp.identification.chain_simulator import ChainSimulator
from locograsp.identification.chains import KinematicChain, Machine, split_into_chains
from locograsp.identification.csv_log import read_csv_log
from locograsp.identification.excitation import select_excited_joints
from locograsp.identification.fitting import fit_chain
from locograsp.identification.recording_log import read_recording_log
from locograsp.robots.joint_parameters import JointParameters
from locograsp.utils.cpu_threads import count_allowed_cores

FITTED_FRACTION = 0.7  # of a log that has no other for validation


class JointComparison(NamedTuple):
    """One joint's positions over the validation log, each `(samples,)`, in rad or m.

    Attributes:
        measured: The real joint's.
        identified: Simulated with the identified parameters.
        baseline: Simulated with the parameters that the model had.
        is_gripper: Whether the joint is a gripper's, which the overall errors leave out.
        is_prismatic: Whether the positions are in m.
    """

    measured: np.ndarray
    identified: np.ndarray
    baseline: np.ndarray
    is_gripper: bool
    is_prismatic: bool


@dataclass(frozen=True)
class Identification:
    """The identified parameters, and how well they predict.

    Attributes:
        parameters: The parameters of each joint.
        unexcited_joints: The gripper's joints that were logged, but moved too little to be identified.
        time: The time of each sample of the validation log, `(samples,)`, in s.
        first_held_out_index: The first of those samples that the fit did not use.
        comparisons: The positions of each joint in the validation log.
    """

    parameters: dict[str, JointParameters]
    unexcited_joints: list[str]
    time: np.ndarray
    first_held_out_index: int
    comparisons: dict[str, JointComparison]

    def compute_metrics(self) -> dict[str, Any]:
        """Return the held-out errors overall, and each joint's with its parameters, as JSON values."""
        joints: dict[str, dict[str, float]] = {joint: asdict(values) for joint, values in self.parameters.items()}
        for joint, comparison in self.comparisons.items():
            joints[joint] |= self._compute_errors([comparison])
        scored = [comparison for comparison in self.comparisons.values() if not comparison.is_gripper]
        held_out_s = float(self.time[-1] - self.time[self.first_held_out_index])
        details = {"held_out_s": held_out_s, "joints": joints, "unexcited_joints": self.unexcited_joints}
        return {**self._compute_errors(scored), **details}

    def _compute_errors(self, comparisons: Sequence[JointComparison]) -> dict[str, float]:
        """Return the RMS errors over `comparisons`, which must all be revolute or all prismatic."""
        unit, scale = ("mm", 1000) if comparisons[0].is_prismatic else ("deg", np.degrees(1))
        held_out = slice(self.first_held_out_index, None)
        errors = {
            f"rms_error_{unit}": [(joint.identified - joint.measured)[held_out] for joint in comparisons],
            f"baseline_rms_error_{unit}": [(joint.baseline - joint.measured)[held_out] for joint in comparisons],
        }
        return {key: float(scale * np.sqrt(np.mean(np.square(values)))) for key, values in errors.items()}


def read_actuator_log(path: Path) -> ActuatorLog:
    """Read an MCAP recording, or else a CSV file."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; give a CSV log, or a recording from `locograsp-deploy excite`")
    return read_recording_log(path) if path.suffix.lower() == ".mcap" else read_csv_log(path)


def identify_joints(machine: Machine, log: ActuatorLog, validation_log: ActuatorLog | None = None) -> Identification:
    """Fit to all of `log` and score on `validation_log`. Without that, the end of `log` is held out instead."""
    sample_count = len(log.time) if validation_log else round(FITTED_FRACTION * len(log.time))
    logged_chains = _split_into_scored_chains(machine, log)
    chains = [select_excited_joints(chain, sample_count) for chain in logged_chains]
    validation_chains = logged_chains
    if validation_log:
        validation_chains = _split_into_scored_chains(machine, validation_log)
        _check_validation_log(logged_chains, validation_chains)

    thread_count = count_allowed_cores()
    parameters: dict[str, JointParameters] = {}
    for chain in tqdm(chains, "Fitting", unit="chain", leave=False, disable=None):
        parameters |= fit_chain(chain, ChainSimulator(chain, thread_count), sample_count)
    comparisons: dict[str, JointComparison] = {}
    for chain in validation_chains:
        identified_signals = {joint: signals for joint, signals in chain.signals.items() if joint in parameters}
        comparisons |= _compare_with_simulation(replace(chain, signals=identified_signals), parameters)
    return Identification(
        parameters=parameters,
        unexcited_joints=[joint for chain in logged_chains for joint in chain.signals if joint not in parameters],
        time=(validation_log or log).time,
        first_held_out_index=0 if validation_log else sample_count,
        comparisons=comparisons,
    )


def _split_into_scored_chains(machine: Machine, log: ActuatorLog) -> list[KinematicChain]:
    chains = split_into_chains(machine, log)
    for chain in chains:
        if all(machine.is_gripper(joint) for joint in chain.signals):
            raise InputError(f"{log.path} has {', '.join(chain.signals)} without an arm; log the arm's joints too")
    return chains


def _compare_with_simulation(
    chain: KinematicChain, parameters: Mapping[str, JointParameters]
) -> dict[str, JointComparison]:
    """Replay the whole log of `chain` with `parameters`, and with those of its model."""
    machine = chain.machine
    identified_rows = [astuple(parameters[joint]) for joint in chain.signals]
    baseline_rows = [astuple(machine.get_joint_parameters(joint)) for joint in chain.signals]
    simulator = ChainSimulator(chain, thread_count=1)
    identified, baseline = simulator.simulate_positions(np.array((identified_rows, baseline_rows)), len(chain.log.time))
    return {
        joint: JointComparison(
            signals.pos,
            identified[:, index],
            baseline[:, index],
            machine.is_gripper(joint),
            machine.is_prismatic(joint),
        )
        for index, (joint, signals) in enumerate(chain.signals.items())
    }


def _check_validation_log(chains: Sequence[KinematicChain], validation_chains: Sequence[KinematicChain]) -> None:
    path = chains[0].log.path
    validation_path = validation_chains[0].log.path
    signals = {joint: values for chain in chains for joint, values in chain.signals.items()}
    for chain in validation_chains:
        for joint, values in chain.signals.items():
            if joint not in signals:
                raise InputError(f"{validation_path} has {joint}, which {path} lacks; validate on the same joints")
            if np.array_equal(values.pos, signals[joint].pos):
                raise InputError(f"{validation_path} repeats {path}; give another log, or leave --validate out")
