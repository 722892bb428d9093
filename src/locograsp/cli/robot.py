"""The command `locograsp robot check`."""

from pathlib import Path

from locograsp.cli.common import check_image_path
from locograsp.cli.parser import DEFAULT_SYSTEM
from locograsp.evaluation.protocol import make_evaluation_sim
from locograsp.objects.graspability import format_jaw_span
from locograsp.robots import ROBOTS, Robot
from locograsp.robots.dimensions import measure_robot
from locograsp.robots.robot_file import LoadedRobot, load_robot_file
from locograsp.tasks.registry import get_system_task_definition
from locograsp.tasks.standing_test import (
    STANDING_DURATION,
    check_standing_result,
    make_reference_modules,
    run_standing_test,
)
from locograsp.visualization.previews import render_robot_preview
from locograsp_deploy.common.files import write_atomically


def run_robot_check(file: str, picture: Path | None) -> None:
    """Print the robot's joints and dimensions, test whether it stands, and write an image of it to `picture`."""
    robot, links_missing_mesh = LoadedRobot(ROBOTS[file], []) if file in ROBOTS else load_robot_file(Path(file))
    image_path = picture or Path(f"{robot.name}.png")
    check_image_path(image_path)
    _print_joints(robot)
    _print_dimensions(robot)
    if links_missing_mesh:
        print(f"These links' collision meshes are absent, so primitives replace them: {', '.join(links_missing_mesh)}")

    definition = get_system_task_definition(DEFAULT_SYSTEM)
    task, scaling_description = definition.make_standing_scene(make_reference_modules(robot), make_evaluation_sim())
    result = run_standing_test(task)
    print(scaling_description)
    with write_atomically(image_path) as temporary_path:
        render_robot_preview(task, definition.presenter).save(temporary_path, "PNG")
    print(f"Wrote {image_path}, with what each camera sees")
    check_standing_result(robot, result)
    print(
        f"It stands: after {STANDING_DURATION:.0f} s it is {result.height:.3f} m up, and leans by {result.tilt:.3f} rad"
    )


def _print_joints(robot: Robot) -> None:
    print(f"{'Joint':<24}{'Range':>17}{'Rest':>8}{'Torque':>8}{'Speed':>7}{'Stiffness':>10}{'Damping':>8}")
    for servo in robot.servos:
        joint = robot.model.joint(servo.joint)
        lower, upper = joint.range
        limits = f"{lower:.3f} to {upper:.3f}"
        max_torque = robot.model.jnt_actfrcrange[joint.id, 1]
        print(
            f"{servo.joint:<24}{limits:>17}{servo.default:8.3f}{max_torque:8.1f}"
            f"{servo.speed:7.2f}{servo.stiffness:10.1f}{servo.damping:8.2f}"
        )


def _print_dimensions(robot: Robot) -> None:
    dimensions = measure_robot(robot)
    print(f"Mass {dimensions.mass:.2f} kg; the trunk stands {robot.legs.standing_height:.3f} m up")
    print(f"Reach {dimensions.reach:.2f} m, from a shoulder {dimensions.shoulder_pos_h[2]:.2f} m up")
    print(f"The jaws span {format_jaw_span(robot)}, and lift about {dimensions.max_payload:.2g} kg")
