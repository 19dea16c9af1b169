"""Times the text encoding and the steps of weft and diffusers on twins, in turns."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

import torch
from diffusers import DiffusionPipeline

import twins
from architectures import MODELS
from shrinking import shallow, with_narrow_vae
from timing import PROMPT, Size, parser_for, print_heading, print_row, run_weft, timed

SIZES = {
    "FluxPipeline": [Size(1024, 1024), Size(1104, 944), Size(512, 512)],
    "QwenImagePipeline": [Size(1024, 1024), Size(1328, 1328), Size(720, 560)],
    "WanPipeline": [Size(832, 480, 17), Size(704, 544, 29), Size(480, 320, 9)],
    "LTXPipeline": [Size(704, 512, 97), Size(864, 480, 161), Size(512, 320, 49)],
}

Seconds = dict[str, float]


def request_for(arguments: argparse.Namespace, size: Size) -> dict[str, Any]:
    scale = "guidance_scale" if size.frames else "true_cfg_scale"
    request = {
        "prompt": PROMPT,
        **size.request(),
        "num_inference_steps": arguments.steps,
        scale: 1.0,
    }
    if arguments.guided:
        request |= {scale: 4.0, "negative_prompt": " "}
    return request


def time_weft(arguments: argparse.Namespace, model: Path, request: dict[str, Any]) -> Seconds:
    report = run_weft(arguments, ["bench", "--json", "--repeat=1"], model, request)
    seconds: Seconds = json.loads(report)["requests"][0]["seconds"]
    return seconds


def time_diffusers(pipeline: DiffusionPipeline, request: dict[str, Any]) -> Seconds:
    encodes: list[float] = []

    def encode(*arguments: object, **keys: object) -> object:
        result, seconds = timed(lambda: type(pipeline).encode_prompt(pipeline, *arguments, **keys))
        encodes.append(seconds)
        return result

    pipeline.encode_prompt = encode
    _, total = timed(lambda: pipeline(**request, output_type="latent"))
    return {"encode": sum(encodes), "step": (total - sum(encodes)) / request["num_inference_steps"]}


def step_operations(pipeline: DiffusionPipeline, request: dict[str, Any]) -> int:
    """Warms diffusers up, and counts the products and self-attention of its blocks in a step."""
    config = pipeline.transformer.config
    width = config.num_attention_heads * config.attention_head_dim
    blocks = config.num_layers + config.get("num_single_layers", 0)
    total = 0

    def count(_module: object, _arguments: object, keys: dict[str, Any]) -> None:
        nonlocal total
        latents, text = keys["hidden_states"], keys["encoder_hidden_states"]
        tokens = latents.shape[1] if latents.ndim == 3 else latents.shape[2:].numel() // 4
        joint = "num_frames" not in request
        tokens += text.shape[1] if joint else 0
        linear = (8 if joint else 12) * width + 4 * config.get("ffn_dim", 4 * width)
        total += len(latents) * blocks * tokens * width * (linear + 4 * tokens)

    with pipeline.transformer.register_forward_pre_hook(count, with_kwargs=True):
        time_diffusers(pipeline, {**request, "num_inference_steps": 1})
    return total


def compare(arguments: argparse.Namespace, name: str, model: Path) -> list[float]:
    dtype = getattr(torch, arguments.dtype)
    pipeline = DiffusionPipeline.from_pretrained(model, dtype=dtype).to(arguments.device)
    pipeline.set_progress_bar_config(disable=True)
    if arguments.compile:
        pipeline.transformer.compile_repeated_blocks(dynamic=False)

    ratios = []
    for size in arguments.sizes or SIZES[type(pipeline).__name__]:
        request = request_for(arguments, size)
        operations = step_operations(pipeline, request)
        rounds = [
            (time_weft(arguments, model, request), time_diffusers(pipeline, request))
            for _ in range(arguments.rounds)
        ]
        for phase in ("encode", "step"):
            ours, theirs = (statistics.median(each[i][phase] for each in rounds) for i in (0, 1))
            rate = round(operations / ours / 1e9) if phase == "step" else ""
            print_row(name, size, phase, f"{ours:.3f}", f"{theirs:.3f}", theirs / ours, rate)
        ratios.append(theirs / ours)
    return ratios


def main() -> None:
    parser = parser_for(__doc__, ["flux", "qwen-image", "wan-1.3b", "ltx-0.9.5"])
    parser.add_argument("--model", type=Path, help="a folder to time in place of the twins")
    parser.add_argument("--full", action="store_true", help="give the twins the full depth")
    parser.add_argument("--compile", action="store_true", help="torch.compile diffusers' blocks")
    parser.add_argument("--guided", action="store_true", help="steps with a negative branch")
    parser.add_argument("--steps", type=int, default=3)
    arguments = parser.parse_args()

    peer = "compiled" if arguments.compile else "eager"
    print_heading(
        "Model", "Size", "Phase", "weft, s", f"diffusers {peer}, s", "Ratio", "weft, GFLOP/s"
    )
    ratios = compare(arguments, arguments.model.name, arguments.model) if arguments.model else []
    for name in [] if arguments.model else arguments.of:
        with tempfile.TemporaryDirectory() as scratch:
            model = MODELS[name] if arguments.full else shallow(MODELS[name])
            twins.write_twin(with_narrow_vae(model), Path(scratch))
            ratios += compare(arguments, name, Path(scratch))
    print(f"\nThe geometric mean of the steps' ratios is {statistics.geometric_mean(ratios):.2f}.")


if __name__ == "__main__":
    main()
