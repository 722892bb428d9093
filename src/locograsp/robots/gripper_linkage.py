"""Resolves and validates the linkage between a gripper's fingers."""

import numpy as np

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.robots.description import JointCoupling, JointDescription
from locograsp.robots.dimensions import get_gripper_axis, get_jaw_vertices, make_posed_data
from locograsp.robots.kinematic_tree import MIN_MASS, KinematicTree
from locograsp.robots.robot import ARM, Robot

RANGE_TOLERANCE = 0.02  # of a finger's travel; vendors round their limits
MIN_PARALLEL_COSINE = 0.99
TIP_LENGTH = 0.005  # m


class GripperLinkage:
    """The joints that move with `gripper.joint`.

    That joint may be virtual: it moves no finger itself, and the fingers mimic it. The simulation omits a virtual
    joint, and actuates the first finger instead.

    Attributes:
        fingers: The names of the finger joints. The actuated one is first.
    """

    def __init__(self, tree: KinematicTree, joint: str) -> None:
        """Find the joints of `tree` that are coupled to `joint`. Raise InputError if a coupling is invalid."""
        if joint not in tree.joint_ids:
            raise make_unknown_choice_error("gripper.joint", joint, tree.joint_ids)
        couplings = {name: _find_root_coupling(tree, name) for name in (joint, *tree.joint_ids)}
        root = couplings[joint].leader
        self._couplings = {name: coupling for name, coupling in couplings.items() if coupling.leader == root}
        for name, coupling in self._couplings.items():
            if not coupling.factor:
                raise InputError(f"{name} mimics {root} with a multiplier of 0; give it a multiplier such as 1 or -1")
        self.fingers = list(self._couplings)
        if root in self.fingers and _is_virtual_joint(tree, root, follower_count=len(self.fingers) - 1):
            self.fingers.remove(root)

    def get_coupling(self, follower: str, leader: str) -> JointCoupling:
        """Return the position of the joint `follower` as a function of that of the joint `leader`."""
        factor = self._couplings[follower].factor / self._couplings[leader].factor
        offset = self._couplings[follower].offset - factor * self._couplings[leader].offset
        return JointCoupling(leader, factor, offset)


def _find_root_coupling(tree: KinematicTree, joint: str) -> JointCoupling:
    """Follow a chain of mimic relations to the joint that follows no other."""
    couplings = tree.source.couplings
    coupling = JointCoupling(joint, 1.0, 0.0)
    for _ in range(len(couplings) + 1):
        if coupling.leader not in couplings:
            return coupling
        leader, factor, offset = couplings[coupling.leader]
        coupling = JointCoupling(leader, coupling.factor * factor, coupling.compute_position(offset))
    raise InputError(f"{tree.source.path}: the mimic relations of {joint} form a cycle; remove one")


def _is_virtual_joint(tree: KinematicTree, joint: str, follower_count: int) -> bool:
    """Return whether `joint` only drives the `follower_count` joints that mimic it, and is no finger itself."""
    if follower_count == 0 or tree.has_collision_shapes(joint):
        return False
    is_massless = tree.model.body_subtreemass[tree.get_joint_body(joint)] < MIN_MASS
    return is_massless or follower_count > 1


def check_no_unlinked_finger(tree: KinematicTree, finger: str) -> None:
    """Refuse a single-finger gripper whose palm has a second joint of the same type with a parallel axis."""
    finger_id = tree.joint_ids[finger]
    arm_joints = tree.get_ancestor_joints(finger)
    for name, joint_id in tree.joint_ids.items():
        is_sibling = name != finger and tree.get_ancestor_joints(name) == arm_joints
        is_parallel = abs(tree.data.xaxis[finger_id] @ tree.data.xaxis[joint_id]) > MIN_PARALLEL_COSINE
        is_same_type = tree.model.jnt_type[finger_id] == tree.model.jnt_type[joint_id]
        if is_sibling and is_parallel and is_same_type and tree.has_collision_shapes(name):
            raise InputError(
                f"the finger joint {name} is not linked to gripper.joint {finger}; "
                "add a URDF mimic or an MJCF joint equality, or make the joint fixed"
            )


def check_follower_range(
    follower: JointDescription, coupling: JointCoupling, open_position: float, closed_position: float
) -> None:
    """Refuse a coupling that drives the second finger out of its joint range. The positions are the leader's."""
    tolerance = RANGE_TOLERANCE * abs(coupling.factor * (open_position - closed_position))
    lower, upper = follower.range
    for key, leader_position in (("open", open_position), ("closed", closed_position)):
        position = coupling.compute_position(leader_position)
        if not lower - tolerance <= position <= upper + tolerance:
            raise InputError(
                f"gripper.{key} drives {follower.name} to {position:g}, outside its range [{lower:g}, {upper:g}]; "
                f"correct the multiplier ({coupling.factor:g}) or offset ({coupling.offset:g}) of its mimic"
            )


def _compute_jaw_positions(robot: Robot, closed: bool) -> np.ndarray:
    """Return a point of each jaw in the world frame, `(2, 3)`: a finger's centroid, or a fixed jaw's tip."""
    data = make_posed_data(robot, closed)
    first_jaw, second_jaw = get_jaw_vertices(robot, data)
    if not robot.arm.followers:
        depths = first_jaw @ get_gripper_axis(data)
        first_jaw = first_jaw[depths > depths.max() - TIP_LENGTH]
    return np.array([first_jaw.mean(0), second_jaw.mean(0)])


def check_opening_direction(robot: Robot) -> None:
    """Refuse a gripper whose jaws do not move apart from `gripper.closed` to `gripper.open`."""
    open_positions = _compute_jaw_positions(robot, closed=False)
    closed_positions = _compute_jaw_positions(robot, closed=True)
    midpoints = (open_positions + closed_positions) / 2
    first_travel, second_travel = (open_positions - closed_positions) @ (midpoints[1] - midpoints[0])
    if robot.arm.followers and first_travel * second_travel > 0:
        leader, follower = (jaw.removeprefix(ARM) for jaw in robot.arm.jaws)
        raise InputError(f"{follower} moves in the same direction as {leader}; negate the multiplier of its mimic")
    if second_travel < first_travel:
        raise InputError("the jaws are further apart at gripper.closed than at gripper.open; swap the two values")
