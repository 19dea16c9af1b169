"""Twins that are small enough to run in a test. Their sizes divide unevenly where they can."""

from dataclasses import replace

import architectures as models

CLIP = {
    "vocab_size": 600,
    "hidden_size": 32,
    "intermediate_size": 40,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
}
T5 = {"vocab_size": 128, "d_model": 48, "d_ff": 72, "d_kv": 8, "num_heads": 3, "num_layers": 2}
UMT5 = {**T5, "vocab_size": 512}


def heads(count, size):
    return {"num_attention_heads": count, "attention_head_dim": size}


def with_small_flux_parts(model):
    return model.but(
        transformer={"joint_attention_dim": 48, "pooled_projection_dim": 32},
        text_encoder=CLIP,
        text_encoder_2=T5,
        vae={"block_out_channels": (8, 16, 24, 24), "norm_num_groups": 4},
    )


FLUX = with_small_flux_parts(models.FLUX).but(transformer={"num_layers": 2, "num_single_layers": 3})
DEV = FLUX.but(transformer={**heads(4, 32), "axes_dims_rope": (8, 12, 12)})
SCHNELL = FLUX.but(
    transformer={**heads(3, 14), "axes_dims_rope": (2, 6, 6), "guidance_embeds": False},
    vae={"use_post_quant_conv": True, "use_quant_conv": True},
    scheduler={"shift": 1.0, "use_dynamic_shifting": False},
)

QWEN_LANGUAGE = {
    **models.QWEN_LANGUAGE,
    "vocab_size": 600,
    "hidden_size": 48,
    "intermediate_size": 72,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "num_hidden_layers": 2,
    "rope_parameters": {**models.QWEN_LANGUAGE["rope_parameters"], "mrope_section": [2, 1, 1]},
}
QWEN = models.QWEN_IMAGE.but(
    transformer={
        **heads(3, 16),
        "axes_dims_rope": (4, 6, 6),
        "num_layers": 2,
        "joint_attention_dim": 48,
    },
    text_encoder={"text_config": QWEN_LANGUAGE},
    vae={"base_dim": 6},
)


def small_wan(model, shape, **vae):
    expert = {**shape, "num_layers": 2, "ffn_dim": 88, "text_dim": 48}
    experts = {part: expert for part in model.parts if part.startswith("transformer")}
    return model.but(text_encoder=UMT5, vae={"base_dim": 8, **vae}, **experts)


def small_ltx(model, shape, **vae):
    width = shape["num_attention_heads"] * shape["attention_head_dim"]
    transformer = {**shape, "num_layers": 2, "caption_channels": 48, "cross_attention_dim": width}
    return model.but(transformer=transformer, text_encoder=T5, vae=vae)


LTX_090_VAE = {
    "block_out_channels": (8,) * 4,
    "decoder_block_out_channels": (8, 12, 24, 24),
    "decoder_layers_per_block": (2, 1, 1, 1, 2),
}
LTX_095_VAE = {
    "block_out_channels": (8,) * 5,
    "decoder_block_out_channels": (16, 32, 64),
    "decoder_layers_per_block": (1, 2, 1, 2),
}
LTX_095 = small_ltx(models.LTX_0_9_5, heads(4, 16), **LTX_095_VAE)

OTHER_FAMILIES = {
    "qwen": QWEN,
    "wan21": small_wan(models.WAN_1_3B, heads(3, 14)),
    "wan14b": small_wan(models.WAN_14B, heads(5, 32)),
    "wan22": small_wan(models.WAN_A14B, heads(4, 16)),
    "ti2v": small_wan(models.WAN_TI2V, heads(3, 24), decoder_base_dim=8),
    "ltx090": small_ltx(models.LTX_0_9_0, heads(3, 14), **LTX_090_VAE),
    "ltx095": LTX_095,
    "ltx097": replace(LTX_095, pipeline="LTXConditionPipeline"),
    # The options that only some folders use.
    "ltx_noisy": LTX_095.but(
        vae={"decoder_inject_noise": (True, True, False, True), "decoder_causal": True}
    ),
    "wan_euler": replace(
        (wan := small_wan(models.WAN_1_3B, {**heads(2, 12), "cross_attn_norm": False})),
        parts={**wan.parts, "scheduler": (models.EULER, {"shift": 5.0})},
    ),
}

TRUE_WIDTH_FLUX = with_small_flux_parts(models.shallow(models.FLUX))
TRUE_WIDTH_VIDEO = {
    "wan": models.shallow(models.WAN_1_3B).but(transformer={"text_dim": 48}, text_encoder=UMT5),
    "ltx": small_ltx(models.LTX_0_9_5, heads(32, 64), **LTX_095_VAE),
}
