PYTHON ?= python3
BIN := .venv/bin
# Python 3.10 has its own pins: JetPack 6's numpy and OpenCV, and the last releases that support it.
PINS = requirements/$(shell $(PYTHON) -c "import sys; print('py310' if sys.version_info < (3, 11) else 'current')").txt
INSTALL = $(BIN)/pip install --quiet --constraint $(PINS)
export OPENBLAS_NUM_THREADS := 1

.PHONY: setup dev demo test test-doors test-training test-gpu test-home-assistant test-board test-arm lint walkthrough soak casia bench

setup: .venv/.door
	@$(BIN)/python -m scripts.fetch_test_models

dev: setup .venv/.dev

demo: setup
	$(BIN)/python -m scripts.demo

# The tests of doors often wait, for a camera, a browser or a broker. The tests of training and
# export only compute, so they run beside them at a lower priority and fill those gaps.
COMPUTING_TESTS := tests/train $(addprefix tests/export/,test_adapt.py test_engines.py test_export.py)
test: dev
	@$(MAKE) --no-print-directory --jobs 2 --keep-going test-doors test-training

test-doors: dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(COMPUTING_TESTS:%=--ignore=%)

test-training: dev
	OMP_WAIT_POLICY=PASSIVE nice -n 5 $(BIN)/pytest --quiet $(COMPUTING_TESTS)

walkthrough: dev
	$(BIN)/python -m scripts.walkthrough

# The long forms of the endurance tests.
soak: dev
	$(BIN)/pytest --soak -s tests/edge_runtime/door/test_endurance.py
	$(BIN)/pytest --soak tests/state_machine tests/edge_runtime/store/test_seals.py
	$(BIN)/pytest --soak tests/export tests/train

# The CPU figures of docs/performance.md. RUN names a run whose student is timed too.
bench: dev
	$(BIN)/python -m benchmarks.speed $(RUN)
	for each in visits door devices gallery roster storage evaluation console fleet; do $(BIN)/python -m benchmarks.$$each || exit; done

# The ten-fold protocol of CASIA NIR-VIS 2.0, on a GPU: make casia DATA=/path/to/NIR-VIS-2.0
casia: dev
	$(BIN)/nightgate train "$(DATA)" --fold all --out out/casia $(OPTIONS)
	$(BIN)/nightgate evaluate out/casia --out out/casia-report

# Fails, rather than skips, where TensorRT cannot run. pycuda needs nvcc on the PATH.
test-gpu: dev
	$(INSTALL) --editable '.[cuda]'
	$(BIN)/pytest --gpu tests/edge_runtime/inference
	$(BIN)/python -m benchmarks.gpu

# The real Home Assistant, in an environment of its own. It needs Python 3.14.
HOME_ASSISTANT := .cache/home-assistant
test-home-assistant: dev
	$(or $(HOME_ASSISTANT_PYTHON),python3.14) -m venv $(HOME_ASSISTANT)
	$(HOME_ASSISTANT)/bin/pip install --quiet homeassistant==2026.12.4 paho-mqtt==2.1.0 aiohasupervisor==0.11.0
	NIGHTGATE_HOME_ASSISTANT_PYTHON=$(HOME_ASSISTANT)/bin/python $(BIN)/pytest tests/edge_runtime/console/test_real_home_assistant.py

# A real kernel and systemd under QEMU, with a virtual camera and keypad.
test-board: dev
	scripts/system_packages.sh board
	$(BIN)/pytest tests/board/test_devices.py tests/board/test_systemd.py

# The door's side on aarch64 and Python 3.10, under qemu-user.
test-arm: setup
	scripts/test_arm.sh

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m scripts.check_tensorrt_api

.venv/.door: pyproject.toml $(wildcard requirements/*.txt) scripts/system_packages.sh
	scripts/system_packages.sh
	$(PYTHON) -m venv $(if $(findstring tegra,$(shell uname -r)),--system-site-packages) .venv
	$(INSTALL) --upgrade pip
	$(INSTALL) --editable '.[console]'
	@touch $@

.venv/.dev: .venv/.door
	scripts/system_packages.sh test
	$(INSTALL) --editable '.[tensorrt,train,export,links,console]' --group dev
	@touch $@
