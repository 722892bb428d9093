"""The command `locograsp objects add`."""

from collections.abc import Sequence
from pathlib import Path

from locograsp.errors import InputError
from locograsp.objects.asset import ObjectAsset
from locograsp.objects.csv_index import INDEX_FILE
from locograsp.objects.dataset_writer import DatasetEntry, add_dataset_entries, check_can_add_objects, make_object_name
from locograsp.objects.graspability import list_grasp_problems
from locograsp.objects.mesh import METERS_PER_UNIT, read_mesh
from locograsp.objects.mesh_import import ImportedObject, import_mesh, make_object_labels
from locograsp.objects.similarity import NearestCategoryClassifier
from locograsp.policies.serialization import load_policy
from locograsp.robots import Robot, get_robot
from locograsp.visualization.previews import render_pose_preview

SHAPE_ENCODER = "vbc/shape_encoder"


def run_objects_add(
    files: list[Path], to: Path, units: str, mass: list[float], category: list[str], rest: list[int], robot: str
) -> None:
    """Import the meshes `files` into the directory `to`. All that can be is validated before the slow decomposition."""
    categories = _expand_option("--category", category, len(files))
    masses = _expand_option("--mass", mass, len(files))
    pose_numbers = _expand_option("--rest", rest, len(files))
    names = [make_object_name(path) for path in files]
    all_labels = list(map(make_object_labels, names, categories, masses))
    check_can_add_objects(to, names)
    loaded_robot = get_robot(robot)
    meshes = [read_mesh(path, units) for path in files]
    encoder_policy = load_policy(SHAPE_ENCODER)
    classifier = NearestCategoryClassifier(encoder_policy.get_submodule("shape_encoder"))

    entries = []
    for path, mesh, labels, pose_number in zip(files, meshes, all_labels, pose_numbers, strict=True):
        imported = import_mesh(mesh, path, labels, pose_number)
        asset = imported.make_asset()
        (features,) = classifier.compute_features([asset])
        posed_assets = [imported.make_asset(pose) for pose in imported.poses]
        preview_png = render_pose_preview(posed_assets, [pose.probability for pose in imported.poses], pose_number)
        entries.append(DatasetEntry(imported, preview_png, features.tolist(), encoder_policy.fingerprint))
        _print_object(imported, asset, classifier.find_category(features), loaded_robot)
    add_dataset_entries(to, entries)
    print(f"Added {len(entries)} to {to / INDEX_FILE}. Each has a picture of its resting poses beside it.")


def _expand_option[ValueT](flag: str, values: Sequence[ValueT], file_count: int) -> Sequence[ValueT]:
    """Return one value for each file."""
    if len(values) == file_count:
        return values
    if len(values) == 1:
        return [values[0]] * file_count
    raise InputError(f"{flag} has {len(values)} values for {file_count} files; give one for all, or one for each")


def _print_object(imported: ImportedObject, asset: ObjectAsset, nearest_category: str, robot: Robot) -> None:
    size_cm = " x ".join(f"{extent / METERS_PER_UNIT['cm']:.1f}" for extent in asset.extents)
    print(
        f"{asset.name}: {size_cm} cm, {asset.mass:g} kg, {len(asset.pieces)} pieces, "
        f"pose {imported.pose_number} of {len(imported.poses)}; most like a generated {nearest_category}"
    )
    problems = list_grasp_problems(robot, asset)
    if problems:
        print(f"  {robot.name} {' and '.join(problems)}")
