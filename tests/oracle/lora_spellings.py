"""An adapter in each spelling that trainers and extractors write, for each family's twin."""

import copy
import json

import peft
import torch

from lora_files import (
    KOHYA,
    PEFT,
    Adapter,
    ModelAdapter,
    Part,
    PeftFolder,
    SpeltAdapter,
    differences,
    extracted,
    factors,
    shapes_of,
)
from spellings import FLUX, LTX, WAN

ALL = "."
ALPHA = torch.tensor(2.0, dtype=torch.float16)
COMFY = "diffusion_model."
NAMED_PEFT = {**PEFT, "down": "lora_A.default.weight", "up": "lora_B.default.weight"}
CLIP_LAYERS = r"_proj|\.fc"


def clip_shapes(pipeline):
    return {f"text_model.{name}": x for name, x in shapes_of(pipeline.text_encoder).items()}


def random_config(model, **keys):
    linears = [name for name, layer in model.named_modules() if isinstance(layer, torch.nn.Linear)]
    return peft.LoraConfig(target_modules=linears, init_lora_weights=False, **keys)


def saved_by_diffusers(path, pipeline, **keys_by_component):
    saved = {}
    for component, keys in keys_by_component.items():
        model = copy.deepcopy(getattr(pipeline, component))
        config = random_config(model, **keys)
        peft.inject_adapter_in_model(config, model)
        saved[f"{component}_lora_layers"] = peft.get_peft_model_state_dict(model)
        saved[f"{component}_lora_adapter_metadata"] = config.to_dict()
    pipeline.save_lora_weights(path, **saved)
    return Adapter(path)


def saved_by_peft(path, transformer, **keys):
    model = peft.get_peft_model(copy.deepcopy(transformer), random_config(transformer, **keys))
    model.save_pretrained(path, save_embedding_layers=False)
    return PeftFolder(path)


def saved_by_the_model(path, transformer, **keys):
    model = copy.deepcopy(transformer)
    model.add_adapter(random_config(model, **keys))
    model.save_lora_adapter(path)
    return ModelAdapter(path)


def xlabs_shapes(model):
    width = model.inner_dim
    layers = {}
    for block in range(model.config.num_layers):
        for stream in (1, 2):
            layers[f"double_blocks.{block}.processor.qkv_lora{stream}"] = (3 * width, width)
            layers[f"double_blocks.{block}.processor.proj_lora{stream}"] = (width, width)
    for block in range(model.config.num_single_layers):
        layers[f"single_blocks.{block}.processor.qkv_lora"] = (3 * width, width)
        layers[f"single_blocks.{block}.processor.proj_lora"] = (width, 5 * width)
    return {f"{name}.weight": shape for name, shape in layers.items()}


def kohya_for_flux(path, pipeline):
    published = shapes_of(pipeline.transformer, FLUX)
    changes = factors(published, alpha=ALPHA)
    # Trained as three adapters, and stored as one whose other blocks are zero.
    split = factors(published, "0.img_attn.qkv", ranks=[6], alpha=torch.tensor([3.0]))
    for change in split.values():
        change["up"] = torch.block_diag(*change["up"][:, :2].chunk(3))
    del changes["single_blocks.0.linear1.weight"]["alpha"]
    t5 = factors(shapes_of(pipeline.text_encoder_2), r"Attention\.\w\.|Dense", alpha=ALPHA)
    return SpeltAdapter(
        path,
        Part("lora_unet_", changes | split, spelling=FLUX, dropped=r"^(?!\w+_blocks)"),
        Part(
            "lora_te1_",
            factors(clip_shapes(pipeline), CLIP_LAYERS, alpha=ALPHA),
            component="text_encoder",
        ),
        Part("lora_te3_", t5, component="text_encoder_2", dropped=ALL),
        metadata={"ss_network_alpha": "2", "ss_network_dim": "4"},
    )


