"""Lowers a robot that a killed runtime left standing. This needs no cameras, student or calibration."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import zmq

from locograsp_deploy.common.console import print_line
from locograsp_deploy.common.signals import handle_shutdown_signals
from locograsp_deploy.control.control_loop import ControlLoop
from locograsp_deploy.control.events import describe_event
from locograsp_deploy.control.shared_state import SharedControlState
from locograsp_deploy.errors import InputError
from locograsp_deploy.setup import DeploymentSetup
from locograsp_deploy.transport.messages import ControlEvent, StatusMessage
from locograsp_deploy.transport.serialization import decode_message
from locograsp_deploy.transport.sockets import create_socket

POLL_TIMEOUT_MS = 100


def lower_robot(setup: DeploymentSetup) -> None:
    """Sit the robot down from its measured pose. Raise `InputError` unless it is then measured to be folded."""
    shared_state = SharedControlState(len(setup.manifest.joints))
    endpoint = f"inproc://recovery-{id(shared_state)}"
    control_loop = ControlLoop(setup, shared_state, endpoint, controller=None)
    control_loop.sequencer.enable_recovery()

    def request_shutdown(_signal_number: int) -> None:
        shared_state.flags.shutdown_requested = True

    with handle_shutdown_signals(request_shutdown):  # No signal interrupts the descent.
        events = _run_and_print_events(control_loop, endpoint)

    causes = [f"{event.fault.value}: {event.cause}" for event in events if event.fault is not None]
    cause = causes[-1] if causes else "clear the way, and run `locograsp-deploy sit` again"
    if control_loop.legs.reading is None or control_loop.legs.has_unfolded_leg():
        raise InputError(f"the legs were not measured to be folded; {cause}")
    if not control_loop.arm.is_arm_folded():
        raise InputError(f"the robot is lying, but its arm was not measured to be folded; {cause}")


def _run_and_print_events(control_loop: ControlLoop, endpoint: str) -> list[ControlEvent]:
    """Run `control_loop`, which sends its status to `endpoint`, until the robot is off. Return all its events."""
    events = []
    with closing(create_socket(zmq.DEALER)) as socket, ThreadPoolExecutor(1) as pool:
        socket.bind(endpoint)
        future = pool.submit(control_loop.run)
        while not future.done() or socket.poll(0):
            if socket.poll(POLL_TIMEOUT_MS):
                for event in decode_message(socket.recv(), StatusMessage).events:
                    events.append(event)
                    print_line(describe_event(event))
        future.result()
    return events
