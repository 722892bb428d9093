"""`locograsp bench`."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from locograsp.benchmarks.cases import CASES, CaseResult, run_case
from locograsp.benchmarks.timing import BenchmarkOptions
from locograsp.cli.common import check_output_file, write_json
from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.utils.cpu_threads import keep_freed_memory


def run_bench(only: str | None, worlds: int | None, without: list[str], json: Path | None) -> None:
    """Run the case `only`, or all cases, and print one line for each."""
    if only and only not in CASES:
        raise make_unknown_choice_error("case", only, CASES)
    case_names = [only] if only else list(CASES)
    if "ppo_update" in case_names and not find_spec("rsl_rl"):
        raise InputError("ppo_update needs its baseline; run `pip install rsl-rl-lib`, or choose a case with --only")
    check_output_file(json)
    options = BenchmarkOptions(worlds, without)
    results = {}
    error_messages = []
    for name in case_names:
        try:
            results[name] = _run_case_in_subprocess(name, options)
        except InputError as error:  # The other cases still run if this computer lacks one baseline.
            error_messages.append(f"{name}: {error}")
        else:
            print(f"{name}: {_format_result(results[name])}")
    write_json(json, results)
    if error_messages:
        raise InputError("; ".join(error_messages))


def _run_case_in_subprocess(name: str, options: BenchmarkOptions) -> CaseResult:
    """Run one case in a new process, so that the peak memory is the case's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=keep_freed_memory) as executor:
        return executor.submit(run_case, name, options).result()


def _format_result(result: CaseResult) -> str:
    line = (
        f"{result['rate']:,.0f} {result['unit']}, {result['ratio']:.2f} times {result['baseline']} "
        f"({result['baseline_rate']:,.0f}); {result['peak_rss_mb']:,.0f} MB"
    )
    if "p99_ms" in result:
        line += f"; 99th percentile {result['p99_ms']:.2f} ms"
    return line
