PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PYTEST := "$(BIN)/pytest" --numprocesses 2 --dist loadfile --no-loadscope-reorder
export PATH := $(BIN):$(PATH)

.PHONY: demo repro update paper lint check test test-install install

demo: install
	rm -rf .ambistory/demo
	"$(BIN)/ambistory" init .ambistory/demo --sample
	cd .ambistory/demo && env -u AMBISTORY_DATA dvc repro
	@echo "The report is $(CURDIR)/.ambistory/demo/reports/index.html"

repro: install
	"$(BIN)/dvc" repro

update: install
	"$(BIN)/ambistory" update

paper: install
	@"$(BIN)/python" -m stages.nn.devices
	"$(BIN)/dvc" exp run --name "paper-$$(date +%Y%m%d-%H%M%S)" -S profile=paper

lint: .venv/dev-installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

check: lint
	$(PYTEST) -m "not slow and not install"

test: lint
	$(PYTEST)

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