def comfy_for_flux(path, pipeline):
    published = shapes_of(pipeline.transformer, FLUX)
    clip = "text_encoders.clip_l.transformer."
    unused = {"lora_down": (4, 32), "lora_up": (32, 4)}
    return SpeltAdapter(
        path,
        Part(
            COMFY,
            extracted(published, "^(?!.*blocks.1.(img_attn.qkv|linear1|txt_mlp.2))"),
            spelling=FLUX,
            dropped=r"^(?!\w+_blocks)|bias|scale|blocks.1.(img_attn.qkv|linear1|txt_mlp.2)",
        ),
        Part(
            clip,
            {k: v for k, v in extracted(clip_shapes(pipeline)).items() if "token_emb" not in k},
            component="text_encoder",
            dropped="bias|norm|embedding",
        ),
        Part(
            "text_encoders.t5xxl.transformer.",
            extracted(shapes_of(pipeline.text_encoder_2)),
            component="text_encoder_2",
            dropped=ALL,
        ),
        unused={f"{clip}text_projection.{k}.weight": torch.zeros(v) for k, v in unused.items()},
    )


def alpha_in_four_places(folder, transformer):
    """One adapter of rank 64 and alpha 8."""
    changes = factors(shapes_of(transformer), "attn", ranks=[64], alpha=torch.tensor(8.0))
    layers = [name.removesuffix(".weight") for name in changes]
    config = {"r": 64, "lora_alpha": 8, "target_modules": layers}

    def bare(gain=1):
        return {k: {"down": x["down"], "up": gain * x["up"]} for k, x in changes.items()}

    def write(name, prefix, tensors, **metadata):
        part = Part(prefix, tensors, PEFT)
        return SpeltAdapter(folder / name, part, dtype=torch.float32, metadata=metadata)

    peft.LoraConfig(**config).save_pretrained(folder / "alpha_in_config")
    write("alpha_in_config/adapter_model", "base_model.model.", bare())
    in_metadata = json.dumps({f"transformer.{key}": value for key, value in config.items()})
    return [
        write("alpha_in_tensors", "transformer.", changes),
        PeftFolder(folder / "alpha_in_config"),
        write("alpha_in_metadata", "transformer.", bare(), lora_adapter_metadata=in_metadata),
        # A converter that folds alpha in leaves the trainer's metadata as it was.
        write("alpha_folded", "transformer.", bare(8 / 64), ss_network_alpha="8"),
    ]


def for_flux(folder, pipeline):
    transformer = pipeline.transformer
    own, published = shapes_of(transformer), shapes_of(transformer, FLUX)
    patterns = {
        "rank_pattern": {"to_k": 2, "^proj_out": 6},
        "alpha_pattern": {r"transformer_blocks\.0\.attn\.to_k": 1, "to_[kv]": 3, "^proj_out": 9},
    }
    xlabs = {**KOHYA, "down": "down.weight", "up": "up.weight"}
    clip = factors(clip_shapes(pipeline), CLIP_LAYERS, alpha=ALPHA)
    return [
        saved_by_diffusers(
            folder / "flux_diffusers",
            pipeline,
            transformer={"r": 4, "lora_alpha": 2, "lora_bias": True, **patterns},
            text_encoder={"r": 2, "lora_alpha": 3},
        ),
        saved_by_peft(
            folder / "flux_peft", transformer, r=4, lora_alpha=2, use_rslora=True, **patterns
        ),
        kohya_for_flux(folder / "flux_kohya", pipeline),
        SpeltAdapter(
            folder / "flux_xlabs",
            Part("", factors(xlabs_shapes(transformer)), xlabs),
            dtype=torch.bfloat16,
        ),
        comfy_for_flux(folder / "flux_comfy", pipeline),
        SpeltAdapter(
            folder / "flux_onetrainer",
            Part("lora_transformer_", factors(own, "attn|embed|^proj_out|norm_out", alpha=ALPHA)),
            Part("lora_te1_", clip, component="text_encoder"),
        ),
        SpeltAdapter(
            folder / "flux_fal",
            Part(
                "base_model.model.",
                factors(published, "blocks|final_layer.linear"),
                PEFT,
                spelling=FLUX,
            ),
        ),
        *alpha_in_four_places(folder, transformer),
    ]


def for_fill(folder, pipeline):
    """Trained on a model without Fill's further input channels."""
    shapes = shapes_of(pipeline.transformer)
    shapes["x_embedder.weight"] = (pipeline.transformer.inner_dim, 64)
    return [SpeltAdapter(folder / "narrow", Part("transformer.", factors(shapes), PEFT))]


