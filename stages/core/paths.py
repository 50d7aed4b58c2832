"""Where things live, relative to the workspace."""

from pathlib import Path

SPLITS = ("train", "dev", "test")
SCORED_SPLITS = ("dev", "test")

PARAMS = Path("params.yaml")
DATA = Path("data")
REPORTS = Path("reports")
RAW = DATA / "raw"
RESUME = DATA / "resume"
SYNONYMS = DATA / "synonyms" / "synonyms.json"
VALIDATION = REPORTS / "data" / "validation.json"
PAIR_COUNTS = REPORTS / "data" / "pairs.json"
SYNONYM_COVERAGE = REPORTS / "data" / "synonyms.json"
SWEEPS = REPORTS / "sweeps"


def raw(split: str) -> Path:
    return RAW / f"{split}.json"


def prepared(split: str) -> Path:
    return DATA / "prepared" / f"{split}.parquet"


def pairs(split: str) -> Path:
    return DATA / "pairs" / f"{split}.parquet"


def states(name: str, split: str) -> Path:
    return DATA / "states" / name / split


def pretrained(name: str) -> Path:
    return DATA / "pretrained" / name


def model(name: str) -> Path:
    return DATA / "models" / name


def raw_predictions(name: str, split: str) -> Path:
    return DATA / "predictions" / name / f"{split}.jsonl"


def predictions(name: str, split: str) -> Path:
    return REPORTS / "predictions" / name / f"{split}.jsonl"


def metrics(name: str) -> Path:
    return REPORTS / "metrics" / f"{name}.json"


def record(name: str, kind: str) -> Path:
    """A system's committed `run`, `pretraining`, `dev` scores or `analysis`."""
    return REPORTS / "runs" / name / f"{kind}.json"
