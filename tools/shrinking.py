"""Ways to make a twin cheaper than its model."""

from dataclasses import replace

from architectures import QWEN_LANGUAGE, QWEN_VISION, Architecture, Config


def shallow(model: Architecture) -> Architecture:
    """The true widths, with two blocks (for Flux, three) and two layers of the large encoder."""
    if "transformer" not in model.parts:
        return model
    two: Config = {"num_layers": 2}
    if model.pipeline.startswith("Flux"):
        return model.but(transformer={"num_layers": 1, "num_single_layers": 2}, text_encoder_2=two)
    few_words: Config = {"vocab_size": 1024}
    encoder = {**two, **few_words}
    if model.pipeline.startswith("Qwen"):
        encoder = {"text_config": {**QWEN_LANGUAGE, "num_hidden_layers": 2, **few_words}}
    if "processor" in model.processors:
        encoder["vision_config"] = {**QWEN_VISION, "depth": 2, "fullatt_block_indexes": [1]}
    if "image_encoder" in model.parts:
        model = model.but(image_encoder={"num_hidden_layers": 3})
    if "vace_layers" in model.parts["transformer"][1]:
        model = model.with_experts(vace_layers=[0])
    return model.with_experts(**two).but(text_encoder=encoder)


def with_shallow_encoders(model: Architecture) -> Architecture:
    """The transformers keep their depth."""
    whole = {name: part for name, part in model.parts.items() if name.startswith("transformer")}
    return replace(model, parts={**shallow(model).parts, **whole})


def with_narrow_vae(model: Architecture) -> Architecture:
    """The same sizes of latents and pixels, from a VAE that costs next to nothing."""
    class_name, config = model.parts["vae"]
    if class_name == "AutoencoderKL":
        return model.but(vae={"block_out_channels": (8, 16, 24, 24), "norm_num_groups": 4})
    if class_name == "AutoencoderKLLTXVideo":
        timed = config.get("timestep_conditioning")
        return model.but(
            vae={
                "block_out_channels": (8, 16, 16, 32, 64) if timed else (8, 12, 16, 16),
                "layers_per_block": (1, 2, 1, 1, 2),
                "decoder_block_out_channels": (16, 32, 64) if timed else (8, 12, 24, 24),
                "decoder_layers_per_block": (1, 2, 1, 2) if timed else (2, 1, 1, 1, 2),
            }
        )
    return model.but(vae={key: 8 for key in ("base_dim", *({"decoder_base_dim"} & set(config)))})


def with_small_encoders(model: Architecture) -> Architecture:
    """Text encoders that cost next to nothing, and transformers that fit them."""
    t5 = {"vocab_size": 128, "d_model": 48, "d_ff": 72, "d_kv": 8, "num_heads": 3, "num_layers": 2}
    narrow = {"vocab_size": 600, "intermediate_size": 40, "num_hidden_layers": 2}
    if model.pipeline.startswith("Flux"):
        return model.but(
            transformer={"joint_attention_dim": 48, "pooled_projection_dim": 32},
            text_encoder={**narrow, "hidden_size": 32, "num_attention_heads": 4},
            text_encoder_2=t5,
        )
    if model.pipeline.startswith("Qwen"):
        rope = {**QWEN_LANGUAGE["rope_parameters"], "mrope_section": [2, 1, 1]}
        heads = {"hidden_size": 48, "num_attention_heads": 6, "num_key_value_heads": 2}
        language = {**QWEN_LANGUAGE, **narrow, **heads, "rope_parameters": rope}
        tower = {"hidden_size": 32, "intermediate_size": 40, "num_heads": 2, "out_hidden_size": 48}
        vision = {**tower, "depth": 3, "fullatt_block_indexes": [1]}
        return model.but(
            transformer={"joint_attention_dim": 48},
            text_encoder={"text_config": language, "vision_config": vision},
        )
    if "image_encoder" in model.parts:
        eyes = {"hidden_size": 24, "intermediate_size": 40, "num_attention_heads": 3}
        model = model.with_experts(image_dim=24).but(image_encoder={**eyes, "num_hidden_layers": 3})
    if model.pipeline.startswith("Wan"):
        return model.with_experts(text_dim=48).but(text_encoder={**t5, "vocab_size": 512})
    return model.but(transformer={"caption_channels": 48}, text_encoder=t5)


def with_heads(model: Architecture, count: int, size: int, **keys: object) -> Architecture:
    """Another width for the transformers."""
    keys |= {"num_attention_heads": count, "attention_head_dim": size}
    if model.pipeline.startswith(("Flux", "Qwen")):
        spatial = 2 * round(size * 3 / 16)
        keys["axes_dims_rope"] = (size - 2 * spatial, spatial, spatial)
    elif model.pipeline.startswith("Wan"):
        keys["ffn_dim"] = 88
        if "image_encoder" in model.parts:
            keys["added_kv_proj_dim"] = count * size
    else:
        keys["cross_attention_dim"] = count * size
    return model.with_experts(**keys)


def vae_alone(model: Architecture) -> Architecture:
    """The true VAE, among other parts that cost next to nothing."""
    return with_heads(with_small_encoders(shallow(model)), 1, 16)
