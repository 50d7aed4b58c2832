"""What `make test-gpu` runs. It loads no other conftest.py, and needs no network, DVC or Prefect.

Without a GPU the same tests run on the CPU, at small sizes and through the code for CUDA.
"""

import platform
from functools import cache

import pytest
import torch

from stages.bench.timing import hardware
from stages.nn.runtime import choose_runtime
from tests.gpu.paper import write_checkpoint


def pytest_report_header():
    runtime = choose_runtime("auto", "fp32")
    libraries = [f"{name} {version}" for name, version in runtime.describe()["libraries"].items()]
    return ", ".join([hardware(runtime), f"Python {platform.python_version()}", *libraries])


def pytest_terminal_summary(terminalreporter):
    """Print what the tests gave to `record_property("figure", line)`."""
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    lines = [line for r in reports for key, line in r.user_properties if key == "figure"]
    if not lines:
        return
    terminalreporter.section(pytest_report_header())
    for line in lines:
        terminalreporter.write_line(line)
    if choose_runtime("auto", "fp32").device.type == "cpu":
        terminalreporter.write_line("No GPU was used: tests/gpu ran on the CPU.", yellow=True)


@pytest.fixture(autouse=True)
def as_on_a_gpu(monkeypatch, tmp_path):
    """Each test has its own folder and cache, and a CPU takes the code that CUDA does."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AMBISTORY_CACHE", str(tmp_path / "cache"))
    if choose_runtime("auto", "fp32").device.type == "cpu":
        monkeypatch.setattr("stages.nn.fast.layers.fuses", lambda device: True)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """From a shape in `paper.SHAPES` and a size to a checkpoint's folder, which is written once."""

    @cache
    def written(shape, size="small"):
        return str(write_checkpoint(tmp_path_factory.mktemp(shape), shape, size))

    return written
