"""Other people's figures and settings, as they print them."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ..core.manifest import CHECKPOINT, Manifest
from ..core.params import leaves
from ..runs.results import Result
from ..stats.intervals import Estimate

Standing = Literal["above", "reproduced", "below"]


@dataclass(frozen=True)
class Published:
    """A paper's scores for one system, on test unless the name says dev."""

    spearman: float
    accuracy: float
    combined: float
    dev_combined: float | None = None


# Zhou, Youner and Cahill (2026), Table 1, on test.
ZYC = {
    "naive": Published(0.21, 0.51, 0.36),
    "cce_distilroberta": Published(-0.01, 0.52, 0.26),
    "cce_minilm": Published(0.04, 0.57, 0.31),
    "cce_mpnet": Published(0.20, 0.57, 0.385),
    "cce_roberta": Published(0.10, 0.57, 0.335),
    "dxa_bert": Published(0.07, 0.53, 0.30),
    "dxa_deberta": Published(-0.02, 0.53, 0.26),
    "dxa_distilbert": Published(0.04, 0.52, 0.28),
    "ser_bert": Published(-0.33, 0.50, 0.09),
    "ser_deberta": Published(0.03, 0.52, 0.28),
    "ser_distilbert": Published(0.15, 0.52, 0.34),
}

# Khan (2026), Tables 2 (test) and 3 (dev), by the five loss values.
LOSS_KEYS = ("alpha_0", "alpha_T", "beta_0", "beta_T", "regression")
DYNAORD = {
    (1.1, 1.1, 0.0, 0.0, "mse"): Published(0.6458, 0.7581, 0.7020, 0.77),
    (0.0, 0.0, 1.1, 1.1, "mse"): Published(0.6692, 0.7710, 0.7201, 0.77),
    (1.0, 0.7, 0.1, 0.4, "mse"): Published(0.6825, 0.7839, 0.7332, 0.77),
    (1.0, 0.8, 0.1, 0.3, "mse"): Published(0.6721, 0.7925, 0.7323, 0.77),
    (1.0, 0.6, 0.1, 0.5, "mse"): Published(0.6705, 0.7828, 0.7267, 0.78),
    (0.1, 0.4, 1.0, 0.7, "mse"): Published(0.6454, 0.7548, 0.7001, 0.76),
    (1.0, 0.7, 0.1, 0.4, "huber"): Published(0.6510, 0.7796, 0.7153, 0.74),
    (0.9, 0.9, 0.2, 0.2, "mse"): Published(0.6760, 0.7785, 0.7273, 0.78),
    (0.8, 0.8, 0.3, 0.3, "mse"): Published(0.6764, 0.7806, 0.7285, 0.77),
    (0.6, 0.6, 0.5, 0.5, "mse"): Published(0.3321, 0.5312, 0.4317, 0.43),
}


@dataclass(frozen=True)
class Landmark:
    """A system's combined score on test. One with no source was measured here."""

    name: str
    combined: float
    source: str = ""
    link: str = ""


# The best combined score on test of each paper that this project repeats.
PAPERS = {"DynaOrd": DYNAORD[1.0, 0.7, 0.1, 0.4, "mse"].combined, "ZYC": ZYC["cce_mpnet"].combined}
LANDMARKS = [
    Landmark(
        "Ten systems, mostly hosted LLMs; 2nd of 79",
        0.882,
        "UAlberta",
        "https://github.com/UAlberta-NLP/SemEval2026-WSP",
    ),
    Landmark(
        "Qwen2.5-32B with three DeBERTas, calibrated",
        0.855,
        "Seronic2001",
        "https://github.com/Seronic2001/ambistory",
    ),
    Landmark("GPT-4o, the organisers' baseline", 0.756, "Zhou et al."),
    Landmark("DynaOrd", PAPERS["DynaOrd"], "Khan"),
    Landmark("ZYC's best, CCE on MPNet", PAPERS["ZYC"], "Zhou et al."),
]
HUMAN_SPEARMAN = 0.834  # between annotators, by Gehring and Roth


