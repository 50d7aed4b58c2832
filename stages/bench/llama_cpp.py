"""A Llama checkpoint as llama.cpp reads it, and a llama.cpp server on loopback that runs it."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil
import requests
import torch

from ..core.errors import UserError
from ..nn.checkpoints import load_config, load_model, load_tokenizer
from ..workspace.processes import free_port

SERVER = "llama-server"
TYPES = {"fp32": "f32", "bf16": "bf16", "fp16": "f16"}  # llama.cpp's name for each precision
SECONDS_TO_START, SECONDS_TO_REPLY = 300, 3600


def is_installed() -> bool:
    """Whether its server is on PATH, and the package that writes its files is here."""
    return bool(shutil.which(SERVER) and find_spec("gguf"))


def _add_tokenizer(writer: Any, tokenizer: Any, size: int) -> None:
    import gguf

    special = tokenizer.added_tokens_decoder
    kinds = [gguf.TokenType["CONTROL" if i in special else "NORMAL"] for i in range(size)]
    # It insists on a merge, even from a tokenizer of whole words.
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"].get("merges", [["w", "0"]])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(size)))
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_add_bos_token(False)
    if tokenizer.chat_template:
        writer.add_bos_token_id(tokenizer.bos_token_id)
        writer.add_eos_token_id(tokenizer.eos_token_id)
        writer.add_chat_template(tokenizer.chat_template)


def write_gguf(file: Path, checkpoint: str, precision: str = "fp32") -> Path:
    """Convert a checkpoint of SmolLM2's kind, with its matrices at that precision."""
    import gguf

    config = load_config(checkpoint)
    model = load_model(checkpoint, config, "AutoModelForCausalLM", dtype=torch.float32)
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    _add_tokenizer(writer, load_tokenizer(checkpoint), config.vocab_size)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        values = parameter.detach()
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves
            halves = values.unflatten(0, (-1, 2, config.head_dim // 2))
            values = halves.transpose(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType[TYPES[precision].upper() if values.ndim > 1 else "F32"]
        stored = gguf.quants.quantize(values.numpy(), kind)
        writer.add_tensor(str(names.get_name(name, (".weight",))), stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file


@dataclass(frozen=True)
class Server:
    """A running server's base URL, its process, and a session that uses no proxy."""

    url: str
    process: psutil.Process
    session: requests.Session

    def next_tokens(self, ids: Sequence[int]) -> dict[int, float]:
        """The log-probability of each of the likeliest tokens after these, by its id."""
        response = self.session.post(
            f"{self.url}/completion",
            json={
                "prompt": list(ids),
                "n_predict": 1,
                "n_probs": 20,
                "temperature": 0,
                "cache_prompt": True,
            },
            timeout=SECONDS_TO_REPLY,
        )
        response.raise_for_status()
        likeliest = response.json()["completion_probabilities"][0]["top_logprobs"]
        return {token["id"]: token["logprob"] for token in likeliest}

    def cpu_seconds(self) -> float:
        """The processor time that it has used so far."""
        times = self.process.cpu_times()
        return float(times.user + times.system)

    def is_ready(self) -> bool:
        """Whether it has loaded its model."""
        with suppress(requests.ConnectionError):
            return self.session.get(f"{self.url}/health", timeout=SECONDS_TO_START).ok
        return False


@contextmanager
def serving(model: Path, precision: str = "fp32") -> Iterator[Server]:
    """A server on the CPU, with torch's number of threads, for as long as the block runs."""
    port, kind, log = free_port(), TYPES[precision], model.with_suffix(".log")
    command = [SERVER, "--model", model, "--host", "127.0.0.1", "--port", port]
    command += ["--threads", torch.get_num_threads(), "--n-gpu-layers", 0]
    command += ["--ctx-size", 2048, "--parallel", 1]  # one slot, which holds the previous row
    command += ["--flash-attn", "off", "-ctk", kind, "-ctv", kind]  # or it rounds to 16 bits
    with (
        log.open("w") as output,
        subprocess.Popen(list(map(str, command)), stdout=output, stderr=output) as process,
        requests.Session() as session,
    ):
        try:
            session.trust_env = False
            server = Server(f"http://127.0.0.1:{port}", psutil.Process(process.pid), session)
            deadline = time.monotonic() + SECONDS_TO_START
            while not server.is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    said = log.read_text(errors="replace")[-1000:]
                    raise UserError(f"{SERVER} did not start: {said}")
                time.sleep(0.1)
            yield server
        finally:
            process.kill()
