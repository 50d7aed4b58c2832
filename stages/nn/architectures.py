"""Where each kind of encoder keeps its parts."""

from dataclasses import dataclass, replace
from typing import Any

from ..core.errors import UserError


@dataclass(frozen=True)
class Architecture:
    """Module paths: `layers` and `final_norm` from the model, and the others from one layer."""

    layers: str
    query: str
    key: str
    value: str
    attention_output: str
    feed_forward: tuple[str, ...]  # the last is the output
    norms: tuple[str, str]  # attention's, then the feed-forward's
    activation: str = "hidden_act"  # the key in its config
    final_norm: str | None = None

    def paths(self, target: str) -> tuple[str, ...]:
        """The paths within a layer of a LoRA target, such as "query" or "feed_forward"."""
        return self.feed_forward if target == "feed_forward" else (getattr(self, target),)


BERT = Architecture(
    "encoder.layer",
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    ("intermediate.dense", "output.dense"),
    ("attention.output.LayerNorm", "output.LayerNorm"),
)
ARCHITECTURES = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert", "electra"), BERT),
    "deberta-v2": replace(
        BERT,
        query="attention.self.query_proj",
        key="attention.self.key_proj",
        value="attention.self.value_proj",
    ),
    "distilbert": Architecture(
        "transformer.layer",
        "attention.q_lin",
        "attention.k_lin",
        "attention.v_lin",
        "attention.out_lin",
        ("ffn.lin1", "ffn.lin2"),
        ("sa_layer_norm", "output_layer_norm"),
        "activation",
    ),
    "mpnet": replace(
        BERT,
        query="attention.attn.q",
        key="attention.attn.k",
        value="attention.attn.v",
        attention_output="attention.attn.o",
        norms=("attention.LayerNorm", "output.LayerNorm"),
    ),
    "modernbert": Architecture(
        "layers",
        "attn.Wqkv",
        "attn.Wqkv",
        "attn.Wqkv",
        "attn.Wo",
        ("mlp.Wi", "mlp.Wo"),
        ("attn_norm", "mlp_norm"),
        "hidden_activation",
        "final_norm",
    ),
    "t5": Architecture(
        "block",
        "layer.0.SelfAttention.q",
        "layer.0.SelfAttention.k",
        "layer.0.SelfAttention.v",
        "layer.0.SelfAttention.o",
        tuple(f"layer.1.DenseReluDense.{name}" for name in ("wi", "wi_0", "wi_1", "wo")),
        ("layer.0.layer_norm", "layer.1.layer_norm"),
        "dense_act_fn",
        "final_layer_norm",
    ),
}


def architecture_of(model: Any) -> Architecture:
    """Where a model keeps its parts, which adapting or thawing needs. Refuses an unknown one."""
    config = model.config
    if config.model_type not in ARCHITECTURES:
        raise UserError(
            f"{config.name_or_path} is a {config.model_type} model, which cannot be trained here:"
            " use DeBERTa-v3, BERT, RoBERTa, ELECTRA, DistilBERT, MPNet, ModernBERT or T5"
        )
    return ARCHITECTURES[config.model_type]


def positions_of(config: Any) -> int | None:
    """How many positions a transformers config has, or None if it does not say."""
    return getattr(config, "max_position_embeddings", None) or getattr(config, "n_positions", None)


def length_limit(model: Any) -> int | None:
    """The most tokens that the checkpoint has positions for, if it says."""
    limit = positions_of(model.config)
    # RoBERTa and MPNet count positions from after their padding id.
    padding = getattr(getattr(model, "embeddings", None), "padding_idx", None)
    return limit if limit is None or padding is None else limit - padding - 1
