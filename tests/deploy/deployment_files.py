"""Robot files and modified exports, for the tests that need no emulator."""

import json
import shutil

import onnx
import yaml

from locograsp_deploy.common.manifest import METADATA_KEY
from locograsp_deploy.setup import load_setup

SYSTEM_PARTS = [("vbc", "legs"), ("vbc", "arm"), ("slim", "legs"), ("slim", "arm")]
OFF_LOOPBACK_ADDRESS = "192.0.2.1:5601"  # It is reserved for documentation, and no test creates a socket for it.


def write_deployment_file(directory, exports, system="vbc", address="127.0.0.1:8007", **entries):
    """Write a robot file whose UDP drivers have `address`, with `entries` in place of the defaults.

    A test that might open a driver must pass the address of its own socket.
    """
    udp_settings = {"address": address, "local_port": 0}
    if system == "vbc":
        contents = {
            "robot": "b1_z1",
            "legs": {"driver": "b1"} | udp_settings,
            "arm": {"driver": "z1"} | udp_settings,
            "cameras": {"head": {"serial": "1"}, "wrist": {"serial": "2"}},
        }
    else:
        contents = {
            "robot": "go1_wx250s",
            "legs": {"driver": "go1"} | udp_settings,
            "arm": {"driver": "wx250s", "port": "absent_serial_port"},
            "cameras": {"wrist": {"serial": "1"}},
        }
    contents["export"] = str(exports / system)
    path = directory / "robot.yaml"
    path.write_text(yaml.safe_dump(contents | entries))
    return path


def make_setup(directory, exports, system="vbc", **entries):
    return load_setup(write_deployment_file(directory, exports, system, **entries))


def copy_export_with_metadata(source_directory, directory, graph_name, **entries):
    """Copy an export, with `entries` replaced in the metadata of one graph."""
    shutil.copytree(source_directory, directory)
    path = directory / f"{graph_name}.onnx"
    model = onnx.load(path)
    (entry,) = [entry for entry in model.metadata_props if entry.key == METADATA_KEY]
    entry.value = json.dumps(json.loads(entry.value) | entries)
    onnx.save(model, path)
    return directory


def install_driver_package(directory, monkeypatch, name, target):
    """Register the class `target` as the driver `name`, as installing another package would."""
    metadata_directory = directory / f"{name}-1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (metadata_directory / "entry_points.txt").write_text(f"[locograsp_deploy.drivers]\n{name} = {target}\n")
    monkeypatch.syspath_prepend(directory)
