"""Converts files of released formats to the present ones, in memory. No other module knows an earlier format.

| Released format | Present format | Conversion |
| --- | --- | --- |
| Policy file 1 | 2 | `migrate_policy_file_1` |
| Run checkpoint 1 | 2 | `migrate_run_checkpoint_1` |
| Export 2, recording 1, object set 1 | The same | None is needed. |

The names and numbers here describe those formats, so they never change with the code.
"""

import hashlib
import math
from collections.abc import Mapping
from typing import Any

from torch import Tensor

Header = dict[str, Any]
Tensors = dict[str, Tensor]

# For each stage of format 1: the policy type, the task id, and the config field that each `blueprint` part becomes.
_DEPTH_STUDENT_FIELDS = {"low_level": "low_level", "commander": "action", "vision": "perception", "student": "network"}
_FORMAT_1_STAGES = {
    "vbc/low_level": ("low_level", "tracking", {"low_level": "low_level"}),
    "slim/low_level": ("low_level", "tracking", {"low_level": "low_level"}),
    "vbc/shape_encoder": ("shape_encoder", "shapes", {"shape_encoder": "shape_encoder"}),
    "vbc/teacher": (
        "shape_teacher",
        "pick",
        {"low_level": "low_level", "commander": "action", "shape_encoder": "shape_encoder", "teacher": "network"},
    ),
    "vbc/student": ("depth_student", "pick", _DEPTH_STUDENT_FIELDS),
    "vbc/end_to_end": ("depth_student", "pick", _DEPTH_STUDENT_FIELDS),
    "slim/teacher": (
        "subtask_teacher",
        "place",
        {"low_level": "low_level", "joint_commander": "action", "experts": "network"},
    ),
    "slim/student": (
        "segmentation_student",
        "place",
        {"low_level": "low_level", "joint_commander": "action", "sighting": "perception", "experts": "network"},
    ),
}
_FORMAT_1_PRIVILEGED_SIZES = {"shape_teacher": 45, "subtask_teacher": 27}
_FORMAT_1_CAMERA_KEYS = {"depth_student": "sight", "segmentation_student": "viewpoint"}
_FORMAT_1_DEFAULT_CAMERA_RANDOMIZATION = {"shift": 0.01, "turn": math.radians(2)}

# The segments of format 1's tensor names, in the order in which sibling modules and tensors were registered.
_FORMAT_1_SEGMENT_ORDER = """
    default leg_limits top_velocity rest_goal goal_step goal_limits arm_limits arm legs gait actor
    terms axes tool limits max_step weights biases damping masses centres hips_b reach stance_h stiffness offsets
    powers on_trunk ups lefts windows heights mount_pos mount_rot upper network stem down context up head
    free fixed normaliser mean variance count history_encoder frame over_time shape eyes body
    fine coarse whole layers weight bias
    low_level commander sighting experts shape_encoder teacher vision student
""".split()  # noqa: SIM905

_FORMAT_1_PART_NAMES = {
    "commander": "action_term",
    "sighting": "perception",
    "vision": "perception",
    "experts": "actor_network",
    "teacher": "actor_network",
    "student": "actor_network",
}
_FORMAT_1_SEGMENT_NAMES = {
    "default": "default_joint_pos",
    "leg_limits": "leg_joint_limits",
    "top_velocity": "max_velocity",
    "rest_goal": "default_goal",
    "terms": "transform_terms",
    "axes": "joint_axes",
    "tool": "tool_transform",
    "limits": "joint_limits",
    "max_step": "max_joint_step",
    "masses": "link_masses",
    "centres": "link_centers",
    "reach": "thigh_offset",
    "offsets": "phase_offsets",
    "powers": "ray_products",
    "upper": "upper_triangle_selector",
    "ups": "row_bearings",
    "lefts": "column_bearings",
    "windows": "window_radii",
    "heights": "center_heights",
    "free": "learned_mask",
    "fixed": "fixed_actions",
    "normaliser": "normalizer",
    "frame": "frame_encoder",
    "over_time": "temporal_encoder",
    "shape": "shape_mlp",
    "eyes": "image_encoder",
    "body": "mlp",
    "experts": "mlp",
    "value": "mlp",
    "layers": "mlp",
    "whole": "global_mlp",
}


