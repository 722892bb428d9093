"""A double pendulum's model, and a log that MuJoCo's own stepping and actuator delay make of it."""

import mujoco
import numpy as np

from locograsp.robots.joint_parameters import JointParameters

PLANTED = {"Shoulder": JointParameters(0.08, 1.5, 0.9, 0.01), "elbow": JointParameters(0.03, 0.6, 0.4, 0.01)}
STIFFNESS = 40
DAMPING = 1
STEP_COUNT = 800
MODEL = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="discrete"/>
  <default><geom contype="0" conaffinity="0" type="capsule" size="0.02" fromto="0 0 0 0.3 0 0"/></default>
  <worldbody>
    <body euler="0.4 0 0">
      <geom/>
      <body pos="0.3 0 0">
        <joint name="Shoulder" axis="0 1 0" range="-2 2"/>
        <geom/>
        <body pos="0.3 0 0" euler="0 0.5 0"><joint name="elbow" axis="0 1 0" range="-2 2"/><geom/></body>
      </body>
    </body>
  </worldbody>
</mujoco>
"""


def build_planted_model():
    spec = mujoco.MjSpec.from_string(MODEL)
    for name, parameters in PLANTED.items():
        joint = spec.joint(name)
        joint.armature = parameters.armature
        joint.damping[0] = parameters.damping
        joint.frictionloss = parameters.friction
        actuator = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        actuator.set_to_position(kp=STIFFNESS, kv=DAMPING)
        actuator.nsample = 4
        actuator.interp = 1
        actuator.delay = parameters.delay
    return spec.compile()


def write_pendulum_files(directory, amplitudes=(0.4, 0.4)):
    """Write the model without the planted parameters and a log with them, and return both paths."""
    model = build_planted_model()
    data = mujoco.MjData(model)
    header = ["time_s"]
    for name in PLANTED:
        header += [f"{name}.{suffix}" for suffix in ("target_pos", "pos", "vel", "kp", "kd")]
    rows = []
    for _ in range(STEP_COUNT):
        data.ctrl = amplitudes * np.sin(np.array((3.0, 2.3)) * data.time**2)
        joint_columns = np.column_stack((data.ctrl, data.qpos, data.qvel, [STIFFNESS] * 2, [DAMPING] * 2))
        rows.append([data.time, *joint_columns.ravel()])
        mujoco.mj_step(model, data)
    model_path = directory / "pendulum.xml"
    log_path = directory / "pendulum.csv"
    model_path.write_text(MODEL)
    np.savetxt(log_path, rows, "%.6f", ",", header=",".join(header), comments="")
    return model_path, log_path
