"""Times the steps of each task that starts from pictures, and VAE encoding, beside diffusers."""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from PIL import Image

import twins
from architectures import MODELS, Architecture
from in_diffusers import controlnet_folders, load_pipeline, open_inputs, write_latents
from shrinking import shallow, vae_alone, with_narrow_vae, with_small_encoders
from timing import PROMPT, Size, parser_for, print_heading, print_row, run_weft, timed

PICTURE = "picture.png"
LATENTS = "latents.safetensors"
SQUARE = Size(1024, 1024)
WAN = Size(832, 480, 9)
LTX = Size(704, 512, 97)
ONE = {"image": PICTURE}
REDRAW = {**ONE, "strength": 1.0}
CONTROL = {"control_image": PICTURE}
CLIP = [PICTURE] * 9


@dataclass(frozen=True)
class Task:
    model: str
    pipeline: str
    size: Size
    keys: Mapping[str, Any]
    phase: str = "denoise"

    def twin(self) -> Architecture:
        model = MODELS[self.model]
        if "transformer" not in model.parts:
            return with_narrow_vae(model)
        if self.phase == "encode":
            return vae_alone(model)
        model = with_narrow_vae(with_small_encoders(shallow(model)))
        if "control_image" not in self.keys:
            return model
        if self.model == "flux":
            return model.with_controlnet("FluxControlNetModel", num_layers=1, num_single_layers=0)
        return model.with_controlnet("QwenImageControlNetModel", num_layers=1)

    def request(self) -> dict[str, Any]:
        if self.model == "ltx-upsampler":
            return {**self.keys}
        steps = {"num_inference_steps": 2 if self.phase == "denoise" else 1}
        unguided = {"guidance_scale": 1.0} if self.size.frames else {}
        if self.pipeline.startswith("Qwen"):
            unguided = {"true_cfg_scale": 1.0}
        return {"prompt": PROMPT, **self.size.request(), **steps, **unguided, **self.keys}


I2V = "WanImageToVideoPipeline"
CONDITION = "LTXConditionPipeline"
TASKS = {
    "flux-controlnet": Task("flux", "FluxControlNetPipeline", SQUARE, CONTROL),
    "flux-img2img": Task("flux", "FluxImg2ImgPipeline", Size(1104, 944), REDRAW),
    "flux-inpaint": Task("flux", "FluxInpaintPipeline", SQUARE, {**REDRAW, "mask_image": PICTURE}),
    "flux-fill": Task("flux-fill", "FluxFillPipeline", SQUARE, {**ONE, "mask_image": PICTURE}),
    "flux-kontext": Task("flux-kontext", "FluxKontextPipeline", SQUARE, ONE),
    "qwen-controlnet": Task("qwen-image", "QwenImageControlNetPipeline", SQUARE, CONTROL),
    "qwen-img2img": Task("qwen-image", "QwenImageImg2ImgPipeline", SQUARE, REDRAW),
    "qwen-edit": Task("qwen-image-edit", "QwenImageEditPipeline", SQUARE, ONE),
    "qwen-edit-plus": Task(
        "qwen-image-edit-plus",
        "QwenImageEditPlusPipeline",
        Size(512, 512),
        {"image": [PICTURE] * 2},
    ),
    "wan-i2v": Task("wan-i2v", I2V, WAN, ONE),
    "wan-first-last": Task("wan-flf", I2V, WAN, {**ONE, "last_image": PICTURE}),
    "wan-i2v-a14b": Task("wan-i2v-a14b", I2V, WAN, ONE),
    "wan-ti2v": Task("wan-ti2v", I2V, Size(1280, 704, 21), ONE),
    "wan-vace": Task(
        "wan-vace", "WanVACEPipeline", WAN, {"video": CLIP, "reference_images": PICTURE}
    ),
    "ltx-image": Task("ltx-0.9.5", "LTXImageToVideoPipeline", LTX, ONE),
    "ltx-conditions": Task(
        "ltx-0.9.5", CONDITION, LTX, {"conditions": [{"video": CLIP}, {**ONE, "frame_index": 96}]}
    ),
    "ltx-second-pass": Task(
        "ltx-0.9.5",
        CONDITION,
        LTX,
        {"latents": LATENTS, "num_inference_steps": 4, "denoise_strength": 0.5},
    ),
    "ltx-upsampler": Task(
        "ltx-upsampler", "LTXLatentUpsamplePipeline", LTX, {"latents": LATENTS}, "encode"
    ),
    "flux-vae": Task(
        "flux",
        "FluxImg2ImgPipeline",
        Size(720, 560),
        {**ONE, "strength": 0.5, "num_inference_steps": 2},
        "encode",
    ),
    "qwen-vae": Task(
        "qwen-image",
        "QwenImageImg2ImgPipeline",
        Size(720, 560),
        {**ONE, "strength": 0.5, "num_inference_steps": 2},
        "encode",
    ),
    "wan-vae": Task("wan-i2v-a14b", I2V, Size(416, 240, 9), ONE, "encode"),
    "wan-ti2v-vae": Task("wan-ti2v", I2V, Size(1280, 704, 1), ONE, "encode"),
    "ltx-vae": Task(
        "ltx-0.9.5",
        CONDITION,
        Size(512, 320, 17),
        {"conditions": [{"video": [PICTURE] * 17}]},
        "encode",
    ),
}