def migrate_policy_file_1(header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> tuple[Header, Tensors]:
    """Convert the header and tensors of a policy file from format 1 to format 2."""
    parts = header["blueprint"]
    type_id, task_id, field_names = _FORMAT_1_STAGES[parts["stage"]]
    config = {field_name: parts[part_name] for part_name, field_name in field_names.items()}
    config["task_id"] = task_id
    config["stage"] = parts["stage"]
    config["robot"] = parts["robot"]
    config["robot_description"] = parts.get("description", "")
    if type_id in _FORMAT_1_PRIVILEGED_SIZES:
        config["privileged_size"] = _FORMAT_1_PRIVILEGED_SIZES[type_id]
    if type_id in _FORMAT_1_CAMERA_KEYS:
        config["camera_tolerance"] = _read_camera_tolerance(header["record"], _FORMAT_1_CAMERA_KEYS[type_id])
    if type_id == "subtask_teacher":
        config["behavior_priors"] = _read_behavior_priors(tensors)
    migrated_header = {
        "format": 2,
        "type": type_id,
        "config": config,
        "fingerprint": _compute_format_1_fingerprint(tensors),
        "training": header["record"],
    }
    return migrated_header, {_rename_policy_tensor(name): tensor for name, tensor in tensors.items()}


def _rename_policy_tensor(name: str) -> str:
    part_name, _, module_path = name.partition(".")
    return f"{_FORMAT_1_PART_NAMES.get(part_name, part_name)}.{_rename_module_tensor(module_path)}"


def _rename_module_tensor(name: str) -> str:
    segments = name.replace("arm.weights", "arm.error_weights").split(".")
    return ".".join(_FORMAT_1_SEGMENT_NAMES.get(segment, segment) for segment in segments)


def _read_camera_tolerance(record: Mapping[str, Any], key: str) -> dict[str, float]:
    task_config = record.get("recipe", {}).get("data", {}).get("task", {})
    randomization = task_config.get(key, _FORMAT_1_DEFAULT_CAMERA_RANDOMIZATION)
    return {"shift_m": randomization["shift"], "turn_rad": randomization["turn"]}


def _read_behavior_priors(tensors: Mapping[str, Tensor]) -> list[list[float | None]]:
    learned_rows = tensors["experts.free"].squeeze(1).tolist()
    fixed_rows = tensors["experts.fixed"].squeeze(1).tolist()
    return [
        [None if is_learned else value for is_learned, value in zip(learned_row, fixed_row, strict=True)]
        for learned_row, fixed_row in zip(learned_rows, fixed_rows, strict=True)
    ]


def _compute_format_1_fingerprint(tensors: Mapping[str, Tensor]) -> str:
    """Hash the tensors in their registration order, as the exports and recordings of that policy did."""

    def get_registration_order(name: str) -> list[int]:
        return [int(part) if part.isdecimal() else _FORMAT_1_SEGMENT_ORDER.index(part) for part in name.split(".")]

    digest = hashlib.sha256()
    for name in sorted(tensors, key=get_registration_order):
        digest.update(tensors[name].numpy().tobytes())
    return digest.hexdigest()[:16]


# Run checkpoints. A stage's tensors were stored under every attribute that reached them, and these held the duplicates.
_FORMAT_1_DUPLICATE_MODULES = ("network", "actor", "critic", "estimator", "mean", "expert")
_FORMAT_1_POLICY_MODULES = ("policy", "teacher")
_FORMAT_1_STAGE_PREFIXES = {
    "network.module.1.module": "category_head",
    "network.module.2.module": "descriptor_head",
    "privileged_encoder": "privileged_encoder",
    "rate_share": "ppo_networks.adaptive_lr_factor",
    "noise.log_scale": "ppo_networks.noise.log_std",
    "value": "ppo_networks.critic",
    "critics": "sac_networks.critics",
    "targets": "sac_networks.target_critics",
    "log_temperature": "sac_networks.log_temperature",
    "active": "sac_networks.active_mask",
}
_FORMAT_1_DATA_KEYS = ("TrackingRollouts", "ShapeBatches", "PickRollouts", "PlaceRollouts")
_FORMAT_1_REPLAY_COLUMNS = {"following": "next_inputs"}


def migrate_run_checkpoint_1(checkpoint: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a run checkpoint from format 1 to format 2.

    The optimizer's state and Lightning's iteration counters are kept as they are, because both formats order the
    parameters alike.
    """
    migrated = dict(checkpoint)
    migrated["locograsp"] = {"options": {}, "choices": {}, "class_options": [], **checkpoint["locograsp"], "format": 2}

    migrated["state_dict"] = {}
    for name, tensor in checkpoint["state_dict"].items():
        new_name = _rename_stage_tensor(name)
        if new_name is not None:
            migrated["state_dict"][new_name] = tensor

    migrated["callbacks"] = dict(checkpoint["callbacks"])
    migrated["callbacks"]["training_time"] = migrated["callbacks"].pop("RunKeeper")

    (data_key,) = (key for key in _FORMAT_1_DATA_KEYS if key in checkpoint)
    data_state = migrated.pop(data_key)
    replay = {
        name: {_FORMAT_1_REPLAY_COLUMNS.get(key, key): column for key, column in columns.items()}
        for name, columns in data_state.get("replays", {}).items()
    }
    migrated["data"] = {"step_count": data_state["steps"], "replay": replay}
    return migrated


def _rename_stage_tensor(name: str) -> str | None:
    """Return the name of a stage's tensor in format 2, or None if it is a duplicate."""
    module_name, _, module_path = name.partition(".")
    if module_name in _FORMAT_1_POLICY_MODULES:
        return f"{module_name}.{_rename_policy_tensor(module_path)}"
    for prefix, new_prefix in _FORMAT_1_STAGE_PREFIXES.items():
        if name == prefix or name.startswith(f"{prefix}."):
            return new_prefix + _rename_module_tensor(name.removeprefix(prefix))
    if module_name in _FORMAT_1_DUPLICATE_MODULES:
        return None
    raise KeyError(name)
