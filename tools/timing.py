"""What the comparisons with diffusers share."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch

PROMPT = "a red circle above a blue square"

Result = TypeVar("Result")


@dataclass(frozen=True)
class Size:
    width: int
    height: int
    frames: int | None = None

    @staticmethod
    def parse(text: str) -> "Size":
        return Size(*map(int, text.split("x")))

    def __str__(self) -> str:
        return "x".join(map(str, self.request().values()))

    def request(self) -> dict[str, Any]:
        keys = {"width": self.width, "height": self.height, "num_frames": self.frames}
        return {key: value for key, value in keys.items() if value is not None}


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def parser_for(description: str | None, models: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--weft", default="build/bin/weft")
    parser.add_argument("--of", nargs="+", default=models, metavar="MODEL", help="see twins.py")
    parser.add_argument("--sizes", nargs="+", type=Size.parse, metavar="WxH[xFRAMES]")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="bfloat16", choices=["bfloat16", "float32"])
    parser.add_argument("--rounds", type=int, default=3)
    return parser


def toml_value(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def assignments(keys: Mapping[str, Any]) -> list[str]:
    return [f"--set={key}={toml_value(value)}" for key, value in keys.items()]


def run_weft(
    arguments: argparse.Namespace,
    command: Sequence[str],
    model: Path,
    request: Mapping[str, Any],
    folder: Path | None = None,
) -> str:
    """The request's paths are relative to `folder`."""
    keys = {f"request.{key}": value for key, value in request.items()}
    keys |= {"model.device": arguments.device, "model.dtype": arguments.dtype}
    line = [str(Path(arguments.weft).resolve()), *command, f"--model={model}"]
    line += assignments(keys)
    finished = subprocess.run(line, capture_output=True, text=True, check=False, cwd=folder)
    if finished.returncode != 0:
        raise SystemExit(finished.stderr)
    return finished.stdout


def report_of_a_run(
    arguments: argparse.Namespace,
    model: Path,
    request: Mapping[str, Any],
    keys: Mapping[str, Any],
    warm: bool = False,
) -> dict[str, Any]:
    """Of a fresh process. A GPU is always warmed up."""
    with tempfile.TemporaryDirectory() as scratch:
        command = ["run", f"--output={scratch}/out.safetensors"]
        if warm or arguments.device != "cpu":
            command = ["bench", "--repeat=1"]
        command += [f"--report={scratch}/report.json", *assignments(keys)]
        run_weft(arguments, command, model, request)
        return dict(json.loads(Path(scratch, "report.json").read_text()))


def now() -> float:
    """Once the GPU has done its work."""
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()
    return time.perf_counter()


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = now()
    result = work()
    return result, now() - start


def print_row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{x:.2f}" if isinstance(x, float) else str(x) for x in cells),
        "|",
        flush=True,
    )


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")
