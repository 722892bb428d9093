"""Runs CoACD as a script, so that a native crash ends only this process: `coacd_worker.py INPUT OUTPUT MODE`."""

import sys

import coacd
import numpy as np

CONCAVITY_THRESHOLD = 0.1


def decompose_file(input_path: str, output_path: str, preprocess_mode: str) -> None:
    """Read `vertices` and `faces` from one NPZ file, and write the vertices of each convex piece to another."""
    coacd.set_log_level("off")
    with np.load(input_path) as arrays:
        mesh = coacd.Mesh(arrays["vertices"], arrays["faces"])
    pieces = coacd.run_coacd(
        mesh,
        CONCAVITY_THRESHOLD,
        preprocess_mode=preprocess_mode,
        preprocess_resolution=60,
        resolution=600,
        mcts_nodes=10,
        mcts_iterations=20,
        mcts_max_depth=2,
    )
    np.savez(output_path, *(vertices for vertices, _ in pieces))


if __name__ == "__main__":
    decompose_file(*sys.argv[1:])
