"""Writes the tables of README.md, results.md and performance.md, and draws the plots, from JSON files.

To update a result, run its command from `results/sources.json` with `--json FILE`, correct its hardware there, and run
this script. A cell stays empty if its file lacks the metric. `results/published.json` holds the papers' ablation
results, which the package itself never shows.
"""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from locograsp import load_policy
from locograsp.tasks.pick.published import VBC_OBJECTS, VBC_SUCCESS_RATES
from locograsp.tasks.place.evaluation import MILESTONES
from locograsp.tasks.place.reporting import SLIM_RESULT
from locograsp.tasks.registry import get_task_definition, list_system_stages
from locograsp_deploy.common.files import write_atomically

ROOT = Path(__file__).parents[1]
PAGES = ("README.md", "docs/results.md", "docs/performance.md")
REGION_PATTERN = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
PERCENT = 100
CM_PER_M = 100
MM_PER_M = 1000
SECONDS_PER_MINUTE = 60
WORST_OBJECT_COUNT = 4
LOWEST_SURFACES = "0.0-0.1"  # the key in `by_height`
BENCH_FILE = "docs/results/bench.json"
PLOT_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "locograsp", "font.size": 9}
PLOT_SIZE_INCHES = (8, 3.4)
MARKER_COLOR = "#1f6fb2"
GRID_COLOR = "#e6e8eb"

SYSTEM_TASKS = {"vbc": "pick", "slim": "place"}
# The label, unit conversion and decimals of each metric of a low level.
TRACKING_METRICS = {
    "ee_position_error_m": ("Gripper position error, cm", CM_PER_M, 2),
    "ee_floor_error_m": ("The same for goals under 0.15 m", CM_PER_M, 2),
    "ee_orientation_error_deg": ("Gripper orientation error, degrees", 1, 1),
    "speed_error_mps": ("Speed error, m/s", 1, 3),
    "yaw_rate_error_radps": ("Yaw-rate error, rad/s", 1, 3),
    "standing_drift_mps": ("Standing drift, m/s", 1, 4),
    "fall_rate": ("Falls, %", PERCENT, 1),
}
MOTION_METRICS = {
    "saturated_s": "At a torque limit, s",
    "foot_slip_m": "Foot slip, m",
    "table_impacts": "Impacts on the table",
    "gripper_toggles": "Gripper toggles",
}
# Each of the following maps the name of a result to the label of its row.
PLACE_ROWS = {
    "slim/teacher": "Teacher",
    "slim/student": "Student",
    "slim_student_opengl": "`--renderer opengl`",
    "slim_student_cluttered": "`--layout cluttered`",
    "slim_student_regrasp": "`--scenario regrasp`",
    "slim_student_shapes": "`--scenario shapes`",
    "slim_student_chain": "`--scenario chain`",
}
VBC_ABLATION_ROWS = {
    "vbc_teacher_quick": "Teacher",
    "vbc_teacher_no_shape": "Teacher, no shape features",
    "vbc_teacher_floating_base": "Teacher, floating base",
    "vbc_teacher_stationary_legs": "Teacher, stationary legs",
    "vbc_student_quick": "Student",
    "vbc_student_floating_base": "Student, floating base",
    "vbc_end_to_end_non_hierarchical": "Non-hierarchical",
}
SLIM_ABLATION_ROWS = {
    "slim/teacher": "Teacher",
    "slim_teacher_no_expansion": "Teacher, no expansion",
    "slim_teacher_no_retract": "Teacher, no arm retract",
    "slim_teacher_no_perturbation": "Teacher, no perturbation",
    "slim/student": "Student",
    "slim_student_no_visual_augmentation": "Student, no visual augmentation",
    "slim_student_distillation_only": "Student, distillation only",
    "slim_student_no_distillation": "Student, no distillation",
}
EMULATOR_ROWS = {
    "emulate_vbc": "VBC on all 33 objects, with the emulator's masks",
    "emulate_vbc_tracker": "VBC on procedural objects, with SAM 2.1 from one click",
    "emulate_slim": "SLIM",
}
IDENTIFICATION_ROWS = {"identify_z1": "Z1, last 30% of one log", "identify_go2": "Go2, a second log"}
# This maps a label to the name of its results, in which `{}` stands for the stage.
ENGINE_ROWS = {
    "`--sim warp_cpu`": "vbc_{}_warp_cpu",
    "`--sim cpu --simplified`": "vbc_{}_cpu_simplified",
    "`--sim motrix --simplified`": "vbc_{}_motrix_simplified",
}

