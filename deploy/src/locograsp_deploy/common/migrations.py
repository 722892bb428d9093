"""Upgrades the metadata of exports that earlier releases wrote."""

from collections.abc import Mapping

# Release 0.1.0 wrote no `student_inputs`. These were its only two stages with a student.
_STUDENT_INPUTS_BY_STAGE = {
    "vbc/student": ("mask", "depth"),
    "slim/student": ("image", "instruction"),
}


def migrate_export_metadata(metadata: Mapping[str, object]) -> dict[str, object]:
    """Return a copy of one graph's `metadata`, with the keys added that earlier releases did not write."""
    migrated_metadata = dict(metadata)
    if "student_inputs" not in metadata:
        migrated_metadata["student_inputs"] = _STUDENT_INPUTS_BY_STAGE.get(str(metadata.get("stage")))
    return migrated_metadata
