"""What diffusers makes of pictures, clips and latents."""

import torch
from PIL import Image, ImageDraw
from safetensors.torch import save_file

import in_diffusers
import small_twins
import task_requests
import twins
from pipeline_references import enable_tiles, generate, request_table, toml_line


def random_picture(width, height):
    return Image.fromarray(torch.randint(256, (height, width, 3), dtype=torch.uint8).numpy())


def ellipse(left):
    mask = Image.new("L", (80, 48))
    ImageDraw.Draw(mask).ellipse((left, 5, left + 37, 40), fill=255)
    return mask


def write_inputs(folder):
    (folder / "inputs").mkdir()
    torch.manual_seed(0)
    for name, size in task_requests.PICTURE_SIZES.items():
        random_picture(*size).save(folder / "inputs" / name)
    for name in task_requests.FRAMES:
        random_picture(80, 48).save(folder / name)
    for index, name in enumerate([*task_requests.MASKS, task_requests.MASK]):
        ellipse(4 * index).save(folder / name)
    size = {"width": 96, "height": 64, "num_frames": 17}
    in_diffusers.write_latents(folder / task_requests.LATENTS, torch.randn(1, 128, 3, 2, 3), size)


def mark_pictures(encoder, _arguments, keys):
    """transformers 5 puts a picture's tokens on a grid only if it is told which they are."""
    keys["mm_token_type_ids"] = (keys["input_ids"] == encoder.config.image_token_id).long()


def write_task(folder, name, twin, requests):
    tables = toml_line("model.controlnet", list(map(str, in_diffusers.controlnet_folders(twin))))
    tiled = name.endswith("_tiles")
    if tiled:
        tables += toml_line("vae", {"tiled": True, **task_requests.TILES})
    for index, request in enumerate(requests):
        keys = {**request, **request.get("in_diffusers", {}), "in_diffusers": {}}
        pipeline = in_diffusers.load_pipeline(keys.pop("by"), twin, keys)
        if tiled:
            enable_tiles(pipeline, task_requests.TILES)
        if keys.pop("vision_positions", None) == "grid":
            pipeline.text_encoder.register_forward_pre_hook(mark_pictures, with_kwargs=True)
        output = f"{name}-{index}.safetensors"
        results = generate(pipeline, in_diffusers.open_inputs(keys, folder))
        save_file(results, folder / output, {"pipeline": request["by"]})
        tables += request_table(request, output)
    (folder / f"{name}-requests.toml").write_text(tables, encoding="utf-8")


def write_tasks(folder):
    """After write_pictures(), whose twins it takes."""
    write_inputs(folder)
    for name, model in small_twins.FOR_TASKS.items():
        twins.write_twin(model, folder / name)
    for name, (twin, requests) in task_requests.CASES.items():
        if name != twin:
            (folder / name).symlink_to(twin)
        write_task(folder, name, (folder / twin).resolve(), requests)
