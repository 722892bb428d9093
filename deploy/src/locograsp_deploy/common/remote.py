"""The state of the hand-held remote."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Remote:
    """The state of the robot's hand-held remote.

    Attributes:
        buttons: The pressed buttons, by Unitree's names, such as "B" and "L2".
        forward: The stick deflection that commands forward speed, from -1 to 1.
        left: The stick deflection that commands a turn to the left, from -1 to 1.
        disconnected: Whether the robot reports that the remote is off or out of range.
    """

    buttons: frozenset[str] = frozenset()
    forward: float = 0.0
    left: float = 0.0
    disconnected: bool = False
