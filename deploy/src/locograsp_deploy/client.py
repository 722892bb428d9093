"""The Python client of a running `locograsp-deploy run`. It has the same safeguards as the operator page."""

import json
import time
from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from locograsp_deploy.errors import InputError

POLL_PERIOD_S = 0.03
REQUEST_TIMEOUT_S = 10.0
JsonObject = dict[str, Any]


class TaskError(RuntimeError):
    """A command failed, was stopped, or could not be delivered. The message gives the cause."""


class Pose(NamedTuple):
    """A gripper pose in the heading frame: position in m, and roll, pitch and yaw in rad."""

    position: Sequence[float]
    rpy: Sequence[float]


class Robot:
    """A connection to the runtime.

    Each command but `sit` returns once it is done. It raises `TaskError` if it failed, was stopped or was not
    delivered, and `InputError` if it was refused before anything moved. If this program ends or hangs during a command,
    the robot stops and holds.

    Attributes:
        url: The parts of the page's address.
        last_status: The latest status that was received. It remains available after the runtime has exited.
    """

    def __init__(self, url: str) -> None:
        """Connect to the `url` that `run` printed, and wait until the robot has stood up or failed to."""
        self.url = urlsplit(url)
        if self.url.hostname not in ("127.0.0.1", "localhost"):
            raise InputError(
                f"url has the host {self.url.hostname!r}, which is not loopback; "
                "give the address that `run` printed; from another computer, through an SSH tunnel"
            )
        self.last_status: JsonObject = {}
        while self.status()["state"] in ("check", "ramp"):
            time.sleep(POLL_PERIOD_S)

    def _send_request(self, method: str, path: str, body: JsonObject | None = None, query: str = "") -> JsonObject:
        encoded_body = None if body is None else json.dumps(body)
        try:
            with closing(HTTPConnection(self.url.netloc, timeout=REQUEST_TIMEOUT_S)) as connection:
                connection.request(method, f"{path}?{self.url.query}{query}", encoded_body)
                reply = json.load(connection.getresponse())
        except (OSError, HTTPException, ValueError) as error:
            raise TaskError(f"the runtime does not answer ({error}); see its terminal") from error
        if "error" in reply:
            raise InputError(reply["error"])
        return reply

    def _wait_for_task(self, name: str, task_number: int) -> JsonObject:
        """Poll the task `task_number`, which also keeps it running, and return its result."""
        while True:
            status = self._send_request("GET", "/status", query=f"&watching={task_number}")
            self.last_status = status
            progress = status["task"]
            if progress["number"] != task_number:
                raise TaskError(f"the outcome of {name} is unknown, as another client has started a task since")
            if progress["outcome"] == "done":
                return progress["result"]
            if progress["outcome"] != "running":
                raise TaskError(f"{name} {progress['outcome']}, as {progress['cause']}")
            time.sleep(POLL_PERIOD_S)

    def _run_task(self, name: str, **parameters: object) -> JsonObject:
        reply = self._send_request("POST", "/task", {"task": name} | parameters)
        return self._wait_for_task(name, reply["number"])

    def status(self) -> JsonObject:
        """Return the runtime's status, with `state`, `faults`, `task`, `command`, `battery` and `temperature`."""
        status = self._send_request("GET", "/status")
        self.last_status = status
        return status

    def pick(self, camera: str, x: float, y: float) -> Pose:
        """Pick up the object at a point of the image of `camera`, and return the grasp. This needs VBC's student.

        `x` and `y` are fractions of the image's width and height, from its top left.
        """
        grasp = self._run_task("pick", camera=camera, x=float(x), y=float(y))
        return Pose(grasp["goal_pos_h"], grasp["goal_rpy_h"])

    def instruct(self, text: str) -> None:
        """Follow a sentence such as "Drop the red cube into the blue basket". This needs SLIM's student."""
        self._run_task("instruct", text=text)

    def walk(self, distance: float = 0.0, turn: float = 0.0) -> None:
        """Turn left by `turn` rad, then walk `distance` m, without avoiding obstacles."""
        self._run_task("walk", distance=float(distance), turn=float(turn))

    def move_gripper(self, position: Sequence[float], rpy: Sequence[float] | None = None) -> None:
        """Move VBC's gripper along a straight line to `position` (m) and `rpy` (rad), in the heading frame."""
        fields = {"goal_pos_h": list(map(float, position))}
        if rpy is not None:
            fields["goal_rpy_h"] = list(map(float, rpy))
        self._run_task("reach", fields=fields)

    def move_arm(self, angles: Sequence[float]) -> None:
        """Move SLIM's arm to the six joint `angles`, in rad."""
        self._run_task("reach", fields={"arm_pos": list(map(float, angles))})

    def grip(self) -> None:
        """Close the gripper."""
        self._run_task("grip", close=True)

    def release(self) -> None:
        """Open the gripper where it is."""
        self._run_task("grip", close=False)

    def put_down(self) -> None:
        """Lower the held object, and release it."""
        self._run_task("put_down")

    def stop(self) -> None:
        """Stop any task, and return once the robot holds. It may be called from any thread."""
        if not self._send_request("POST", "/stop")["confirmed"]:
            raise TaskError("the control loop did not confirm the stop; use the remote")

    def resume(self) -> None:
        """End a hold. If it interrupted a task that can continue, return once that task is done."""
        reply = self._send_request("POST", "/resume")
        self._wait_for_task("resume", reply["number"])

    def sit(self) -> None:
        """Begin to sit down, which ends the run."""
        self._send_request("POST", "/finish")
