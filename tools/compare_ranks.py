"""Times two ranks of one thread against one rank of one thread, in weft and in its peers."""

import argparse
import json
import math
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from diffusers import ContextParallelConfig, DiffusionPipeline
from torch.multiprocessing.spawn import ProcessException, spawn

import twins
from architectures import MODELS
from peer import time_diffusers
from shrinking import shallow, vae_alone, with_narrow_vae, with_small_encoders
from timing import PROMPT, Size, parser_for, print_heading, print_row, run_weft

# For a step, and for a decode.
SIZES = {
    "flux": (Size(768, 768), Size(512, 512)),
    "qwen-image": (Size(896, 896), Size(720, 560)),
    "wan-1.3b": (Size(832, 480, 9), Size(320, 240, 5)),
    "ltx-0.9.5": (Size(704, 512, 65), Size(416, 320, 17)),
}
MODES: dict[str, dict[str, Any]] = {
    "ulysses": {"ulysses": 2},
    "ring": {"ring": 2},
    "cfg": {"cfg": 2},
    "tensor": {"tensor": 2},
    "fsdp": {"ulysses": 2, "fsdp": True},
}
PEERS = ("diffusers", "cache-dit")
STEPS = 2


def guided_request(size: Size) -> dict[str, Any]:
    scale = "guidance_scale" if size.frames else "true_cfg_scale"
    prompts = {"prompt": PROMPT, "negative_prompt": "a blur"}
    return {**prompts, **size.request(), "num_inference_steps": STEPS, scale: 4.0}


def time_weft(
    arguments: argparse.Namespace,
    model: Path,
    size: Size,
    phase: str,
    parallel: Mapping[str, Any],
) -> float:
    """One run that is not warmed up, since a run is all that a process makes."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        command = ["run", f"--report={report}", f"--output={scratch}/out.safetensors"]
        keys = {"threads": 1, **parallel}
        command += [f"--set=parallel.{key}={json.dumps(value)}" for key, value in keys.items()]
        run_weft(arguments, command, model, guided_request(size))
        seconds: float = json.loads(report.read_text())["requests"][0]["seconds"][phase]
    return seconds / STEPS if phase == "denoise" else seconds


def run_peer(rank: int, ranks: int, peer: str, model: Path, size: Size, scratch: Path) -> None:
    torch.set_num_threads(1)
    pipeline = DiffusionPipeline.from_pretrained(model, dtype=torch.bfloat16)
    pipeline.set_progress_bar_config(disable=True)
    if ranks > 1:
        # Both peers ask PyTorch which accelerator it was built for, even to run on a CPU.
        for name in ("torch._C._get_accelerator", "torch.accelerator.current_accelerator"):
            mock.patch(name, return_value=torch.device("cpu")).start()
        mock.patch("torch.accelerator.device_count", return_value=1).start()
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        torch.distributed.init_process_group(
            "gloo", (scratch / "store").as_uri(), rank=rank, world_size=ranks
        )
    if ranks > 1 and peer == "diffusers":
        config = ContextParallelConfig(ulysses_degree=ranks, ulysses_anything=True)
        pipeline.transformer.enable_parallelism(config=config)
    elif ranks > 1:
        import cache_dit  # noqa: PLC0415  (it changes diffusers as it loads)

        config = cache_dit.ParallelismConfig(ulysses_size=ranks, ulysses_anything=True)
        cache_dit.enable_cache(pipeline, parallelism_config=config)
    torch.manual_seed(0)
    seconds = time_diffusers(pipeline, guided_request(size))["step"]
    if rank == 0:
        (scratch / "seconds").write_text(str(seconds))
    if ranks > 1:
        torch.distributed.destroy_process_group()


def time_peer(peer: str, ranks: int, model: Path, size: Size) -> float:
    """NaN if the peer cannot run the model."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            inputs = (ranks, peer, model, size, Path(scratch))
            spawn(run_peer, inputs, ranks)  # type: ignore[no-untyped-call]
        except ProcessException as error:
            print(f"{peer} failed:", str(error).strip().splitlines()[-1], file=sys.stderr)
            return math.nan
        return float(Path(scratch, "seconds").read_text())


def compare(
    arguments: argparse.Namespace,
    title: tuple[str, Size],
    alone: Callable[[], float],
    divided: Mapping[str, Callable[[], float]],
) -> None:
    rounds = [[run() for run in (alone, *divided.values())] for _ in range(arguments.rounds)]
    one, *medians = map(statistics.median, zip(*rounds, strict=True))
    for mode, two in zip(divided, medians, strict=True):
        print_row(*title, mode, one, two, one / two)


def compare_steps(arguments: argparse.Namespace, name: str, model: Path) -> None:
    twins.write_twin(with_narrow_vae(with_small_encoders(shallow(MODELS[name]))), model)
    for size in arguments.sizes or SIZES[name][:1]:
        weft = partial(time_weft, arguments, model, size, "denoise")
        if modes := {mode: partial(weft, MODES[mode]) for mode in MODES if mode in arguments.modes}:
            compare(arguments, (name, size), partial(weft, {}), modes)
        if peers := [peer for peer in PEERS if peer in arguments.modes]:
            runs = {f"{peer} ulysses": partial(time_peer, peer, 2, model, size) for peer in peers}
            compare(arguments, (name, size), partial(time_peer, "", 1, model, size), runs)


def compare_decodes(arguments: argparse.Namespace, name: str, model: Path) -> None:
    twins.write_twin(vae_alone(MODELS[name]), model)
    for size in arguments.sizes or SIZES[name][1:]:
        weft = partial(time_weft, arguments, model, size, "decode")
        bands = partial(weft, {"ulysses": 2, "modules": ["vae"]})
        compare(arguments, (name, size), partial(weft, {}), {"vae": bands})


def main() -> None:
    parser = parser_for(__doc__, list(SIZES))
    parser.add_argument(
        "--modes", nargs="+", choices=[*MODES, "vae", *PEERS], default=[*MODES, "vae"]
    )
    arguments = parser.parse_args()
    print_heading("Model", "Size", "Mode", "One rank, s", "Two ranks, s", "Ratio")
    for name in arguments.of:
        with tempfile.TemporaryDirectory() as scratch:
            if set(arguments.modes) != {"vae"}:
                compare_steps(arguments, name, Path(scratch, "steps"))
            if "vae" in arguments.modes:
                compare_decodes(arguments, name, Path(scratch, "decodes"))


if __name__ == "__main__":
    main()
