"""The scene of `robot check`: the robot in front of a table with one object, without randomization."""

from dataclasses import replace

from locograsp.objects.procedural import generate_objects
from locograsp.policies.policy import EnvironmentModules
from locograsp.robots.scaling import scale_config_to_robot
from locograsp.sim.engines import SimConfig
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.randomization import NO_RANDOMIZATION


def make_standing_task(modules: EnvironmentModules, sim: SimConfig) -> PickTask:
    """Return a one-world task whose object is straight ahead, on a table of half the maximum height."""
    config = scale_config_to_robot(PickConfig(), modules.robot)
    config = replace(config, randomisation=NO_RANDOMIZATION, start_offset=0.0, start_heading=0.0)
    objects = generate_objects(1, seed=0, robot=modules.robot)
    task = PickTask(modules, config, sim, num_worlds=1, seed=0, objects=objects)
    task.set_object_position(table_height=config.table_height[1] / 2, x_w=sum(config.object_along) / 2, y_w=0)
    return task
