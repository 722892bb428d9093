SYSTEM ?= vbc
POLICY ?= $(SYSTEM)/student
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.installed
TESTABLE := .venv/.testable
# The tests start hundreds of processes, each of which would otherwise compile the source again.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist worksteal
UNISIM_PYTHON ?= python3.13
UNISIM_VENV := .venv/unisim

.PHONY: help demo train train-low-level train-shape-encoder train-teacher train-student eval export deploy-sim bench tensorboard test test-extended test-gpu test-unisim lint

help: ## List the targets. They take SYSTEM=vbc|slim, POLICY=... and ARGS="--model.lr=1e-4 ..."
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-21s%s\n", $$1, $$2}' Makefile

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev,calibrate]'
	touch $@

# The optional engines, and the vendors' libraries that the drivers are tested against. They have no wheels for some
# computers, where those tests are skipped. The Go1 SDK has no build after Python 3.12, so it gets the system's
# Python, and it declares dependencies that it does not use.
$(TESTABLE): $(READY)
	$(BIN)/pip install --constraint constraints.txt transformers
	-$(BIN)/pip install --constraint constraints.txt --only-binary :all: mujoco-warp
	-$(BIN)/pip install --constraint constraints.txt --only-binary :all: pyrealsense2
	-/usr/bin/python3 -m venv --without-pip .venv/go1
	-$(BIN)/pip --python .venv/go1 install --constraint constraints.txt --only-binary :all: --no-deps unitree-legged-sdk
	touch $@

# unisim supports no Python after 3.13, so the Isaac Gym and Motrix tests get a virtual environment of their own.
$(UNISIM_VENV)/.installed: pyproject.toml constraints.txt
	$(UNISIM_PYTHON) -m venv $(UNISIM_VENV)
	$(UNISIM_VENV)/bin/pip install --constraint constraints.txt --editable '.[dev,isaacgym,motrix]'
	touch $@

demo: $(READY) ## Run the shipped student for a few episodes, and write demo.mp4
	$(BIN)/locograsp demo --system $(SYSTEM) $(ARGS)

train: $(READY) ## Train every stage from nothing, or continue where that stopped
	$(BIN)/locograsp train --system $(SYSTEM) $(ARGS)

train-low-level: $(READY) ## Train the 50 Hz whole-body controller
	$(BIN)/locograsp fit stage=$(SYSTEM)/low_level $(ARGS)

train-shape-encoder: $(READY) ## Pre-train the PointNet++
	$(BIN)/locograsp fit stage=$(SYSTEM)/shape_encoder $(ARGS)

train-teacher: $(READY) ## Train the teacher on your latest earlier stages, else the shipped ones
	$(BIN)/locograsp fit stage=$(SYSTEM)/teacher $(ARGS)

train-student: $(READY) ## Train the student from your latest teacher, else the shipped one
	$(BIN)/locograsp fit stage=$(SYSTEM)/student $(ARGS)

eval: $(READY) ## Score POLICY (by default the shipped student)
	$(BIN)/locograsp eval "$(POLICY)" $(ARGS)

export: $(READY) ## Write POLICY as ONNX into exports/SYSTEM
	$(BIN)/locograsp export "$(POLICY)" --out exports/$(SYSTEM) $(ARGS)

deploy-sim: $(READY) ## Do the task through locograsp-deploy, on an emulated robot
	$(BIN)/locograsp emulate $(SYSTEM) --episodes 1 --lockstep $(ARGS)

bench: $(READY) ## Time the hot paths against their baselines
	$(BIN)/locograsp bench $(ARGS)

tensorboard: $(READY) ## Show the runs at http://localhost:6006
	$(BIN)/tensorboard --logdir runs --host localhost $(ARGS)

test: $(TESTABLE) ## Run the tests, except the slowest
	$(PYTEST) -m 'not extended' $(ARGS)

test-extended: $(TESTABLE) ## Run the slowest tests: compilers, Warp, several ranks, SAM 2.1, and more emulated faults
	$(PYTEST) -m extended $(ARGS)

test-gpu: $(TESTABLE) ## Run the tests that need an NVIDIA GPU
	$(BIN)/pytest -m gpu $(ARGS)

test-unisim: $(UNISIM_VENV)/.installed ## Run the Isaac Gym and Motrix tests, on Python 3.13
	$(UNISIM_VENV)/bin/pytest -k 'isaac or motrix' tests/sim tests/cli $(ARGS)

lint: $(TESTABLE) ## Check style, layers and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
