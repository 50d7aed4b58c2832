"""Loading pretrained encoders at a recorded revision."""

import copy
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field

from ..core.errors import DOWNLOAD_FAILED, UserError
from ..core.params import Strict
from .downloads import downloaded, note_download

DROPOUT_SETTINGS = (
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
    "dropout",
    "attention_dropout",
    "dropout_rate",
    "embedding_dropout",
    "mlp_dropout",
)
# For any other, transformers may fetch a kernel from the hub, whatever USE_HUB_KERNELS says.
BUILT_IN_ATTENTION = (None, "eager", "sdpa", "flex_attention")


class EncoderConfig(Strict):
    """`checkpoint` is a folder, or a Hugging Face name with an optional `@revision`.

    A checkpoint with fewer positions than `max_length` keeps its own limit.
    """

    checkpoint: Annotated[str, Field(min_length=1)]
    max_length: Annotated[int, Field(ge=16)]


def locate(checkpoint: str) -> tuple[str, str | None]:
    """A checkpoint's name or folder, and its revision if it gives one."""
    if Path(checkpoint).is_dir():
        return checkpoint, None
    name, _, revision = checkpoint.partition("@")
    return name, revision or None


def _is_passing_fault(error: BaseException | None) -> bool:
    """Whether the hub was out of reach or overloaded, rather than lacking the checkpoint."""
    while error:
        status = getattr(getattr(error, "response", None), "status_code", 0)
        # By name, since the hub's client has changed its HTTP library before.
        if status == 429 or status >= 500 or "TransportError" in str(type(error).__mro__):
            return True
        error = error.__cause__ or error.__context__
    return False


@contextmanager
def _without_hub_kernels() -> Iterator[None]:
    """A model that is loaded in here never fetches a kernel, even if the user's own models do."""
    theirs = os.environ.get("USE_HUB_KERNELS", "0")
    os.environ["USE_HUB_KERNELS"] = "0"
    try:
        yield
    finally:
        os.environ["USE_HUB_KERNELS"] = theirs


@contextmanager
def loading(checkpoint: str, part: str = "") -> Iterator[tuple[str, str | None]]:
    """A context to call `from_pretrained` in: quiet, with no hub kernels, and with clear errors.

    It gives the name or folder to load, and the revision. Naming the `part` that is loaded, such
    as "tokenizer", lets later loads of it skip the hub.
    """
    # Imported late, so that checking settings stays quick.
    from transformers.utils import logging

    # Transformers lists every weight that we leave out on purpose; `load_encoder` checks the rest.
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        name, revision = locate(checkpoint)
        folder = part and downloaded(name, revision, part)
        with _without_hub_kernels():
            yield (folder, None) if folder else (name, revision)
        if part and not folder:
            note_download(name, revision, part)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        if _is_passing_fault(error):
            raise UserError(f"{DOWNLOAD_FAILED}: the checkpoint {checkpoint}: {cause}") from None
        if isinstance(error, OSError | ValueError):
            raise UserError(f"cannot load the checkpoint {checkpoint}: {cause}") from None
        raise
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def pin(checkpoint: str) -> str:
    """The checkpoint with the commit that its name stands for now."""
    from transformers.utils import cached_file

    with loading(checkpoint) as (name, revision):
        config = cached_file(name, "config.json", revision=revision)
    if config is None:
        raise UserError(f"cannot load the checkpoint {checkpoint}: it has no config.json")
    return checkpoint if Path(name).is_dir() else f"{name}@{Path(config).parent.name}"


def load_tokenizer(checkpoint: str) -> Any:
    """The checkpoint's transformers tokenizer."""
    from transformers import AutoTokenizer

    with loading(checkpoint, "tokenizer") as (name, revision):
        return AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)


def load_config(checkpoint: str) -> Any:
    """The checkpoint's transformers config. One that asks for code from the hub is refused."""
    from transformers import AutoConfig

    with loading(checkpoint) as (name, revision):
        config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
        for attention in _attention_in(config):
            if attention not in BUILT_IN_ATTENTION:
                raise ValueError(
                    f"its config.json asks for the attention {attention}, which may be code from"
                    " the hub. Use a copy without `attn_implementation`"
                )
    return config


def _attention_in(config: Any) -> Iterator[str | None]:
    """The attention that a config asks for, and that each config within it does."""
    yield config._attn_implementation
    for key in config.sub_configs:
        if (inner := getattr(config, key, None)) is not None:
            yield from _attention_in(inner)


def load_model(
    checkpoint: str,
    config: Any,
    kind: str,
    dropout: float = 0.0,
    layers: int | None = None,
    dtype: torch.dtype | str = "auto",
) -> Any:
    """A checkpoint's model on the CPU, as the transformers class that is named `kind`.

    It keeps its lowest `layers`, and every dropout in it gets the rate `dropout`.
    """
    import transformers

    config = copy.deepcopy(config)
    with loading(checkpoint, "weights") as (name, revision):
        if layers is not None:
            if layers > config.num_hidden_layers:
                raise ValueError(f"it has {config.num_hidden_layers} layers, not {layers}")
            config.num_hidden_layers = layers
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:layers]
        config.update({key: dropout for key in DROPOUT_SETTINGS if hasattr(config, key)})
        model, report = getattr(transformers, kind).from_pretrained(
            name,
            revision=revision,
            config=config,
            dtype=dtype,
            output_loading_info=True,
            trust_remote_code=False,
        )
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
    model.config.name_or_path = checkpoint
    return model


def bare_encoder(model: Any) -> Any:
    """The module that holds a model's encoder layers, which in T5 is a level down."""
    return model.encoder if model.config.model_type == "t5" else model


def load_encoder(
    checkpoint: str,
    dropout: float = 0.0,
    layers: int | None = None,
    dtype: torch.dtype | str = torch.float32,
    config: Any = None,
) -> Any:
    """As `load_model`, but only the encoder, without any pooler or head.

    With `dtype="auto"` its weights stay mapped from the file.
    """
    config = config or load_config(checkpoint)
    kind = "T5EncoderModel" if config.model_type == "t5" else "AutoModel"
    model = bare_encoder(load_model(checkpoint, config, kind, dropout, layers, dtype))
    if hasattr(model, "pooler"):
        model.pooler = None
    return model


def layer_parameters(network: torch.nn.Module) -> int:
    """How many pretrained weights the encoder's layers hold, which is what each token costs."""
    in_a_layer = re.compile(r"(?!decoder\.|.*lora_).*\b(layer|layers|block)\.\d+\.")
    return sum(p.numel() for name, p in network.named_parameters() if in_a_layer.match(name))