type Row = Sequence[object]


class Estimate(NamedTuple):
    """A measured value and its 95% interval. Either may be missing."""

    value: float | None
    interval: Sequence[float] | None = None

    def format_cell(self, scale: float = PERCENT, decimals: int = 1) -> str:
        """Return `value (low-high)`, with each number multiplied by `scale`."""
        if self.value is None:
            return ""
        value, *bounds = (f"{scale * number:,.{decimals}f}" for number in (self.value, *(self.interval or ())))
        return f"{value} ({'-'.join(bounds)})" if bounds else value


@cache
def load_result(name: str) -> dict[str, Any]:
    """Load the result of a shipped policy, such as `vbc/student`, or else the file `name` in `docs/results`."""
    directory = "checkpoints" if "/" in name else "docs/results"
    return json.loads((ROOT / directory / f"{name}.json").read_text())


@cache
def load_training_metadata(stage: str) -> dict[str, Any]:
    """Load the step count and duration that a shipped policy's file records."""
    return load_policy(stage).training_metadata


def get_estimate(name: str, key: str = "success_rate", interval_key: str = "interval95") -> Estimate:
    """Return a top-level metric of the result `name`."""
    result = load_result(name)
    return Estimate(result.get(key), result.get(interval_key))


def get_category_mean(name: str) -> Estimate:
    """Return the mean success rate over the paper's object categories."""
    return get_estimate(name, "category_mean", "category_mean_interval95")


def get_group_rate(name: str, group: str, key: str) -> Estimate:
    """Return the success rate of one entry of a `group` such as `by_category`."""
    result = load_result(name)
    return Estimate(result[group][key], result["intervals95"].get(group, {}).get(key))


def get_stress_rates(system: str) -> dict[str, Estimate]:
    """Return the success rate of the system's student under each condition."""
    scores = load_result(f"{system}_student_stress")["stress"]
    return {name: Estimate(score["success_rate"], score["interval95"]) for name, score in scores.items()}


def format_episode_time(name: str) -> str:
    """Return the cell of the mean episode time, in s."""
    return get_estimate(name, "mean_episode_s", "mean_episode_interval95").format_cell(scale=1)


def format_tracking_metric(name: str, key: str) -> str:
    """Return the cell of one of `TRACKING_METRICS`."""
    result = load_result(name)
    _, scale, decimals = TRACKING_METRICS[key]
    return Estimate(result.get(key), result["interval95"].get(key)).format_cell(scale, decimals)


def format_table(header: Row, rows: Iterable[Row]) -> str:
    """Return a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def build_headline_table() -> str:
    """Return the README's summary."""
    rows: list[Row] = []
    for stage in ("student", "teacher"):
        result = load_result(f"vbc/{stage}")
        label = f"VBC {stage} on unseen scans: mean of seven categories; all 33 objects"
        published = f"{mean(VBC_SUCCESS_RATES[f'vbc/{stage}']):.1%} category mean, in another simulator"
        rows.append((label, f"{result['category_mean']:.1%}; {result['success_rate']:.1%}", published))
    slim_result = load_result("slim/student")
    slim_cell = f"{slim_result['success_rate']:.1%}; {slim_result['mean_episode_s']:.1f} s"
    rows.append(("SLIM student: success; mean episode time", slim_cell, SLIM_RESULT))
    gripper_error_cm = CM_PER_M * load_result("vbc/low_level")["ee_position_error_m"]
    rows.append(("VBC's gripper position error", f"{gripper_error_cm:.1f} cm", "2.9-4.7 cm"))
    for condition, label in (("double", "twice the noise and latency"), ("cameras", "cameras up to 3 cm and 6° off")):
        cell = "; ".join(f"{get_stress_rates(system)[condition].value:.0%}" for system in SYSTEM_TASKS)
        rows.append((f"Success with {label}: VBC; SLIM", cell, ""))
    cell = "; ".join(f"{get_estimate(f'emulate_{system}').value:.0%}" for system in SYSTEM_TASKS)
    rows.append(("Success through the runtime, on the emulator: VBC; SLIM", cell, ""))
    for system, published in (("vbc", "84 GPU-hours for two stages"), ("slim", "Over three weeks on up to four GPUs")):
        duration_s = sum(load_training_metadata(stage)["training_s"] for stage in list_system_stages(system))
        cell = f"{duration_s / SECONDS_PER_MINUTE:.0f} minutes, mostly on one core"
        rows.append((f"Training {system.upper()}", cell, published))
    return format_table(("", "Ours, in simulation", "Published"), rows)


