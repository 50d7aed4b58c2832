PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo repro update paper test test-install install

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

test: .venv/dev-installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"
	"$(BIN)/pytest" --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-install: .venv/dev-installed
	"$(BIN)/pytest" -m install

install: .venv/installed

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	"$(BIN)/python" -m pip install --constraint constraints.txt --editable .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	"$(BIN)/python" -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/installed