class Calibrated(NamedTuple):
    """A combined score on test, before and after our calibration."""

    before: float
    after: float


# Our scoring of the GPT-4o ratings that UAlberta published, which are not the organisers' run.
# They may not be redistributed, so the report cannot score them; a test that has them does.
CALIBRATED_GPT4O = Calibrated(0.718, 0.795)


# The shipped long runs, with the paper's system that each one repeats.
REPEATS = {
    "dynaord_full": "dynaord",
    "dxa_distilbert_full": "dxa_distilbert",
    "ser_distilbert_full": "ser_distilbert",
}

# What each paper says of its training, by our names for those settings.
DYNAORD_SETTINGS = {
    "encoder.checkpoint": "microsoft/deberta-v3-large",
    "precision": "fp16",
    "seed": 42,
    "encoder.max_length": 512,
    "encoder.layers": 24,
    "encoder.frozen_layers": 0,
    "encoder_dropout": 0.1,
    "head_dropout": 0.4,
    "weight_decay": 0.15,
    "lora.rank": 32,
    "lora.alpha": 128,
    "lora.dropout": 0.05,
    "lora.targets": ["query", "key", "value", "attention_output"],
    "loss.alpha_0": 1.0,
    "loss.alpha_T": 0.7,
    "loss.beta_0": 0.1,
    "loss.beta_T": 0.4,
    "loss.regression": "mse",
    "schedule_by": "epoch",
    "training.learning_rate": 8e-5,
    "training.batch_size": 2,
    "training.accumulation": 8,
    "training.epochs": 10,
    "training.max_steps": None,
    "training.patience": 3,
    "training.warmup": 0.05,
    "training.scheduler": "cosine",
    "training.clip_norm": 1.0,
}
ZYC_SETTINGS = {
    "encoder_learning_rate": 1e-5,
    "zyc.betas": [0.7, 0.99],
    "zyc.weight_decay": 0.01,
    "zyc.encoder_weight_decay": 0.1,
    "zyc.hidden_size": 128,
    "zyc.classifier_dropout": 0.3,
    "zyc.attention_dropout": 0.4,
    "training.epochs": 100,
    "training.max_steps": None,
    "training.learning_rate": 3e-5,
}
DXA_SETTINGS = ZYC_SETTINGS | {
    f"pre{key}": value for key, value in ZYC_SETTINGS.items() if key.startswith("training.")
}
SETTINGS = {
    "dynaord": DYNAORD_SETTINGS,
    "cce": ZYC_SETTINGS,
    "dxa": DXA_SETTINGS,
    "ser": ZYC_SETTINGS,
}


def standing(ours: Estimate, published: float) -> Standing | None:
    """Where our score stands: "reproduced" if its interval holds the published one."""
    if ours.low is None or ours.high is None:
        return None
    if published < ours.low:
        return "above"
    return "below" if published > ours.high else "reproduced"


def departures(manifest: Manifest) -> dict[str, tuple[Any, Any]]:
    """Each setting in which a run differs from its paper: its own value, and the paper's."""
    ours = leaves(manifest.settings) | {"precision": manifest.precision}
    ours[CHECKPOINT] = (manifest.checkpoint or "").partition("@")[0]
    theirs = SETTINGS.get(manifest.family, {})
    return {key: (ours.get(key), x) for key, x in theirs.items() if ours.get(key) != x}


def published_for(result: Result) -> Published | None:
    """The paper's figures for a run on the real corpus: for DynaOrd, at the same loss weights."""
    if not (manifest := result.manifest) or result.snapshot.is_sample:
        return None
    if (name := REPEATS.get(manifest.name, manifest.name)) == "dynaord":
        return DYNAORD.get(tuple(manifest.settings.get("loss", {}).get(key) for key in LOSS_KEYS))
    return ZYC.get(name)
