"""Results written straight to a folder, so that a page can be built with no stage run."""

import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from stages.core.files import write_json, write_text
from stages.core.metrics import score
from stages.inputs.table import SCHEMA, write_table
from stages.report.explorer import explorer_page
from stages.report.leaderboard import leaderboard
from stages.report.pages import report_page, summary_page
from stages.runs.results import Store
from stages.stats import calibration
from stages.stats.splits import scored_splits
from stages.workspace import paths
from stages.workspace.snapshot import Snapshot
from tests.support import lines

HOSTILE = "</script><img src=x onerror=alert(1)> | =1+1 $x^$"
NAME = "=1+1|<b>x</b>"
HOMONYMS = ["batch", "bat", "jam", *(f"word{number}" for number in range(27))]
PRECONTEXTS = {"word0": "A bat flew over the owner’s barn."}
BOTH = ("dev", "test")


def made_up_rows(generator):
    """Six rows for each homonym, as in the corpus: two senses, with two endings and with none."""
    endings = ("It ended well, after a long and tiring afternoon.", "It ended badly.", "")
    for homonym in HOMONYMS:
        for ending in endings:
            for sense in ("first", "second"):
                spread = generator.normal(generator.uniform(1, 5), generator.uniform(0.2, 2), 5)
                choices = spread.round().clip(1, 5).astype(int)
                yield {
                    "homonym": homonym,
                    "judged_meaning": f"the {sense} sense",
                    "example_sentence": "",
                    "precontext": PRECONTEXTS.get(homonym, "Something came before."),
                    "sentence": HOSTILE if homonym == "jam" else f"Then came the {homonym}.",
                    "ending": ending,
                    "choices": choices.tolist(),
                    "average": choices.mean(),
                    "stdev": choices.std(ddof=1),
                }


class Written:
    """A workspace with a made-up corpus. Each method adds or replaces a row, and its results."""

    def __init__(self, root):
        self.root, self.ratings = root, {}
        sections = ("systems", "long", "imported", "combined", "members")
        self.params = {section: {} for section in sections} | {"calibrated": []}
        for seed, split in enumerate(BOTH):
            rows = pd.DataFrame(made_up_rows(np.random.default_rng(seed)))
            rows["id"] = rows.index.astype(str)
            write_table(root / paths.prepared(split), rows[SCHEMA.names])
        self.splits, sums = scored_splits(root), {split: split for split in paths.SPLITS}
        counts = {"rows": 180, "setups": 30, "homonyms": 30, "checks": [], "sample": False}
        write_json(root / paths.VALIDATION, {s: counts | {"sha256": s} for s in sums})
        write_json(root / paths.SOURCES, {"sha256": sums, "extra_train": {}})

    def noisy(self, name, noise, splits=BOTH, boldness=1.0):
        """The human means with noise. A boldness below 1 leaves much for calibration to add."""
        generator, ratings = np.random.default_rng(zlib.crc32(name.encode())), {}
        for split in splits:
            means = np.asarray(self.splits[split].labels)[:, 0]
            ratings[split] = 3 + boldness * (generator.normal(means, noise) - 3)
        return ratings

    def publish(self, name, ratings, record):
        self.ratings[name] = ratings = {s: np.round(rows, 6) for s, rows in ratings.items()}
        write_json(self.root / paths.record(name, "run"), {"name": name} | record)
        for split, rows in ratings.items():
            by_id = dict(zip(self.splits[split].ids, rows.tolist(), strict=True))
            write_text(self.root / paths.predictions(name, split), lines(by_id))
        if "dev" in ratings:
            write_json(self.root / paths.record(name, "dev"), {name: self.score(name, "dev")})

    def score(self, name, split):
        return score(self.ratings[name][split], self.splits[split].labels)

    def trained(self, name, noise, family="flan", section="systems", boldness=1.0, **manifest):
        self.params[section][name] = {"family": family, "noise": noise}
        record = {"format_version": 3, "family": family, "profile": "cpu", "settings": {}}
        self.publish(name, self.noisy(name, noise, boldness=boldness), record | manifest)

    def imported(self, name, ratings, **block):
        self.params["imported"][name] = block
        self.publish(name, ratings, {})

    def combined(self, name, *members):
        self.params["combined"][name] = {"weights": "equal"}
        self.params["members"] |= {f"{name}+{row}": {"of": name, "row": row} for row in members}
        ratings = {s: np.mean([self.ratings[row][s] for row in members], axis=0) for s in BOTH}
        self.publish(name, ratings, {"weights": dict.fromkeys(members, 1 / len(members))})

    def calibrated(self, parent):
        self.params["calibrated"].append(parent)
        dev, own = self.splits["dev"], self.ratings[parent]
        fitted = calibration.fit(own["dev"], dev.labels)
        ratings = {
            "dev": calibration.cross_validated(own["dev"], dev.labels, dev.homonyms),
            "test": calibration.apply(fitted, own["test"]),
        }
        self.publish(f"{parent}_calibrated", ratings, {"calibration": fitted.model_dump()})

    def store(self):
        YAML().dump(json.loads(json.dumps(self.params)), self.root / paths.PARAMS)
        return Store.of(Snapshot(root=self.root))

    def entries(self):
        return leaderboard(self.store(), self.splits)

    def build(self, ablations=()):
        """Write the report, its summary and the explorer, and return their folder."""
        store, entries, folder = self.store(), self.entries(), self.root / paths.REPORTS
        write_text(folder / "index.html", report_page(entries, store, self.splits, ablations, []))
        write_text(folder / "summary.md", summary_page(entries, store))
        write_text(folder / "explorer.html", explorer_page(entries, store, self.splits))
        return folder


def with_shipped_rows(root: Path):
    """`best_calibrated` beats `flan`, but is within noise of it once that is calibrated too."""
    written = Written(root)
    outside = {"outside_data": ["SemCor"], "reads_other_rows": True}
    written.trained("flan", 0.9, boldness=0.4, **outside)
    written.trained("rival", 1.2, "rival", boldness=0.4)
    written.combined("best", "flan", "rival")
    written.calibrated("best")
    return written
