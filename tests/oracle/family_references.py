"""What the families' published configs and prompt limits come to in diffusers."""

import json
import os
from pathlib import Path

import diffusers
import torch

from pipeline_references import load

PUBLISHED = (
    "Qwen--Qwen-Image",
    "Wan-AI--Wan2.1-T2V-1.3B-Diffusers",
    "Wan-AI--Wan2.1-T2V-14B-Diffusers",
    "Wan-AI--Wan2.2-T2V-A14B-Diffusers",
    "Wan-AI--Wan2.2-TI2V-5B-Diffusers",
    "Wan-AI--Wan2.1-I2V-14B-480P-Diffusers",
    "Wan-AI--Wan2.1-VACE-1.3B-diffusers",
    "InstantX--FLUX.1-dev-Controlnet-Canny",
    "InstantX--FLUX.1-dev-Controlnet-Union",
    "InstantX--Qwen-Image-ControlNet-Union",
    "Shakker-Labs--FLUX.1-dev-ControlNet-Union-Pro-2.0",
    "Lightricks--LTX-Video",
    "Lightricks--LTX-Video-0.9.5",
)
# The twin, its encoder and default limit, the key that it reads, and the request's other keys.
ENCODERS = (
    ("dev", "CLIP", 77, "prompt", {"prompt_2": "a"}),
    ("dev", "T5", 512, "prompt_2", {}),
    ("qwen", "Qwen2.5-VL", 512, "prompt", {}),
    ("wan21", "UMT5", 512, "prompt", {}),
    ("ltx090", "T5", 128, "prompt", {}),
    ("ltx097", "T5", 256, "negative_prompt", {}),
)


def count_tokens(pipeline, key, text):
    """With the markers, and with what the transformer sees of a template."""
    tokenizer = pipeline.tokenizer_2 if key == "prompt_2" else pipeline.tokenizer
    template = getattr(pipeline, "prompt_template_encode", "{}")
    hidden = getattr(pipeline, "prompt_template_encode_start_idx", 0)
    return len(tokenizer(template.format(text)).input_ids) - hidden


def write_long_prompts(folder):
    encoders = []
    for twin, name, limit, key, request in ENCODERS:
        pipeline = load(folder / twin, torch.float32)
        prompts = []
        for tokens in (limit - 1, limit, limit + 1, 10_000):
            text = "a" + " a" * (tokens - count_tokens(pipeline, key, "a"))
            assert count_tokens(pipeline, key, text) == tokens
            prompts.append({"text": text, "tokens": tokens})
        encoder = {"twin": twin, "name": name, "limit": limit, "key": key}
        encoders.append({**encoder, "request": request, "prompts": prompts})
    (folder / "long-prompts.json").write_text(json.dumps({"encoders": encoders}))


def write_real_shapes(folder):
    """The tensors of each published transformer, ControlNet and VAE, but for encoding."""
    if not (data := os.environ.get("WEFT_MODEL_DATA")):
        return
    parts = {}
    for name in PUBLISHED:
        model = Path(data) / name
        for part in [*model.glob("transformer*"), *model.glob("vae")] or [model]:
            config = json.loads((part / "config.json").read_text())
            with torch.device("meta"):
                tensors = getattr(diffusers, config["_class_name"]).from_config(config).state_dict()
            shapes = {
                key: tensor.shape
                for key, tensor in tensors.items()
                if not key.startswith(("encoder.", "quant_conv."))
            }
            parts[str(part.relative_to(data))] = {"class": config["_class_name"], "shapes": shapes}
    (folder / "real-shapes.json").write_text(json.dumps(parts))
