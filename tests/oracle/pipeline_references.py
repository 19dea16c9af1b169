"""diffusers' pictures, videos and predictions."""

import torch
from diffusers import DiffusionPipeline, FluxPipeline, FluxTransformer2DModel
from safetensors.torch import save_file

import small_twins
import twins
from timing import toml_value
from twin_requests import FLUX, LTX, PICTURE, REQUESTS, TILED, WAN


def generate(pipeline, request):
    """Returns the latents, and the pixels of each result's frames, one result after another."""
    keys = {**request, **request.get("in_diffusers", {})}
    keys.pop("in_diffusers", None)
    seed = keys.pop("seed")
    original = getattr(pipeline, "scheduler", None)
    if original:
        config = {**original.config, **keys.pop("scheduler", {}), "_use_default_values": []}
        pipeline.scheduler = type(original).from_config(config)
    # The default generator, because stochastic schedulers and noisy decoders draw from that one.
    latents, pixels = (
        torch.as_tensor(pipeline(**keys, generator=torch.manual_seed(seed), output_type=kind)[0])
        for kind in ("latent", "np")
    )
    if original:
        pipeline.scheduler = original
    return {"latents": latents.float().contiguous(), "pixels": pixels.flatten(0, -4).contiguous()}


def load(folder, dtype):
    pipeline = DiffusionPipeline.from_pretrained(folder, dtype=dtype)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def toml_line(key, value):
    return f"{key} = {toml_value(value)}\n"


def request_table(request, output):
    keys = {key: value for key, value in request.items() if key not in ("in_diffusers", "by")}
    return "[[request]]\n" + "".join(
        toml_line(*item) for item in {**keys, "output": output}.items()
    )


def write_case(folder, name, pipeline, requests, tables=""):
    """Writes the results, and the part of a job that asks weft for them."""
    for index, request in enumerate(requests):
        output = f"{name}-{index}.safetensors"
        save_file(generate(pipeline, request), folder / output)
        tables += request_table(request, output)
    (folder / f"{name}-requests.toml").write_text(tables, encoding="utf-8")


def enable_tiles(pipeline, table):
    sides = {
        f"tile_sample_{kind}_{side}": length
        for kind, key in (("min", "tile_size"), ("stride", "tile_stride"))
        for side, length in zip(("height", "width"), table.get(key, ()), strict=False)
    }
    pipeline.vae.enable_tiling(**sides)


def write_tiled_case(folder, name, pipeline):
    table, requests = TILED[name]
    enable_tiles(pipeline, table)
    (folder / f"{name}_tiled").symlink_to(name)
    write_case(
        folder, f"{name}_tiled", pipeline, requests, toml_line("vae", {"tiled": True, **table})
    )


def write_pictures(folder):
    """Twins are laid out as published, but schnell is saved again by the current libraries."""
    twins.write_twin(small_twins.DEV, folder / "dev", shard_bytes=2**21)
    twins.write_twin(small_twins.SCHNELL, folder / "published-schnell")
    load(folder / "published-schnell", torch.float32).save_pretrained(folder / "schnell")
    for name, model in small_twins.OTHER_FAMILIES.items():
        twins.write_twin(model, folder / name)

    for name, requests in REQUESTS.items():
        pipeline = load(folder / name, torch.float32)
        write_case(folder, name, pipeline, requests)
        if name in TILED:
            write_tiled_case(folder, name, pipeline)

    # diffusers rounds the timestep and the guidance to the format. These lose nothing by it.
    one_step = {**FLUX, "num_inference_steps": 1, "guidance_scale": 4.0}
    for name in ("bfloat16", "float16"):
        pipeline = load(folder / "dev", getattr(torch, name))
        save_file(generate(pipeline, one_step), folder / f"{name}.safetensors")
    request = {**PICTURE, "num_inference_steps": 1, "scheduler": {"shift_terminal": 0.0}}
    write_case(folder, "qwen_bfloat16", load(folder / "qwen", torch.bfloat16), [request])


def write_true_width_videos(folder):
    """One step in float32, and diffusers' own in bfloat16. Both start from the same noise."""
    requests = {"wan": {**WAN, "num_frames": 5}, "ltx": {**LTX, "width": 256, "height": 192}}
    for family, model in small_twins.TRUE_WIDTH_VIDEO.items():
        twin = folder / f"wide_{family}"
        twins.write_twin(model, twin)
        request = {**requests[family], "num_inference_steps": 1, "guidance_scale": 1.0}
        write_case(folder, twin.name, load(twin, torch.float32), [request])
        rounded = generate(load(twin, torch.bfloat16), request)
        save_file(rounded, folder / f"{twin.name}-bfloat16.safetensors")


def write_true_width_step(folder):
    """One prediction in float32, and diffusers' own in bfloat16, from the same inputs."""
    twins.write_twin(small_twins.TRUE_WIDTH_FLUX, folder / "true-width")
    rows, columns, text = 23, 25, 64
    inputs = {
        "hidden_states": torch.randn(1, rows * columns, 64).bfloat16().float(),
        "encoder_hidden_states": torch.randn(1, text, 48).bfloat16().float(),
        "pooled_projections": torch.randn(1, 32).bfloat16().float(),
        "img_ids": FluxPipeline._prepare_latent_image_ids(1, rows, columns, "cpu", torch.float32),
        "txt_ids": torch.zeros(text, 3),
        # Times 1000, these are exact in bfloat16, so that diffusers loses nothing in rounding them.
        "timestep": torch.tensor([0.5]),
        "guidance": torch.tensor([4.0]),
    }
    results = {}
    for name in ("float32", "bfloat16"):
        dtype = getattr(torch, name)
        model = FluxTransformer2DModel.from_pretrained(
            folder / "true-width/transformer", torch_dtype=dtype
        )
        results[name] = model(**{key: x.to(dtype) for key, x in inputs.items()}).sample[0].float()
    unbatched = {key: x[0] if x.ndim == 3 else x for key, x in inputs.items()}
    save_file({**unbatched, **results}, folder / "true-width.safetensors")
