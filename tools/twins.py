"""Writes twins of FLUX.1: its architecture and file layout, with random weights."""

import argparse
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoencoderKL, FlowMatchEulerDiscreteScheduler, FluxTransformer2DModel
from safetensors.torch import save_file
from transformers import CLIPTextConfig, CLIPTextModel, T5Config, T5EncoderModel

import shapes
from small_tokenizers import train_clip_tokenizer, train_t5_tokenizer

Config = Mapping[str, Any]

# The numbers of FLUX.1-dev, where they differ from the classes' defaults.
TRANSFORMER: Config = {"guidance_embeds": True}
CLIP: Config = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_attention_heads": 12,
    "bos_token_id": 0,
    "eos_token_id": 2,
}
T5: Config = {
    "d_model": 4096,
    "d_ff": 10240,
    "num_heads": 64,
    "num_layers": 24,
    "feed_forward_proj": "gated-gelu",
}
VAE: Config = {
    "down_block_types": ("DownEncoderBlock2D",) * 4,
    "up_block_types": ("UpDecoderBlock2D",) * 4,
    "block_out_channels": (128, 256, 512, 512),
    "layers_per_block": 2,
    "latent_channels": 16,
    "sample_size": 1024,
    "scaling_factor": 0.3611,
    "shift_factor": 0.1159,
    "use_quant_conv": False,
    "use_post_quant_conv": False,
}
SCHEDULER: Config = {"shift": 3.0, "use_dynamic_shifting": True}
INDEX: Config = {
    "_class_name": "FluxPipeline",
    "scheduler": ["diffusers", "FlowMatchEulerDiscreteScheduler"],
    "text_encoder": ["transformers", "CLIPTextModel"],
    "text_encoder_2": ["transformers", "T5EncoderModel"],
    "tokenizer": ["transformers", "CLIPTokenizer"],
    "tokenizer_2": ["transformers", "T5TokenizerFast"],
    "transformer": ["diffusers", "FluxTransformer2DModel"],
    "vae": ["diffusers", "AutoencoderKL"],
}


@dataclass(frozen=True)
class Twin:
    """How a twin differs from FLUX.1-dev."""

    transformer: Config = field(default_factory=dict)
    clip: Config = field(default_factory=dict)
    t5: Config = field(default_factory=dict)
    vae: Config = field(default_factory=dict)
    scheduler: Config = field(default_factory=dict)
    shard_bytes: int = 2**32


TRUE_WIDTH = Twin(transformer={"num_layers": 1, "num_single_layers": 2}, t5={"num_layers": 2})


def random_tensor(name: str, shape: torch.Size) -> torch.Tensor:
    """Biases and gains are random too, because zeros and ones would hide sharding faults."""
    values = torch.randn(shape)
    if len(shape) == 1:
        return 1 + 0.2 * values if name.endswith("weight") else 0.1 * values
    if name.endswith(("embedding.weight", "shared.weight", "attention_bias.weight")):
        return values
    # T5 does not scale its scores, and a picture that is not damped is mostly clipped.
    damping = 0.25 if name.endswith(("SelfAttention.q.weight", "decoder.conv_out.weight")) else 1
    return values.mul_(damping / math.sqrt(shape[1:].numel()))


def write_weights(shapes_by_name: Mapping[str, torch.Size], stem: Path, shard_bytes: int) -> None:
    """Writes bfloat16 a shard at a time, so that a full-size twin never sits in memory."""
    shards: list[list[str]] = [[]]
    size = 0
    for name, shape in shapes_by_name.items():
        if size >= shard_bytes:
            shards.append([])
            size = 0
        shards[-1].append(name)
        size += 2 * shape.numel()

    weight_map = {}
    for number, names in enumerate(shards, 1):
        part = f"-{number:05}-of-{len(shards):05}" if len(shards) > 1 else ""
        file = stem.with_name(f"{stem.name}{part}.safetensors")
        tensors = {name: random_tensor(name, shapes_by_name[name]).bfloat16() for name in names}
        save_file(tensors, file, {"format": "pt"})
        weight_map.update(dict.fromkeys(names, file.name))
    if len(shards) > 1:
        index = {"metadata": {}, "weight_map": weight_map}
        stem.with_suffix(".safetensors.index.json").write_text(json.dumps(index))


def write_twin(twin: Twin, folder: Path) -> None:
    torch.manual_seed(0)
    with torch.device("meta"):
        models = {
            "transformer": FluxTransformer2DModel(**{**TRANSFORMER, **twin.transformer}),
            "vae": AutoencoderKL(**{**VAE, **twin.vae}),
            "text_encoder": CLIPTextModel(CLIPTextConfig(**{**CLIP, **twin.clip})),
            "text_encoder_2": T5EncoderModel(T5Config(**{**T5, **twin.t5})),
        }
    for part, model in models.items():
        if part.startswith("text_encoder"):
            model.config.save_pretrained(folder / part)
            stem = folder / part / "model"
        else:
            model.save_config(folder / part)
            stem = folder / part / "diffusion_pytorch_model"
        prefix = "text_model." if part == "text_encoder" else ""  # as the published file has it
        sizes = {prefix + name: parameter.shape for name, parameter in model.named_parameters()}
        write_weights(sizes, stem, twin.shard_bytes)

    scheduler = FlowMatchEulerDiscreteScheduler(**{**SCHEDULER, **twin.scheduler})
    scheduler.save_config(folder / "scheduler")
    train_clip_tokenizer(shapes.all_captions(), folder / "tokenizer")
    train_t5_tokenizer(shapes.all_captions(), folder / "tokenizer_2")
    (folder / "model_index.json").write_text(json.dumps(INDEX))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--full", action="store_true", help="the full depth: 34 GB")
    arguments = parser.parse_args()
    write_twin(Twin() if arguments.full else TRUE_WIDTH, arguments.folder)


if __name__ == "__main__":
    main()
