"""Runs the demo model on captions and seeds, and compares pictures by scikit-image's measures."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import shapes
from timing import toml_value

MODEL = Path(__file__).resolve().parent.parent / "configs/demo-model"
DEFAULTS = {
    "negative_prompt": "",
    "true_cfg_scale": 3.0,
    "width": 128,
    "height": 128,
    "num_inference_steps": 28,
    "max_sequence_length": 16,
}

Request = dict[str, Any]


@dataclass
class Run:
    pictures: list[npt.NDArray[np.uint8]]
    seconds: float  # of denoising one, as a mean

    def similarity_to(self, exact: "Run") -> tuple[str, str, str]:
        """The mean SSIM, the lowest, and the mean PSNR."""
        pairs = list(zip(exact.pictures, self.pictures, strict=True))
        ssims = [structural_similarity(*pair, channel_axis=-1) for pair in pairs]
        psnrs = [peak_signal_noise_ratio(*pair) for pair in pairs]
        return f"{statistics.mean(ssims):.4f}", f"{min(ssims):.4f}", f"{statistics.mean(psnrs):.1f}"


def requests(first: int, count: int) -> list[Request]:
    """No two ranges that do not overlap share a caption or a seed."""
    captions = random.Random(0).sample(shapes.all_captions(), first + count)
    return [
        {**DEFAULTS, "prompt": captions[index], "seed": 1000 * index}
        for index in range(first, first + count)
    ]


def weft(
    arguments: argparse.Namespace, command: Sequence[str], keys: Mapping[str, Any], folder: Path
) -> Any:  # noqa: ANN401
    """`keys` are dotted names. Returns the report."""
    job = {
        **keys,
        "model.path": str(MODEL),
        "model.device": arguments.device,
        "model.dtype": arguments.dtype,
    }
    (folder / "job.toml").write_text("".join(f"{k} = {toml_value(v)}\n" for k, v in job.items()))
    line = [str(Path(arguments.weft).resolve()), *command, "job.toml", "--report=report.json"]
    finished = subprocess.run(line, capture_output=True, text=True, check=False, cwd=folder)
    if finished.returncode != 0:
        raise SystemExit(finished.stderr)
    return json.loads((folder / "report.json").read_text())


def run_in_weft(
    arguments: argparse.Namespace, batch: list[Request], keys: Mapping[str, Any]
) -> Run:
    """A first request warms it up."""
    with tempfile.TemporaryDirectory() as scratch:
        report = weft(arguments, ["run"], {**keys, "request": batch[:1] + batch}, Path(scratch))
        entries = report["requests"][1:]
        return Run(
            [np.asarray(Image.open(Path(scratch) / entry["output"])) for entry in entries],
            statistics.mean(entry["seconds"]["denoise"] for entry in entries),
        )
