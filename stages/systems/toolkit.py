"""All that a neural family of your own imports from this project.

docs/adding-a-system.md describes each name. Those that are here change only with an upgrade step in
the changelog. A family that needs no torch imports from `base` instead, and so starts faster.
"""

from ..core.errors import UserError
from ..core.homonyms import homonym_span
from ..core.params import Count, Fraction, NonNegative, Positive, Strict
from ..core.stories import Label, Labelled, Story
from ..nn.batching import map_batches
from ..nn.checkpoints import load_encoder, load_tokenizer
from ..nn.encoder import Encoder
from ..nn.loop import Outcome, Progress, Task, TrainingConfig
from ..nn.lora import LoraConfig
from ..nn.ordinal import CoralHead, coral_ratings, hybrid_loss
from ..nn.states import Tokens
from ..nn.tokens import encode_within, positions_in
from .adapted import AdaptedConfig, AdaptedSystem, FirstPhase, LoraEncoder, with_first_phase
from .base import Record
from .neural import NeuralConfig, NeuralSystem

__all__ = [
    "AdaptedConfig",
    "AdaptedSystem",
    "CoralHead",
    "Count",
    "Encoder",
    "FirstPhase",
    "Fraction",
    "Label",
    "Labelled",
    "LoraConfig",
    "LoraEncoder",
    "NeuralConfig",
    "NeuralSystem",
    "NonNegative",
    "Outcome",
    "Positive",
    "Progress",
    "Record",
    "Story",
    "Strict",
    "Task",
    "Tokens",
    "TrainingConfig",
    "UserError",
    "coral_ratings",
    "encode_within",
    "homonym_span",
    "hybrid_loss",
    "load_encoder",
    "load_tokenizer",
    "map_batches",
    "positions_in",
    "with_first_phase",
]
