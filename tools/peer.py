"""Times diffusers, eager and compiled. Call these in a process of their own."""

import argparse
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import diffusers
import torch
from diffusers import DiffusionPipeline

from timing import Cost, Size, timed

# The latents' channels, the pixels along the side of one, and the frames in one.
LATENTS = {
    "flux": (16, 8, 1),
    "qwen-image": (16, 8, 1),
    "wan-1.3b": (16, 8, 4),
    "wan-14b": (16, 8, 4),
    "wan-ti2v": (48, 16, 4),
    "ltx-0.9.0": (128, 32, 8),
    "ltx-0.9.5": (128, 32, 8),
}

Costs = dict[tuple[str, str, Size], Cost]  # by contender, phase and size


def time_diffusers(pipeline: DiffusionPipeline, request: dict[str, Any]) -> dict[str, float]:
    encodes: list[float] = []

    def encode(*arguments: object, **keys: object) -> object:
        result, seconds = timed(lambda: type(pipeline).encode_prompt(pipeline, *arguments, **keys))
        encodes.append(seconds)
        return result

    pipeline.encode_prompt = encode
    _, total = timed(lambda: pipeline(**request, output_type="latent"))
    return {"encode": sum(encodes), "step": (total - sum(encodes)) / request["num_inference_steps"]}


def with_peak(device: str, work: Callable[[], Any]) -> tuple[Any, int]:
    """The process's peak during the work: on a CPU, with Python's own memory."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        return work(), torch.cuda.max_memory_allocated()
    Path("/proc/self/clear_refs").write_text("5")
    result = work()
    return result, 1024 * int(
        re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    )


def peers(arguments: argparse.Namespace) -> list[str]:
    torch._dynamo.config.recompile_limit = 64
    return ["eager", "compiled"] if arguments.compile else ["eager"]


def time_steps(
    arguments: argparse.Namespace, model: Path, requests: dict[Size, dict[str, Any]]
) -> Costs:
    dtype = getattr(torch, arguments.dtype)
    pipeline = DiffusionPipeline.from_pretrained(model, dtype=dtype).to(arguments.device)
    if arguments.device == "cuda" and torch.cuda.get_device_capability() >= (9, 0):
        pipeline.transformer.set_attention_backend("_native_cudnn")  # its fastest there
    pipeline.set_progress_bar_config(disable=True)
    costs: Costs = {}
    for peer in peers(arguments):
        if peer == "compiled":
            pipeline.transformer.compile_repeated_blocks(dynamic=False)
            if "encode" in arguments.phases:
                getattr(pipeline, "text_encoder_2", pipeline.text_encoder).compile(dynamic=False)
        for size, request in requests.items():
            if peer == "compiled" or not costs:
                time_diffusers(pipeline, {**request, "num_inference_steps": 1})
            seconds, peak = with_peak(arguments.device, partial(time_diffusers, pipeline, request))
            costs |= {(peer, phase, size): Cost(each, peak) for phase, each in seconds.items()}
    return costs


@torch.no_grad()
def time_decodes(
    arguments: argparse.Namespace, name: str, model: Path, sizes: Sequence[Size]
) -> Costs:
    dtype = getattr(torch, arguments.dtype)
    vae = diffusers.AutoModel.from_pretrained(f"{model}/vae", torch_dtype=dtype).to(
        arguments.device
    )
    channels, side, group = LATENTS[name]
    costs = {}
    for peer in peers(arguments):
        if peer == "compiled":
            vae.decoder.compile(dynamic=False)
        for size in sizes:
            frames = [] if name == "flux" else [((size.frames or 1) - 1) // group + 1]
            inputs = [torch.randn(1, channels, *frames, size.height // side, size.width // side)]
            inputs += [torch.tensor([0.05])] if vae.config.get("timestep_conditioning") else []
            decode = partial(vae.decode, *(x.to(arguments.device, dtype) for x in inputs))
            if peer == "compiled" or arguments.device == "cuda":
                decode()
            (_, seconds), peak = with_peak(arguments.device, partial(timed, decode))
            costs[peer, "decode", size] = Cost(seconds, peak)
    return costs
