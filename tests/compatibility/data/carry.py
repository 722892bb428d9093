"""Picks an object up from the floor, carries it 3 m, and puts it down.

python carry.py URL CAMERA X Y, with the address that `locograsp-deploy run` printed, and a point on the object.
"""

import sys

from locograsp_deploy.client import Robot

url, camera, x, y = sys.argv[1:]
robot = Robot(url)
grasp = robot.pick(camera, float(x), float(y))
robot.move_gripper((0.85, 0.0, 0.4))  # drawn in and low, where the robot keeps its pace best
robot.walk(3.0)
ahead, left, up = grasp.position
robot.move_gripper((ahead, left, up + 0.02), grasp.rpy)
robot.release()
robot.move_gripper((ahead, left, up + 0.3))
robot.sit()
