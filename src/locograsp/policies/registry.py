"""The policy types, by the id that a policy file stores."""

from locograsp.errors import InputError
from locograsp.policies.policy import Policy
from locograsp.policies.types.depth_student import DepthStudentPolicy
from locograsp.policies.types.low_level import LowLevelPolicy
from locograsp.policies.types.segmentation_student import SegmentationStudentPolicy
from locograsp.policies.types.shape_encoder import ShapeEncoderPolicy
from locograsp.policies.types.shape_teacher import ShapeTeacherPolicy
from locograsp.policies.types.subtask_teacher import SubtaskTeacherPolicy
from locograsp.utils.plugins import load_entry_point

ENTRY_POINT_GROUP = "locograsp.policy_types"
_BUILTIN_CLASSES: tuple[type[Policy], ...] = (
    LowLevelPolicy,
    ShapeEncoderPolicy,
    ShapeTeacherPolicy,
    DepthStudentPolicy,
    SubtaskTeacherPolicy,
    SegmentationStudentPolicy,
)
BUILTIN_POLICY_TYPES = {policy_class.type_id: policy_class for policy_class in _BUILTIN_CLASSES}


def get_policy_class(type_id: str) -> type[Policy]:
    """Return the built-in or installed policy class with this id."""
    if type_id in BUILTIN_POLICY_TYPES:
        return BUILTIN_POLICY_TYPES[type_id]
    policy_class = load_entry_point(ENTRY_POINT_GROUP, type_id, "policy type", BUILTIN_POLICY_TYPES)
    if not (isinstance(policy_class, type) and issubclass(policy_class, Policy)):
        raise InputError(f"the entry point {type_id!r} of {ENTRY_POINT_GROUP} must be a subclass of Policy")
    return policy_class
