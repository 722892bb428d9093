"""Makes the object directory `vbc_objects` from a clone of VBC's release, which must be in the working directory.

docs/objects.md says which commit to check out. The categories, mass and resting poses are the authors'.
"""

import csv
import shutil
import sys
from pathlib import Path

SOURCE_DIRECTORY = Path("visual_wholebody/high-level/data/asset/obj_set")
OUTPUT_DIRECTORY = Path("vbc_objects")
MASS_KG = 0.1
NAMES_BY_CATEGORY = {
    "ball": "plastic_peach plastic_lemon plastic_apple plastic_orange",
    "long_box": "sugar_box",
    "square_box": "blue_tea_box pink_tea_box mug",
    "bottle": "potato_chip_1 lipton_tea shampoo repellent",
    "cup": "green_cup orange_cup blue_cup",
    "bowl": "green_bowl yellow_bowl doraemon_bowl bowl",
    "drill": "power_drill",
    "other": "plastic_banana magic_clean soap_dish pitcher conditioner plate_holder book_holder_3 glue_1 blue_moon "
    "bleach_cleanser phillips_screwdriver cleanser clear_box",
}
IDENTITY_QUAT_WXYZ = "1 0 0 0"
REST_QUATS_WXYZ = {"sugar_box": "0.70711 0 0.70711 0", "shampoo": "0.70711 -0.70711 0 0"}


def main() -> None:
    """Copy each collision mesh, and write `objects.csv`."""
    if not SOURCE_DIRECTORY.is_dir():
        sys.exit(f"{SOURCE_DIRECTORY} does not exist; run this beside the clone `visual_wholebody`")
    if OUTPUT_DIRECTORY.exists():
        sys.exit(f"{OUTPUT_DIRECTORY} already exists; move it away first")
    OUTPUT_DIRECTORY.mkdir()
    rows = [("file", "category", "mass_kg", "rest_quat_wxyz")]
    for category, names in NAMES_BY_CATEGORY.items():
        for name in names.split():
            shutil.copyfile(SOURCE_DIRECTORY / name / "collision.obj", OUTPUT_DIRECTORY / f"{name}.obj")
            rows.append((f"{name}.obj", category, str(MASS_KG), REST_QUATS_WXYZ.get(name, IDENTITY_QUAT_WXYZ)))
    with (OUTPUT_DIRECTORY / "objects.csv").open("w", newline="") as index_file:
        csv.writer(index_file).writerows(rows)


if __name__ == "__main__":
    main()
