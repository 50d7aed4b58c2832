"""A tiny checkpoint with a real one's architecture and tokenizer, and random weights."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..core.files import visible_files, write_json
from ..nn.checkpoints import load_config, load_tokenizer, loading

WIDTH, LAYERS, HEADS = 16, 4, 2
# The names that architectures give each size in config.json.
SIZES = {
    WIDTH: ("hidden_size", "d_model", "dim", "n_embd", "embedding_size", "pooler_hidden_size"),
    2 * WIDTH: ("intermediate_size", "d_ff", "hidden_dim", "n_inner"),
    WIDTH // HEADS: ("d_kv", "head_dim", "attention_head_size"),
    HEADS: ("num_attention_heads", "num_heads", "n_heads", "n_head", "num_key_value_heads"),
    LAYERS: ("num_hidden_layers", "num_layers", "n_layers", "n_layer", "num_decoder_layers"),
}
SMALL_FILES = (".json", ".txt", ".model", ".jinja")
OTHER_FORMATS = ["onnx/*", "openvino/*", "*.index.json"]
WEIGHT_SD = 0.25  # at the usual 0.02, so narrow a model would attend to every token alike


@dataclass(frozen=True)
class StandIn:
    """A tiny checkpoint's folder and sizes, and how many layers the real one has."""

    folder: Path
    vocabulary: int
    layers: int
    real_layers: int


def _copy_all_but_weights(checkpoint: str, folder: Path) -> None:
    from huggingface_hub import snapshot_download

    with loading(checkpoint) as (name, revision):
        wanted = [f"*{suffix}" for suffix in SMALL_FILES]
        source = (
            Path(name)
            if Path(name).is_dir()
            else Path(
                snapshot_download(
                    name, revision=revision, allow_patterns=wanted, ignore_patterns=OTHER_FORMATS
                )
            )
        )
    for name, file in visible_files(source).items():
        if file.suffix in SMALL_FILES and not any(map(Path(name).match, OTHER_FORMATS)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)


def _shrink(file: Path, untied: bool) -> None:
    config = json.loads(file.read_bytes())
    for size, keys in SIZES.items():
        config |= {key: min(size, config[key]) for key in keys if config.get(key)}
    if config.get("layer_types"):
        config["layer_types"] = config["layer_types"][:LAYERS]
    write_json(file, config | ({"tie_word_embeddings": False} if untied else {}))


def _teach_to_answer(model: Any, tokenizer: Any, answers: Sequence[str]) -> None:
    """A random model never answers. This one says an answer, which the text decides, and stops.

    Two channels of each embedding outweigh the rest, and say whether its token is an answer.
    """
    ids = [tokenizer(answer, add_special_tokens=False).input_ids[-1] for answer in answers]
    read = model.get_input_embeddings().weight
    output = model.get_output_embeddings()
    output.weight = torch.nn.Parameter(torch.randn_like(read))
    read[:, :2], output.weight[:, :2] = torch.tensor([40.0, 0.0]), 0.0
    read[ids, :2] = torch.tensor([0.0, 40.0])
    output.weight[ids, 0] = output.weight[tokenizer.eos_token_id, 1] = 8.0


def write_stand_in(checkpoint: str, folder: Path, answers: Sequence[str] = ()) -> StandIn:
    """No weights are downloaded. With `answers`, it is a language model that gives one of them."""
    import transformers

    _copy_all_but_weights(checkpoint, folder)
    real_layers = load_config(str(folder)).num_hidden_layers
    _shrink(folder / "config.json", untied=bool(answers))
    config = load_config(str(folder))
    torch.manual_seed(0)
    with torch.no_grad(), loading(str(folder)), tempfile.TemporaryDirectory() as scratch:
        # Its own class, so that its weights have the real checkpoint's names.
        kind = getattr(transformers, next(iter(config.architectures or ()), ""), None)
        model = (kind(config) if kind else transformers.AutoModel.from_config(config)).float()
        for parameter in model.parameters():
            noise = WEIGHT_SD * torch.randn_like(parameter)
            parameter.copy_(noise if parameter.ndim > 1 else parameter + noise / 4)
        if answers:
            _teach_to_answer(model, load_tokenizer(str(folder)), answers)
        model.to(config.dtype or torch.float32).save_pretrained(scratch)
        shutil.move(Path(scratch) / "model.safetensors", folder)
    vocabulary = len(model.get_input_embeddings().weight)
    return StandIn(folder, vocabulary, config.num_hidden_layers, real_layers)
