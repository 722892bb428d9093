"""Picks an object up, carries it 3 m, and puts it down.

python carry.py URL CAMERA X Y, with the address that `locograsp-deploy run` printed, and a point on the object.
Each call raises `TaskError` if its measured outcome is a failure, or if the object is dropped.
"""

import sys

from locograsp_deploy.client import Robot

url, camera, x, y = sys.argv[1:]
robot = Robot(url)
robot.pick(camera, float(x), float(y))
robot.move_gripper((0.85, 0.0, 0.4))  # retracted and low, where the robot tracks its speed best
robot.walk(3.0)
robot.put_down()
robot.sit()
