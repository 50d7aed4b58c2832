"""Where things live, relative to the workspace."""

from pathlib import Path

SPLITS = ("train", "dev", "test")
TRAINING_SPLITS = ("train", "dev")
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
WORDNET_PLAN = PLANS / "wordnet.json"
REPORT_PLAN = PLANS / "report.code"
SCHEDULE = PLANS / "runs.json"
VALIDATION = REPORTS / "data" / "validation.json"
PAIR_COUNTS = REPORTS / "data" / "pairs.json"
SYNONYM_COVERAGE = REPORTS / "data" / "synonyms.json"
SENSE_COUNTS = REPORTS / "data" / "senses.json"
SWEEPS = REPORTS / "sweeps"
# Beside a run's record, in reports/runs or reports/sweeps.
VERIFIED, RUN_LOCK = "verified.json", "lock.json"


def raw(split: str) -> Path:
    """A corpus file as it was fetched."""
    return RAW / f"{split}.json"


def prepared(split: str) -> Path:
    """A split as the systems read it."""
    return DATA / "prepared" / f"{split}.parquet"


def extra_copy(path: str) -> Path:
    """Where the `extra` stage keeps one of `data.extra_train`, checked."""
    return DATA / "extra" / f"{path}.parquet"


def plan(name: str, step: str) -> Path:
    """What `check` writes for one step of a run."""
    return PLANS / name / f"{step}.json"


def pairs(split: str) -> Path:
    """ZYC's crossed pairs of a split."""
    return DATA / "pairs" / f"{split}.parquet"


def states(name: str, split: str) -> Path:
    """The output of a system's frozen layers for a split."""
    return DATA / "states" / name / split


def pretrained(name: str) -> Path:
    """DXA's weights after its first phase."""
    return DATA / "pretrained" / name


def frozen(name: str) -> Path:
    """The plan of a system's frozen layers, in a folder that its training depends on."""
    return STARTS / name / "frozen.json"


def primed(name: str) -> Path:
    """The weights after a first phase on SemCor. Only a system that has one waits for it."""
    return frozen(name).parent / "primed"


def other_starts(name: str) -> list[str]:
    """The systems whose frozen layers or first phase may save this one the work."""
    return sorted(folder.name for folder in STARTS.glob("*") if folder.name != name)


def model(name: str) -> Path:
    """A trained system's folder."""
    return DATA / "models" / name


def seeds(name: str) -> Path:
    """Holds a model for each of a system's further seeds."""
    return DATA / "seeds" / name


def imported(name: str, split: str) -> Path:
    """Predictions that were made elsewhere, as `add` copied them."""
    return DATA / "imported" / name / f"{split}.jsonl"


def member(ensemble: str, row: str, split: str) -> Path:
    """An ensemble's copy of a member's files, without their suffix."""
    return MEMBERS / ensemble / split / row


def raw_seed_predictions(name: str, split: str) -> Path:
    """A system's predictions at its further seeds, before they are scored."""
    return DATA / "predictions" / name / f"{split}.seeds.json"


def raw_predictions(name: str, split: str) -> Path:
    """A system's predictions, before they are scored."""
    return DATA / "predictions" / name / f"{split}.jsonl"


def predictions(name: str, split: str) -> Path:
    """A row's committed predictions."""
    return REPORTS / "predictions" / name / f"{split}.jsonl"


def metrics(name: str) -> Path:
    """A row's committed scores on dev and test."""
    return REPORTS / "metrics" / f"{name}.json"


def record(name: str, kind: str) -> Path:
    """A row's committed `run`, `pretraining`, `dev` scores, `analysis` or, if long, `lock`."""
    return REPORTS / "runs" / name / f"{kind}.json"


def verified(name: str) -> Path:
    """What `verify` found for a row."""
    return record(name, "run").with_name(VERIFIED)


def seed_predictions(name: str, split: str) -> Path:
    """A row's committed predictions at its further seeds."""
    return record(name, f"{split}.seeds")


def results(name: str) -> list[Path]:
    """Every file that stages may write for a row under reports/."""
    records = [
        record(name, kind) for kind in ("run", "pretraining", "dev", "analysis", "inputs", "lock")
    ]
    splits = [path(name, s) for s in SCORED_SPLITS for path in (predictions, seed_predictions)]
    return [*splits, metrics(name), *records]


def sweep_record(run: str) -> Path:
    """A sweep's run's settings and manifest."""
    return SWEEPS / run / "settings.json"


def sweep_predictions(run: str, split: str) -> Path:
    """A sweep's run's predictions."""
    return SWEEPS / run / f"{split}.jsonl"


def sweep_results(run: str) -> list[Path]:
    """Every file that a sweep writes for one of its runs."""
    predicted = [sweep_predictions(run, split) for split in SCORED_SPLITS]
    return [*predicted, sweep_record(run), SWEEPS / run / RUN_LOCK]
