"""A causal or seq2seq checkpoint on this machine."""

from collections.abc import Sequence
from contextlib import suppress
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
from ..nn.checkpoints import EncoderConfig, load_config, load_model, load_tokenizer, loading
from ..nn.devices import explaining_memory
from ..nn.encoder import Encoder
from ..nn.fast.decoder import FirstStep
from ..nn.frozen import hold_weights
from ..nn.packed import Packed
from ..nn.runtime import choose_runtime
from ..nn.states import Tokens
from .answers import ALTERNATIVES, LONGEST_REPLY, Reply, answer_start

QUESTIONS_HELD = 2**14


class Local:
    """Answers questions with a checkpoint, whose weights load only if the cache lacks a reply.

    `contents` is the hash of a checkpoint that is a folder, if that is already known.
    """

    batch, concurrency, attempts, sampled = INFERENCE_BATCH, 1, 1, False

    def __init__(self, config: EncoderConfig, device: str, precision: str, contents: str) -> None:
        self.name, self.settings = config.checkpoint, load_config(config.checkpoint)
        self.runtime = choose_runtime(device, precision, self.settings)
        positions = positions_of(self.settings)
        for_answer = 0 if self.settings.is_encoder_decoder else LONGEST_REPLY
        self.limit = min(config.max_length, positions - for_answer if positions else 10**9)
        if Path(self.name).is_dir():
            contents = contents or content_hash(Path(self.name))
        runs_on = self.runtime.describe() | {"threads": None}
        code = [content_hash(path) for path in (Path(__file__), Path(nn.__file__).parent)]
        self.model: object = contents or self.name
        self.identity: object = [self.model, runs_on, code]
        # A question is measured to fit it and to sort it, before it is asked.
        self.ids = lru_cache(QUESTIONS_HELD)(self._ids)

    @cached_property
    def tokenizer(self) -> Any:
        """As tokenizer.json has it: a model's class may drop a step, such as splitting digits."""
        from transformers import PreTrainedTokenizerFast
        from transformers.utils import cached_file

        with loading(self.name, "tokenizer.json") as (name, revision), suppress(OSError):
            if cached_file(name, "tokenizer.json", revision=revision):
                return PreTrainedTokenizerFast.from_pretrained(name, revision=revision)
        return load_tokenizer(self.name)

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
            output_logits=True,
            return_dict_in_generate=True,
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

    def _ids(self, question: str) -> list[int]:
        tokenizer = self.tokenizer
        if not tokenizer.chat_template:
            return list(tokenizer(question, split_special_tokens=True).input_ids)
        for special in map(str, tokenizer.added_tokens_decoder.values()):
            if special.strip():  # a story's text must not end the turn
                question = question.replace(special, f"{special[0]} {special[1:]}")
        turn = [{"role": "user", "content": question}]
        return list(
            tokenizer.apply_chat_template(turn, add_generation_prompt=True, return_dict=False)
        )

    def length(self, question: str) -> int:
        """A question's tokens, counting those of the chat template."""
        return len(self.ids(question))

    def logits(self, rows: list[list[int]]) -> Tensor:
        """The logits at each step of a greedy reply to rows of ids: (rows, steps, vocabulary)."""
        if self.settings.model_type == "t5":
            return self._t5_logits(rows)
        side = "right" if self.settings.is_encoder_decoder else "left"

        def padded(lines: list[Tensor]) -> Tensor:
            return pad_sequence(lines, batch_first=True, padding_side=side).to(self.runtime.device)

        lines = [torch.tensor(row) for row in rows]
        ids, mask = padded(lines), padded([torch.ones_like(line) for line in lines])
        output = self.network.generate(ids, attention_mask=mask, max_new_tokens=LONGEST_REPLY)
        return torch.stack(output.logits, 1)

    def _t5_logits(self, rows: list[list[int]]) -> Tensor:
        """Our layers encode and take the first step, which nearly always is the answer."""
        from transformers.modeling_outputs import BaseModelOutput

        encoder, first_step = self.t5
        packed = Packed([Tokens.of(row) for row in rows], self.runtime.device)
        states = encoder.states(packed)
        first = first_step(states, packed) @ self.network.lm_head.weight.T
        said = first.argmax(-1, keepdim=True)
        start = torch.full_like(said, self.settings.decoder_start_token_id)
        with self.runtime.autocast():
            output = self.network.generate(
                encoder_outputs=BaseModelOutput(packed.grid(states)),
                attention_mask=packed.real.long(),
                decoder_input_ids=torch.cat([start, said], 1),
                max_new_tokens=LONGEST_REPLY - 1,
            )
        return torch.stack([first, *output.logits], 1)

    def _reply(self, row: list[int], logits: Tensor) -> Reply:
        decode, ends = self.tokenizer.decode, self.network.generation_config.eos_token_id
        chosen = logits.argmax(-1).tolist()
        said = list(takewhile(lambda token: token not in ends, chosen))
        text, chances = decode(said), []
        start = answer_start(text)
        if steps := [i for i in range(len(said)) if len(decode(said[: i + 1])) > start]:
            values, tokens = logits[steps[0]].float().log_softmax(-1).topk(ALTERNATIVES)
            chances = list(zip(map(decode, tokens[:, None].tolist()), values.tolist(), strict=True))
        return Reply(
            text=text,
            chances=chances,
            prompt_tokens=len(row),
            answer_tokens=len(said),
            cut_off=said == chosen,
        )

    def ask(self, questions: Sequence[str]) -> list[Reply]:
        """A reply to each question, all in one batch.

        Each goes on past its answer, since only what follows shows that it is one.
        """
        rows = [self.ids(question) for question in questions]
        with torch.no_grad(), explaining_memory(f"asking {self.name}"):
            logits = self.logits(rows)
            if self.runtime.precision == "fp16" and logits.isnan().any():
                raise UserError(f"{self.name} overflows in fp16: set precision to bf16 or fp32")
            return list(map(self._reply, rows, logits))
