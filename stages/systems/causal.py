"""A causal language model with LoRA, asked about each sense by a prompt file."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field
from safetensors import safe_open
from torch import Tensor, nn

from ..core.errors import UserError, warn
from ..core.progress import chunks
from ..core.stories import Labelled, Story
from ..nn.architectures import ARCHITECTURES
from ..nn.batching import Batching
from ..nn.causal import CausalLayers
from ..nn.causal_parts import add_causal_adapters
from ..nn.checkpoints import load_model
from ..nn.contests import Contest, PooledInput
from ..nn.loop import Outcome, Progress, Task
from ..nn.lora import LoraConfig
from ..nn.runtime import Runtime
from ..nn.states import Tokens
from ..nn.trees import ROWS_AT_ONCE, shared_length
from ..prompting.chat import Conversation, load_exact_tokenizer
from ..prompting.opinions import AnswerWords
from ..prompting.prompts import Prompt
from .adapted import FREEZING, FirstPhase, LoraEncoder, with_first_phase
from .base import Record
from .neural import WEIGHTS
from .questioned import QuestionedConfig, QuestionedSystem, head_input

FEATURE_VECTORS = 2  # the question's mean, and the last token
MOST_CONTESTS = 3  # in one example: a set-up of the corpus has two endings, and none
NOT_FILLED = ("other_senses", "examples")  # fields that only `prompted` has

SetUp = Sequence[Contest]


class CausalConfig(QuestionedConfig):
    """The file of the `prompt`, and any system message to go before it."""

    prompt: Annotated[str, Field(min_length=1)]
    system_message: str = ""


class CausalEncoder(LoraEncoder):
    """A causal model without its head. Rows are batched by their tokens, to share the most."""

    layers: CausalLayers
    batching = Batching(ROWS_AT_ONCE, order=lambda row: row.ids)

    def _add_adapters(self, model: Any, lora: LoraConfig, frozen: int) -> None:
        add_causal_adapters(model, lora, frozen)

    def _load_tokenizer(self, checkpoint: str) -> Any:
        return load_exact_tokenizer(checkpoint)

    def _layers(
        self, model: Any, runtime: Runtime, dropout: float, frozen: int
    ) -> tuple[CausalLayers, int]:
        layers = CausalLayers(model, runtime, frozen)
        return layers, layers.frozen


class Causal(QuestionedSystem[CausalConfig]):
    """The model reads the prompt, and `contests` rates its states and the answer it would give."""

    Config = CausalConfig
    steps: ClassVar = with_first_phase(CausalConfig) | {
        "freeze": (*FREEZING["freeze"], "prompt", "system_message")
    }
    encoder: CausalEncoder

    def build(self) -> nn.Module:
        """The model's layers with adapters, and the head of the contests."""
        config, model = self.config, self._load_language_model()
        self.encoder = self.build_causal_encoder(model.get_decoder())
        # The answer is read at the reply's first token, so the model must not start to think.
        self.conversation = Conversation(config.system_message, thinking=False)
        self.answers = AnswerWords(model, self.encoder.tokenizer, self.runtime.device)
        return nn.ModuleDict({"encoder": self.encoder, "head": self.build_head(FEATURE_VECTORS)})

    def build_causal_encoder(self, model: Any) -> CausalEncoder:
        """What runs the model, which has no head here."""
        encoder = CausalEncoder(model, self.config, self.config.adapters, self.runtime)
        if not encoder.layers.most_nodes:
            warn(f"{self.name} reads rows apart, as its model cannot read a prefix tree")
        return encoder

    def _load_language_model(self) -> Any:
        settings, config = self.config.encoder, self.model_config
        # Transformers would load some encoders as causal models, with a warning.
        if config.is_encoder_decoder or config.model_type in ARCHITECTURES:
            raise UserError(
                f"{self.name} needs a causal language model, and {settings.checkpoint} is"
                f" {config.model_type}"
            )
        # A model that also reads images keeps its count of layers a level down.
        text_config = config.get_text_config()
        is_whole = settings.layers == text_config.num_hidden_layers
        if text_config is not config and not is_whole:
            raise UserError(
                f"{self.name}: set `encoder.layers` to {text_config.num_hidden_layers}, since"
                f" {settings.checkpoint} can only be run whole"
            )
        model = load_model(
            settings.checkpoint,
            config,
            "AutoModelForCausalLM",
            self.config.encoder_dropout,
            None if is_whole else settings.layers,
        )
        for module in model.modules():  # whatever name its config gives the rate
            if isinstance(module, nn.Dropout):
                module.p = self.config.encoder_dropout
        return model

    @cached_property
    def prompt(self) -> Prompt:
        """Read from its file when it is first needed, unless `load` has set it."""
        prompt = Prompt.read(self.config.prompt)
        if unfilled := sorted(prompt.fields.intersection(NOT_FILLED)):
            raise UserError(f"{prompt.name}: the family causal does not fill in {{{unfilled[0]}}}")
        return prompt

    def encode_whole(self, story: Story) -> PooledInput:
        """The prompt in the chat template, with the positions of two parts.

        They are the question, which starts at the last line that names the sense, and the last
        token.
        """
        text, tokenizer = self.prompt.question(story, []), self.encoder.tokenizer
        ids = self.conversation.ids(tokenizer, text)
        line_start = text.rfind("\n", 0, max(text.rfind(story.judged_meaning), 0)) + 1
        before = self.conversation.ids(tokenizer, text[:line_start])
        last = len(ids) - 1
        question = range(min(shared_length(before, ids), last), len(ids))
        return PooledInput(Tokens.of(ids), [list(question), [last]])

    def features(self, rows: Sequence[PooledInput]) -> Tensor:
        """The question's mean state, the last state, and the answer as log-odds.

        rows -> (rows, 2 · width + 1)
        """
        pooled = self.encoder.pooled([row.tokens for row in rows], [row.parts for row in rows])
        with self.runtime.fp32():
            return head_input(pooled, self.answers.log_odds(pooled[:, -1], self.prompt.scale))

    def set_ups(self, split: Labelled) -> list[SetUp]:
        """The split's contests, with those together whose stories differ only in their endings."""
        groups = defaultdict(list)
        for contest in self.contests.of(split.stories, split.labels):
            story = split.stories[contest.places[0]]
            groups[story.homonym, story.precontext, story.sentence].append(contest)
        return [part for group in groups.values() for part in chunks(group, MOST_CONTESTS)]

    def objective(self, batch: Sequence[SetUp], progress: Progress) -> Outcome:
        """The loss of every contest in these set-ups."""
        contests = [contest for set_up in batch for contest in set_up]
        return self.contests.objective(contests, progress)

    def learn(self, train: Labelled, dev: Labelled, first_phase: FirstPhase | None) -> Record:
        """Train one phase, on batches of whole set-ups, and return its curves."""
        self.encoder.layers.free_weights()  # layers whose output is cached need not be held
        task = Task(self.network, self.optimizer(first_phase), self.objective)
        training = self.training(first_phase)
        return self.run_training(task, training, self.set_ups(train), self.set_ups(dev))

    def weights_metadata(self) -> dict[str, str]:
        """The prompt goes with the weights, which are of no use with any other."""
        return {"prompt": self.prompt.text}

    def load(self, folder: Path) -> None:
        """Read the weights and their prompt, so that the prompt's own file is not needed."""
        super().load(folder)
        with safe_open(folder / WEIGHTS, "pt") as file:
            text = (file.metadata() or {}).get("prompt")
        if text is None:
            raise UserError(f"{folder / WEIGHTS} is damaged: it has no prompt")
        self.prompt = Prompt(self.config.prompt, text)

    def provenance(self) -> Record:
        """Also says whether shared text was read once."""
        return super().provenance() | {"prefix_trees": bool(self.encoder.layers.most_nodes)}


SYSTEM = Causal
