"""Range checks for every numeric value of a training configuration."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from locograsp.control.end_effector_action import BASE_TYPES
from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.training.config.keys import is_under

MAX_WORLDS_PER_PROCESS = 65_536
MAX_ROLLOUT_STEPS_PER_PROCESS = 1 << 22  # num_worlds times horizon; the paper's largest rollout has 245,760
# The options whose classes the stages share. The table below applies to them even if a task's own names differ.
SHARED_KEYS = (
    "seed_everything",
    "save_every",
    "videos",
    "trainer.max_epochs",
    "model.lr",
    "model.ppo",
    "model.sac",
    "model.imitation",
    "model.commander",
    "data.sim",
    "data.seed",
    "data.num_worlds",
    "data.horizon",
    "data.replay_size",
    "data.task.randomisation",
)


@dataclass(frozen=True)
class Interval:
    """A range of accepted values. It includes `high`, and includes `low` unless `excludes_low` is set."""

    low: float
    high: float
    excludes_low: bool = False

    def __contains__(self, value: float) -> bool:
        """Return whether `value` is in the range, which NaN never is."""
        if self.excludes_low and value == self.low:
            return False
        return self.low <= value <= self.high

    def __str__(self) -> str:
        """Describe the range for an error message."""
        return f"{'above' if self.excludes_low else 'at least'} {self.low:,} and at most {self.high:,}"


# The first entry with a pattern that matches the end of a key applies. Any other number is a physical magnitude.
_DEFAULT_INTERVAL = Interval(0, 1000)
_INTERVALS = (
    (Interval(-(10**6), 10**6), "task.rewards.*"),
    (Interval(0, 255), "looks.colours.* looks.noise"),
    (Interval(0, 2**32 - 1), "seed_everything data.seed"),
    (Interval(0, 10**9), "save_every replay_size"),
    (Interval(0, 10**9, excludes_low=True), "label_limit"),
    (Interval(1, 10**9), "max_epochs every num_worlds"),
    (Interval(0, 10**5), "videos perception.*updates"),
    (Interval(1, 10**6), "updates batch_size num_objects max_contacts max_constraints"),
    (Interval(1, 8192), "*hidden convolutions latent *features floors horizon epochs minibatches tasks"),
    (Interval(1, 1024), "width"),
    (Interval(1, 54), "frames pooling control_ratio"),
    (Interval(0, 1, excludes_low=True), "lr *_lr timestep target_rate objects_share glide gain"),
    (
        Interval(0, 1),
        "*share *_from *_until alone hand_over ramp *drives discount gae_lambda ppo.clip stretch zoom "
        "hue floor_saturation tint shade blur dead_zone",
    ),
    (Interval(0, 10**5, excludes_low=True), "time_limit"),
    (
        Interval(0, 1000, excludes_low=True),
        "ppo.noise network.noise sac.target_noise kl_target dispersion gait_frequency mass cube_mass far radius "
        "motor_strength arm_gains joint_step position_step",
    ),
    (Interval(-1, 1), "fixed_side"),
    (
        Interval(-1000, 1000),
        "*_low *_high centre_h elevation azimuth pitch_offset object_along object_across straddle crouch_pitch "
        "grasp.pitch grasp.roll grasp.skew grasp.clearance grasp.depth grasp.overshoot",
    ),
)
_LAYER_LISTS = "*hidden convolutions"
_LIST_LENGTHS = {"goal_low": 6, "goal_high": 6, "arm_low": 6, "arm_high": 6}


def _matches_any_pattern(key: str, patterns: str) -> bool:
    return any(fnmatchcase(f".{key}", f"*.{pattern}") for pattern in patterns.split())


def get_interval(key: str) -> Interval:
    """Return the range of the numbers under the dotted `key`."""
    return next(
        (interval for interval, patterns in _INTERVALS if _matches_any_pattern(key, patterns)), _DEFAULT_INTERVAL
    )


def _iterate_numbers(value: Any) -> Iterator[float]:
    if isinstance(value, list | tuple):
        for element in value:
            yield from _iterate_numbers(element)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield value


def _check_list(key: str, value: list[Any]) -> None:
    name = key.rpartition(".")[2]
    if name in _LIST_LENGTHS and len(value) != _LIST_LENGTHS[name]:
        raise InputError(f"--{key} is {value}; give {_LIST_LENGTHS[name]} numbers")
    if name == "convolutions" and any(len(layer) != 3 for layer in value):
        raise InputError(f"--{key} is {value}; give [channels, kernel, stride] for each layer")
    if _matches_any_pattern(key, _LAYER_LISTS):
        if not value:
            raise InputError(f"--{key} is empty; give at least one layer")
    elif len(value) == 2 and not _matches_any_pattern(key, "colours.*") and value[0] > value[1]:
        raise InputError(f"--{key} is {value}; give the lower bound first")


def _check_finite_values(values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if not all(math.isfinite(number) for number in _iterate_numbers(value)):
            raise InputError(f"--{key} is {value}; it must be finite")


def _check_related_values(values: Mapping[str, Any], process_count: int) -> None:
    for key, low in values.items():
        high_key = f"{key.removesuffix('_low')}_high"
        if key.endswith("_low") and isinstance(low, list):
            high = values[high_key]
            if any(lower > upper for lower, upper in zip(low, high, strict=True)):
                raise InputError(f"--{key} is {low}; no element may exceed that of --{high_key}, {high}")
    if "model.vision.near" in values and values["model.vision.near"] >= values["model.vision.far"]:
        near = values["model.vision.near"]
        far = values["model.vision.far"]
        raise InputError(f"--model.vision.near is {near}; it must be below --model.vision.far, {far}")
    if "data.num_worlds" not in values:
        return
    world_count = values["data.num_worlds"]
    if world_count > MAX_WORLDS_PER_PROCESS * process_count:
        raise InputError(
            f"--data.num_worlds is {world_count}; it must be at most {MAX_WORLDS_PER_PROCESS:,} for each process"
        )
    step_count = world_count * values["data.horizon"]
    if step_count > MAX_ROLLOUT_STEPS_PER_PROCESS * process_count:
        raise InputError(
            f"--data.num_worlds times --data.horizon is {step_count:,}; "
            f"it must be at most {MAX_ROLLOUT_STEPS_PER_PROCESS:,} for each process"
        )


def check_value_ranges(values: Mapping[str, Any], process_count: int = 1, has_ranges_by_name: bool = True) -> None:
    """Raise an InputError that names the first option whose value is not finite or is out of range.

    Args:
        values: The configuration, by dotted key.
        process_count: The number of ranks that share the worlds.
        has_ranges_by_name: If false, the options outside `SHARED_KEYS` need only be finite.
    """
    if not has_ranges_by_name:
        _check_finite_values(values)
        values = {key: value for key, value in values.items() if is_under(key, SHARED_KEYS)}
    if isinstance(values.get("seed_everything"), bool):
        raise InputError(f"--seed_everything is {values['seed_everything']}; give an integer")
    for key, value in values.items():
        if key.startswith("trainer.") and key != "trainer.max_epochs":
            continue
        interval = get_interval(key)
        if any(number not in interval for number in _iterate_numbers(value)):
            subject = "each element" if isinstance(value, list) else "it"
            raise InputError(f"--{key} is {value}; {subject} must be {interval}")
        if isinstance(value, list) and key.startswith(("model.", "data.")):
            _check_list(key, value)
        if key in ("model.base", "model.commander.base") and value not in BASE_TYPES:
            raise make_unknown_choice_error(f"--{key}", value, BASE_TYPES)
    _check_related_values(values, process_count)
