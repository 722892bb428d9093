"""The checks of the cameras' poses and views."""

import dataclasses

import msgspec
import numpy as np
import pytest
from deployment_files import make_setup

from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.extrinsics import CameraExtrinsics, write_extrinsics
from locograsp_deploy.runtime.preflight import check_intrinsics, load_checked_extrinsics
from locograsp_deploy.transport.messages import CameraFrame, CameraIntrinsics

MISPLACEMENTS = [{"pos": (0.425, 0.04, 0.132)}, {"rpy": (0, 0.04, 0)}]


@pytest.fixture(params=["recorded_tolerance", "no_tolerance"])
def calibration_setup(request, exports, tmp_path):
    """The setup of VBC's student, with and without the `camera_tolerance` of its export."""
    setup = make_setup(tmp_path, exports)
    if request.param == "recorded_tolerance":
        return setup
    return dataclasses.replace(setup, manifest=msgspec.structs.replace(setup.manifest, camera_tolerance=None))


def write_calibration(setup, **head_changes):
    extrinsics = {
        camera.name: CameraExtrinsics(camera.pos, camera.rpy, setup.config.cameras[camera.name].serial)
        for camera in setup.manifest.cameras
    }
    extrinsics["head"] = msgspec.structs.replace(extrinsics["head"], **head_changes)
    write_extrinsics(setup.config.calibration, extrinsics)
    return extrinsics


def make_frame(intrinsics):
    return CameraFrame(intrinsics, age_s=0, depth=np.zeros((240, 424)))


def test_the_calibrated_poses_are_returned(calibration_setup):
    expected = write_calibration(calibration_setup, rpy=(0, 0.01, 0))
    assert load_checked_extrinsics(calibration_setup) == expected


def test_a_missing_calibration_is_refused(calibration_setup):
    with pytest.raises(InputError, match="run `locograsp-deploy calibrate`"):
        load_checked_extrinsics(calibration_setup)


def test_the_calibration_of_another_camera_is_refused(calibration_setup):
    write_calibration(calibration_setup, serial="99")
    with pytest.raises(InputError, match="no pose for this head camera"):
        load_checked_extrinsics(calibration_setup)


@pytest.mark.parametrize("head_changes", MISPLACEMENTS)
def test_a_camera_outside_the_tolerance_is_refused(calibration_setup, head_changes):
    write_calibration(calibration_setup, **head_changes)
    with pytest.raises(InputError, match="head camera is off by"):
        load_checked_extrinsics(calibration_setup)


def test_a_real_cameras_view_is_accepted_unless_it_is_distorted(exports, tmp_path):
    camera = make_setup(tmp_path, exports).manifest.cameras[0]
    check_intrinsics(camera, make_frame(CameraIntrinsics(306, 305, 214.5, 117)))
    with pytest.raises(InputError, match="distorted"):
        check_intrinsics(camera, make_frame(CameraIntrinsics(306, 305, 212, 120, (-0.3, 0, 0, 0, 0))))


def test_check_refuses_a_frame_size_that_narrows_the_view(make_harness, run_deploy_cli):
    harness = make_harness()
    addresses = harness.emulator.camera_addresses
    cameras = {name: {"address": address, "width": 640, "height": 480} for name, address in addresses.items()}
    harness.edit_deployment_file(cameras=cameras)
    _, _, errors = run_deploy_cli("check", harness.deployment_file)
    assert "(55 degrees wide)" in errors
