"""What each lossy option costs and gains: its SSIM on the demo model, its error and its gain in a
step at true width, and the time of attention alone."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from architectures import MODELS
from compare import twin_of
from demo_quality import requests, run_in_weft
from shrinking import shallow, with_heads, with_narrow_vae, with_small_encoders
from timing import (
    PROMPT,
    Size,
    assignments,
    parser_for,
    print_heading,
    print_row,
    report_of_a_run,
    run_weft,
)

OPTIONS: dict[str, dict[str, Any]] = {
    "int8": {"model.quantize": "int8"},
    "fp8": {"model.quantize": "fp8"},
    "sage": {"attention.backend": "sage"},
    "sparge": {"attention.backend": "sparge"},
    "int8 and sage": {"model.quantize": "int8", "attention.backend": "sage"},
}
STEP = Size(480, 320, 17)
LONG = Size(832, 480, 33)
TIMED_STEPS = 5
ENLARGED = Size(256, 256)  # for sparge: the demo's own 64 tokens make no whole block
ONE_STEP = {"prompt": PROMPT, "guidance_scale": 1.0, "num_inference_steps": 1, "seed": 1}


def where(arguments: argparse.Namespace, name: str) -> argparse.Namespace:
    """Without a GPU, fp8 runs on the tests' stand-in, whose time says nothing."""
    stands_in = name == "fp8" and arguments.device == "cpu"
    return argparse.Namespace(**vars(arguments) | {"device": "strict"}) if stands_in else arguments


def one_step(arguments: argparse.Namespace, model: Path, keys: Mapping[str, Any]) -> torch.Tensor:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "out.safetensors")
        run_weft(
            arguments,
            ["run", f"--output={output}", *assignments(keys)],
            model,
            ONE_STEP | STEP.request(),
        )
        return load_file(output)["latents"]


def seconds_of(
    arguments: argparse.Namespace, model: Path, size: Size, options: Mapping[str, Mapping[str, Any]]
) -> dict[str, float]:
    """Of a step with each option, in turns."""
    request = ONE_STEP | size.request() | {"num_inference_steps": TIMED_STEPS}
    rounds = [
        {
            name: report_of_a_run(arguments, model, request, keys)["requests"][0]["seconds"][
                "denoise"
            ]
            / TIMED_STEPS
            for name, keys in options.items()
        }
        for _ in range(arguments.rounds)
    ]
    return {name: statistics.median(each[name] for each in rounds) for name in options}


def compare_quality(
    arguments: argparse.Namespace, model: Path, options: Mapping[str, Mapping[str, Any]]
) -> None:
    exact_step = one_step(arguments, model, {})
    timed = {name: keys for name, keys in options.items() if where(arguments, name) is arguments}
    seconds = seconds_of(arguments, model, STEP, {"exact": {}, **timed})
    print_heading("Option", "SSIM", "Lowest", "PSNR, dB", "Error of a step", "Gain of a step")
    for name, keys in options.items():
        place = where(arguments, name)
        size = ENLARGED.request() if name == "sparge" else {}
        batch = [request | size for request in requests(8, arguments.pictures)]
        exact = run_in_weft(arguments, batch, {})
        error = (one_step(place, model, keys) - exact_step).norm() / exact_step.norm()
        gain = seconds["exact"] / seconds[name] if name in seconds else ""
        print_row(name, *run_in_weft(place, batch, keys).similarity_to(exact), f"{error:.4f}", gain)


def main() -> None:
    parser = parser_for(__doc__, [])
    parser.add_argument("--pictures", type=int, default=16)
    arguments = parser.parse_args()
    stand_in = Path(arguments.weft).resolve().parent.parent / "lib/weft/test-plugins/strict_device"
    if arguments.device == "cpu":
        os.environ["WEFT_PLUGIN_PATH"] = str(stand_in)
    options = {
        name: keys
        for name, keys in OPTIONS.items()
        if arguments.device == "cpu" or "sage" not in name
    }

    wan = with_narrow_vae(with_small_encoders(shallow(MODELS["wan-1.3b"])))
    if arguments.pictures:
        with twin_of(wan) as model:
            compare_quality(arguments, model, options)
    with twin_of(with_heads(wan, 2, 128)) as model:  # nearly all of its work is self-attention
        backends = {name: keys for name, keys in options.items() if name in ("sage", "sparge")}
        seconds = seconds_of(arguments, model, LONG, {"auto": {}, **backends})
    print()
    print_heading("Attention", f"A step at {LONG}, s", "Share")
    for name, each in seconds.items():
        print_row(name, each, f"{each / seconds['auto']:.0%}")


if __name__ == "__main__":
    main()
