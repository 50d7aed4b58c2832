PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PYTEST := "$(BIN)/pytest" --numprocesses 2 --dist loadfile --no-loadscope-reorder
export PATH := $(BIN):$(PATH)

.PHONY: demo repro update download paper lint check test test-gpu test-install install

demo: install
	rm -rf .ambistory/demo
	"$(BIN)/ambistory" init .ambistory/demo --sample
	cd .ambistory/demo && env -u AMBISTORY_DATA dvc repro
	@echo "The report is $(CURDIR)/.ambistory/demo/reports/index.html"

repro: install
	"$(BIN)/dvc" repro

update: install
	"$(BIN)/ambistory" update

download: install
	"$(BIN)/dvc" repro pair synonyms senses
	"$(BIN)/python" -m stages.download paper

paper: install
	@"$(BIN)/python" -m stages.nn.devices
	"$(BIN)/dvc" exp run --name "paper-$$(date +%Y%m%d-%H%M%S)" -S profile=paper

lint: .venv/dev-installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

check: lint
	$(PYTEST) -m "not slow and not install" --ignore tests/gpu

test: lint
	$(PYTEST)

# It installs nothing, and without a .venv takes the machine's own Python. docs/gpu.md has its options.
test-gpu:
	@unpacked=$$(mktemp -d) && trap 'rm -rf "$$unpacked"' EXIT && \
	for wheel in $(if $(WHEELS),"$(WHEELS)"/*.whl); do \
		$(PYTHON) -m zipfile -e "$$wheel" "$$unpacked" || exit; \
	done && \
	PYTHONPATH="$$unpacked$${PYTHONPATH:+:$$PYTHONPATH}" PYTHONUNBUFFERED=1 HF_HUB_OFFLINE=1 \
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 AMBISTORY_TEST_SIZE=$(SIZE) \
	$(PYTHON) -m pytest tests/gpu --confcutdir tests/gpu -v --tb short --disable-warnings -k "$(ONLY)"

test-install: .venv/dev-installed
	"$(BIN)/pytest" -m install

install: .venv/installed

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	"$(BIN)/python" -m pip install --constraint constraints.txt --editable .
	"$(BIN)/python" -m stages.workspace.git
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	"$(BIN)/python" -m pip install --constraint constraints.txt --editable ".[dev]"
	"$(BIN)/python" -m stages.workspace.git
	touch $@ .venv/installed
