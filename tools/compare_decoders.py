"""Times true-size VAE decodes in weft and diffusers, each in a fresh process, and their peaks."""

import argparse
import json
import multiprocessing
import re
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import diffusers
import torch

import twins
from architectures import MODELS
from shrinking import vae_alone
from timing import PROMPT, Size, parser_for, print_heading, print_row, run_weft, timed

# The latents' channels, the pixels along the side of one, the frames in one, and the sizes to time.
DECODERS = {
    "flux": (16, 8, 1, [Size(1024, 1024), Size(720, 400)]),
    "qwen-image": (16, 8, 1, [Size(1024, 1024), Size(720, 400)]),
    "wan-1.3b": (16, 8, 4, [Size(416, 240, 5), Size(832, 480, 9)]),
    "wan-ti2v": (48, 16, 4, [Size(640, 352, 9)]),
    "ltx-0.9.0": (128, 32, 8, [Size(704, 512, 49)]),
    "ltx-0.9.5": (128, 32, 8, [Size(704, 512, 49), Size(512, 320, 161)]),
}

Cost = tuple[float, int, int]  # seconds, the peak in bytes, and what Python's imports hold of it


def decode_in_weft(arguments: argparse.Namespace, model: Path, size: Size) -> Cost:
    report = model / "report.json"
    command = ["run", f"--report={report}", f"--output={model / 'out.safetensors'}", "--overwrite"]
    run_weft(
        arguments, command, model, {"prompt": PROMPT, **size.request(), "num_inference_steps": 1}
    )
    figures = json.loads(report.read_text())
    return figures["requests"][0]["seconds"]["decode"], figures["ranks"][0]["peak_bytes"], 0


@torch.no_grad()
def decode_in_diffusers(arguments: argparse.Namespace, name: str, model: Path, size: Size) -> Cost:
    def resident(field: str) -> int:
        return 1024 * int(
            re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]
        )

    kind = getattr(diffusers, MODELS[name].parts["vae"][0])
    imports = resident("VmRSS")
    dtype = getattr(torch, arguments.dtype)
    vae = kind.from_pretrained(model / "vae", torch_dtype=dtype).to(arguments.device)
    channels, side, group, _ = DECODERS[name]
    frames = [] if name == "flux" else [((size.frames or 1) - 1) // group + 1]
    latents = torch.randn(1, channels, *frames, size.height // side, size.width // side)
    inputs = (
        [latents, torch.tensor([0.05])] if vae.config.get("timestep_conditioning") else [latents]
    )
    _, seconds = timed(lambda: vae.decode(*(x.to(arguments.device, dtype) for x in inputs)))
    if arguments.device == "cuda":
        return seconds, torch.cuda.max_memory_allocated(), 0
    return seconds, resident("VmHWM"), imports


def compare(arguments: argparse.Namespace, name: str, model: Path, size: Size) -> None:
    spawn = multiprocessing.get_context("spawn")
    rounds = []
    for _ in range(arguments.rounds):
        ours = decode_in_weft(arguments, model, size)
        with ProcessPoolExecutor(1, spawn) as process:
            rounds.append(
                (ours, process.submit(decode_in_diffusers, arguments, name, model, size).result())
            )
    seconds, peaks, imports = (
        [statistics.median(each[side][figure] for each in rounds) for side in (0, 1)]
        for figure in range(3)
    )
    gibibytes = (size / 2**30 for size in (*peaks, imports[1]))
    print_row(name, size, *seconds, seconds[1] / seconds[0], *gibibytes)


def main() -> None:
    arguments = parser_for(__doc__, list(DECODERS)).parse_args()
    print_heading(
        "VAE",
        "Size",
        "weft, s",
        "diffusers, s",
        "Ratio",
        "weft, GiB",
        "diffusers, GiB",
        "of which imports",
    )
    for name in arguments.of:
        with tempfile.TemporaryDirectory() as scratch:
            model = replace(vae_alone(MODELS[name]), stored_as=arguments.dtype)
            twins.write_twin(model, Path(scratch))
            for size in arguments.sizes or DECODERS[name][3]:
                compare(arguments, name, Path(scratch), size)


if __name__ == "__main__":
    main()
