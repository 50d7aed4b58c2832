"""The ways of training and predicting that the benchmark times."""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from ..core.artifacts import Artifacts
from ..core.progress import chunks
from ..core.stories import Labelled
from ..nn.checkpoints import load_encoder, load_tokenizer
from ..nn.loop import Progress, Tally, Trainer
from ..nn.lora import add_adapters
from ..nn.ordinal import coral_ratings, hybrid_loss
from ..nn.runtime import Runtime
from ..systems.dynaord import DynaOrd, DynaOrdConfig, PooledCoral, template

STEP_ROWS = 16


class Way(Protocol):
    def train(self, rows: Labelled) -> None: ...

    def predict(self, rows: Labelled) -> list[float]: ...


class Ours:
    """The pipeline's own system, training step and prediction."""

    def __init__(self, config: DynaOrdConfig, rows: Labelled, scratch: Path) -> None:
        self.system = DynaOrd("bench", config)
        self.trainer = Trainer(self.system.task(), config.training, self.system.runtime)
        if config.encoder.frozen_layers:
            self.system.receive(artifacts := Artifacts(states={"train": scratch}))
            self.system.freeze("train", rows.stories)
            self.system.receive(artifacts)

    def train(self, rows: Labelled) -> None:
        self.system.network.train()
        for batch in chunks(self.system.examples(rows), STEP_ROWS):
            self.trainer.step(batch, Progress(0, 1, 0, 1), Tally())

    def predict(self, rows: Labelled) -> list[float]:
        return self.system.predict(rows.stories)


class Stock:
    """Stock transformers and peft under autocast: the authors' way if told to pad to 512."""

    def __init__(self, config: DynaOrdConfig, runtime: Runtime, authors: bool) -> None:
        self.config, self.runtime = config, runtime
        self.micro_batch, self.padding = (2, "max_length") if authors else (STEP_ROWS, "longest")
        self.tokenizer = load_tokenizer(config.encoder.checkpoint)
        self.encoder: Any = load_encoder(config.encoder.checkpoint, config.encoder_dropout)
        add_adapters(self.encoder, config.lora, 0)
        self.head = PooledCoral(self.encoder.config.hidden_size, config.head_dropout)
        self.network = nn.ModuleList([self.encoder, self.head]).to(runtime.device)
        self.trained = [p for p in self.network.parameters() if p.requires_grad]
        self.optimizer = torch.optim.AdamW(self.trained, config.training.learning_rate, fused=True)
        self.scaler = torch.amp.GradScaler(runtime.device.type, enabled=runtime.precision == "fp16")

    def inputs(self, texts: Sequence[str]) -> dict[str, Tensor]:
        inputs = self.tokenizer(
            list(texts), padding=self.padding, max_length=512, truncation=True, return_tensors="pt"
        ).to(self.runtime.device)
        return {key: inputs[key] for key in ("input_ids", "attention_mask")}

    def states(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.encoder(**inputs).last_hidden_state

    def logits(self, texts: Sequence[str]) -> Tensor:
        inputs = self.inputs(texts)
        with self.runtime.autocast():
            states = self.states(inputs)
            padded = inputs["attention_mask"][..., None] == 0
            weights = self.head.attention(states).masked_fill(padded, -torch.inf).softmax(1)
            return self.head.coral(self.head.dropout((weights * states).sum(1))).float()

    def train(self, rows: Labelled) -> None:
        self.network.train()
        examples = list(zip(map(template, rows.stories), rows.labels, strict=True))
        for step in chunks(examples, STEP_ROWS):
            for batch in chunks(step, self.micro_batch):
                logits = self.logits([text for text, _ in batch])
                ratings = logits.new_tensor([label.average for _, label in batch])
                loss = hybrid_loss(logits, ratings, *self.config.loss.weights(0), "mse")
                self.scaler.scale(loss * len(batch) / len(step)).backward()
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.trained, 1.0)
            self.scaler.step(self.optimizer)
            self.scaler.update()
            self.optimizer.zero_grad()

    def predict(self, rows: Labelled) -> list[float]:
        self.network.eval()
        batches = chunks([template(story) for story in rows.stories], self.micro_batch)
        with torch.inference_mode():
            return [r for batch in batches for r in coral_ratings(self.logits(batch)).tolist()]


class OpenVino(Stock):
    """The stock encoder with its adapters merged, compiled for each batch's exact shape."""

    def __init__(self, config: DynaOrdConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime, authors=False)
        self.compiled: dict[torch.Size, Any] = {}

    def states(self, inputs: dict[str, Tensor]) -> Tensor:
        if (shape := inputs["input_ids"].shape) not in self.compiled:
            self.compiled[shape] = self.compile(inputs)
        return torch.from_numpy(self.compiled[shape]([x.numpy() for x in inputs.values()])[0])

    def compile(self, inputs: dict[str, Tensor]) -> Any:
        from peft.tuners.lora import LoraLayer

        # OpenVINO uses a stub that sends nothing where it cannot import this.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        import openvino

        with self.runtime.fp32(), warnings.catch_warnings(action="ignore"):
            for module in self.encoder.modules():
                if isinstance(module, LoraLayer) and not module.merged:
                    module.merge()
            shapes = [list(x.shape) for x in inputs.values()]
            model = openvino.convert_model(self.encoder, example_input=inputs, input=shapes)
        settings = {
            "INFERENCE_PRECISION_HINT": self.runtime.precision.replace("fp", "f"),
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        }
        return openvino.compile_model(model, "CPU", settings)
