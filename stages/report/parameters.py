"""How params.yaml differs between two revisions."""

from collections.abc import Sequence
from typing import Any

from ..core.params import Params, leaves
from ..runs.rows import declared_rows
from .render import as_yaml, in_a_list

ABSENT = "(absent)"


def _ensemble_in_words(weights: object, members: Sequence[str]) -> str:
    if isinstance(weights, dict):
        return " + ".join(f"{weights.get(member)} × {member}" for member in members)
    fitted = ", with weights fitted on dev" if weights == "fit" else ""
    return f"the mean of {in_a_list(members)}{fitted}"


def _by_key(params: Params) -> Params:
    """Every parameter by its dotted key, with an ensemble's members and weights as one."""
    found = leaves({k: value for k, value in params.items() if k not in ("members", "combined")})
    for name, row in declared_rows(params).items():
        if row.kind == "combined":
            weights = params["combined"][name].get("weights")
            found[f"combined.{name}"] = _ensemble_in_words(weights, row.parents)
        if row.kind == "imported":  # its block may be empty, and then has no leaf
            found[f"imported.{name}"] = "predictions made elsewhere"
        if row.note:
            found[f"{row.kind}.{name}.note"] = row.note
    return found


def changed_parameters(base: Params, head: Params) -> list[tuple[str, Any, Any]]:
    """Each parameter that differs, as its dotted key, its value before and its value after."""
    before, after = _by_key(base), _by_key(head)
    rows = [(key, before.get(key, ABSENT), after.get(key, ABSENT)) for key in after | before]
    return [row for row in rows if row[1] != row[2]]


def parameter_diff(parameters: Sequence[tuple[str, Any, Any]]) -> str:
    """Changed parameters as the lines of a diff."""
    return "\n".join(
        f"{sign} {key}: {as_yaml(value)}"
        for key, *values in parameters
        for sign, value in zip("-+", values, strict=True)
        if value != ABSENT
    )