def build_tracking_table() -> str:
    """Return the errors of the shipped low levels."""
    rows = [
        (label, *(format_tracking_metric(f"{system}/low_level", key) for system in SYSTEM_TASKS))
        for key, (label, _, _) in TRACKING_METRICS.items()
    ]
    return format_table(("Mean", "VBC", "SLIM"), rows)


def build_pick_table() -> str:
    """Return VBC's success rates beside the paper's."""
    stages = ("vbc/teacher", "vbc/student")
    published_rates = [VBC_SUCCESS_RATES[stage] for stage in stages]
    missing = [Estimate(None)] * len(stages)
    estimates: dict[str, list[Estimate]] = {}
    for index, category in enumerate(VBC_OBJECTS):
        measured = [get_group_rate(stage, "by_category", category) for stage in stages]
        published = [Estimate(rates[index]) for rates in published_rates]
        estimates[category.replace("_", " ").capitalize()] = measured + published
    published_means = [Estimate(mean(rates)) for rates in published_rates]
    estimates["**Mean of those seven**"] = [get_category_mean(stage) for stage in stages] + published_means
    estimates["The 13 other objects"] = [get_group_rate(stage, "by_category", "other") for stage in stages] + missing
    estimates["**All 33**"] = [get_estimate(stage) for stage in stages] + missing
    low_surface_rates = [get_group_rate(stage, "by_height", LOWEST_SURFACES) for stage in stages]
    estimates["All 33, on surfaces under 0.1 m"] = low_surface_rates + missing
    student_rates = load_result("vbc/student")["by_object"]
    for rank, name in enumerate(sorted(student_rates, key=student_rates.get)[:WORST_OBJECT_COUNT], start=1):
        object_rates = [get_group_rate(stage, "by_object", name) for stage in stages]
        estimates[f"Student's worst object {rank}: `{name}`"] = object_rates + missing
    rows = [(label, *(estimate.format_cell() for estimate in row)) for label, row in estimates.items()]
    return format_table(("Success, %", "Teacher", "Student", "Paper's teacher", "Paper's student"), rows)


def build_second_seed_table() -> str:
    """Return the results of VBC's pipeline from a second training seed."""
    gripper_error = format_tracking_metric("vbc_low_level_second_seed", "ee_position_error_m")
    row = ("Second training seed", gripper_error, get_category_mean("vbc_teacher_second_seed").format_cell())
    return format_table(("", "Gripper position error, cm", "Teacher's category mean, %"), [row])


def build_shape_table() -> str:
    """Return the errors of the linear probe on the shape features."""
    rows = []
    for name, label in (("vbc/shape_encoder", "procedural objects"), ("vbc_shape_encoder_scans", "scans")):
        result = load_result(name)
        error_mm = MM_PER_M * result["measurement_error_m"]
        baseline_error_mm = MM_PER_M * result["measurement_error_without_features_m"]
        rows.append((f"{result['objects']} {label}", f"{error_mm:.1f}", f"{baseline_error_mm:.0f}"))
    return format_table(("Dimension error, mm", "With the features", "Without"), rows)


def build_place_table() -> str:
    """Return SLIM's success rates, followed by the paper's."""
    rows = []
    for name, label in PLACE_ROWS.items():
        result = load_result(name)
        milestones = [Estimate(result.get("by_stage", {}).get(key)).format_cell() for key in MILESTONES]
        rows.append(
            (label, result["episodes"], *milestones, get_estimate(name).format_cell(), format_episode_time(name))
        )
    header = ("", "Episodes", "Reached the cube, %", "Lifted it", "Reached the basket", "Success", "Mean episode, s")
    return f"{format_table(header, rows)}\n{SLIM_RESULT}\n"


def build_stress_table() -> str:
    """Return both students' success rates under each condition, which the tasks' definitions describe."""
    rows = []
    for name in get_stress_rates("vbc") | get_stress_rates("slim"):
        conditions = [get_task_definition(task_id).robustness_conditions.get(name) for task_id in SYSTEM_TASKS.values()]
        descriptions = dict.fromkeys(condition.description for condition in conditions if condition)
        cells = [get_stress_rates(system).get(name, Estimate(None)).format_cell() for system in SYSTEM_TASKS]
        rows.append((f"`{name}`", ". SLIM: ".join(descriptions), *cells))
    counts = {system: load_result(f"{system}_student_stress")["episodes"] for system in SYSTEM_TASKS}
    columns = [f"{system.upper()}, % of {count} episodes" for system, count in counts.items()]
    return format_table(("Condition", "Change", *columns), rows)


