"""Each planted change of the code is caught by a rehearsal, at the step that it changes."""

import shutil
import sys
from pathlib import Path

import pytest

from stages.core.manifest import Manifest
from stages.inputs.corpus import read_corpus
from stages.inputs.table import as_table, write_table
from stages.runs.results import Result
from stages.runs.run import resolve
from stages.systems.store import system_class
from stages.verify.candidates import Candidate
from stages.verify.rehearsal import Rehearsals, StandIns
from stages.verify.rehearsal_data import RehearsalData
from stages.verify.sides import Side
from stages.workspace import paths
from stages.workspace.snapshot import Snapshot
from stages.workspace.starter import write_starter
from tests.support import SAMPLE, plan_of, sample_rows, shipped_params
from tests.workspaces import Workspace

pytestmark = pytest.mark.slow

PHASE = {"contests": 24, "training": {"epochs": 1, "batch_size": 8, "learning_rate": 3e-4}}
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The shipped system behind each, and what is changed in its block.
RUNS = {
    "dynaord": ("dynaord", {}),
    "huber": ("dynaord", {"loss": {"regression": "huber"}}),
    "bf16": ("dynaord", {"precision": "bf16"}),
    "primed": ("dynaord", {"first_phase": PHASE}),
    "seeded": ("rival", {}),
    "paper": ("dynaord", {"profile": "paper"}),
    "dxa": ("dxa_distilbert", {}),
    "ser": ("ser_distilbert", {}),
    "cce": ("cce_minilm", {}),
    "judge": ("judge", {}),
    "chat": ("judge", {"encoder": {"checkpoint": CHAT}, "prompts": ["prompts/rating.txt"]}),
}
ONE_ROW = sample_rows("test")["7"]
TRAINING, STOPPING = "training differs", "the choice of an epoch, or early stopping, differs"
INPUT = "the model's input differs"
HUBER = ("nn/ordinal.py", "else F.huber_loss", "else (lambda a, b: F.huber_loss(a, b, delta=0.9))")
BF16 = (
    "nn/fast/layers.py",
    '        if states.device.type == "cpu":\n            states = states.to(self.dtype)\n',
    "",
)
PATIENCE = ("nn/loop.py", "waited == config.patience", "waited - 1 == config.patience")
# By name: the run, the edit, what differs first, and a run that never executes the edit.
PLANTED = {
    "the scheduler's last steps": (
        "dynaord",
        ("nn/loop.py", "(steps - warmup))) / 2", "(steps - warmup))) / 2 * (step < steps - 1)"),
        TRAINING,
        None,
    ),
    "warm-up": ("dynaord", ("nn/loop.py", "(step + 1) / warmup", "step / warmup"), TRAINING, None),
    "early stopping": ("paper", PATIENCE, STOPPING, "dynaord"),
    "keeping the last epoch": (
        "dynaord",
        ("nn/loop.py", 'load_state_dict(state["best"]', "load_state_dict(weights"),
        "differs",
        None,
    ),
    "thawing order": (
        "ser",
        ("nn/thawing.py", "in reversed(model.get", "in list(model.get"),
        TRAINING,
        None,
    ),
    "dropout": (
        "paper",
        ("nn/fast/layers.py", "table = dropout(table, self.rate)", "table = dropout(table, 0)"),
        TRAINING,
        "dynaord",
    ),
    "the Huber branch": ("huber", HUBER, TRAINING, "dynaord"),
    "truncating a long story": (
        "dynaord",
        ("nn/tokens.py", "before[len(before) - from_before :]", "before[:from_before]"),
        INPUT,
        None,
    ),
    "a tokenisation that one row meets": (
        "dynaord",
        (
            "systems/dynaord.py",
            '"Ending": story.ending,',
            '"Ending": story.ending.lower() if (story.ending, story.judged_meaning) =='
            f" {ONE_ROW['ending'], ONE_ROW['judged_meaning']!r} else story.ending,",
        ),
        INPUT,
        None,
    ),
    "bf16-only code": ("bf16", BF16, "the frozen layers' output differs", "dynaord"),
    "SemCor's weights not passed on": (
        "primed",
        ("systems/adapted.py", "self.load(self.artifacts.primed)", "pass"),
        TRAINING,
        None,
    ),
    "DXA's weights not passed on": (
        "dxa",
        ("artifacts.py", "pretrained=root / paths.pretrained(name)", "pretrained=None"),
        "training fails under the new code",
        None,
    ),
    "a further seed": (
        "seeded",
        ("reseed.py", "at_seed(seed)", "at_seed(seed + 1)"),
        "training at further seeds differs",
        None,
    ),
    "rounding predictions": (
        "cce",
        ("core/submission.py", "round(float(rating), 6)", "round(float(rating), 5)"),
        "prediction differs",
        None,
    ),
    "a chat template's last turn": (
        "chat",
        ("prompting/chat.py", "add_generation_prompt=True", "add_generation_prompt=False"),
        INPUT,
        "judge",
    ),
    "a prompted system's contrast": (
        "judge",
        ("systems/prompted.py", "odds - weight * theirs", "odds - 0.9 * weight * theirs"),
        "prediction differs",
        None,
    ),
}


def candidate(name):
    """In the `cpu` profile, as if it had been run. A rehearsal reads none of its results."""
    system, changes = RUNS[name]
    params = shipped_params(device="cpu", precision="fp32")
    if "layers" in params["profiles"]["cpu"].get(params["systems"][system]["family"], {}).get(
        "encoder", {}
    ):
        checkpoint = params["profiles"]["demo"]["dynaord"]["encoder"]["checkpoint"]
        changes = changes | {
            "encoder": {"checkpoint": checkpoint, "layers": 10, "frozen_layers": 8}
        }
    params["systems"][name + "_run"] = {"extends": system, **changes}
    run = resolve(params, name + "_run", system_class)
    plan = plan_of(run).model_copy(update={"files": {"prompts.0": ""} if system == "judge" else {}})
    manifest = Manifest.of(run.model_dump() | {"format_version": 3}, Path())
    result = Result(name, "trained", Snapshot())
    return Candidate(result, plan, manifest, run.more_seeds, plan, plans={}, recorded={})


@pytest.fixture(scope="module")
def rehearse(tmp_path_factory):
    """Gives what rehearsals of some runs find, between the code as it is and with one edit."""
    folder = tmp_path_factory.mktemp("planted")
    write_starter(root := folder / "workspace", sample=True)
    Workspace(root).git("init")
    for split in paths.SPLITS:
        write_table(root / paths.prepared(split), as_table(read_corpus(SAMPLE / f"{split}.json")))
    data, stand_ins = RehearsalData.of(root), StandIns(root, folder)

    def side(name):
        shutil.rmtree(folder / name, ignore_errors=True)
        return Side(shutil.copytree(root, folder / name), Path(sys.executable))

    def found(edit, *names):
        file, before, after = edit
        new = side("new")
        Workspace(new.folder).edit(f"stages/{file}", before, after)
        runs = [(run, stand_ins.for_run(run)) for run in map(candidate, names)]
        with new.running() as runner:
            rehearsals = Rehearsals(root, old, runner, data)
            rehearsals.declare(runs)
            return [rehearsals.rehearse(*run) for run in runs]

    with side("old").running() as old:
        yield found


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_change_is_caught(rehearse, name):
    run, edit, difference, untouched = PLANTED[name]
    changed, *others = rehearse(edit, run, *filter(None, [untouched]))
    assert changed.difference.summary.endswith(difference), changed.difference.detail
    assert [findings.difference for findings in others] == [None] * bool(untouched)
