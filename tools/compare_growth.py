"""Times each feature through the command line, the C++ API and the server, at its usual size and at
ten times the prompts, pixels and frames. The twins are narrow, so that the work around the model
shows."""

import argparse
import base64
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from PIL import Image

import twins
from architectures import MODELS
from compare_weights import write_adapter, write_packed
from in_diffusers import controlnet_folders
from served import Server, eventually
from shrinking import shallow, with_heads, with_narrow_vae, with_small_encoders
from timing import PROMPT, Size, print_heading, print_row, timed, toml_value

PHOTO = "photo.jpg"
Tables = Mapping[str, Any]


@dataclass(frozen=True)
class Feature:
    model: str
    request: Mapping[str, Any] = field(default_factory=dict)
    tables: Callable[[Path], Tables] = lambda _: {}

    @property
    def is_video(self) -> bool:
        return self.model.startswith(("wan", "ltx"))


def setting(**keys: object) -> Callable[[Path], Tables]:
    return lambda _: {key.replace("_", ".", 1): value for key, value in keys.items()}


FEATURES = {
    "flux": Feature("flux"),
    "inpainting": Feature("flux", {"image": PHOTO, "mask_image": PHOTO, "strength": 1.0}),
    "controlnet": Feature(
        "flux",
        {"control_image": PHOTO},
        lambda model: {"model.controlnet": list(map(str, controlnet_folders(model)))},
    ),
    "adapter": Feature("flux", {}, lambda model: {"defaults.lora": write_adapter(model, "lora")}),
    "gguf": Feature(
        "flux", {}, lambda model: {"model.files.transformer": write_packed(model, "q8_0")}
    ),
    "offload": Feature("flux", {}, setting(model_offload="blocks")),
    "int8": Feature("flux", {}, setting(model_quantize="int8")),
    "cache": Feature("flux", {}, setting(cache_method="dbcache", cache_first_blocks=1)),
    "ulysses": Feature("flux", {}, setting(parallel_ulysses=2)),
    "qwen": Feature("qwen-image"),
    "qwen-edit": Feature("qwen-image-edit", {"image": PHOTO}),
    "wan": Feature("wan-1.3b"),
    "wan-experts": Feature("wan-i2v-a14b", {"image": PHOTO}),
    "tiles": Feature("wan-1.3b", {}, setting(vae_tiled=True)),
    "ltx": Feature("ltx-0.9.5"),
    "ltx-image": Feature("ltx-0.9.5", {"image": PHOTO}),
}
# The size, and how many requests.
CASES = {
    "usual": (Size(160, 96, 9), 3),
    "prompts": (Size(160, 96, 9), 30),
    "pixels": (Size(480, 320, 9), 2),
    "frames": (Size(160, 96, 89), 2),
}


class Bench:
    """Each way to run it gives the seconds of a request, after one that warms up."""

    def __init__(
        self, build: Path, folder: Path, feature: Feature, case: str, tables: Tables
    ) -> None:
        self.programs, self.folder, self.feature = build / "bin", folder, feature
        size, self.count = CASES[case]
        size = size if feature.is_video else Size(size.width, size.height)
        self.prompts = [f"{PROMPT} {number}" for number in range(self.count + 1)]
        self.extension = "mp4" if feature.is_video else "png"
        defaults = {**size.request(), "num_inference_steps": 2, **feature.request}
        keys = {"model.path": str(folder), **tables}
        keys |= {f"defaults.{key}": value for key, value in defaults.items()}
        self.job = folder / "job.toml"
        self.job.write_text("".join(f"{key} = {toml_value(x)}\n" for key, x in keys.items()))

    def between_lines(self, *command: str | Path) -> float:
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=self.folder
        ) as process:
            assert process.stdout
            times = [time.perf_counter() for _ in process.stdout]
        assert len(times) == len(self.prompts), command
        return (times[-1] - times[0]) / self.count

    def command_line(self) -> float:
        requests = toml_value([{"prompt": prompt} for prompt in self.prompts])
        options = ["--overwrite", "--report=report.json", f"--set=request={requests}"]
        return self.between_lines(self.programs / "weft", "run", self.job, *options)

    def peak_mib(self) -> int:
        """Of the command line's largest rank."""
        ranks = json.loads((self.folder / "report.json").read_text())["ranks"]
        return int(max(rank["peak_bytes"] for rank in ranks)) >> 20

    def api(self) -> float:
        return self.between_lines(self.programs / "embed", self.job, self.extension, *self.prompts)

    def server(self) -> float:
        """With two clients, which upload their pictures."""
        photo = base64.b64encode((self.folder / PHOTO).read_bytes()).decode()
        pictures = [key for key, value in self.feature.request.items() if value == PHOTO]
        uploads = dict.fromkeys(pictures, f"data:image/jpeg;base64,{photo}")
        command: list[str | Path] = [self.programs / "weft", "serve", self.job]
        with Server(command, self.folder / "log") as server, ThreadPoolExecutor(2) as clients:

            def fetch(prompt: str) -> None:
                path = "/v1/videos" if self.feature.is_video else "/v1/images/generations"
                answer = server.ask("POST", path, {"prompt": prompt, **uploads})
                assert answer.status == 200, answer.body
                if self.feature.is_video:
                    content = f"{path}/{answer.json['id']}/content"
                    eventually(lambda: server.ask("GET", content).status == 200, 600)

            fetch(self.prompts[0])
            return timed(lambda: list(clients.map(fetch, self.prompts[1:])))[1] / self.count


def write_inputs(feature: Feature, folder: Path) -> Tables:
    narrow = with_narrow_vae(with_small_encoders(shallow(MODELS[feature.model])))
    model = with_heads(narrow, 2, 32)
    if "control_image" in feature.request:
        model = model.with_controlnet("FluxControlNetModel", num_layers=1, num_single_layers=0)
    twins.write_twin(model, folder)
    # A phone's 12 million pixels, with detail at a scale that survives resizing.
    coarse = torch.randint(256, (189, 252, 3), dtype=torch.uint8).numpy()
    Image.fromarray(coarse).resize((4032, 3024)).save(folder / PHOTO, quality=90)
    return feature.tables(folder)


def compare(build: Path, name: str, cases: Sequence[str]) -> None:
    feature = FEATURES[name]
    with tempfile.TemporaryDirectory() as scratch:
        tables = write_inputs(feature, Path(scratch))
        for case in (case for case in cases if feature.is_video or case != "frames"):
            bench = Bench(build, Path(scratch), feature, case, tables)
            seconds = (bench.command_line(), bench.api(), bench.server())
            print_row(name, case, *(round(1000 * each) for each in seconds), bench.peak_mib())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--of", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    print_heading("Feature", "Case", "weft run, ms", "C++ API, ms", "Server, ms", "Peak, MiB")
    for name in arguments.of:
        compare(arguments.build.resolve(), name, arguments.cases)


if __name__ == "__main__":
    main()
