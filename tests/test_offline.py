"""What a machine without a network relies on."""

import shutil
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from stages import download
from stages.core.errors import UserError
from tests.support import ROOT, shipped_params

# docs/gpu.md lists what `make test-gpu` needs, and none of these is on it.
NOT_NEEDED = ("dvc", "prefect", "great_expectations", "hypothesis", "nltk", "openai", "textblob")


@pytest.mark.slow
def test_the_gpu_tests_import_none_of_the_pipelines_libraries():
    program = f"""
import importlib, pathlib, sys
sys.modules.update(dict.fromkeys({NOT_NEEDED}))
for folder in ("tests/gpu", "stages/systems"):
    for file in pathlib.Path(folder).glob("[a-z]*.py"):
        importlib.import_module(".".join(file.with_suffix("").parts))
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


@pytest.mark.parametrize("name", ["naive", "judge"])
def test_downloading_reads_the_weights_of_the_profiles_checkpoint(name, tiny_of, scratch):
    folder = shutil.copytree(tiny_of("flan"), scratch / "checkpoint")
    params = shipped_params(**{f"systems.{name}.encoder.checkpoint.paper": str(folder)})
    YAML().dump(params, scratch / "params.yaml")
    download.main("paper", "constant", name)
    (folder / "model.safetensors").unlink()
    with pytest.raises(UserError, match="cannot load the checkpoint"):
        download.main("paper", name)
