"""Gives diffusers what a job gives weft as paths: ControlNets, pictures, clips and latents."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from diffusers.models.controlnets import FluxMultiControlNetModel, QwenImageMultiControlNetModel
from diffusers.pipelines.ltx.pipeline_ltx_condition import LTXVideoCondition
from diffusers.utils import load_image
from safetensors.torch import load_file, save_file

PICTURE_KEYS = ("image", "last_image", "mask_image", "control_image", "reference_images")
CLIP_KEYS = ("video", "mask")


class PictureOnlyProcessor(transformers.Qwen2VLProcessor):  # type: ignore[misc]
    """Without the part for videos, which needs torchvision."""

    def check_argument_for_proper_class(self, *_arguments: object) -> None:
        pass


def controlnet_folders(model: Path) -> list[Path]:
    return sorted(model.glob("controlnet*"))


def load_pipeline(
    class_name: str, model: Path, request: Mapping[str, Any], dtype: torch.dtype = torch.float32
) -> diffusers.DiffusionPipeline:
    parts: dict[str, Any] = {}
    if "control_image" in request:
        is_flux = class_name.startswith("Flux")
        kind = diffusers.FluxControlNetModel if is_flux else diffusers.QwenImageControlNetModel
        several = FluxMultiControlNetModel if is_flux else QwenImageMultiControlNetModel
        nets = [kind.from_pretrained(net, torch_dtype=dtype) for net in controlnet_folders(model)]
        is_list = isinstance(request["control_image"], list)
        parts["controlnet"] = several(nets) if is_list else nets[0]
    if (model / "processor").exists():
        parts["processor"] = PictureOnlyProcessor(
            transformers.Qwen2VLImageProcessorPil.from_pretrained(model / "processor"),
            transformers.Qwen2Tokenizer.from_pretrained(model / "tokenizer"),
        )
    pipeline = getattr(diffusers, class_name).from_pretrained(model, dtype=dtype, **parts)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def open_inputs(request: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A clip is a list of pictures."""

    def pictures(names: str | list[str] | None) -> object:
        if isinstance(names, list):
            return [pictures(name) for name in names]
        return names and load_image(str(folder / names))

    keys = {k: pictures(v) if k in PICTURE_KEYS + CLIP_KEYS else v for k, v in request.items()}
    if conditions := request.get("conditions"):
        keys["conditions"] = [
            LTXVideoCondition(**open_inputs(condition, folder)) for condition in conditions
        ]
    if "latents" in keys:
        keys["latents"] = load_file(folder / request["latents"])["latents"]
    return keys


def write_latents(file: Path, latents: torch.Tensor, size: Mapping[str, int]) -> None:
    """As a run of weft saves them."""
    save_file({"latents": latents}, file, {"format_version": "1", "weft": json.dumps(size)})
