"""What streamed blocks, packed files and an adapter add to a step at true width, and the time to
switch adapters, beside diffusers'."""

import argparse
import contextlib
import json
import os
import resource
import statistics
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from diffusers import DiffusionPipeline
from gguf import GGMLQuantizationType
from safetensors.torch import load_file, save_file

import number_formats
from architectures import MODELS
from compare import twin_of
from shrinking import shallow, with_narrow_vae, with_small_encoders
from timing import (
    PROMPT,
    Size,
    parser_for,
    print_heading,
    print_row,
    report_of_a_run,
    run_weft,
    timed,
    toml_value,
)

SIZES = {"flux": [Size(1024, 1024), Size(512, 512)], "wan-1.3b": [Size(480, 320, 17)]}
RANK = 64
REQUEST = {"prompt": PROMPT, "guidance_scale": 1.0, "seed": 1}
PLAIN, FROM_DISK = "plain", "blocks-from-disk"
FORMATS = {
    "q8_0": number_formats.gguf_types(GGMLQuantizationType.Q8_0),
    "q4_k": number_formats.gguf_types(GGMLQuantizationType.Q4_K),
    "fp8": number_formats.scale_weight(number_formats.E4M3),
}
OPTIONS = ["blocks", FROM_DISK, *FORMATS, "lora"]


def weights_file(model: Path) -> Path:
    return model / "transformer/diffusion_pytorch_model.safetensors"


def write_packed(model: Path, name: str) -> str:
    weights = {key: x.float() for key, x in load_file(weights_file(model)).items()}
    stored, _ = FORMATS[name](weights)
    number_formats.write_file(model / name, stored)
    return str(model / name)


def write_adapter(model: Path, name: str) -> str:
    """For every linear layer of the blocks."""
    factors = {}
    for key, weight in load_file(weights_file(model)).items():
        if "blocks." in key and weight.ndim == 2 and key.endswith(".weight"):
            layer = f"transformer.{key.removesuffix('.weight')}"
            factors[f"{layer}.lora_A.weight"] = 0.02 * torch.randn(RANK, weight.shape[1])
            factors[f"{layer}.lora_B.weight"] = 0.02 * torch.randn(len(weight), RANK)
    file = model / f"{name}.safetensors"
    save_file({key: x.bfloat16() for key, x in factors.items()}, file)
    return str(file)


def keys_for(model: Path, option: str) -> dict[str, Any]:
    """Writes the file that the option needs."""
    if option in FORMATS:
        return {"model.offload": "none", "model.files.transformer": write_packed(model, option)}
    if option == "lora":
        return {"model.offload": "none", "request.lora": write_adapter(model, option)}
    return {"model.offload": "none" if option == PLAIN else "blocks"}


@contextlib.contextmanager
def kept_out_of_the_page_cache(file: Path) -> Iterator[None]:
    """As on a machine with no memory to spare. Pages that a process has mapped stay."""
    done = threading.Event()

    def drop(descriptor: int) -> None:
        while not done.wait(0.1):
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)

    with file.open("rb") as stream:
        dropper = threading.Thread(target=drop, args=[stream.fileno()])
        dropper.start()
        try:
            yield
        finally:
            done.set()
            dropper.join()
    file.read_bytes()  # for the next run


def bytes_from_disk() -> int:
    return 512 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock


def time_step(
    arguments: argparse.Namespace, model: Path, size: Size, option: str, keys: Mapping[str, Any]
) -> list[float]:
    """A step's seconds, the gigabytes that the run read from disk for each step, and its peak."""
    request = REQUEST | size.request() | {"num_inference_steps": arguments.steps}
    before = bytes_from_disk()
    with contextlib.ExitStack() as conditions:
        if option == FROM_DISK:
            conditions.enter_context(kept_out_of_the_page_cache(weights_file(model)))
        report = report_of_a_run(arguments, model, {}, {"defaults": request, **keys})
    return [
        report["requests"][0]["seconds"]["denoise"] / arguments.steps,
        (bytes_from_disk() - before) / arguments.steps / 1e9,
        report["ranks"][0]["peak_bytes"] / 1e9,
    ]


