"""Taking off the marks that other systems put around a homonym, such as `<WSD>bank</WSD>`."""

import re

from ..core.homonyms import find_homonym

WORDS = r" ?(?P<words>[^\W_](?:[^\W_]|[ '’-](?=[^\W_])){0,60}) ?"
NAMED = [
    re.compile(rf"{opening}{WORDS}{closing}", re.IGNORECASE)
    for opening, closing in (
        (r"<(?P<tag>[a-z][\w:|-]{0,30})(?:\s[^<>]{0,100})?>", r"<[/\\]?(?P=tag)>"),
        (r"&lt;(?P<tag>\w{1,30})&gt;", r"&lt;/(?P=tag)&gt;"),
        (r"\[(?P<tag>\w{1,30})\]", r"\[[/\\]?(?P=tag)\]"),
        (r"[<\[]\w{0,20}start\w{0,20}[>\]]", r"[<\[]\w{0,20}end\w{0,20}[>\]]"),
    )
]
PLAIN = [
    re.compile(rf"(?<!\w){opening}{WORDS}{closing}(?!\w)")
    for opening, closing in (
        (r"(?P<mark>\*{1,3}|_{1,2}|`|==|@@|##)", r"(?P=mark)"),
        (r"\[{1,2}", r"\]{1,2}"),
        (r"\{{1,2}", r"\}{1,2}"),
        (r"<{1,2}", r">{1,2}"),
    )
]
MARK = re.compile(r"[<\[{*_`]|&lt;|==|@@|##")
MOST_NESTED = 3


def untagged(text: str, homonym: str | None) -> str:
    """Marks around other words are the user's text, and stay. Without a homonym, all go."""
    if not MARK.search(text):
        return text
    # An irregular form, such as "ran" for "run", is known only by its tag.
    unfound = homonym is None or find_homonym(homonym, text.replace("_", " ")) is None

    def bare(match: re.Match[str]) -> str:
        words = match["words"]
        if homonym is None or (unfound and match.re in NAMED and " " not in words):
            return words
        return words if find_homonym(homonym, words) else match[0]

    for pattern in (NAMED + PLAIN) * MOST_NESTED:
        text = pattern.sub(bare, text)
    return text
