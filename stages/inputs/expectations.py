"""Running a Great Expectations suite, and reducing its result to something stable."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import pandas as pd

from ..core.errors import SHOWN, UserError, first_few


@dataclass(frozen=True)
class Expectation:
    """One of Great Expectations' classes by name, since importing them takes seconds.

    `arguments` go to that class. `where` is a column and a value, and limits it to those rows.
    """

    name: str
    arguments: dict[str, object]
    where: tuple[str, str] | None = None


def not_null(column: str) -> Expectation:
    """Every row has a value in the column. Other expectations pass over the rows that do not."""
    return Expectation("ExpectColumnValuesToNotBeNull", {"column": column})


def of_type(column: str, kind: type) -> Expectation:
    """Each value is of this Python type. The column's dtype must be `object`."""
    return Expectation("ExpectColumnValuesToBeOfType", {"column": column, "type_": kind.__name__})


def between(column: str, low: float, high: float) -> Expectation:
    """Each value is from `low` to `high`, both included."""
    bounds = {"min_value": low, "max_value": high}
    return Expectation("ExpectColumnValuesToBeBetween", {"column": column, **bounds})


def not_in(column: str, values: Collection[str]) -> Expectation:
    """No value is one of these."""
    return Expectation(
        "ExpectColumnValuesToNotBeInSet", {"column": column, "value_set": sorted(values)}
    )


@dataclass(frozen=True)
class Rule:
    """An expectation, and how to tell a user of it."""

    description: str  # completes "expected that ...". It is committed, so it quotes no corpus
    expectation: Expectation
    shown: str | None = None  # the column to quote for a bad row, if not the one that is checked
    warning: bool = False  # whether a file that breaks the rule is still accepted


class CheckSummary(TypedDict):
    """A finding as `reports/data` stores it."""

    check: str
    expectation: str
    status: Literal["passed", "warning", "failed"]
    rows: int
    first: list[str]


@dataclass(frozen=True)
class Finding:
    """How a table fared under one rule."""

    rule: Rule
    passed: bool
    count: int  # of the rows that break it
    places: list[str]  # of the first few of them
    details: list[str]  # those places with their values, or what was found in the whole table

    @property
    def status(self) -> Literal["passed", "warning", "failed"]:
        """Only "failed" refuses the table."""
        if self.passed:
            return "passed"
        return "warning" if self.rule.warning else "failed"

    def summary(self) -> CheckSummary:
        """The finding for a committed file: it names rows, but holds none of their text."""
        return CheckSummary(
            check=self.rule.description,
            expectation=self.rule.expectation.name,
            status=self.status,
            rows=self.count,
            first=self.places,
        )

    def message(self, name: str) -> str:
        """The finding for the user of the file `name`, with the first bad rows quoted."""
        lines = [f"{name}: expected that {self.rule.description}", *self.details]
        if self.count > SHOWN:
            lines.append(f"and {self.count - SHOWN} more")
        return "\n  ".join(lines)


def check(frame: pd.DataFrame, rules: Sequence[Rule]) -> list[Finding]:
    """One finding per rule, in order. The frame's `place` column names its rows."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig
    from great_expectations.expectations.row_conditions import Column

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("memory").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    expectations = []
    for position, rule in enumerate(rules):
        # Results come back in another order.
        arguments = rule.expectation.arguments | {"meta": {"rule": position}}
        if rule.expectation.where:
            column, value = rule.expectation.where
            arguments["row_condition"] = Column(column) == value
        expectations.append(getattr(gx.expectations, rule.expectation.name)(**arguments))
    suite = gx.ExpectationSuite("rules", expectations)
    results: list[Any] = batch.validate(suite, result_format="SUMMARY").results
    by_rule = {result.expectation_config.meta["rule"]: result for result in results}
    return [_finding(frame, rule, by_rule[position]) for position, rule in enumerate(rules)]


def _finding(frame: pd.DataFrame, rule: Rule, result: Any) -> Finding:
    found = result.result
    first_bad = sorted(found.get("partial_unexpected_index_list", []))[:SHOWN]
    places, details = [], []
    for _, row in frame.loc[first_bad].iterrows():
        value = row[rule.shown or str(rule.expectation.arguments["column"])]
        places.append(row["place"])
        details.append(f"{row['place']}: {str(value)[:120]}")
    if not result.success and "observed_value" in found:
        details = [f"found {found['observed_value']}"]
    return Finding(rule, bool(result.success), found.get("unexpected_count", 0), places, details)


def enforce(name: str, findings: Sequence[Finding]) -> None:
    """Refuse the file `name` if any finding failed. Warnings are left to the caller."""
    if failed := [finding.message(name) for finding in findings if finding.status == "failed"]:
        raise UserError(first_few(failed, "\n"))