def medians(rounds: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.median(each) for each in zip(*rounds, strict=True)]


def compare_steps(arguments: argparse.Namespace, name: str, model: Path) -> None:
    options = {option: keys_for(model, option) for option in [PLAIN, *arguments.options]}
    os.sync()  # a page cannot be dropped until it is written
    for size in arguments.sizes or SIZES[name]:
        rounds = [
            {option: time_step(arguments, model, size, option, x) for option, x in options.items()}
            for _ in range(arguments.rounds)
        ]
        print_heading(f"{name}, {size}", "Step, s", "From disk, GB", "Peak, GB", "Cost", "By round")
        for option in options:
            costs = [each[option][0] / each[PLAIN][0] - 1 for each in rounds]
            print_row(
                option,
                *medians([each[option] for each in rounds]),
                f"{statistics.median(costs):+.1%}",
                ", ".join(f"{cost:+.1%}" for cost in costs),
            )
        print()


def switch_in_weft(arguments: argparse.Namespace, model: Path, files: list[str]) -> list[float]:
    """Of the second file, and then of the first again. Headers are read before the model loads,
    so a first use is also charged all that the file adds to `weft plan`."""
    request = REQUEST | {"width": 64, "height": 64, "num_inference_steps": 1}
    job = model / "switches.toml"
    job.write_text(
        f"defaults = {toml_value(request | {'output': 'switched.safetensors'})}\n"
        f"request = {toml_value([{'lora': file} for file in [*files, files[0]]])}\n"
    )
    report = model / "report.json"
    run_weft(arguments, ["run", str(job), f"--report={report}"], model, {})
    _, first, again = (x["seconds"]["adapt"] for x in json.loads(report.read_text())["requests"])
    without, with_one = (
        timed(partial(run_weft, arguments, ["plan"], model, request | {"lora": lora}))[1]
        for lora in (files[:0], files[1:])
    )
    return [first + max(with_one - without, 0), again]


def switch_in_diffusers(pipeline: DiffusionPipeline, files: list[str]) -> list[float]:
    def load(index: int) -> None:
        pipeline.load_lora_weights(files[index], adapter_name=f"style_{index}")
        pipeline.set_adapters(f"style_{index}")

    load(0)
    seconds = [timed(lambda: load(1))[1], timed(lambda: pipeline.set_adapters("style_0"))[1]]
    pipeline.unload_lora_weights()
    return seconds


def compare_switches(arguments: argparse.Namespace, name: str, model: Path) -> None:
    files = [write_adapter(model, style) for style in ("one", "another")]
    pipeline = DiffusionPipeline.from_pretrained(model, dtype=getattr(torch, arguments.dtype))
    pipeline.to(arguments.device)
    rounds = [
        (switch_in_weft(arguments, model, files), switch_in_diffusers(pipeline, files))
        for _ in range(arguments.rounds)
    ]
    ours, theirs = (medians(side) for side in zip(*rounds, strict=True))
    print_heading(f"{name}, a switch to an adapter", "weft, ms", "diffusers, ms")
    for use, own, other in zip(("first use", "used before"), ours, theirs, strict=True):
        print_row(use, 1000 * own, 1000 * other)
    print()


PARTS = {"steps": compare_steps, "switches": compare_switches}


def main() -> None:
    parser = parser_for(__doc__, list(SIZES))
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=list(PARTS))
    parser.add_argument("--options", nargs="+", default=OPTIONS, choices=OPTIONS)
    parser.add_argument("--steps", type=int, default=2)
    parser.set_defaults(rounds=2)
    arguments = parser.parse_args()
    if not arguments.sizes and set(arguments.of) - set(SIZES):
        parser.error("that model needs --sizes")

    warnings.filterwarnings("ignore", "Already found a `peft_config`")
    for library in (diffusers, transformers):
        library.utils.logging.disable_progress_bar()
    for name in arguments.of:
        with twin_of(with_narrow_vae(with_small_encoders(shallow(MODELS[name])))) as model:
            for part in arguments.parts:
                PARTS[part](arguments, name, model)


if __name__ == "__main__":
    main()
