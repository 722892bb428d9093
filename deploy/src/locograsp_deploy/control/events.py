"""Formats the control loop's events for the terminal."""

from locograsp_deploy.common.states import ControlState
from locograsp_deploy.transport.messages import ControlEvent


def describe_event(event: ControlEvent) -> str:
    """Return one line that begins with the state, and gives the fault and its cause if there is one."""
    line = event.state.value
    if event.fault is not None:
        line += f", for {event.fault.value}: {event.cause}"
    if event.state == ControlState.DAMP:
        line += ". The arm holds still; clear the way, then press Ctrl-C to lower it"
    return line
