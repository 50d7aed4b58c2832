"""A causal or seq2seq checkpoint on this machine."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .. import nn
from ..core.files import content_hash
from ..nn.architectures import positions_of
from ..nn.batching import INFERENCE_BATCH
from ..nn.checkpoints import EncoderConfig, load_config, load_model, load_tokenizer, loading
from ..nn.encoder import Encoder
from ..nn.fast.decoder import FirstStep
from ..nn.packed import Packed
from ..nn.runtime import choose_runtime
from ..nn.states import Tokens
from .answers import ALTERNATIVES, Reply, is_lead_in

LONGEST_LEAD_IN = 8  # tokens
QUESTIONS_HELD = 2**14


class Local:
    """The weights load only if the cache lacks a reply."""

    batch, concurrency, attempts, sampled = INFERENCE_BATCH, 1, 1, False

    def __init__(self, config: EncoderConfig, device: str, precision: str, contents: str) -> None:
        self.name, self.settings = config.checkpoint, load_config(config.checkpoint)
        self.runtime = choose_runtime(device, precision, self.settings.model_type)
        positions = positions_of(self.settings)
        for_answer = 0 if self.settings.is_encoder_decoder else LONGEST_LEAD_IN
        self.limit = min(config.max_length, positions - for_answer if positions else 10**9)
        if Path(self.name).is_dir():
            contents = contents or content_hash(Path(self.name))
        facts = self.runtime.describe() | {"threads": None}
        code = [content_hash(path) for path in (Path(__file__), Path(nn.__file__).parent)]
        self.identity: object = [contents or self.name, facts, code]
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
    def model(self) -> Any:
        config, runtime = self.settings, self.runtime
        kind = "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"
        model = load_model(
            self.name, config, kind, dtype="auto" if config.model_type == "t5" else runtime.dtype
        )
        return model.requires_grad_(False).to(runtime.device).eval()

    @cached_property
    def t5(self) -> tuple[Encoder, FirstStep, Tensor]:
        encoder, decoder = (
            Encoder(self.model.encoder, self.runtime),
            FirstStep(self.model, self.runtime),
        )
        return encoder.eval(), decoder.eval(), self.model.lm_head.weight.float()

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
        return len(self.ids(question))

    def logits(self, rows: list[list[int]], said: list[list[int]]) -> Tensor:
        """For each row's next token, after those that it has `said`: as many for every row."""
        config, device = self.settings, self.runtime.device
        if config.model_type == "t5" and not said[0]:
            encoder, decoder, words = self.t5
            packed = Packed([Tokens.of(row) for row in rows], device)
            return decoder(encoder.states(packed), packed) @ words.T
        if not config.is_encoder_decoder:
            rows = [row + more for row, more in zip(rows, said, strict=True)]
        packed = Packed([Tokens.of(row) for row in rows], device)
        inputs = {"input_ids": packed.ids, "attention_mask": packed.mask}
        if config.is_encoder_decoder:
            start = [[config.decoder_start_token_id, *more] for more in said]
            with self.runtime.autocast():
                output = self.model(**inputs, decoder_input_ids=torch.tensor(start, device=device))
            return output.logits[:, -1]
        ends, which = (torch.tensor(packed.lengths, device=device) - 1).unique(return_inverse=True)
        logits = self.model(**inputs, logits_to_keep=ends, use_cache=False).logits
        return logits[range(len(rows)), which if logits.shape[1] == len(ends) else ends[which]]

    def ask(self, questions: Sequence[str]) -> list[Reply]:
        """Each row takes its likeliest token for as long as that is only a lead-in."""
        rows, decode = [self.ids(question) for question in questions], self.tokenizer.decode
        said: dict[int, list[int]] = {i: [] for i in range(len(rows))}
        replies: dict[int, Reply] = {}
        while said:
            with torch.no_grad():
                logits = self.logits([rows[i] for i in said], list(said.values()))
            chances, tokens = logits.float().log_softmax(-1).topk(ALTERNATIVES)
            for i, values, ids in zip(list(said), chances.tolist(), tokens.tolist(), strict=True):
                said[i].append(ids[0])
                if not is_lead_in(text := decode(said[i])) or len(said[i]) == LONGEST_LEAD_IN:
                    replies[i] = {
                        "text": text,
                        "chances": [(decode([t]), v) for t, v in zip(ids, values, strict=True)],
                        "prompt_tokens": len(rows[i]),
                        "answer_tokens": len(said.pop(i)),
                    }
        return [replies[i] for i in range(len(rows))]
