"""Rating each sense against the competing senses of its story, in time linear in the rows."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..core.stories import Label, Labelled, Story, contests, spelt_alike
from .batching import BY_LENGTH, Batching, map_batches
from .loop import Outcome, Progress
from .ordinal import STEADY, CoralHead, coral_ratings, hybrid_loss
from .states import Tokens

RIVAL_OPINION = 0.5  # how far a model's own yes to the rivals counts against a sense
ROWS_HELD = 4096  # whose features are in memory at once, in prediction


@dataclass(frozen=True, order=True)
class PooledInput:
    """The encoder's input, and the positions of each part that is pooled."""

    tokens: Tokens
    parts: list[list[int]]


@dataclass(frozen=True)
class Contest:
    """The senses that are rated in one story."""

    places: list[int]  # among the rows that were given
    rows: list[PooledInput]
    senses: list[str]
    labels: list[Label]


def _group_sums(values: Tensor, keys: Sequence[Hashable]) -> Tensor:
    """For each row, the sum over the rows that have its key."""
    numbers: dict[Hashable, int] = {}
    index = torch.tensor(
        [numbers.setdefault(key, len(numbers)) for key in keys], device=values.device
    )
    return torch.zeros_like(values).index_add(0, index, values).index_select(0, index)


def rival_means(values: Tensor, by_story: Sequence[Sequence[str]]) -> tuple[Tensor, Tensor]:
    """Each row's mean over its story's other senses, and whether it has any.

    (rows, width) -> (rows, width), (rows, 1)
    """
    senses = [(i, sense) for i, of_story in enumerate(by_story) for sense in of_story]
    counted = torch.cat([values, values.new_ones(len(values), 1)], 1)
    sums = _group_sums(counted, [i for i, _ in senses]) - _group_sums(counted, senses)
    return sums[:, :-1] / sums[:, -1:].clamp(min=1), sums[:, -1:] > 0


class RivalHead(nn.Module):
    """Two CORAL heads: one reads a sense alone, and one also its difference from its rivals.

    A feature past `width` is the model's own opinion, a logit that both heads start from.
    """

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.width, self.dropout = width, nn.Dropout(dropout)
        self.alone = CoralHead(width)
        self.against = CoralHead(2 * width)
        # Wide random heads would start far from the middle of the scale.
        nn.init.zeros_(self.alone.shared.weight)
        nn.init.zeros_(self.against.shared.weight)

    def forward(self, features: Tensor, rivals: Tensor) -> tuple[Tensor, Tensor]:
        """A row's features and its rivals' mean -> logits alone, and logits against them."""
        opinion, theirs = (x[:, self.width :].sum(1, keepdim=True) for x in (features, rivals))
        features, rivals = features[:, : self.width], rivals[:, : self.width]
        alone = self.alone(self.dropout(features))
        against = self.against(self.dropout(torch.cat([features, features - rivals], 1)))
        return alone + opinion, against + opinion - RIVAL_OPINION * theirs


@dataclass(frozen=True)
class Contests:
    """What a system holds to train and rate by contests, which are the senses of one story.

    `row` turns a story into the encoder's input, and `features` turns a batch of those into the
    (rows, width) that `head` reads.
    """

    row: Callable[[Story], PooledInput]
    features: Callable[[Sequence[PooledInput]], Tensor]
    head: RivalHead
    use_rivals: bool

    def of(self, stories: Sequence[Story], labels: Sequence[Label] = ()) -> list[Contest]:
        """Rows grouped into one contest for each story, with their labels if those are given."""
        stories = spelt_alike(stories)
        return [
            Contest(
                group,
                [self.row(stories[i]) for i in group],
                [stories[i].judged_meaning for i in group],
                [labels[i] for i in group] if labels else [],
            )
            for group in contests(stories)
        ]

    def examples(self, *splits: Labelled) -> list[list[Contest]]:
        """Each split's contests, which are what `objective` takes batches of."""
        return [self.of(split.stories, split.labels) for split in splits]

    def logits(self, features: Tensor, batch: Sequence[Contest]) -> tuple[Tensor, Tensor]:
        """Each row's CORAL logits when it is rated alone, and those that give its rating.

        The second are against any rivals, if `use_rivals` is set. Both are (rows, 4).
        """
        with torch.autocast(features.device.type, enabled=False):
            rivals, contested = rival_means(features, [contest.senses for contest in batch])
            alone, against = self.head(features, rivals)
        return alone, torch.where(contested & self.use_rivals, against, alone)

    def objective(self, batch: Sequence[Contest], progress: Progress) -> Outcome:
        """A batch's loss over both heads, and the ratings that it answers with."""
        alone, answer = self.logits(self.features([r for c in batch for r in c.rows]), batch)
        labels = [label for contest in batch for label in contest.labels]
        ratings = answer.new_tensor([label.average for label in labels] * 2)
        loss = hybrid_loss(torch.cat([alone, answer]), ratings, *STEADY.weights(0), "mse")
        return Outcome(loss, coral_ratings(answer).tolist(), labels)

    def predict(self, stories: Sequence[Story], batching: Batching = BY_LENGTH) -> list[float]:
        """One rating per row, in order, each against the other senses of its story."""
        ratings, grouped = [], self.of(stories)
        for batch in _up_to(grouped, ROWS_HELD):
            rows = [row for contest in batch for row in contest.rows]
            features = map_batches(
                self.features, rows, lambda row: (batching.order(row.tokens), row), batching.size
            )
            with torch.no_grad():
                ratings += coral_ratings(self.logits(torch.stack(features), batch)[1]).tolist()
        return in_order(ratings, [contest.places for contest in grouped])


def in_order(ratings: Sequence[float], groups: Sequence[Sequence[int]]) -> list[float]:
    """From the contests' order back to that of the rows."""
    order = [i for group in groups for i in group]
    return [rating for _, rating in sorted(zip(order, ratings, strict=True))]


def _up_to(all_contests: Sequence[Contest], most_rows: int) -> Iterator[list[Contest]]:
    batch, rows = [], 0
    for contest in all_contests:
        batch.append(contest)
        if (rows := rows + len(contest.rows)) >= most_rows or contest is all_contests[-1]:
            yield batch
            batch, rows = [], 0
