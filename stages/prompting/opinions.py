"""The answer that a causal model would give next, read from its last state with a gradient."""

from typing import Any

import torch
from torch import Tensor

from .answers import SCALES


def _tokens_of(answer: str, tokenizer: Any) -> list[int]:
    """The tokens that spell an answer whole, such as "yes" and " Yes", or else its last piece."""
    spellings = [space + word for word in (answer, answer.capitalize()) for space in ("", " ")]
    encoded = tokenizer(spellings, add_special_tokens=False).input_ids
    return sorted({ids[0] for ids in encoded if len(ids) == 1}) or encoded[0][-1:]


class AnswerWords:
    """The few rows of a language model's head that give the answers of each scale.

    The rest of the head is as large as several layers, and is not kept.
    """

    def __init__(self, model: Any, tokenizer: Any, device: torch.device) -> None:
        head, config = model.get_output_embeddings(), model.config
        # Cohere's and Granite's models scale their logits.
        factor = (getattr(config, "logit_scale", 1) or 1) / getattr(config, "logits_scaling", 1)
        self.words: dict[str, Tensor] = {}
        self.shares: dict[str, Tensor] = {}  # of the way from 1 to 5, for each word's answer
        for scale, ratings in SCALES.items():
            rated = [
                (token, rating)
                for answer, rating in ratings.items()
                for token in _tokens_of(answer, tokenizer)
            ]
            words = head.weight.detach()[[token for token, _ in rated]]
            self.words[scale] = (factor * words.float()).to(device)
            self.shares[scale] = torch.tensor([(rating - 1) / 4 for _, rating in rated]).to(device)

    def log_odds(self, states: Tensor, scale: str) -> Tensor:
        """The expected answer's share of the scale, as log-odds: (rows, width) -> (rows, 1).

        For yes or no, that is the logit of yes less that of no.
        """
        logits, shares = states @ self.words[scale].T, self.shares[scale]
        high = (logits + shares.log()).logsumexp(1, keepdim=True)
        low = (logits + (1 - shares).log()).logsumexp(1, keepdim=True)
        return high - low
