"""VBC's published results, and the conditions under which an evaluation is comparable with them."""

from collections.abc import Sequence
from math import isclose

from locograsp.control.end_effector_action import EndEffectorDeltaAction
from locograsp.objects.asset import ObjectAsset
from locograsp.policies.policy import Policy
from locograsp.tasks.reporting import PaperComparison, explain_differences, find_robot_differences

VBC_ROBOT = "b1_z1"
VBC_OBJECT_MASS = 0.1  # kg
# The objects behind each column of VBC's Table I.
VBC_OBJECTS = {
    "ball": {"plastic_apple", "plastic_lemon", "plastic_orange", "plastic_peach"},
    "long_box": {"sugar_box"},
    "square_box": {"blue_tea_box", "mug", "pink_tea_box"},
    "bottle": {"lipton_tea", "potato_chip_1", "repellent", "shampoo"},
    "cup": {"blue_cup", "green_cup", "orange_cup"},
    "bowl": {"bowl", "doraemon_bowl", "green_bowl", "yellow_bowl"},
    "drill": {"power_drill"},
}
# VBC's Table I, in the order of VBC_OBJECTS.
VBC_SUCCESS_RATES = {
    "vbc/teacher": (0.891, 0.928, 0.819, 0.763, 0.891, 0.781, 0.840),
    "vbc/student": (0.554, 0.286, 0.800, 0.566, 0.680, 0.590, 0.533),
}


def compare_with_vbc(
    policy: Policy, objects: Sequence[ObjectAsset], episode_count: int, is_simplified: bool
) -> PaperComparison:
    """Return VBC's Table I if the evaluation used the paper's robot, task and objects."""
    differences = find_robot_differences(policy, VBC_ROBOT)
    action_term = policy.get_environment_modules().action_term
    assert isinstance(action_term, EndEffectorDeltaAction)
    if action_term.config.base != "legs":
        differences.append(f"the policy is a baseline (base={action_term.config.base})")
    elif policy.stage not in VBC_SUCCESS_RATES:
        differences.append(f"the paper has no {policy.stage} policy")
    if not _matches_vbc_objects(objects):
        differences.append("the objects are not the paper's")
    elif episode_count < len(objects):
        differences.append(f"only {episode_count} of the {len(objects)} objects were tried")
    if is_simplified:
        differences.append("the physics is simplified")
    if differences:
        return explain_differences(differences)
    return PaperComparison(
        "The paper's success rates, beside each category below, come from another simulator and from objects that "
        "its policies were trained on.",
        {"by_category": dict(zip(VBC_OBJECTS, VBC_SUCCESS_RATES[policy.stage], strict=True))},
    )


def _matches_vbc_objects(objects: Sequence[ObjectAsset]) -> bool:
    scored_objects = [asset for asset in objects if asset.category in VBC_OBJECTS]
    actual_names = {(asset.category, asset.name) for asset in scored_objects}
    expected_names = {(category, name) for category, names in VBC_OBJECTS.items() for name in names}
    has_expected_masses = all(isclose(asset.mass, VBC_OBJECT_MASS) for asset in scored_objects)
    return has_expected_masses and actual_names == expected_names