def time_weft(arguments: argparse.Namespace, task: Task, folder: Path) -> float:
    """One run that is not warmed up. A step has its share of what is computed once a request."""
    command = ["run", "--report=report.json", "--output=out.safetensors", "--overwrite"]
    command.append(
        f"--set=model.controlnet={json.dumps(list(map(str, controlnet_folders(folder))))}"
    )
    run_weft(arguments, command, folder, task.request(), folder)
    report = json.loads((folder / "report.json").read_text())["requests"][0]
    return float(
        report["seconds"][task.phase] / (report["steps"] if task.phase == "denoise" else 1)
    )


def time_diffusers(arguments: argparse.Namespace, task: Task, folder: Path) -> float:
    """Only the calls of the models that the phase is about."""
    request = task.request()
    pipeline = load_pipeline(task.pipeline, folder, request, getattr(torch, arguments.dtype))
    pipeline.to(arguments.device)
    names: tuple[str, ...]
    if task.phase == "denoise":
        names, method = ("transformer", "transformer_2", "controlnet"), "forward"
    elif task.model == "ltx-upsampler":
        names, method = ("latent_upsampler",), "forward"
    else:
        names, method = ("vae",), "encode"

    seconds = []

    def timing(work: Callable[..., object]) -> Callable[..., object]:
        def run(*values: object, **keys: object) -> object:
            result, spent = timed(lambda: work(*values, **keys))
            seconds.append(spent)
            return result

        return run

    for model in filter(None, (getattr(pipeline, name, None) for name in names)):
        setattr(model, method, timing(getattr(model, method)))
    pipeline(**open_inputs(request, folder), output_type="latent")
    return sum(seconds) / (2 if task.phase == "denoise" else 1)


def compare(arguments: argparse.Namespace, name: str, folder: Path) -> float:
    task = TASKS[name]
    twins.write_twin(replace(task.twin(), stored_as=arguments.dtype), folder)
    Image.effect_noise((1024, 1024), 64).save(folder / PICTURE)
    write_latents(folder / LATENTS, torch.randn(1, 128, 13, 16, 22), LTX.request())
    rounds = [
        (time_weft(arguments, task, folder), time_diffusers(arguments, task, folder))
        for _ in range(arguments.rounds)
    ]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print_row(
        name, task.size, "step" if task.phase == "denoise" else "all", ours, theirs, theirs / ours
    )
    return float(theirs / ours)


def main() -> None:
    arguments = parser_for(__doc__, list(TASKS)).parse_args()
    if arguments.sizes:
        raise SystemExit("each task has a size of its own")
    print_heading("Task", "Size", "Timed", "weft, s", "diffusers eager, s", "Ratio")
    ratios = {}
    for name in arguments.of:
        with tempfile.TemporaryDirectory() as scratch:
            ratios[name] = compare(arguments, name, Path(scratch))
    if steps := [ratio for name, ratio in ratios.items() if TASKS[name].phase == "denoise"]:
        print(
            f"\nThe geometric mean of the steps' ratios is {statistics.geometric_mean(steps):.2f}."
        )


if __name__ == "__main__":
    main()
