PYTHON ?= python3
BIN := .venv/bin
JS := .venv/js/node_modules/.bin

.PHONY: demo test quick lint docs wheels wheel-newest wheel-lowest bench

demo: .venv/core
	$(BIN)/rig demo

test: .venv/dev
	$(BIN)/pytest -n 2 --dist worksteal

# Under two minutes on two cores: without the long tests, and the folders that record, calibrate, train or replay.
NOT_QUICK := capture rig/calibration rig/cli rig/kinetics rig/pipeline rig/recording rig/scoring rig/sync

quick: .venv/dev
	$(BIN)/pytest -n 2 --dist worksteal -m "not long" $(NOT_QUICK:%=--ignore tests/%)

lint: .venv/dev .venv/js/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(JS)/biome ci --error-on-warnings .
	$(JS)/tsc --checkJs

# The manual as a site. Any warning, such as a broken link or a page that nothing leads to, is an error.
docs: .venv/docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs --doctree-dir .venv/doctrees . site
	@echo "Open site/docs/index.html"

# The installed wheel, at both ends of the Pythons and libraries that it allows.
wheels: wheel-newest wheel-lowest

# These folders hold most of the tests' time, and the demo and the replay in .ci/wheel go through their code.
SLOWEST := calibration kinematics pipeline pose reconstruction sync

wheel-newest wheel-lowest: .venv/dev
	PYTEST_ADDOPTS='-m "not long" $(SLOWEST:%=--ignore tests/rig/%)' .ci/wheel $(@:wheel-%=%)

# Every figure of docs/accuracy/. Each script that takes times runs alone, and the others two at a time.
# One that fails doesn't stop the rest.
ERRORS := $(if $(KIMORE),scoring) calibration_people timing real_cameras causes calibration_simulated gait running outcomes few_cameras people \
	bodies filled_points zoom hip calibration_boards angles angle_errors bias opensim_models kinetics
TIMES := calibration calibration_live capture_limits capture_throughput capture_clocks phones startup replay triangulation \
	study tidy waits mending export

bench: .venv/peers
	@$(MAKE) --no-print-directory --keep-going --jobs 1 $(TIMES:%=bench-%); times=$$?; \
	$(MAKE) --no-print-directory --keep-going --jobs 2 --output-sync $(ERRORS:%=bench-%) && exit $$times

bench-scoring: FOLDER = "$(KIMORE)"
bench-bias: FOLDER = "$(LBMC)"
bench-angle_errors: FOLDER = $(if $(LBMC),"$(LBMC)")
$(ERRORS:%=bench-%): export OPENBLAS_NUM_THREADS = 1
$(ERRORS:%=bench-%): export OMP_NUM_THREADS = 1
bench-export: .venv/faces/installed
bench-export: export FACES_PYTHON = $(CURDIR)/.venv/faces/bin/python
bench-%: export CALISCOPE_PYTHON = $(CURDIR)/.venv/caliscope/bin/python
bench-%: export POSE2SIM_PYTHON = $(CURDIR)/.venv/pose2sim/bin/python
bench-%: .venv/peers
	@echo; echo "== $*"; PYTHONPATH="$(CURDIR)" $(BIN)/python benchmarks/$*.py $(FOLDER)

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv. This takes a few minutes, once."
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/docs: .venv/core
	$(BIN)/pip install --quiet -e ".[docs]"
	touch $@

# rtmlib would bring a second OpenCV and a second onnxruntime with it.
.venv/dev: pyproject.toml
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv, with every extra. This takes some minutes and gigabytes, once."
	$(BIN)/pip install --quiet torch==2.13.0 -e ".[dev,anipose,basler,cluster,lsl,networks,scoring]"
	$(BIN)/pip install --quiet --no-deps rtmlib
	touch $@ .venv/core

# These only check the pages' scripts, which have no dependencies and no build step.
.venv/js/installed: Makefile
	npm install --silent --no-save --no-package-lock --prefix .venv/js @biomejs/biome@2.6.12 typescript@7.1.2
	touch $@

# Each of these would bring its own OpenCV too.
.venv/peers: .venv/dev
	$(BIN)/pip install --quiet --no-deps anipose
	$(PYTHON) -m venv .venv/caliscope && .venv/caliscope/bin/pip install --quiet caliscope
	$(PYTHON) -m venv .venv/pose2sim && .venv/pose2sim/bin/pip install --quiet pose2sim==0.10.49
	touch $@

# This release of MediaPipe has its face detector in the wheel. It needs Python 3.12 or older.
.venv/faces/installed:
	$(PYTHON) -m venv .venv/faces && .venv/faces/bin/pip install --quiet mediapipe==0.10.21
	touch $@
