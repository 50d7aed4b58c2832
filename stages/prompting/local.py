"""A causal or seq2seq checkpoint on this machine."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .. import nn
from ..core.errors import UserError
from ..core.files import content_hash
from ..nn.architectures import positions_of
from ..nn.batching import INFERENCE_BATCH
from ..nn.checkpoints import EncoderConfig, load_config, load_model
from ..nn.devices import explaining_memory
from ..nn.encoder import Encoder
from ..nn.fast.decoder import FirstStep
from ..nn.frozen import hold_weights
from ..nn.packed import Packed
from ..nn.runtime import choose_runtime
from ..nn.states import Tokens
from .answers import ALTERNATIVES, Reply, answer_start, part_to_read
from .chat import Conversation, load_exact_tokenizer
from .prefill import TreeReader, as_argument

QUESTIONS_HELD = 2**14
CAUSAL_BATCH = 24  # four whole set-ups


class Steps:
    """The likeliest tokens at each step of a batch's replies, with one entry a step in each list.

    `generate` calls it with each step's logits, which are too large to keep for a long reply.
    """

    def __init__(self) -> None:
        self.chosen: list[Tensor] = []  # (rows,)
        self.tokens: list[Tensor] = []  # (rows, alternatives)
        self.log_chances: list[Tensor] = []

    def add(self, logits: Tensor) -> None:
        """Note one step, from its (rows, vocabulary)."""
        likeliest = logits.float().log_softmax(-1).topk(ALTERNATIVES)
        self.chosen.append(logits.argmax(-1))
        self.tokens.append(likeliest.indices)
        self.log_chances.append(likeliest.values)

    def __call__(self, ids: Tensor, logits: Tensor) -> Tensor:
        """Note one step, and leave its logits as they are."""
        self.add(logits)
        return logits


class Local:
    """Answers questions with a checkpoint, whose weights load only if the cache lacks a reply.

    `contents` is the hash of a checkpoint that is a folder, if that is already known.
    """

    concurrency, attempts, sampled = 1, 1, False

    def __init__(
        self,
        config: EncoderConfig,
        device: str,
        precision: str,
        contents: str,
        conversation: Conversation,
    ) -> None:
        self.conversation = conversation
        self.name, self.settings = config.checkpoint, load_config(config.checkpoint)
        self.runtime = choose_runtime(device, precision, self.settings)
        self.batch = INFERENCE_BATCH if self.settings.is_encoder_decoder else CAUSAL_BATCH
        positions = positions_of(self.settings)
        for_answer = 0 if self.settings.is_encoder_decoder else conversation.longest_reply
        if positions and for_answer >= positions:
            raise UserError(f"{self.name} has {positions} positions: lower `reasoning_tokens`")
        self.limit = min(config.max_length, positions - for_answer if positions else 10**9)
        if Path(self.name).is_dir():
            contents = contents or content_hash(Path(self.name))
        runs_on = self.runtime.describe() | {"threads": None}
        code = [content_hash(path) for path in (Path(__file__).parent, Path(nn.__file__).parent)]
        self.model: object = contents or self.name
        self.identity: object = [self.model, runs_on, code, asdict(conversation)]
        # A question is measured to fit it and to sort it, before it is asked.
        self.ids = lru_cache(QUESTIONS_HELD)(self._ids)

    @cached_property
    def tokenizer(self) -> Any:
        """The checkpoint's tokenizer."""
        return load_exact_tokenizer(self.name)

    @cached_property
    def network(self) -> Any:
        """The transformers model, on the device and at the working precision."""
        from transformers import GenerationConfig

        config, runtime = self.settings, self.runtime
        kind = "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"
        is_t5 = config.model_type == "t5"
        network = load_model(self.name, config, kind, dtype="auto" if is_t5 else runtime.dtype)
        network.requires_grad_(False)
        if is_t5:  # our layers keep its norms and embeddings in fp32
            hold_weights(network, runtime)
        theirs = network.generation_config
        ends = theirs.eos_token_id
        if not isinstance(ends, list):
            ends = [ends]
        ends = [token for token in (*ends, self.tokenizer.eos_token_id) if token is not None]
        # The likeliest token each time, whatever sampling and penalties the checkpoint suggests.
        network.generation_config = GenerationConfig(
            eos_token_id=ends,
            pad_token_id=0,
            decoder_start_token_id=theirs.decoder_start_token_id,
        )
        return network.to(runtime.device).eval()

    @cached_property
    def t5(self) -> tuple[Encoder, FirstStep]:
        """Our own layers over a T5's weights: its encoder, and its decoder's first step."""
        network = self.network
        network.lm_head.float()
        for module in network.decoder.modules():
            if isinstance(module, torch.nn.Linear):  # once, and not by autocast at every step
                module.to(self.runtime.dtype)
        encoder = Encoder(network.encoder, self.runtime)
        first_step = FirstStep(network, self.runtime)
        return encoder.eval(), first_step.eval()

    @cached_property
    def trees(self) -> TreeReader | None:
        """What reads a batch's shared text once, if the model is causal and allows that."""
        if self.settings.is_encoder_decoder:
            return None
        reader = TreeReader(self.network, self.runtime)
        return reader if reader.most_nodes else None

    def _ids(self, question: str) -> list[int]:
        return self.conversation.ids(self.tokenizer, question)

    def length(self, question: str) -> int:
        """A question's tokens, counting those of the chat template."""
        return len(self.ids(question))

    def order(self, question: str) -> tuple[int, str]:
        """By text for a causal model, which reads shared text once, and otherwise by length."""
        return self.length(question) if self.settings.is_encoder_decoder else 0, question

    def steps(self, rows: list[list[int]]) -> Steps:
        """Each step of a greedy reply to rows of ids."""
        steps = Steps()
        if self.settings.model_type == "t5":
            self._run_t5(rows, steps)
            return steps
        side = "right" if self.settings.is_encoder_decoder else "left"

        def padded(lines: list[Tensor]) -> Tensor:
            return pad_sequence(lines, batch_first=True, padding_side=side).to(self.runtime.device)

        lines = [torch.tensor(row) for row in rows]
        self.network.generate(
            padded(lines),
            attention_mask=padded([torch.ones_like(line) for line in lines]),
            max_new_tokens=self.conversation.longest_reply,
            logits_processor=[steps],
            **(as_argument(self.trees.cache_of(rows)) if self.trees else {}),
        )
        return steps

    def _run_t5(self, rows: list[list[int]], steps: Steps) -> None:
        """Our layers encode and take the first step, which nearly always is the answer."""
        from transformers.modeling_outputs import BaseModelOutput

        encoder, first_step = self.t5
        packed = Packed([Tokens.of(row) for row in rows], self.runtime.device)
        states = encoder.states(packed)
        steps.add(first_step(states, packed) @ self.network.lm_head.weight.T)
        said = steps.chosen[0][:, None]
        start = torch.full_like(said, self.settings.decoder_start_token_id)
        with self.runtime.autocast():
            self.network.generate(
                encoder_outputs=BaseModelOutput(packed.grid(states)),
                attention_mask=packed.real.long(),
                decoder_input_ids=torch.cat([start, said], 1),
                max_new_tokens=self.conversation.longest_reply - 1,
                logits_processor=[steps],
            )

    def _reply(self, steps: Steps, row: int, prompt_tokens: int) -> Reply:
        decode, ends = self.tokenizer.decode, self.network.generation_config.eos_token_id
        chosen = torch.stack(steps.chosen)[:, row].tolist()
        said = list(takewhile(lambda token: token not in ends, chosen))
        whole, chances = decode(said), []
        text = part_to_read(whole, self.conversation.reasons)
        start = len(whole) - len(text) + answer_start(text)
        reaching = (i for i in range(len(said)) if len(decode(said[: i + 1])) > start)
        if (step := next(reaching, None)) is not None:
            tokens, values = steps.tokens[step][row], steps.log_chances[step][row]
            chances = list(zip(map(decode, tokens[:, None].tolist()), values.tolist(), strict=True))
        return Reply(
            text=text,
            chances=chances,
            prompt_tokens=prompt_tokens,
            answer_tokens=len(said),
            cut_off=said == chosen,
            reasoned=self.conversation.reasons,
        )

    def ask(self, questions: Sequence[str]) -> list[Reply]:
        """A reply to each question, all in one batch.

        Each goes on past its answer, since only what follows shows that it is one.
        """
        rows = [self.ids(question) for question in questions]
        with torch.no_grad(), explaining_memory(f"asking {self.name}"):
            steps = self.steps(rows)
            if self.runtime.precision == "fp16" and torch.stack(steps.log_chances).isnan().any():
                raise UserError(f"{self.name} overflows in fp16: set precision to bf16 or fp32")
            return [self._reply(steps, i, len(row)) for i, row in enumerate(rows)]
