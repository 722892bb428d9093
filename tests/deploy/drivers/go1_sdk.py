"""Sends one command through the Go1's own SDK on loopback, and writes the reply as the SDK parses it.

The arguments are a JSON list of the local port, the peer's port and the drive, and the path of the JSON file to write.
"""

import json
import sys
import time
from pathlib import Path

from unitree_legged_sdk import robot_interface as sdk

LOW_LEVEL = 0xFF
POLL_COUNT = 500
POLL_PERIOD_S = 0.01

local_port, peer_port, drive = json.loads(sys.argv[1])
connection = sdk.UDP(LOW_LEVEL, local_port, "127.0.0.1", peer_port)
command = sdk.LowCmd()
connection.InitCmdData(command)
for index, values in enumerate(zip(*drive, strict=True)):
    motor = command.motorCmd[index]
    motor.q, motor.dq, motor.tau, motor.Kp, motor.Kd = values
connection.SetSend(command)
connection.Send()

for _ in range(POLL_COUNT):
    if connection.Recv() == 0:
        break
    time.sleep(POLL_PERIOD_S)
state = sdk.LowState()
connection.GetRecv(state)
motors = [state.motorState[index] for index in range(12)]
parsed_state = {
    "q": [motor.q for motor in motors],
    "dq": [motor.dq for motor in motors],
    "temperature": [motor.temperature for motor in motors],
    "battery": state.bms.SOC,
    "gyro": state.imu.gyroscope,
    "quaternion": state.imu.quaternion,
    "remote": state.wirelessRemote,
}
Path(sys.argv[2]).write_text(json.dumps(parsed_state))
