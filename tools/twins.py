"""Writes twins of published models: their architecture and file layout, with random weights."""

import argparse
import json
import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import diffusers
import torch
import transformers
from safetensors.torch import save_file

import shapes
import small_tokenizers
from architectures import MODELS, Architecture, Config
from shrinking import shallow

TOKENIZER_TRAINERS = {
    "clip": small_tokenizers.train_clip_tokenizer,
    "qwen": small_tokenizers.train_qwen_tokenizer,
    "t5": small_tokenizers.train_t5_tokenizer,
    "umt5": small_tokenizers.train_umt5_tokenizer,
}


def random_tensor(name: str, shape: torch.Size) -> torch.Tensor:
    """Biases and gains are random too, because zeros and ones would hide sharding faults."""
    values = torch.randn(shape)
    if name.endswith("timestep_scale_multiplier"):
        return torch.tensor(1000.0)
    if name.endswith(("gamma", "latents_std")) or (len(shape) == 1 and name.endswith("weight")):
        return 1 + 0.2 * values
    if len(shape) == 1 or "per_channel_scale" in name:
        return 0.1 * values
    if (
        name.endswith(("embedding.weight", "shared.weight", "attention_bias.weight"))
        and len(shape) == 2
    ):
        return values
    if name.endswith(("attn1.to_q.weight", "attn2.to_k.weight")):
        # Heads of very different scale show whether a norm across them is shared between ranks.
        values *= torch.logspace(-1, 0.5, shape[0]).unsqueeze(1)
    # T5 does not scale its scores, and a picture that is not damped is mostly clipped.
    damped = name.endswith("SelfAttention.q.weight") or name.startswith("decoder.conv_out.")
    return values.mul_((0.25 if damped else 1) / math.sqrt(shape[1:].numel()))


def write_weights(
    shapes_by_name: Mapping[str, torch.Size],
    stem: Path,
    dtype: torch.dtype,
    shard_bytes: int,
    device: str = "cpu",
) -> None:
    """Writes a shard at a time, so that a full-size twin never sits in memory."""
    shards: list[list[str]] = [[]]
    size = 0
    for name, shape in shapes_by_name.items():
        if size >= shard_bytes:
            shards.append([])
            size = 0
        shards[-1].append(name)
        size += dtype.itemsize * shape.numel()

    weight_map = {}

    def write_shard(number: int, names: list[str]) -> None:
        part = f"-{number:05}-of-{len(shards):05}" if len(shards) > 1 else ""
        file = stem.with_name(f"{stem.name}{part}.safetensors")
        with torch.device(device):
            tensors = {name: random_tensor(name, shapes_by_name[name]).to(dtype) for name in names}
        save_file(tensors, file, {"format": "pt"})
        weight_map.update(dict.fromkeys(names, file.name))

    # On a CPU they take turns, so that a seed always gives the same twin.
    with ThreadPoolExecutor(1 if device == "cpu" else 8) as pool:
        list(pool.map(write_shard, range(1, len(shards) + 1), shards))
    if len(shards) > 1:
        index = {"metadata": {}, "weight_map": weight_map}
        stem.with_suffix(".safetensors.index.json").write_text(json.dumps(index))


def published_name(class_name: str, name: str) -> str:
    """A tensor's name in the publisher's file, where transformers has since changed it."""
    if class_name == "CLIPTextModel":
        return f"text_model.{name}"
    return name.replace("model.language_model.", "model.").replace("model.visual.", "visual.")


def library_of(class_name: str) -> str:
    """As an index names it. The upsampler's class belongs to its pipeline."""
    return "ltx" if class_name == "LTXLatentUpsamplerModel" else "diffusers"


def write_config(class_name: str, config: Config, folder: Path) -> dict[str, torch.Size]:
    """Returns the shapes of the part's tensors."""
    if hasattr(transformers, class_name):
        kind = getattr(transformers, class_name)
        with torch.device("meta"):
            model = kind(kind.config_class(**config))
        model.config.save_pretrained(folder)
        return {published_name(class_name, name): x.shape for name, x in model.named_parameters()}
    with torch.device("cpu" if class_name.endswith("Scheduler") else "meta"):
        library = diffusers if library_of(class_name) == "diffusers" else diffusers.pipelines.ltx
        model = getattr(library, class_name)(**config)
    model.save_config(folder)
    tensors = model.state_dict() if isinstance(model, torch.nn.Module) else {}
    return {name: x.shape for name, x in tensors.items()}


def write_twin(
    model: Architecture, folder: Path, shard_bytes: int = 2**32, device: str = "cpu"
) -> None:
    """ControlNets get folders too, but no place in the index: they are published apart."""
    torch.manual_seed(0)
    index = {"_class_name": model.pipeline, **model.index}
    for part, (class_name, vocabulary) in model.tokenizers.items():
        index[part] = ["transformers", class_name]
        tokenizer = TOKENIZER_TRAINERS[vocabulary](shapes.all_captions(), folder / part)
        if vocabulary == "qwen":
            marker = tokenizer.convert_tokens_to_ids("<|image_pad|>")
            model = model.but(text_encoder={"image_token_id": marker})
    for part, (class_name, config) in model.processors.items():
        index[part] = ["transformers", class_name]
        (folder / part).mkdir(parents=True, exist_ok=True)
        (folder / part / "preprocessor_config.json").write_text(json.dumps(config))
    for part, (class_name, config) in model.parts.items():
        is_encoder = hasattr(transformers, class_name)
        if not part.startswith("controlnet"):
            index[part] = ["transformers" if is_encoder else library_of(class_name), class_name]
        if sizes := write_config(class_name, config, folder / part):
            stem = folder / part / ("model" if is_encoder else "diffusion_pytorch_model")
            write_weights(sizes, stem, getattr(torch, model.stored_as), shard_bytes, device)
    (folder / "model_index.json").write_text(json.dumps(index))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--of", choices=MODELS, default="flux")
    parser.add_argument("--full", action="store_true", help="the full depth: tens of GB")
    arguments = parser.parse_args()
    model = MODELS[arguments.of]
    write_twin(model if arguments.full else shallow(model), arguments.folder)


if __name__ == "__main__":
    main()
