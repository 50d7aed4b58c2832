"""Finding a homonym in a sentence."""

import re


def find_homonym(homonym: str, text: str) -> tuple[int, int] | None:
    """The span of the word itself or, failing that, of a regular inflection. Case is ignored.

    Whole words come first, so "goal" is not found in "goalkeeper" when "goal" is there too.
    """
    word = re.escape(homonym)
    stem = re.sub(r"(?<=\w\w\w)(ies|ied|ing|es|ed|s|e|y)$", "", homonym.lower())
    # "tipped" and "tips" share a stem once a doubled last letter is optional.
    stem = re.sub(r"(?<=\w\w)(\w)\1$", r"\1", stem)
    inflected = rf"{re.escape(stem)}{re.escape(stem[-1:])}?(?:ies|ied|ing|es|ed|s|e|y)?"
    for pattern in (word, inflected, rf"{word}\w+"):
        if match := re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE):
            return match.span()
    return None


def homonym_span(homonym: str, sentence: str) -> tuple[int, int]:
    """Where the homonym is or, if it is missing, the whole sentence."""
    return find_homonym(homonym, sentence) or (0, len(sentence))
