"""Loading pretrained encoders at a recorded revision."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field

from ..core.errors import UserError
from ..core.params import Strict

DROPOUT_SETTINGS = (
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
    "dropout",
    "attention_dropout",
)


class EncoderConfig(Strict):
    """`checkpoint` is a folder, or a Hugging Face name with an optional `@revision`."""

    checkpoint: Annotated[str, Field(min_length=1)]
    max_length: Annotated[int, Field(ge=16, le=512)]


def locate(checkpoint: str) -> tuple[str, str | None]:
    """(name or folder, revision)"""
    if Path(checkpoint).is_dir():
        return checkpoint, None
    name, _, revision = checkpoint.partition("@")
    return name, revision or None


@contextmanager
def loading(checkpoint: str) -> Iterator[tuple[str, str | None]]:
    # Imported late, so that checking settings stays quick.
    from transformers.utils import logging

    # Transformers lists every weight that we leave out on purpose; `load_encoder` checks the rest.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield locate(checkpoint)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"cannot load the checkpoint {checkpoint}: {cause}") from None


def pin(checkpoint: str) -> str:
    """The checkpoint with the commit that its name stands for now."""
    from transformers.utils import cached_file

    with loading(checkpoint) as (name, revision):
        config = cached_file(name, "config.json", revision=revision)
    if config is None:
        raise UserError(f"cannot load the checkpoint {checkpoint}: it has no config.json")
    return checkpoint if Path(name).is_dir() else f"{name}@{Path(config).parent.name}"


def load_tokenizer(checkpoint: str) -> Any:
    from transformers import AutoTokenizer

    with loading(checkpoint) as (name, revision):
        return AutoTokenizer.from_pretrained(name, revision=revision)


def load_encoder(checkpoint: str, dropout: float = 0.0, layers: int | None = None) -> Any:
    """The bare encoder in fp32, whatever the checkpoint stores, cut to its lowest `layers`."""
    from transformers import AutoConfig, AutoModel

    with loading(checkpoint) as (name, revision):
        config = AutoConfig.from_pretrained(name, revision=revision)
        if layers is not None:
            if layers > config.num_hidden_layers:
                raise ValueError(f"it has {config.num_hidden_layers} layers, not {layers}")
            config.num_hidden_layers = layers
        config.update({key: dropout for key in DROPOUT_SETTINGS if hasattr(config, key)})
        model, report = AutoModel.from_pretrained(
            name, revision=revision, config=config, dtype=torch.float32, output_loading_info=True
        )
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
    if hasattr(model, "pooler"):
        model.pooler = None
    return model
