"""Helpers that many tests share."""

import json
import os
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from stages.artifacts import artifacts_of
from stages.core.manifest import Manifest, Plan
from stages.core.params import leaves
from stages.core.stories import TEXT_FIELDS, Label, Labelled, Story
from stages.runs.run import resolve, system_blocks
from stages.systems.store import create_system, save_system, system_class

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "data" / "sample"
RELEASED = ROOT / "tests" / "released"


def missing(what):
    """Skip on a bare machine, but fail where `.ci/run` has promised to provide everything."""
    (pytest.fail if os.environ.get("AMBISTORY_TEST_ALL") else pytest.skip)(f"needs {what}")


def sample_rows(split):
    return json.loads((SAMPLE / f"{split}.json").read_bytes())


def redacted_test():
    """The sample's test file as participants got the real one."""
    hidden = dict.fromkeys(("choices", "average", "stdev", "nonsensical"), "(???)")
    return json.dumps({key: row | hidden for key, row in sample_rows("test").items()})


def sample(split, rows=None):
    found = list(sample_rows(split).values())[:rows]
    return Labelled(
        [Story(*(row[field] for field in TEXT_FIELDS)) for row in found],
        [Label(row["average"], row["stdev"]) for row in found],
    )


def override(params, changes):
    for dotted, value in changes.items():
        *parents, key = dotted.split(".")
        section = params
        for parent in parents:
            section = section.setdefault(parent, {})
        section[key] = value
    return params


def shipped_params(**changes):
    return override(YAML(typ="safe").load(ROOT / "params.yaml"), changes)


def config_of(params, name):
    run = resolve(params, name, system_class)
    return system_class(run.family).Config(**run.settings)


def plan_of(run):
    """As the planner would make it, but for its hashes."""
    return Plan(
        family=run.family,
        profile=run.profile,
        settings=run.settings,
        files={},
        libraries={},
        code="",
    )


def departures_of(name, profile, precision="fp16"):
    """What the report would say differs from the paper, for a shipped system."""
    # Imported late, since it needs DVC and tests/gpu must run without that.
    from stages.report.published import SETTINGS, departures

    run = resolve(shipped_params(profile=profile), name, system_class)
    assert set(SETTINGS[run.family]) - set(leaves(run.settings)) <= {"precision"}
    used = {"checkpoint": run.settings["encoder"]["checkpoint"], "precision": precision}
    return departures(Manifest.of(run.model_dump() | used | {"format_version": 3}, Path()))


def make_system(name, checkpoint=None, profile="demo", precision="fp32", device="cpu", **settings):
    """A system from the shipped parameters. Dotted `settings` go into its block."""
    params = shipped_params(profile=profile, precision=precision, device=device)
    block = system_blocks(params)[name]
    if checkpoint:
        override(block, {"encoder.checkpoint": checkpoint})
        if block["family"] in ("dynaord", "rival", "flan", "causal"):
            block["encoder"] |= {"layers": 2, "frozen_layers": 0 if profile == "paper" else 1}
    block.pop("first_phase", None)
    override(block, settings)
    plan = plan_of(resolve(params, name, system_class))
    system = create_system(name, plan, artifacts_of(Path(), name, plan))
    system.plan = plan
    return system


def save(system, folder, outcome=None):
    return save_system(system, folder, system.plan, outcome or {})


def lines(predictions):
    """A mapping by id, in the official format."""
    return "".join(json.dumps({"id": i, "prediction": p}) + "\n" for i, p in predictions.items())


def ratings_in(text):
    return [json.loads(line)["prediction"] for line in text.splitlines()]
