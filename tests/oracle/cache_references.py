"""The steps that cache-dit skips, its results, and scikit-image's measures of similarity."""

import functools
import json
import math
import statistics

import torch
from safetensors.torch import save_file
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import in_cache_dit
import in_diffusers
import small_twins
import twins
from pipeline_references import generate, request_table, toml_line
from task_requests import CONTROL, FRAMES, GUIDED
from twin_requests import FLUX, LTX, PICTURE, WAN

PROBED = {"first_blocks": 1, "warmup_steps": 2}
# cache-dit takes no differences before its fourth step, so its warm-up must cover those.
TAYLOR = {"first_blocks": 2, "last_blocks": 1, "warmup_steps": 5, "taylor_order": 2}
LIMITED = {**PROBED, "threshold": 0.99, "max_skips": 7, "max_consecutive_skips": 2}
MASKED = {"first_blocks": 1, "taylor_order": 1, "mask": [1, 1, 1, 1, 0, 1, 0, 0] + [1, 0, 0, 0] * 2}

# By twin: the pipeline, the request, whether a step has two calls, and the tables. diffusers gives
# LTX-Video both branches in one call, for which cache-dit makes one decision.
CASES = {
    "flux": ("FluxPipeline", {**FLUX, **GUIDED}, True, [PROBED, TAYLOR, LIMITED, MASKED]),
    "qwen": ("QwenImagePipeline", {**PICTURE, **GUIDED}, True, [PROBED, TAYLOR]),
    "wan": ("WanPipeline", WAN, True, [PROBED, TAYLOR]),
    "experts": ("WanPipeline", {**WAN, "num_inference_steps": 24}, True, [PROBED]),
    "ltx": ("LTXPipeline", {**LTX, "guidance_scale": 1.0}, False, [PROBED, MASKED]),
    "control": (
        "QwenImageControlNetPipeline",
        {**PICTURE, **CONTROL, **GUIDED},
        True,
        [PROBED, TAYLOR],
    ),
    "vace": ("WanVACEPipeline", {**WAN, "video": FRAMES[:9]}, True, [PROBED]),
}


def changes_of(pipeline):
    return [
        change
        for name in ("transformer", "transformer_2")
        if (expert := getattr(pipeline, name, None))
        for change in (*expert._residual_diffs.values(), *expert._cfg_residual_diffs.values())
    ]


def telling_threshold(pipeline, keys, table, guided):
    """One that some steps of a random twin pass, and others do not."""
    with in_cache_dit.cached(pipeline, {**table, "threshold": 1e-9}, guided):
        generate(pipeline, keys)
        return round(min(1.3 * statistics.median(changes_of(pipeline)), 0.95), 4)


def thresholds_between_shards(pipeline, keys):
    """At step 1 each of these is above the change of one rank's tokens, and below the other's."""
    probes = []
    block = pipeline.transformer.blocks[0]
    with block.register_forward_hook(
        lambda _block, inputs, output: probes.append(output - inputs[0])
    ):
        generate(pipeline, keys)
    reference, probe = probes[0][0], probes[2][0]  # the negative branch comes between

    def change(tokens):
        return float((reference - probe)[tokens].abs().sum() / reference[tokens].abs().sum())

    half = (len(probe) + 1) // 2
    return [(change(slice(None)) + change(own)) / 2 for own in (slice(half), slice(half, None))]


def steer_within_blocks(pipeline):
    """cache-dit must see residuals land inside the blocks. Its own patch for that, which it picks
    by the pipeline's name, fails on this diffusers."""
    pipeline.__class__ = type("QwenImageSteeredPipeline", (type(pipeline),), {})
    blocks = pipeline.transformer.transformer_blocks
    residuals = []

    def intercept(_transformer, _arguments, keys):
        residuals[:] = keys.pop("controlnet_block_samples")

    def land(index, _block, _arguments, outputs):
        return outputs[0], outputs[1] + residuals[index // math.ceil(len(blocks) / len(residuals))]

    pipeline.transformer.register_forward_pre_hook(intercept, with_kwargs=True)
    for index, block in enumerate(blocks):
        block.register_forward_hook(functools.partial(land, index))


def write_case(folder, name):
    class_name, request, guided, tables = CASES[name]
    request = {**request, "num_inference_steps": max(request["num_inference_steps"], 16)}
    twin = folder / f"cached_{name}"
    twins.write_twin(small_twins.FOR_CACHE[name], twin)
    pipeline = in_diffusers.load_pipeline(class_name, twin, request)
    keys = in_diffusers.open_inputs(request, folder)
    if name == "control":
        steer_within_blocks(pipeline)
    if name == "wan":
        tables = tables + [
            {"first_blocks": 1, "warmup_steps": 1, "threshold": threshold}
            for threshold in thresholds_between_shards(pipeline, keys)
        ]

    job = toml_line("model.controlnet", list(map(str, in_diffusers.controlnet_folders(twin))))
    for index, given in enumerate(tables):
        table = {"method": "dbcache", **given}
        if not table.keys() & {"mask", "threshold"}:
            table["threshold"] = telling_threshold(pipeline, keys, table, guided)
        with in_cache_dit.cached(pipeline, table, guided):
            results = generate(pipeline, keys)
            skipped = in_cache_dit.skipped_steps(pipeline, guided)
        assert all(skipped.values()), (name, table, skipped)
        output = f"{twin.name}-{index}.safetensors"
        save_file(results, folder / output, {"skipped_steps": json.dumps(skipped)})
        job += request_table({**request, "cache": table}, output)
    (folder / f"{twin.name}-requests.toml").write_text(job, encoding="utf-8")


def write_adapted_case(adapters):
    """Takes the writer that lora_references returns."""

    def generate_cached(pipeline, request):
        keys = dict(request)
        with in_cache_dit.cached(pipeline, keys.pop("cache"), guided=True):
            return generate(pipeline, keys)

    table = {"method": "dbcache", **MASKED, "mask": MASKED["mask"][:8]}
    changes = {"num_inference_steps": 8, "cache": table}
    adapters.write_stacks("cached", "flux", changes, run=generate_cached)


def write_similarities(folder):
    """A clip, and three others: a little noisy, its negative, and unrelated."""
    torch.manual_seed(0)
    smooth = torch.nn.functional.interpolate(torch.rand(2, 3, 5, 7), (37, 53), mode="bilinear")
    clip = (255 * smooth).permute(0, 2, 3, 1).contiguous()
    others = [clip + 4 * torch.randn_like(clip), 255 - clip, 255 * torch.rand_like(clip)]
    clip, others = clip.byte(), torch.stack(others).clamp(0, 255).byte()
    expected = [
        (
            statistics.mean(
                structural_similarity(x, y, channel_axis=-1)
                for x, y in zip(clip.numpy(), other, strict=True)
            ),
            peak_signal_noise_ratio(clip.numpy(), other),
        )
        for other in others.numpy()
    ]
    tensors = {"clip": clip.float(), "others": others.float()}
    save_file(
        tensors | {"expected": torch.tensor(expected, dtype=torch.float64)},
        folder / "similarities.safetensors",
    )


def write_caches(folder):
    write_similarities(folder)
    for name in CASES:
        write_case(folder, name)