def lightning_for_qwen(path, transformer):
    changes = factors(shapes_of(transformer), "attn|mlp", alpha=torch.tensor(2))
    return SpeltAdapter(path, Part("", changes), dtype=torch.bfloat16)


def for_qwen(folder, pipeline):
    own = shapes_of(pipeline.transformer)
    language = factors(shapes_of(pipeline.text_encoder), "language_model.*_proj")
    return [
        saved_by_the_model(folder / "qwen_model", pipeline.transformer, r=4, lora_alpha=3),
        SpeltAdapter(
            folder / "qwen_diffusers",
            Part("transformer.", factors(own), PEFT),
            Part("text_encoder.", language, PEFT, component="text_encoder", dropped=ALL),
        ),
        lightning_for_qwen(folder / "qwen_lightning", pipeline.transformer),
        SpeltAdapter(folder / "qwen_kohya", Part("lora_unet_", factors(own, alpha=ALPHA))),
        SpeltAdapter(folder / "qwen_diffsynth", Part("", factors(own, "blocks"), NAMED_PEFT)),
        SpeltAdapter(folder / "qwen_comfy", Part(COMFY, factors(own, alpha=ALPHA), PEFT)),
        SpeltAdapter(folder / "qwen_extracted", Part(COMFY, extracted(own)), refused=True),
    ]


def like_lightx2v(path, published):
    changes = extracted(published, "^(?!patch_embedding|head.head)")
    dropped = r"norm|modulation|patch_embedding|img_emb.proj.[04]"
    return SpeltAdapter(path, Part(COMFY, changes, spelling=WAN, dropped=dropped))


def lightx2v_for_wan(path, transformer):
    return like_lightx2v(path, shapes_of(transformer, WAN))


def for_wan_with_pictures(folder, pipeline):
    """Its own, and those of the model that takes only text."""
    published = shapes_of(pipeline.transformer, WAN)
    of_text = {name: shape for name, shape in published.items() if "img" not in name}
    width, _, *patch = published["patch_embedding.weight"]
    of_text["patch_embedding.weight"] = (width, 16, *patch)
    kohya = Part("lora_unet_", factors(of_text, "blocks", alpha=ALPHA), spelling=WAN)
    return [
        like_lightx2v(folder / "i2v_lightx2v", published),
        like_lightx2v(folder / "t2v_lightx2v", of_text),
        SpeltAdapter(folder / "t2v_kohya", kohya),
    ]


def for_wan(folder, pipeline):
    published = shapes_of(pipeline.transformer, WAN)

    def write(name, prefix, changes, endings=KOHYA, refused=False):
        part = Part(prefix, changes, endings, spelling=WAN)
        return SpeltAdapter(folder / name, part, refused=refused)

    repacked = {**KOHYA, "modulation": "modulation.diff"}
    return [
        saved_by_diffusers(folder / "wan_diffusers", pipeline, transformer={"r": 4}),
        lightx2v_for_wan(folder / "wan_lightx2v", pipeline.transformer),
        write("wan_lightning", COMFY, factors(published, "blocks", alpha=ALPHA)),
        write("wan_comfy", COMFY, factors(published, "blocks"), PEFT),
        write("wan_extracted", COMFY, extracted(published), repacked, refused=True),
        write("wan_diffsynth", "", factors(published, "blocks"), NAMED_PEFT, refused=True),
        write("wan_fun", "lora_unet__", factors(published, "blocks", alpha=ALPHA), refused=True),
        write("wan_biases", COMFY, differences(published, "bias"), refused=True),
    ]


def for_ltx(folder, pipeline):
    published = shapes_of(pipeline.transformer, LTX)

    def write(name, prefix, changes, endings=KOHYA, refused=False):
        part = Part(prefix, changes, endings, spelling=LTX)
        return SpeltAdapter(folder / name, part, refused=refused)

    return [
        saved_by_diffusers(folder / "ltx_diffusers", pipeline, transformer={"r": 4}),
        write("ltx_comfy", COMFY, factors(published, "blocks"), PEFT),
        write("ltx_kohya", "lora_unet_", factors(published, alpha=ALPHA), refused=True),
        write("ltx_extracted", COMFY, extracted(published), refused=True),
    ]
