import pytest

from stages.check import check
from stages.core.errors import UserError
from stages.core.params import read_params
from tests.support import shipped_params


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
    ],
)
def test_a_bad_parameter_is_refused_in_a_good_file(key, value, message):
    with pytest.raises(UserError, match=message):
        check(shipped_params(**{key: value}))


@pytest.mark.parametrize("profile", ["paper", "cpu", "demo"])
def test_every_shipped_profile_is_valid(profile):
    assert check(shipped_params(profile=profile)) is None


def test_a_rate_as_dvc_writes_it_is_a_number(scratch):
    (scratch / "params.yaml").write_text("rate: 3e-05")
    assert read_params() == {"rate": 0.00003}
