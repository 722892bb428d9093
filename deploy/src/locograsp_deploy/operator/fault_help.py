"""What each fault means to the operator, and what to do about it."""

from typing import NamedTuple

from locograsp_deploy.common.states import Fault


class FaultHelp(NamedTuple):
    """The text that the operator page shows beside a fault's measured cause."""

    meaning: str
    remedy: str


FAULT_HELP = {
    Fault.STOP_BUTTON: FaultHelp(
        "Stopped by the operator.",
        "Press Resume, or give another command.",
    ),
    Fault.CAMERA_LOST: FaultHelp(
        "A camera stopped sending images during the task.",
        "Check its USB 3 cable. When its image is back, start the task again; otherwise sit down and restart.",
    ),
    Fault.MASK_LOST: FaultHelp(
        "The cameras lost the selected object.",
        "Bring the object into view, and click it again.",
    ),
    Fault.TRACKER_LOST: FaultHelp(
        "The object tracker did not reply in time.",
        "Check the tracker's process and network link, then click the object again.",
    ),
    Fault.POLICY_LOST: FaultHelp(
        "The policy server did not reply in time.",
        "Check the server's process and network link, then start the task again.",
    ),
    Fault.CLIENT_LOST: FaultHelp(
        "The page or program that started the task lost its connection.",
        "Check the network link, then press Resume. Keep this page open during a task.",
    ),
    Fault.BAD_COMMAND: FaultHelp(
        "The policy produced an invalid command, which was discarded.",
        "Start the task again. If it recurs, export the policy again.",
    ),
    Fault.LATE_COMMAND: FaultHelp(
        "The computer did not produce the next command in time.",
        "Close other programs, then press Resume. If it recurs, run locograsp-deploy check.",
    ),
    Fault.REMOTE_STOP: FaultHelp(
        "The remote told the robot to sit down.",
        "Start a new run when the area is clear.",
    ),
    Fault.REMOTE_LOST: FaultHelp(
        "The remote, which is the emergency stop, is off or out of range.",
        "Switch it on before the next run. With another stop, set emergency_stop: external in the deployment file.",
    ),
    Fault.LEGS_UNFOLDED: FaultHelp(
        "The robot was not lying with its legs folded when the run started.",
        "Lower it with locograsp-deploy sit, or with the remote if its factory controller is running.",
    ),
    Fault.OVERHEATING: FaultHelp(
        "A motor reached its temperature limit.",
        "Let it cool before the next run.",
    ),
    Fault.OVERLOAD: FaultHelp(
        "A motor reported an error, and may have lost its torque.",
        "Remove its load, and switch it off and on before the next run.",
    ),
    Fault.LOW_BATTERY: FaultHelp(
        "The battery reached its lower limit.",
        "Charge or replace it before the next run.",
    ),
    Fault.ARM_STALE: FaultHelp(
        "The arm stopped sending its state, and may not be under control.",
        "Keep clear of the arm. Once the robot is off, check the arm's power and cable.",
    ),
    Fault.ARM_CORRUPT: FaultHelp(
        "The arm sent invalid states.",
        "Keep clear of the arm. Once the robot is off, check its cable, and that no other program controls it.",
    ),
    Fault.ARM_ASTRAY: FaultHelp(
        "The arm is not at its expected position.",
        "Once the robot is off, remove any obstacle, fold the arm, and start a new run.",
    ),
    Fault.POLICY_NAN: FaultHelp(
        "The balancing policy produced NaN, and was switched off.",
        "Run locograsp replay on the recording to find the input that caused it.",
    ),
    Fault.CRASH: FaultHelp(
        "A process of the runtime crashed or stalled.",
        "Read the error in the runtime's terminal before the next run.",
    ),
    Fault.REMOTE_DAMP: FaultHelp(
        "The remote's emergency stop switched the legs to damping.",
        "Inspect the robot before the next run.",
    ),
    Fault.TILT: FaultHelp(
        "The trunk tilted beyond its limit, so the robot may have fallen.",
        "Once the robot is off, inspect it, set it level, and fold its legs and arm.",
    ),
    Fault.LEGS_STALE: FaultHelp(
        "The legs stopped sending their state.",
        "Keep clear. Once the robot is off, check its Ethernet cable and its low-level mode.",
    ),
    Fault.LEGS_CORRUPT: FaultHelp(
        "The legs sent invalid states.",
        "Keep clear. Once the robot is off, check its Ethernet cable and the deployment file's legs.driver.",
    ),
    Fault.LEGS_ASTRAY: FaultHelp(
        "The legs are not at their expected position.",
        "Lay the robot down with its legs folded, put it in low-level mode, and start a new run.",
    ),
}