def build_motion_table() -> str:
    """Return the motion metrics of the shipped policies."""
    rows = []
    for stage in ("vbc/teacher", "vbc/student", "slim/student"):
        motion = load_result(stage)["motion"]
        estimates = [Estimate(motion[key]["mean"], motion[key]["interval95"]) for key in MOTION_METRICS]
        rows.append((f"`{stage}`", *(estimate.format_cell(scale=1, decimals=2) for estimate in estimates)))
    return format_table(("Mean per episode", *MOTION_METRICS.values()), rows)


def build_vbc_ablation_table() -> str:
    """Return VBC's ablations beside the paper's."""
    full_method = {f"{stage.replace('/', '_')}_quick": mean(rates) for stage, rates in VBC_SUCCESS_RATES.items()}
    published = load_result("published") | full_method
    rows = []
    for name, label in VBC_ABLATION_ROWS.items():
        low_surface_rate = get_group_rate(name, "by_height", LOWEST_SURFACES)
        estimates = (get_category_mean(name), low_surface_rate, Estimate(published.get(name)))
        rows.append((label, *(estimate.format_cell() for estimate in estimates)))
    return format_table(("Success, %", "Category mean", "Surfaces under 0.1 m", "Paper's mean"), rows)


def build_slim_ablation_table() -> str:
    """Return SLIM's ablations beside the paper's."""
    rows = []
    for name, label in SLIM_ABLATION_ROWS.items():
        published = Estimate(load_result("published").get(name))
        rows.append((label, get_estimate(name).format_cell(), format_episode_time(name), published.format_cell()))
    return format_table(("", "Success, %", "Mean episode, s", "Paper's ablation, %, on hardware"), rows)


def build_emulator_table() -> str:
    """Return the success rates through the runtime."""
    rows = [
        (label, load_result(name)["episodes"], get_estimate(name).format_cell())
        for name, label in EMULATOR_ROWS.items()
    ]
    return format_table(("", "Episodes", "Success, %"), rows)


def build_engine_table() -> str:
    """Return the results of VBC's shipped low level and teacher on other physics engines."""
    keys = ("ee_position_error_m", "speed_error_mps")
    rows = []
    for label, name in ENGINE_ROWS.items():
        errors = [format_tracking_metric(name.format("low_level"), key) for key in keys]
        rows.append((label, *errors, get_estimate(name.format("teacher")).format_cell()))
    return format_table(("", *(TRACKING_METRICS[key][0] for key in keys), "Teacher's success on all 33, %"), rows)


def build_other_robot_table() -> str:
    """Return the results of VBC on a robot from a robot file."""
    keys = ("ee_position_error_m", "speed_error_mps", "fall_rate")
    rows = [(TRACKING_METRICS[key][0], format_tracking_metric("go1_widowx_low_level", key)) for key in keys]
    for stage in ("teacher", "student"):
        rows.append((f"{stage.capitalize()}'s success, %", get_estimate(f"go1_widowx_{stage}").format_cell()))
    return format_table(("", "Go1 with a WidowX-250S"), rows)


def build_training_table() -> str:
    """Return the training cost of each shipped policy."""
    rows = []
    for stage in (stage for system in SYSTEM_TASKS for stage in list_system_stages(system)):
        metadata = load_training_metadata(stage)
        rows.append((f"`{stage}`", f"{metadata['steps']:,}", f"{metadata['training_s'] / SECONDS_PER_MINUTE:.1f}"))
    return format_table(("Stage", "Steps", "Minutes"), rows)


def build_source_tables() -> str:
    """Return the command of each result other than the benchmarks, in one table for each kind of hardware."""
    sources = load_result("sources")
    rows_by_hardware: dict[str, list[Row]] = {}
    for path, source in sources["files"].items():
        if path != BENCH_FILE:
            link = f"[{path.removeprefix('docs/results/')}]({Path(path).relative_to('docs', walk_up=True)})"
            rows_by_hardware.setdefault(source["hardware"], []).append((link, f"`{source['command']}`"))
    return "\n".join(
        f"{sources['hardware'][hardware]}:\n\n{format_table(('File', 'Command'), rows)}"
        for hardware, rows in rows_by_hardware.items()
    )


