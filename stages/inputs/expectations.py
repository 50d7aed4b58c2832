"""Running a Great Expectations suite, and reducing its result to something stable."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..core.errors import SHOWN, UserError, first_few


@dataclass(frozen=True)
class Rule:
    """One expectation. `description` says what must hold; `shown` is the column to quote."""

    description: str
    expectation: str
    arguments: dict[str, Any]
    shown: str | None = None
    warning: bool = False


@dataclass(frozen=True)
class Finding:
    rule: Rule
    passed: bool
    count: int
    places: list[str]
    details: list[str]

    def summary(self) -> dict[str, Any]:
        """For a committed file, so it holds no corpus text."""
        status = "passed" if self.passed else "warning" if self.rule.warning else "failed"
        return {
            "check": self.rule.description,
            "expectation": self.rule.expectation,
            "status": status,
            "rows": self.count,
            "first": self.places,
        }

    def message(self, name: str) -> str:
        more = f"\n  and {self.count - SHOWN} more" if self.count > SHOWN else ""
        listed = "".join(f"\n  {detail}" for detail in self.details)
        return f"{name}: expected that {self.rule.description}{listed}{more}"


def check(frame: pd.DataFrame, rules: Sequence[Rule]) -> list[Finding]:
    """One finding per rule, in order. The frame's `place` column names its rows."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("memory").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    expectations = [
        getattr(gx.expectations, rule.expectation)(**rule.arguments, meta={"rule": position})
        for position, rule in enumerate(rules)
    ]
    suite = gx.ExpectationSuite("rules", expectations)
    results: list[Any] = batch.validate(suite, result_format="SUMMARY").results
    by_rule = {result.expectation_config.meta["rule"]: result for result in results}
    return [_finding(frame, rule, by_rule[position]) for position, rule in enumerate(rules)]


def _finding(frame: pd.DataFrame, rule: Rule, result: Any) -> Finding:
    found = result.result
    rows = frame.loc[sorted(found.get("partial_unexpected_index_list", []))[:SHOWN]]
    places = details = list(rows["place"])
    if column := rule.shown or rule.arguments.get("column"):
        values = rows[column] if places else []
        details = [f"{at}: {str(value)[:120]}" for at, value in zip(places, values, strict=True)]
    if not result.success and "observed_value" in found:
        details = [f"found {found['observed_value']}"]
    return Finding(rule, bool(result.success), found.get("unexpected_count", 0), places, details)


def enforce(name: str, findings: Sequence[Finding]) -> None:
    if failed := [f.message(name) for f in findings if not f.passed and not f.rule.warning]:
        raise UserError(first_few(failed, "\n"))
