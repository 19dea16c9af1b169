"""Sets step caches' gains against their quality on the demo model, in weft and in cache-dit, and
times a skipped step at true width."""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import in_cache_dit
import in_diffusers
import twins
from architectures import MODELS
from demo_quality import MODEL, Request, Run, requests, run_in_weft, weft
from shrinking import shallow, with_narrow_vae, with_small_encoders
from timing import PROMPT, Size, now, parser_for, print_heading, print_row, run_weft

DBCACHE = {"method": "dbcache"}
SETTINGS: dict[str, dict[str, Any]] = {
    "default": DBCACHE,
    "TaylorSeer": {**DBCACHE, "taylor_order": 1},
    "1 first block, warm-up 4": {**DBCACHE, "first_blocks": 1, "warmup_steps": 4},
}
SIZES = {"flux": Size(512, 512), "wan-1.3b": Size(480, 320, 9)}
BLOCKS = {"flux": 57, "wan-1.3b": 30}


def run_in_diffusers(
    arguments: argparse.Namespace, batch: list[Request], table: Mapping[str, Any]
) -> Run:
    dtype = getattr(torch, arguments.dtype)
    pipeline = in_diffusers.load_pipeline("FluxPipeline", MODEL, {}, dtype).to(arguments.device)
    ends: list[float] = []

    def note_step(*_arguments: object) -> dict[str, Any]:
        ends.append(now())
        return {}

    def make(request: Request) -> tuple[Any, float]:
        keys = dict(request)
        generator = torch.manual_seed(keys.pop("seed"))
        starts: list[float] = []
        with pipeline.transformer.x_embedder.register_forward_pre_hook(
            lambda *_: starts.append(now())
        ):
            picture = pipeline(**keys, generator=generator, callback_on_step_end=note_step)[0][0]
        return np.asarray(picture), ends[-1] - starts[0]

    with in_cache_dit.cached(pipeline, table, guided=True) if table else nullcontext():
        made = [make(request) for request in batch[:1] + batch][1:]
    return Run([picture for picture, _ in made], statistics.mean(seconds for _, seconds in made))


def calibrated(arguments: argparse.Namespace, min_ssim: float) -> Any:  # noqa: ANN401
    with tempfile.TemporaryDirectory() as scratch:
        command = ["calibrate", f"--min-ssim={min_ssim}", "--samples=16"]
        return weft(
            arguments, command, {"request": requests(8 + arguments.pictures, 32)}, Path(scratch)
        )["cache"]


def compare_quality(arguments: argparse.Namespace) -> None:
    batch = requests(8, arguments.pictures)
    runners: dict[tuple[str, str], Callable[[], Run]] = {}
    for name, table in {"none": {}, **SETTINGS}.items():
        runners["cache-dit", name] = partial(run_in_diffusers, arguments, batch, table)
        runners["weft", name] = partial(run_in_weft, arguments, batch, {"cache": table})
    for min_ssim in arguments.min_ssim:
        table = calibrated(arguments, min_ssim)
        name = f"calibrated to {min_ssim}: {table.get('mask', []).count(0)} skips"
        runners["weft", name] = partial(run_in_weft, arguments, batch, {"cache": table})

    rounds = [{key: run() for key, run in runners.items()} for _ in range(arguments.rounds)]
    seconds = {key: statistics.median(each[key].seconds for each in rounds) for key in runners}
    print_heading("Engine", "Cache", "Denoising, s", "Gain", "SSIM", "Lowest", "PSNR, dB")
    for (engine, name), run in rounds[0].items():
        similarity = run.similarity_to(rounds[0][engine, "none"]) if name != "none" else [""] * 3
        own = seconds[engine, name]
        print_row(engine, name, f"{own:.3f}", seconds[engine, "none"] / own, *similarity)


def time_skipped_step(arguments: argparse.Namespace, name: str, model: Path) -> None:
    """A step that is probed and skipped, beside a step of only the block that it runs."""

    def seconds_of_a_step(blocks: int, cache: Mapping[str, Any]) -> float:
        """Of one after the second. Without weight files, a component gets random weights."""
        depth = {"num_layers": blocks} | ({"num_single_layers": 0} if name == "flux" else {})
        file = model / "transformer/config.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | depth))
        request = {**SIZES[name].request(), "prompt": PROMPT, "guidance_scale": 1.0, "cache": cache}
        command = ["bench", "--json", f"--repeat={arguments.rounds}"]
        short, long = (
            json.loads(run_weft(arguments, command, model, request | {"num_inference_steps": n}))
            for n in (2, 10)
        )
        return (
            float(
                long["requests"][0]["seconds"]["denoise"]
                - short["requests"][0]["seconds"]["denoise"]
            )
            / 8
        )

    skipping = {
        **DBCACHE,
        "first_blocks": 1,
        "warmup_steps": 2,
        "threshold": 1e9,
        "taylor_order": 1,
    }
    one, skipped = seconds_of_a_step(1, {}), seconds_of_a_step(2, skipping)
    blocks = BLOCKS[name]
    share = f"{(skipped - one) / (blocks * one):.2%} of {blocks} blocks"
    print_row(name, SIZES[name], f"{one:.3f}", f"{skipped:.3f}", share)


def main() -> None:
    parser = parser_for(__doc__, list(SIZES))
    parser.add_argument("--pictures", type=int, default=16)
    parser.add_argument("--min-ssim", nargs="*", type=float, default=[0.98, 0.93])
    arguments = parser.parse_args()
    if arguments.pictures:
        compare_quality(arguments)
    print()
    print_heading("Model", "Size", "One block, s", "Skipped step, s", "The rest, in a full step")
    for name in arguments.of:
        with tempfile.TemporaryDirectory() as scratch:
            twin = with_narrow_vae(with_small_encoders(shallow(MODELS[name])))
            twins.write_twin(twin, Path(scratch))
            for file in Path(scratch).glob("transformer/*.safetensors*"):
                file.unlink()
            time_skipped_step(arguments, name, Path(scratch))


if __name__ == "__main__":
    main()
