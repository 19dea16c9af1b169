"""diffusers' pictures, predictions and schedules."""

import json

import numpy as np
import torch
from diffusers import FlowMatchEulerDiscreteScheduler, FluxPipeline, FluxTransformer2DModel
from diffusers.pipelines.flux.pipeline_flux import calculate_shift
from safetensors.torch import save_file

import twins

SMALL_CLIP = {
    "vocab_size": 600,
    "hidden_size": 32,
    "intermediate_size": 40,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
}
SMALL_T5 = {
    "vocab_size": 128,
    "d_model": 48,
    "d_ff": 72,
    "d_kv": 8,
    "num_heads": 3,
    "num_layers": 2,
}
SMALL_TRANSFORMER = {
    "num_layers": 2,
    "num_single_layers": 3,
    "joint_attention_dim": 48,
    "pooled_projection_dim": 32,
}
SMALL_VAE = {"block_out_channels": (8, 16, 24, 24), "norm_num_groups": 4}

DEV = twins.Twin(
    transformer={
        **SMALL_TRANSFORMER,
        "num_attention_heads": 4,
        "attention_head_dim": 32,
        "axes_dims_rope": (8, 12, 12),
    },
    clip=SMALL_CLIP,
    t5=SMALL_T5,
    vae=SMALL_VAE,
    shard_bytes=2**21,
)
# Three heads, of a size that fills no vector, so that nothing divides evenly.
SCHNELL = twins.Twin(
    transformer={
        **SMALL_TRANSFORMER,
        "num_attention_heads": 3,
        "attention_head_dim": 14,
        "axes_dims_rope": (2, 6, 6),
        "guidance_embeds": False,
    },
    clip=SMALL_CLIP,
    t5=SMALL_T5,
    vae={**SMALL_VAE, "use_post_quant_conv": True, "use_quant_conv": True},
    scheduler={"shift": 1.0, "use_dynamic_shifting": False},
)

DEFAULTS = {
    "prompt": "a red circle above a blue square",
    "width": 80,
    "height": 48,
    "num_inference_steps": 3,
    "max_sequence_length": 13,
    "seed": 7,
}
REQUESTS = {
    "dev": [
        {},
        {"width": 215, "height": 150, "max_sequence_length": 512, "guidance_scale": 0.0},
        {"width": 16, "height": 16, "max_sequence_length": 1, "guidance_scale": 1.0},
        {"negative_prompt": "", "true_cfg_scale": 4.0, "max_sequence_length": 7},
        {"negative_prompt": " ", "negative_prompt_2": "a black square", "true_cfg_scale": 2.5},
        {"negative_prompt": "unused", "prompt_2": "a green triangle", "seed": -3},
        {"true_cfg_scale": 4.0, "prompt": "a purple circle " * 60, "prompt_2": ""},
        {"prompt": "", "sigmas": [1.0, 0.6, 0.25, 0.1], "num_inference_steps": 4},
        {"num_images_per_prompt": 2, "scheduler": {"stochastic_sampling": True}},
    ],
    "schnell": [
        {"num_inference_steps": 4, "guidance_scale": 0.0},
        {"width": 48, "height": 112, "num_inference_steps": 1, "max_sequence_length": 256},
        {"negative_prompt": "a red circle", "true_cfg_scale": 3.0, "scheduler": {"shift": 2.0}},
    ],
}


def generate(pipeline, request):
    keys = dict(request)
    # The default generator, because the pipeline lets a stochastic scheduler draw from that one.
    generator = torch.manual_seed(keys.pop("seed"))
    original = pipeline.scheduler
    config = {**original.config, **keys.pop("scheduler", {}), "_use_default_values": []}
    pipeline.scheduler = FlowMatchEulerDiscreteScheduler.from_config(config)
    last = {}

    def keep_latents(_pipeline, _step, _timestep, tensors):
        last.update(tensors)
        return tensors

    output = pipeline(
        **keys, generator=generator, output_type="np", callback_on_step_end=keep_latents
    )
    pipeline.scheduler = original
    pixels = torch.from_numpy(output.images)
    return {"latents": last["latents"].float().contiguous(), "pixels": pixels.contiguous()}


def load(folder, dtype):
    pipeline = FluxPipeline.from_pretrained(folder, dtype=dtype)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def toml_line(key, value):
    if isinstance(value, dict):
        return "".join(toml_line(f"{key}.{inner}", item) for inner, item in value.items())
    return f"{key} = {json.dumps(value)}\n"


def write_pictures(folder):
    """dev is laid out as published; schnell is saved again by the current libraries."""
    twins.write_twin(DEV, folder / "dev")
    twins.write_twin(SCHNELL, folder / "published-schnell")
    load(folder / "published-schnell", torch.float32).save_pretrained(folder / "schnell")

    for name, requests in REQUESTS.items():
        pipeline = load(folder / name, torch.float32)
        job = ""
        for index, request in enumerate(requests):
            keys = {**DEFAULTS, **request}
            save_file(generate(pipeline, keys), folder / f"{name}-{index}.safetensors")
            keys["output"] = f"{name}-{index}.safetensors"
            job += "[[request]]\n" + "".join(toml_line(*item) for item in keys.items())
        (folder / f"{name}-requests.toml").write_text(job)
    for name in ("bfloat16", "float16"):
        pipeline = load(folder / "dev", getattr(torch, name))
        # diffusers rounds the timestep and the guidance to the format. These lose nothing by it.
        keys = {**DEFAULTS, "num_inference_steps": 1, "guidance_scale": 4.0}
        save_file(generate(pipeline, keys), folder / f"{name}.safetensors")


def write_true_width_step(folder):
    """One prediction in float32, and diffusers' own in bfloat16, from the same inputs."""
    transformer = {
        **twins.TRUE_WIDTH.transformer,
        "joint_attention_dim": 48,
        "pooled_projection_dim": 32,
    }
    twin = twins.Twin(transformer, SMALL_CLIP, SMALL_T5, SMALL_VAE)
    twins.write_twin(twin, folder / "true-width")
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


def write_schedules(folder):
    configs = [
        {"shift": 3.0},
        {"use_dynamic_shifting": True},
        {"use_dynamic_shifting": True, "time_shift_type": "linear", "max_shift": 2.0},
        {"use_dynamic_shifting": True, "shift_terminal": 0.02},
        {"shift": 2.0, "use_karras_sigmas": True},
        {"shift": 2.0, "use_exponential_sigmas": True},
        {"shift": 2.0, "use_beta_sigmas": True},
        {"invert_sigmas": True, "num_train_timesteps": 500},
    ]
    sigmas, tokens = np.linspace(1, 1 / 7, 7), 3000
    cases = []
    for config in configs:
        scheduler = FlowMatchEulerDiscreteScheduler(**config)
        mu = calculate_shift(tokens, max_shift=scheduler.config.max_shift)
        scheduler.set_timesteps(sigmas=sigmas, mu=mu)
        cases.append({"config": config, "timesteps": scheduler.timesteps.tolist()})
    document = {"sigmas": sigmas.tolist(), "tokens": tokens, "cases": cases}
    (folder / "schedules.json").write_text(json.dumps(document))
