"""The graphs that the runtime refuses to load."""

import pytest
from deployment_files import copy_export_with_metadata

from locograsp_deploy.common.onnx_model import OnnxModel
from locograsp_deploy.errors import InputError


@pytest.mark.parametrize(
    ("graph_name", "entries", "cause"),
    [
        ("low_level", {"period_s": 0.01}, "period_s=0.01, and this runtime steps it every 0.02 s"),
        ("student", {"period_s": 0.2}, "period_s=0.2, and this runtime steps it every 0.1 s"),
        ("student", {"period_s": None}, "period_s=None"),
        ("frames", {"format": 99}, "format 99"),
        ("frames", {"joints": "none"}, "damaged metadata"),
    ],
)
def test_a_graph_with_unsupported_metadata_is_refused(exports, tmp_path, graph_name, entries, cause):
    directory = copy_export_with_metadata(exports / "vbc", tmp_path / "export", graph_name, **entries)
    with pytest.raises(InputError, match=cause):
        OnnxModel(directory, graph_name)


def test_a_graph_of_another_policy_is_refused(exports):
    with pytest.raises(InputError, match="from another policy"):
        OnnxModel(exports / "vbc", "low_level", expected_fingerprint="0" * 16)
