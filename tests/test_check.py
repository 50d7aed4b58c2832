import shutil

import pytest
from dvc.utils.hydra import apply_overrides

from stages.core.errors import UserError
from stages.runs.migrations import add_missing_lists
from stages.runs.rows import check_rows
from stages.runs.run import resolve_all
from stages.systems.store import system_class
from stages.workspace.pipeline import Pipeline
from stages.workspace.settings import ParamsDraft, load_yaml, read_params, settings_of
from tests.support import RELEASED, ROOT, override, shipped_params


def check(params):
    check_rows(settings_of(params), ROOT)
    return resolve_all(params, system_class)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("loss.alpha_T", "abc", r"loss\.alpha_T: .*valid number \(got 'abc'\)"),
        ("loss.alpha_T", -1, "greater than or equal to 0"),
        ("loss.alpha_T", float("nan"), "finite"),
        ("loss.alpha_t", 0.6, r"loss\.alpha_t: unknown setting"),
        ("loss.regression", "l1", "'mse' or 'huber'"),
        ("lora.rank", 0, r"lora\.rank"),
        ("lora.dropout", 1.0, "less than 1"),
        ("seed", True, "seed"),
        ("sed", 1, "unknown setting sed"),
        ("profile", "gpu", "not one of paper, cpu, demo"),
        ("device", "tpu", "device"),
        ("profiles.cpu.dynaord.encoder.frozen_layers", 20, "less than layers"),
        ("profiles.cpu.dynord", {}, "not a family"),
        ("families.cce", [], "needs both"),
        ("calibrated", ["nobody"], "not a system"),
        ("data.extra_train", ["../mine.json"], "copy the file into this workspace"),
        ("families.cce", ["$(id)"], "only letters"),
        ("sweep.reference", "nobody", "sweep.reference is 'nobody'"),
        ("nightly.margn", 0.1, r"nightly\.margn: unknown"),
        ("systems.constant.seeds", [1, 2], "has no seed"),
        ("systems.rival.seeds", [], "seeds"),
        ("systems.rival.extends", "rival", "extends itself"),
        ("systems.rival.extends", "dynaord", "needs one `family`"),
        ("imported.Rival", {}, "two rows are named rival"),
        ("imported.theirs", {}, "has no dev.jsonl or test.jsonl"),
        ("combined.both", {}, "two or more members"),
        ("calibrated", ["rival", "rival_calibrated"], "calibrated twice"),
    ],
)
def test_a_bad_parameter_is_refused_in_a_good_file(key, value, message):
    with pytest.raises(UserError, match=message):
        check(shipped_params(**{key: value}))


@pytest.mark.parametrize("profile", ["paper", "cpu", "demo"])
def test_every_shipped_profile_is_valid(profile):
    params = shipped_params(profile=profile)
    systems = check(params)
    assert {systems[name].profile for name in params["systems"]} == {profile}
    assert {systems[name].profile for name in params["long"] if name != "smollm"} == {"paper"}
    assert systems["smollm"].profile == profile


def test_a_variant_starts_from_another_systems_settings():
    params = shipped_params(**{"systems.dynaord.seeds": [44, 42, 43]})
    params["systems"]["huber"] = {"extends": "dynaord", "loss": {"regression": "huber"}}
    params["systems"]["other_seed"] = {"extends": "huber", "seed": 7}
    params["families"]["dynaord"] += ["huber", "other_seed"]
    found = check(params)
    expected = override(found["dynaord"].settings, {"loss.regression": "huber"})
    assert (found["huber"].settings, found["huber"].more_seeds) == (expected, [43, 44])
    assert found["other_seed"].settings == expected | {"seed": 7}
    assert found["other_seed"].more_seeds == []


def test_the_released_params_still_open(quick_blank, tmp_path):
    assert check(read_params(RELEASED))["rival"].settings["adapters"]["rank"] == 16
    workspace = quick_blank.copy(tmp_path / "workspace")
    shutil.copy(RELEASED / "params.yaml", workspace / "params.yaml")
    shutil.copy(ROOT / "dvc.yaml", workspace / "dvc.yaml")
    added = add_missing_lists(workspace.root)
    assert {"families.prompted", "families.flan", "primed"} <= set(added)
    assert workspace.params() == override(read_params(RELEASED), {key: [] for key in added})
    assert "score_dev@rival" in Pipeline(workspace.root).stages
    assert add_missing_lists(workspace.root) == []


def test_setting_one_parameter_changes_one_line(scratch):
    shipped = (ROOT / "params.yaml").read_text()
    assert ParamsDraft(shipped).text() == shipped
    (scratch / "params.yaml").write_text(shipped)
    apply_overrides("params.yaml", ["loss.alpha_T=0.6"])
    changed = (scratch / "params.yaml").read_text()
    assert changed == shipped.replace("  alpha_T: 0.7", "  alpha_T: 0.6") != shipped


def test_emptying_any_section_leaves_a_file_that_opens():
    for key, value in read_params(ROOT).items():
        if isinstance(value, dict | list):
            draft = ParamsDraft((ROOT / "params.yaml").read_text())
            params = draft.params
            params[key].clear()
            assert load_yaml(draft.text()) == params, key


def test_a_rate_as_dvc_writes_it_is_a_number(scratch):
    (scratch / "params.yaml").write_text("rate: 3e-05")
    assert read_params() == {"rate": 0.00003}
