"""Where things live, relative to the workspace."""

from pathlib import Path

SPLITS = ("train", "dev", "test")
SCORED_SPLITS = ("dev", "test")

PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
LOCK = Path("dvc.lock")
CONSTRAINTS = Path("constraints.txt")
STATE = Path(".ambistory")
PARAMS_LOCK = STATE / "params.lock"
SET_ASIDE = STATE / "set-aside"
DATA = Path("data")
REPORTS = Path("reports")
RAW = DATA / "raw"
PLANS = DATA / "plans"
SOURCES = DATA / "prepared" / "sources.json"
STARTS = DATA / "starts"
MEMBERS = DATA / "members"
RESUME = DATA / "resume"
SYNONYMS = DATA / "synonyms" / "synonyms.json"
SENSES = DATA / "senses" / "contests.parquet"
SENSES_PLAN = PLANS / "senses.json"
VALIDATION = REPORTS / "data" / "validation.json"
PAIR_COUNTS = REPORTS / "data" / "pairs.json"
SYNONYM_COVERAGE = REPORTS / "data" / "synonyms.json"
SENSE_COUNTS = REPORTS / "data" / "senses.json"
SWEEPS = REPORTS / "sweeps"
VERIFIED = "verified.json"  # beside a run's record, in reports/runs or reports/sweeps


def raw(split: str) -> Path:
    return RAW / f"{split}.json"


def prepared(split: str) -> Path:
    return DATA / "prepared" / f"{split}.parquet"


def extra_copy(path: str) -> Path:
    """Where the `extra` stage keeps one of `data.extra_train`, checked."""
    return DATA / "extra" / f"{path}.parquet"


def plan(name: str, step: str) -> Path:
    return PLANS / name / f"{step}.json"


def pairs(split: str) -> Path:
    return DATA / "pairs" / f"{split}.parquet"


def states(name: str, split: str) -> Path:
    return DATA / "states" / name / split


def pretrained(name: str) -> Path:
    return DATA / "pretrained" / name


def frozen(name: str) -> Path:
    """The plan of a system's frozen layers, in a folder that its training depends on."""
    return STARTS / name / "frozen.json"


def primed(name: str) -> Path:
    """Within that folder, so that only a system with a first phase waits for one."""
    return frozen(name).parent / "primed"


def other_starts(name: str) -> list[str]:
    """The systems whose frozen layers or first phase may save this one the work."""
    return sorted(folder.name for folder in STARTS.glob("*") if folder.name != name)


def model(name: str) -> Path:
    return DATA / "models" / name


def seeds(name: str) -> Path:
    """Holds a model for each of a system's further seeds."""
    return DATA / "seeds" / name


def imported(name: str, split: str) -> Path:
    return DATA / "imported" / name / f"{split}.jsonl"


def member(ensemble: str, row: str, split: str) -> Path:
    return MEMBERS / ensemble / split / row


def raw_seed_predictions(name: str, split: str) -> Path:
    return DATA / "predictions" / name / f"{split}.seeds.json"


def raw_predictions(name: str, split: str) -> Path:
    return DATA / "predictions" / name / f"{split}.jsonl"


def predictions(name: str, split: str) -> Path:
    return REPORTS / "predictions" / name / f"{split}.jsonl"


def metrics(name: str) -> Path:
    return REPORTS / "metrics" / f"{name}.json"


def record(name: str, kind: str) -> Path:
    """A row's committed `run`, `pretraining`, `dev` scores, `analysis` or, if long, `inputs`."""
    return REPORTS / "runs" / name / f"{kind}.json"


def verified(name: str) -> Path:
    return record(name, "run").with_name(VERIFIED)


def seed_predictions(name: str, split: str) -> Path:
    return record(name, f"{split}.seeds")


def results(name: str) -> list[Path]:
    """Every file that stages may write for a row under reports/."""
    records = [record(name, kind) for kind in ("run", "pretraining", "dev", "analysis", "inputs")]
    splits = [path(name, s) for s in SCORED_SPLITS for path in (predictions, seed_predictions)]
    return [*splits, metrics(name), *records]
