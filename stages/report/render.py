"""Filling templates. Whatever a template prints is escaped for its format unless marked safe."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from ruamel.yaml import YAML

from ..stats.intervals import Estimate, Spread

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$", "–": "--"}
LATEX |= {"±": r"$\pm$", "†": r"$\dagger$", "‡": r"$\ddagger$"}
LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


def number(value: float | None, signed: bool = False, places: int = 3) -> str:
    """A score as the pages print it: with a true minus sign, and a dash for None."""
    if value is None:
        return "–"
    # A small difference keeps its sign, or an interval that holds 0 would seem to lie above it.
    return f"{value or 0:{'+' if signed else 'z'}.{places}f}".replace("-", "−")


def interval(estimate: Estimate, signed: bool = False) -> str:
    """An estimate's interval, as in "0.790 to 0.859". Empty if it has none."""
    if estimate.low is None:
        return ""
    return f"{number(estimate.low, signed)} to {number(estimate.high, signed)}"


def plus_minus(seeds: Spread | None) -> str:
    """What follows the mean of a row that has several seeds."""
    return f" ± {number(seeds.sd)}" if seeds and seeds.sd is not None else ""


def in_a_list(items: Sequence[str]) -> str:
    """Items as a sentence has them: "a", "a and b", or "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def escape_markdown(value: object) -> str:
    """A value as plain text on one line of Markdown, where no `@` notifies anyone."""
    text = " ".join(str(value).split())
    text = re.sub(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.replace("@", "@&#8203;")


def fenced(text: str, language: str) -> Markup:
    """A Markdown code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return Markup(f"{fence}{language}\n{text.rstrip()}\n{fence}")


def as_yaml(value: object) -> str:
    """A value as YAML on one line, as it could be given to `dvc exp run -S`."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, 10**6
    yaml.dump([value], text)
    return " ".join(text.getvalue().split())[1:-1]


def escape_latex(value: object) -> str:
    """A value as plain text in LaTeX."""
    return "".join(LATEX.get(character, character) for character in str(value))


def render(template: str, **values: Any) -> str:
    """Fill a file of templates/. Its suffix says how the values are escaped."""
    escape = {".md": escape_markdown, ".tex": escape_latex}.get(Path(template).suffix)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=escape is None,
        finalize=escape and (lambda value: value if isinstance(value, Markup) else escape(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "number": number,
        "interval": interval,
        "plus_minus": plus_minus,
        "in_a_list": in_a_list,
        "fenced": fenced,
    }
    return environment.get_template(template).render(**values)