def build_bench_tables() -> str:
    """Return the benchmarks' hardware, their rates against the baselines, and the exported graphs' latencies."""
    sources = load_result("sources")
    source = sources["files"][BENCH_FILE]
    rate_rows = []
    latency_rows = []
    for name, case in load_result("bench").items():
        baseline_rate = Estimate(case.get("baseline_rate")).format_cell(scale=1, decimals=0)
        rate = f"{case['rate']:,.0f} {case['unit']}"
        rate_rows.append((f"`{name}`", rate, case["baseline"], baseline_rate, f"{case['ratio']:.3g}"))
        if "p99_ms" in case:
            latency_rows.append((f"`{name}`", f"{case['p99_ms']:.2g}", f"{case['slim_p99_ms']:.2g}"))
    caption = f"[`{source['command']}`](results/bench.json). {sources['hardware'][source['hardware']]}:\n"
    rate_table = format_table(("Case", "Rate", "Baseline", "Its rate", "Ratio"), rate_rows)
    return "\n".join((caption, rate_table, format_table(("99th percentile latency, ms", "VBC", "SLIM"), latency_rows)))


def build_identification_table() -> str:
    """Return the held-out errors of `locograsp identify` on real logs."""
    rows = []
    for name, label in IDENTIFICATION_ROWS.items():
        result = load_result(name)
        rows.append((label, f"{result['baseline_rms_error_deg']:.2f}", f"{result['rms_error_deg']:.2f}"))
    return format_table(("RMS error, degrees", "The model as it was", "Identified"), rows)


REGION_BUILDERS = {
    "headline": build_headline_table,
    "tracking": build_tracking_table,
    "pick": build_pick_table,
    "second_seed": build_second_seed_table,
    "shape": build_shape_table,
    "place": build_place_table,
    "stress": build_stress_table,
    "motion": build_motion_table,
    "vbc_ablations": build_vbc_ablation_table,
    "slim_ablations": build_slim_ablation_table,
    "emulator": build_emulator_table,
    "engines": build_engine_table,
    "other_robot": build_other_robot_table,
    "identification": build_identification_table,
    "training": build_training_table,
    "sources": build_source_tables,
    "bench": build_bench_tables,
}


def fill_regions(text: str) -> str:
    """Return `text` with each region between `<!-- generated: NAME -->` and `<!-- end -->` written anew."""
    return REGION_PATTERN.sub(lambda match: f"{match[1]}\n{REGION_BUILDERS[match[2]]()}\n{match[3]}", text)


def draw_success_rates(name: str, panels: dict[str, dict[str, Estimate]]) -> None:
    """Write `figures/NAME.svg`, with one panel of success rates for each title in `panels`."""
    figure = Figure(PLOT_SIZE_INCHES, layout="constrained")
    for axes, (title, rates) in zip(figure.subplots(1, len(panels), sharex=True), panels.items(), strict=True):
        for row, rate in enumerate(rates.values()):
            axes.plot([PERCENT * bound for bound in rate.interval], (row, row), color=MARKER_COLOR)
            axes.plot(PERCENT * rate.value, row, "o", color=MARKER_COLOR, markersize=4)
        axes.set_yticks(range(len(rates)), list(rates))
        axes.set(title=title, xlabel="Success, %", ylim=(len(rates) - 0.5, -0.5))
        axes.grid(axis="x", color=GRID_COLOR)
        axes.spines[["top", "right"]].set_visible(False)
    with write_atomically(ROOT / "docs/figures" / f"{name}.svg") as temporary_path:
        figure.savefig(temporary_path, format="svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    """Update the pages and the plots."""
    for page in PAGES:
        text = fill_regions((ROOT / page).read_text(encoding="utf-8"))
        with write_atomically(ROOT / page) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
    matplotlib.rcParams.update(PLOT_STYLE)
    draw_success_rates("stress", {system.upper(): get_stress_rates(system) for system in SYSTEM_TASKS})
    vbc_rates = {label: get_category_mean(name) for name, label in VBC_ABLATION_ROWS.items()}
    slim_rates = {label: get_estimate(name) for name, label in SLIM_ABLATION_ROWS.items()}
    draw_success_rates("ablations", {"VBC": vbc_rates, "SLIM": slim_rates})


if __name__ == "__main__":
    main()
