"""Times weft and diffusers on one twin, in turns, and prints the ratios of their medians."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from diffusers import FluxPipeline

import twins

PROMPT = "a red circle above a blue square"
PHASES = ("encode", "step", "decode")
TEXT_TOKENS = 512

Size = tuple[int, int]
Seconds = dict[str, float]


def time_weft(arguments: argparse.Namespace, size: Size) -> Seconds:
    keys = {
        "model.device": arguments.device,
        "model.dtype": arguments.dtype,
        "request.width": size[0],
        "request.height": size[1],
        "request.num_inference_steps": arguments.steps,
        "request.max_sequence_length": TEXT_TOKENS,
    }
    command = [arguments.weft, "bench", "--json", "--repeat=1"]
    command += [f"--model={arguments.model}", f"--prompt={PROMPT}"]
    command += [f"--set={key}={value}" for key, value in keys.items()]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        raise SystemExit(finished.stderr)
    seconds: Seconds = json.loads(finished.stdout)["requests"][0]["seconds"]
    return seconds


@torch.no_grad()
def time_diffusers(pipeline: FluxPipeline, size: Size, steps: int) -> Seconds:
    def timed(work: Callable[[], Any]) -> tuple[Any, float]:
        start = time.perf_counter()
        result = work()
        if pipeline.device.type == "cuda":
            torch.cuda.synchronize()
        return result, time.perf_counter() - start

    width, height = size
    text, encode = timed(lambda: pipeline.encode_prompt(PROMPT, max_sequence_length=TEXT_TOKENS))
    output, denoise = timed(
        lambda: pipeline(
            prompt_embeds=text[0],
            pooled_prompt_embeds=text[1],
            width=width,
            height=height,
            num_inference_steps=steps,
            output_type="latent",
        )
    )
    latents = pipeline._unpack_latents(output.images, height, width, pipeline.vae_scale_factor)
    _, decode = timed(lambda: pipeline.vae.decode(latents))
    return {"encode": encode, "step": denoise / steps, "decode": decode}


def step_operations(pipeline: FluxPipeline, size: Size) -> int:
    """The multiplications and additions in the blocks' linear layers and attention."""
    config = pipeline.transformer.config
    width = config.num_attention_heads * config.attention_head_dim
    tokens = (size[0] // 16) * (size[1] // 16) + TEXT_TOKENS
    blocks = config.num_layers + config.num_single_layers
    return int(blocks * tokens * (24 * width**2 + 4 * tokens * width))


def compare(arguments: argparse.Namespace) -> None:
    dtype = getattr(torch, arguments.dtype)
    pipeline = FluxPipeline.from_pretrained(arguments.model, dtype=dtype).to(arguments.device)
    pipeline.set_progress_bar_config(disable=True)
    peer = "compiled" if arguments.compile else "eager"
    if arguments.compile:
        pipeline.transformer.compile_repeated_blocks(dynamic=False)

    print(f"| Size | Phase | weft, s | diffusers {peer}, s | Ratio | weft, GFLOP/s |")
    print("|---|---|---|---|---|---|")
    for size in arguments.sizes:
        time_diffusers(pipeline, size, 1)  # weft bench warms up too
        rounds = [
            (time_weft(arguments, size), time_diffusers(pipeline, size, arguments.steps))
            for _ in range(arguments.rounds)
        ]
        for phase in PHASES:
            ours, theirs = (statistics.median(each[i][phase] for each in rounds) for i in (0, 1))
            rate = f"{step_operations(pipeline, size) / ours / 1e9:.0f}" if phase == "step" else ""
            cells = [f"{size[0]}x{size[1]}", phase, f"{ours:.3f}", f"{theirs:.3f}"]
            print("|", " | ".join([*cells, f"{theirs / ours:.2f}", rate]), "|", flush=True)


def parse_size(text: str) -> Size:
    width, height = text.split("x")
    return int(width), int(height)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", default="build/bin/weft")
    parser.add_argument("--model", type=Path, help="default: a true-width twin, made for the run")
    parser.add_argument("--full", action="store_true", help="give that twin the full depth: 34 GB")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="bfloat16", choices=["bfloat16", "float32"])
    parser.add_argument("--compile", action="store_true", help="torch.compile diffusers' blocks")
    sizes = [(1024, 1024), (1104, 944), (512, 512)]
    parser.add_argument("--sizes", nargs="+", type=parse_size, default=sizes, metavar="WxH")
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        if arguments.model is None:
            arguments.model = Path(scratch)
            twins.write_twin(twins.Twin() if arguments.full else twins.TRUE_WIDTH, arguments.model)
        compare(arguments)


if __name__ == "__main__":
    main()
