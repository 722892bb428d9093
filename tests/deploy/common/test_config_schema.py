"""Reading the robot file."""

import pytest

from locograsp_deploy.common.config_schema import read_deployment_config
from locograsp_deploy.errors import InputError

TEXT = """robot: b1_z1
export: exports/vbc
legs: {driver: b1, address: "127.0.0.1:8007", local_port: 0}
arm: {driver: z1, address: "127.0.0.1:8071", local_port: 0}
cameras:
  head: {serial: 012345670123}
  wrist: {serial: 77}
"""


def read_config(directory, contents):
    path = directory / "robot.yaml"
    path.write_bytes(contents)
    return read_deployment_config(path)


def test_a_serial_number_keeps_its_leading_zero(tmp_path):
    assert read_config(tmp_path, TEXT.encode()).cameras["head"].serial == "012345670123"


@pytest.mark.parametrize(
    "contents",
    [TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig"), TEXT.replace("legs:", "Legs:").encode("utf-16")],
    ids=["crlf_with_bom", "utf16_with_capitalized_key"],
)
def test_a_file_as_editors_save_it_reads_the_same(tmp_path, contents):
    assert read_config(tmp_path, contents) == read_config(tmp_path, TEXT.encode())


@pytest.mark.parametrize(
    ("text", "cause"),
    [(TEXT + "robot: b1_z1\n", "given twice"), ("", "Expected `object`"), ("#" * 70_000, "at most")],
    ids=["duplicate_key", "empty", "too_large"],
)
def test_a_malformed_file_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_config(tmp_path, text.encode())
