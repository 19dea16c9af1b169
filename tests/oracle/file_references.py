"""Twins as single files, and what diffusers makes of the values that those files stand for."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import torch
from gguf import GGMLQuantizationType as Type
from safetensors.torch import load_file, save_file

import in_diffusers
import small_twins
import spellings
import twins
from number_formats import (
    E4M3,
    E5M2,
    EVERY_TYPE,
    HALVES_AT,
    Blocks,
    cast,
    gguf_types,
    random_blocks,
    scale_weight,
    weight_scale,
    with_halves,
    write_file,
)
from pipeline_references import generate, request_table, toml_line
from spellings import SAME, Spelling, under
from task_requests import EXACT, FRAMES, LARGE, LATENTS
from twin_requests import DECODE_NOISE, FLUX, LTX, PICTURE, WAN

F32, F16, BF16 = map(cast, (torch.float32, torch.float16, torch.bfloat16))
MIXED = gguf_types(*EVERY_TYPE)
SMALL_BLOCKS = gguf_types(Type.Q8_0, Type.Q4_0, Type.Q5_1, Type.BF16, Type.Q4_1, Type.Q5_0)
IN_CHECKPOINT = "model.diffusion_model."


@dataclass
class Part:
    file: str
    spelling: Spelling = SAME
    form: Callable = BF16
    prefix: str = ""


TWINS = {**small_twins.OTHER_FAMILIES, **small_twins.FOR_TASKS}
REDRAW = {"image": EXACT, "strength": 0.9}
SHORT_WAN = {**WAN, "num_frames": 5, "num_inference_steps": 3}

# The twin, the pipeline and its request, and where each component is stored. Most requests bring a
# picture, so that the VAE's encoder is read too.
CASES = {
    "flux": (
        small_twins.DEV,
        ("FluxImg2ImgPipeline", {**FLUX, **REDRAW}),
        {
            "transformer": Part("flux.safetensors", spellings.FLUX),
            "vae": Part("ae.safetensors", spellings.FLUX_VAE, F32),
            "text_encoder": Part("clip.safetensors", spellings.WHOLE_CLIP, F16),
            "text_encoder_2": Part("t5.safetensors", spellings.WHOLE_T5, F16),
        },
    ),
    "flux_all_in_one": (
        small_twins.SCHNELL,
        ("FluxImg2ImgPipeline", {**FLUX, **REDRAW, "guidance_scale": 0.0}),
        {
            "transformer": Part("all.safetensors", spellings.FLUX, cast(E4M3), IN_CHECKPOINT),
            "vae": Part("all.safetensors", spellings.FLUX_VAE, F32, "vae."),
            "text_encoder": Part("all.safetensors", SAME, F16, "text_encoders.clip_l.transformer."),
            "text_encoder_2": Part(
                "all.safetensors", SAME, cast(E4M3), "text_encoders.t5xxl.transformer."
            ),
        },
    ),
    "flux_fp8": (
        small_twins.DEV,
        ("FluxPipeline", FLUX),
        {
            "transformer": Part("flux.safetensors", spellings.FLUX, scale_weight(E4M3)),
            "text_encoder_2": Part("t5.safetensors", SAME, scale_weight(E4M3)),
        },
    ),
    "flux_gguf": (
        small_twins.FOR_K_QUANTS,
        ("FluxPipeline", FLUX),
        {
            "transformer": Part("flux.gguf", spellings.FLUX, MIXED),
            "vae": Part("ae.gguf", spellings.FLUX_VAE, MIXED),
            "text_encoder_2": Part("t5.gguf", spellings.LLAMA_T5, gguf_types(*EVERY_TYPE[::-1])),
        },
    ),
    "qwen_fp8": (
        TWINS["qwen"],
        ("QwenImageImg2ImgPipeline", {**PICTURE, **REDRAW}),
        {
            "transformer": Part("qwen.safetensors", SAME, weight_scale(), IN_CHECKPOINT),
            "vae": Part("vae.safetensors", spellings.WAN_21_VAE),
            "text_encoder": Part("vl.safetensors", SAME, scale_weight(E4M3)),
        },
    ),
    "qwen_gguf": (
        small_twins.QWEN_FOR_BLOCKS,
        ("QwenImagePipeline", PICTURE),
        {
            "transformer": Part("qwen.gguf", SAME, SMALL_BLOCKS),
            "text_encoder": Part("vl.gguf", spellings.LLAMA_QWEN, SMALL_BLOCKS),
        },
    ),
    "wan_flf_fp8": (
        TWINS["wan_flf"],
        ("WanImageToVideoPipeline", {**SHORT_WAN, "image": EXACT, "last_image": LARGE}),
        {
            "transformer": Part("wan.safetensors", spellings.WAN, scale_weight(E5M2)),
            "vae": Part("vae.safetensors", spellings.WAN_21_VAE),
            "text_encoder": Part("umt5.safetensors", spellings.WAN_UMT5),
            "image_encoder": Part("clip.safetensors", spellings.WAN_CLIP, F16),
        },
    ),
    "wan_experts_gguf": (
        small_twins.WAN_FOR_BLOCKS,
        ("WanPipeline", {**SHORT_WAN, "num_inference_steps": 4}),
        {
            "transformer": Part("high.gguf", spellings.WAN, SMALL_BLOCKS),
            "transformer_2": Part("low.gguf", spellings.WAN, gguf_types(Type.Q8_0), IN_CHECKPOINT),
            "text_encoder": Part("umt5.gguf", spellings.LLAMA_T5, SMALL_BLOCKS),
        },
    ),
    "wan_vace_fp8": (
        TWINS["vace"],
        ("WanVACEPipeline", {**SHORT_WAN, "video": FRAMES[:5]}),
        {
            "transformer": Part("vace.safetensors", spellings.WAN, cast(E5M2), IN_CHECKPOINT),
            "text_encoder": Part("umt5.safetensors", spellings.COMFY_UMT5, scale_weight(E4M3)),
        },
    ),
    "wan_ti2v": (
        TWINS["ti2v"],
        ("WanImageToVideoPipeline", {**SHORT_WAN, "width": 96, "height": 64, "image": EXACT}),
        {
            "transformer": Part("wan.safetensors", spellings.WAN, F16),
            "vae": Part("vae.safetensors", spellings.WAN_22_VAE, F16),
        },
    ),
    "ltx090": (
        TWINS["ltx090"],
        ("LTXImageToVideoPipeline", {**LTX, "num_frames": 9, "image": EXACT}),
        {
            "transformer": Part("all.safetensors", spellings.LTX, F32, IN_CHECKPOINT),
            "vae": Part("all.safetensors", spellings.LTX_090_VAE, F32, "vae."),
        },
    ),
    "ltx095_gguf": (
        TWINS["ltx095"],
        ("LTXImageToVideoPipeline", {**LTX, **DECODE_NOISE, "num_frames": 9, "image": EXACT}),
        {
            "transformer": Part("ltx.gguf", spellings.LTX, SMALL_BLOCKS),
            "vae": Part("vae.safetensors", spellings.LTX_095_VAE),
        },
    ),
    "ltx_upsampler": (
        TWINS["upsampler"],
        ("LTXLatentUpsamplePipeline", {**DECODE_NOISE, "seed": 7, "latents": LATENTS}),
        {
            "latent_upsampler": Part("upsampler.safetensors"),
            "vae": Part("vae.safetensors", spellings.LTX_095_VAE, BF16, "vae."),
        },
    ),
}


def write_case(folder, model, call, parts):
    """`dequantised` is a whole model. `model` lacks the weights that the files hold."""
    whole = folder / "dequantised"
    twins.write_twin(model, whole)
    shutil.copytree(whole, folder / "model")
    files = defaultdict(dict)
    for component, part in parts.items():
        (weights,) = (whole / component).glob("*.safetensors")
        (folder / "model" / component / weights.name).unlink()
        own = {name: x.float() for name, x in load_file(weights).items()}
        stored, meant = part.form(part.spelling.spell(own))
        dequantised = part.spelling.read_back(meant, own)
        part.spelling.prove(meant, dequantised)
        files[part.file] |= under(part.prefix, stored)
        weights.unlink()  # it is still mapped
        save_file(dequantised, weights, {"format": "pt"})
    for name, tensors in files.items():
        write_file(folder / name, tensors)

    class_name, request = call
    (folder / "inputs").symlink_to("../../inputs")
    pipeline = in_diffusers.load_pipeline(class_name, whole, request)
    results = generate(pipeline, in_diffusers.open_inputs(request, folder))
    save_file(results, folder / "expected.safetensors")
    table = {component: part.file for component, part in parts.items()}
    (folder / "files.toml").write_text(toml_line("model.files", table))
    (folder / "request.toml").write_text(request_table(request, "out/result.safetensors"))


def write_faults(folder):
    """Files that the Flux case must refuse as its transformer, and one for Qwen-Image's."""
    flux = {name: x.float() for name, x in load_file(folder / "flux/flux.safetensors").items()}
    layer = "double_blocks.1.img_attn.qkv"
    weight = flux[layer + ".weight"]
    rare = random_blocks(Type.IQ4_NL, weight.shape).view(len(weight), -1).numpy()
    qwen = load_file(folder / "qwen_fp8/qwen.safetensors")
    faults = {
        "extra": {**flux, "double_blocks.0.ip_adapter.weight": torch.ones(4, 4)},
        "missing": {name: x for name, x in flux.items() if name != "img_in.bias"},
        "misshapen": {**flux, layer + ".weight": weight[3:]},
        "adapter": {
            f"diffusion_model.{layer}.lora_A.weight": weight[:4].clone(),
            f"diffusion_model.{layer}.lora_B.weight": weight[:, :4],
        },
        "rare_type": {
            **gguf_types(Type.Q8_0)(flux)[0],
            layer + ".weight": Blocks(rare, Type.IQ4_NL, weight.shape),
        },
        "rare_format": {
            **flux,
            **weight_scale("int8_tensorwise")({layer + ".weight": weight})[0],
            layer + ".weight": (weight * 127).to(torch.int8),
        },
        "stray_scale": {**flux, "double_blocks.7.img_attn.qkv.scale_weight": torch.ones(1)},
        "marked_qwen": {**qwen, IN_CHECKPOINT + "__index_timestep_zero__": torch.zeros(0)},
    }
    (folder / "faults").mkdir()
    for name, tensors in faults.items():
        write_file(folder / "faults" / name, tensors)
    for name, is_zip in (("zip_pickle", True), ("old_pickle", False)):
        torch.save({layer: weight}, folder / "faults" / name, _use_new_zipfile_serialization=is_zip)


def write_packings(folder):
    """Random blocks of each type, with steps of either sign, down to denormals and zero."""
    torch.manual_seed(0)
    shape = torch.Size((37, 768))
    tensors = {}
    for kind in HALVES_AT:
        blocks = random_blocks(kind, shape)
        halves = torch.randn(len(blocks), 2) * 2.0 ** torch.randint(-26, -3, (len(blocks), 1))
        data = with_halves(blocks, kind, halves).reshape(shape[0], -1)
        tensors[f"{kind.name}.bytes"] = torch.tensor(data).float()  # weft reads no integers
        tensors[f"{kind.name}.values"] = Blocks(data, kind, shape).values()
    save_file(tensors, folder / "packings.safetensors")


def write_files(folder):
    """After write_tasks(), whose inputs it takes."""
    for name, case in CASES.items():
        write_case(folder / "files" / name, *case)
    write_faults(folder / "files")
    write_packings(folder)
