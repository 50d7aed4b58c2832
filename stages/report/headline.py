"""The report's first screen: the winner, its lead, and how it stands with published scores."""

from dataclasses import dataclass

from ..stats.intervals import Estimate
from ..stats.splits import Split
from .board import against_shipped, winner_of
from .descriptions import what_it_is
from .leaderboard import Entry
from .matchups import Matchup, against_strongest
from .published import CALIBRATED_GPT4O, LANDMARKS, PAPERS, Landmark, Standing, standing
from .render import in_a_list

VERBS: dict[Standing, str] = {
    "above": "beats",
    "reproduced": "is within noise of",
    "below": "falls short of",
}


@dataclass(frozen=True)
class Headline:
    """What the first screen says of the best row on dev."""

    winner: Entry
    description: str
    lead: Matchup | None  # over the strongest other system
    over_shipped: Matchup | None  # if the winner is the user's own, and so is that other system
    uncalibrated: Entry | None  # the row that the winner calibrates

    @property
    def ladder(self) -> list[Landmark]:
        """The published test scores with the winner's among them, the highest first."""
        value = self.winner.combined("test").value
        own = [] if value is None else [Landmark(f"{self.winner.name}, measured here", value)]
        return sorted(LANDMARKS + own, key=lambda mark: -mark.combined)

    @property
    def level_with(self) -> list[float]:
        """Those of the other scores beside it that the winner's test interval holds."""
        scores = [*(mark.combined for mark in LANDMARKS), CALIBRATED_GPT4O.after]
        test = self.winner.combined("test")
        return sorted(score for score in scores if standing(test, score) == "reproduced")

    @property
    def on_the_papers(self) -> str:
        """Whether the winner beats the two papers on test, as a sentence or two."""
        if not (verdict := _against_the_papers(self.winner.combined("test"))):
            return "It has no test interval to set beside the papers' scores."
        plain = self.uncalibrated and _against_the_papers(self.uncalibrated.combined("test"))
        if plain == verdict:
            return f"On test it {verdict}, calibrated or not."
        return f"On test it {verdict}." + (f" Uncalibrated, it {plain}." if plain else "")


def _against_the_papers(test: Estimate) -> str:
    standings = {name: standing(test, score) for name, score in PAPERS.items()}
    clauses = []
    for found, verb in VERBS.items():
        if names := [name for name in PAPERS if standings[name] == found]:
            both = "both papers, " if len(names) == len(PAPERS) else ""
            clauses.append(f"{verb} {both}{in_a_list(names)}")
    return in_a_list(clauses)


def headline_of(entries: list[Entry], splits: dict[str, Split]) -> Headline | None:
    """For entries in the leaderboard's order. None if no row has a dev score."""
    if not (winner := winner_of(entries)):
        return None
    others = [entry for entry in entries if entry.system != winner.system]
    lead = against_strongest(winner, others, splits)
    parents = (entry for entry in entries if entry.name == winner.system and entry is not winner)
    return Headline(
        winner=winner,
        description=what_it_is(winner.result),
        lead=lead,
        over_shipped=against_shipped(winner, entries, splits, lead),
        uncalibrated=next(parents, None),
    )
