"""Times each family's phases in weft and in diffusers, eager and compiled, in turns, on twins."""

import argparse
import json
import multiprocessing
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

import peer
import twins
from architectures import MODELS, Architecture
from shrinking import shallow, vae_alone, with_narrow_vae, with_shallow_encoders
from timing import (
    PROMPT,
    Cost,
    Size,
    parser_for,
    print_heading,
    print_row,
    report_of_a_run,
    run_weft,
    timed,
)

# For steps, and for decodes.
SIZES = {
    "flux": ([Size(1024, 1024), Size(656, 528)], [Size(512, 512)]),
    "qwen-image": ([Size(1024, 1024), Size(784, 592)], [Size(720, 400)]),
    "wan-1.3b": ([Size(832, 480, 17), Size(560, 368, 13)], [Size(416, 240, 5)]),
    "ltx-0.9.5": ([Size(704, 512, 97), Size(608, 416, 57)], [Size(512, 320, 25)]),
}
GPU_SIZES = {
    "flux": ([Size(1024, 1024), Size(656, 528)], [Size(1024, 1024)]),
    "qwen-image": ([Size(1024, 1024)], [Size(1328, 1328)]),
    "wan-1.3b": ([Size(832, 480, 81)], [Size(832, 480, 81)]),
    "wan-14b": ([Size(832, 480, 81)], [Size(832, 480, 81)]),
    "ltx-0.9.5": ([Size(704, 512, 97)], [Size(704, 512, 97)]),
}
VARIANTS: dict[str, dict[str, Any]] = {
    "int8": {"model.quantize": "int8"},
    "fp8": {"model.quantize": "fp8"},
    "graphs": {"model.graphs": True},
    "sparge": {"model.quantize": "fp8", "attention.backend": "sparge"},
}
WHOLE_RUN = """
import json, sys, torch
from diffusers import DiffusionPipeline
model, device, dtype, request, output = sys.argv[1:]
pipeline = DiffusionPipeline.from_pretrained(model, dtype=getattr(torch, dtype)).to(device)
pipeline(**json.loads(request))[0][0].save(output)
"""


def measure_peak(arguments: argparse.Namespace) -> float:
    """Operations a second: of the processor's bare instruction, or of a GPU's large product."""
    if arguments.device == "cpu":
        program = Path(arguments.weft).with_name("weft_peak")
        return float(subprocess.check_output([program, arguments.dtype]))
    side = 8192
    # Random values, for a second: a card draws less power for zeros, and then runs faster.
    x = torch.randn(side, side, device=arguments.device, dtype=getattr(torch, arguments.dtype))
    return 2 * side**3 / statistics.median(timed(lambda: x @ x)[1] for _ in range(600))


def describe_hardware(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    facts = dict(re.findall(r"(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    name = facts.get("model name", platform.machine())
    return f"{torch.get_num_threads()} cores of {name}, family {facts.get('cpu family')}"


class Table:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.peak = measure_peak(arguments)
        self.variants = {"weft": {}, **{name: VARIANTS[name] for name in arguments.variants}}
        self.contenders = [*self.variants, "eager", "compiled"]
        self.step_ratios: dict[str, list[float]] = {name: [] for name in self.variants}
        hardware = describe_hardware(arguments.device)
        print(f"{hardware}: {self.peak / 1e9:.0f} GFLOP/s in {arguments.dtype}\n")
        seconds = [f"{name}, s" for name in (*self.contenders, "floor")]
        print_heading("Model", "Phase", "Size", *seconds, "Ratio", "Of the peak", "GiB")

    def request(self, size: Size, steps: int) -> dict[str, Any]:
        scale = "guidance_scale" if size.frames else "true_cfg_scale"
        guidance = {scale: 4.0, "negative_prompt": " "} if self.arguments.guided else {scale: 1.0}
        return {"prompt": PROMPT, **size.request(), "num_inference_steps": steps, **guidance}

    def time_weft(
        self, model: Path, sizes: Sequence[Size], steps: int, phases: Sequence[str]
    ) -> peer.Costs:
        costs = {}
        for size in sizes:
            for name, keys in self.variants.items() if "step" in phases else [("weft", {})]:
                report = report_of_a_run(
                    self.arguments, model, self.request(size, steps), keys, warm="step" in phases
                )
                seconds = report["requests"][0]["seconds"]
                seconds["step"] = seconds["denoise"] / steps
                for phase in phases if name == "weft" else ["step"]:
                    costs[name, phase, size] = Cost(
                        seconds[phase], report["ranks"][0]["peak_bytes"]
                    )
        return costs

    def floor(self, model: Path, phase: str, size: Size) -> float:
        """The products and attention that weft's planner counts, at the peak."""
        steps = self.arguments.steps
        plan = run_weft(self.arguments, ["plan", "--json"], model, self.request(size, steps))
        operations = json.loads(plan)["ranks"][0]["operations"]
        return (
            float(operations["denoise"] / steps if phase == "step" else operations[phase])
            / self.peak
        )

    def in_turns(
        self, ours: Callable[[], peer.Costs], theirs: Callable[[], peer.Costs], rounds: int
    ) -> peer.Costs:
        results = []
        for _ in range(rounds):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                results.append(ours() | process.submit(theirs).result())
        return {
            key: Cost(
                statistics.median(each[key].seconds for each in results),
                max(each[key].peak_bytes for each in results),
            )
            for key in results[0]
        }

    def add_row(self, name: str, model: Path, phase: str, size: Size, costs: peer.Costs) -> None:
        own = {
            each: costs[each, phase, size]
            for each in self.contenders
            if (each, phase, size) in costs
        }
        fastest_peer = min(cost.seconds for each, cost in own.items() if each not in self.variants)
        for each, ratios in self.step_ratios.items() if phase == "step" else ():
            ratios.append(fastest_peer / own[each].seconds)
        floor = self.floor(model, phase, size)
        print_row(
            name,
            phase,
            "" if phase == "encode" else size,
            *(f"{own[each].seconds:.3g}" if each in own else "" for each in self.contenders),
            f"{floor:.3g}",
            fastest_peer / own["weft"].seconds,
            f"{floor / own['weft'].seconds:.0%}",
            ""
            if phase == "encode"
            else ", ".join(f"{cost.peak_bytes / 2**30:.1f}" for cost in own.values()),
        )

    def add_steps(self, name: str, model: Path, sizes: Sequence[Size]) -> None:
        steps = self.arguments.steps
        requests = {size: self.request(size, steps) for size in sizes}
        costs = self.in_turns(
            partial(self.time_weft, model, sizes, steps, ["encode", "step"]),
            partial(peer.time_steps, self.arguments, model, requests),
            self.arguments.rounds,
        )
        if "encode" in self.arguments.phases:
            self.add_row(name, model, "encode", sizes[-1], costs)
        for size in sizes:
            self.add_row(name, model, "step", size, costs)

    def add_decodes(self, name: str, model: Path, sizes: Sequence[Size]) -> None:
        costs = self.in_turns(
            partial(self.time_weft, model, sizes, 1, ["decode"]),
            partial(peer.time_decodes, self.arguments, name, model, sizes),
            self.arguments.decode_rounds,
        )
        for size in sizes:
            self.add_row(name, model, "decode", size, costs)

    def add_whole_run(self) -> None:
        """From the start of a process to the file, on the demo model."""
        arguments = self.arguments
        model = Path(__file__).resolve().parent.parent / "configs/demo-model"
        size = Size(128, 128)
        request = {**self.request(size, 28), "max_sequence_length": 16}
        with tempfile.TemporaryDirectory() as scratch:
            output = f"{scratch}/out.png"
            script = [
                sys.executable,
                "-c",
                WHOLE_RUN,
                str(model),
                arguments.device,
                arguments.dtype,
                json.dumps(request),
                output,
            ]
            works: list[Callable[[], object]] = [
                partial(
                    run_weft,
                    arguments,
                    ["run", "--overwrite", f"--output={output}"],
                    model,
                    request,
                ),
                partial(subprocess.run, script, check=True, capture_output=True),
            ]
            rounds = [[timed(work)[1] for work in works] for _ in range(arguments.rounds)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        seconds = {"weft": f"{ours:.3g}", "eager": f"{theirs:.3g}"}
        print_row(
            "demo",
            "whole run",
            size,
            *(seconds.get(each, "") for each in self.contenders),
            "",
            theirs / ours,
            "",
            "",
        )


@contextmanager
def twin_of(model: Architecture, device: str = "cpu") -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        twins.write_twin(model, Path(scratch), device=device)
        torch.cuda.empty_cache()
        yield Path(scratch)


def main() -> None:
    parser = parser_for(__doc__, list(SIZES))
    switch = argparse.BooleanOptionalAction
    parser.add_argument("--model", type=Path, help="a folder whose steps to time, at --sizes")
    parser.add_argument(
        "--phases",
        nargs="+",
        default=["encode", "step", "decode", "whole"],
        choices=["encode", "step", "decode", "whole"],
        help="encode is timed only along with step",
    )
    parser.add_argument("--full", action=switch, help="give the transformers their full depth")
    parser.add_argument("--variants", nargs="*", choices=VARIANTS, default=["int8"], help="of weft")
    parser.add_argument("--compile", action=switch, default=True, help="time torch.compile too")
    parser.add_argument("--guided", action="store_true", help="steps with a negative branch")
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--decode-rounds", type=int, default=1)
    arguments = parser.parse_args()
    sizes = GPU_SIZES if arguments.device == "cuda" else SIZES
    if not arguments.sizes and (arguments.model or set(arguments.of) - set(sizes)):
        parser.error("that model needs --sizes")

    table = Table(arguments)
    if arguments.model:
        table.add_steps(arguments.model.name, arguments.model, arguments.sizes)
    for name in [] if arguments.model else arguments.of:
        if "step" in arguments.phases:
            shrunk = (with_shallow_encoders if arguments.full else shallow)(MODELS[name])
            with twin_of(with_narrow_vae(shrunk), arguments.device) as model:
                table.add_steps(name, model, arguments.sizes or sizes[name][0])
        if "decode" in arguments.phases:
            with twin_of(replace(vae_alone(MODELS[name]), stored_as=arguments.dtype)) as model:
                table.add_decodes(name, model, arguments.sizes or sizes[name][1])
    if "whole" in arguments.phases and not arguments.model:
        table.add_whole_run()
    print()
    for name, ratios in table.step_ratios.items():
        if ratios:
            print(f"The steps' geometric mean, {name}: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
