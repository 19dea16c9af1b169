"""Twins that are small enough to run in a test. Their sizes divide unevenly where they can."""

from dataclasses import replace

import architectures as models
import shrinking


def small(model, heads, head_size, **keys):
    narrow = shrinking.with_narrow_vae(shrinking.with_small_encoders(model))
    return shrinking.with_heads(narrow, heads, head_size, num_layers=2, **keys)


DEV = small(models.FLUX, 4, 32, num_single_layers=3)
SCHNELL = small(models.FLUX, 3, 14, num_single_layers=3, guidance_embeds=False).but(
    vae={"use_post_quant_conv": True, "use_quant_conv": True},
    scheduler={"shift": 1.0, "use_dynamic_shifting": False},
)
LTX_095 = small(models.LTX_0_9_5, 4, 16)
PLAIN_WAN = small(models.WAN_1_3B, 2, 12, cross_attn_norm=False)

OTHER_FAMILIES = {
    "qwen": small(models.QWEN_IMAGE, 3, 16),
    "wan21": small(models.WAN_1_3B, 3, 14),
    "wan14b": small(models.WAN_14B, 5, 32),
    "wan22": small(models.WAN_A14B, 4, 16),
    "ti2v": small(models.WAN_TI2V, 3, 24),
    "ltx090": small(models.LTX_0_9_0, 3, 14),
    "ltx095": LTX_095,
    "ltx097": replace(LTX_095, pipeline="LTXConditionPipeline"),
    # The options that only some folders use.
    "ltx_noisy": LTX_095.but(
        vae={"decoder_inject_noise": (True, True, False, True), "decoder_causal": True}
    ),
    "wan_euler": replace(
        PLAIN_WAN, parts={**PLAIN_WAN.parts, "scheduler": (models.EULER, {"shift": 5.0})}
    ),
}

# Deep enough for the rules by which residuals land to differ.
DEEP_DEV = DEV.but(transformer={"num_layers": 5})
FLUX_NET = "FluxControlNetModel"
UNION = {"num_layers": 2, "num_single_layers": 2, "num_mode": 4}
HINT = {"conditioning_embedding_channels": 16, "patch_size": 2}
FOR_TASKS = {
    "canny": DEEP_DEV.with_controlnet(FLUX_NET, num_layers=2, num_single_layers=0),
    "union": DEEP_DEV.with_controlnet(FLUX_NET, **UNION).with_controlnet(FLUX_NET, **UNION),
    "hint": DEEP_DEV.with_controlnet(FLUX_NET, num_layers=2, num_single_layers=0, **HINT),
    "fill": small(models.FLUX_FILL, 3, 16, num_single_layers=1),
    "kontext": small(models.FLUX_KONTEXT, 3, 16, num_single_layers=1),
    "qwen_control": OTHER_FAMILIES["qwen"]
    .but(transformer={"num_layers": 3})
    .with_controlnet("QwenImageControlNetModel", num_layers=2),
    "edit": small(models.QWEN_EDIT, 2, 16),
    "edit_plus": small(models.QWEN_EDIT_PLUS, 2, 16, zero_cond_t=True),
    "wan_i2v": small(models.WAN_I2V_A14B, 3, 16),
    "wan21_i2v": small(models.WAN_I2V, 3, 16),
    "wan_flf": small(models.WAN_FLF, 2, 12),
    "vace": small(models.WAN_VACE, 3, 16).with_experts(num_layers=3, vace_layers=[0, 2]),
    "upsampler": shrinking.with_narrow_vae(models.LTX_UPSAMPLER).but(
        latent_upsampler={"mid_channels": 64, "num_blocks_per_stage": 2}
    ),
}


# Deep enough to have first, middle and last blocks.
FOR_CACHE = {
    "flux": DEV,
    "qwen": OTHER_FAMILIES["qwen"].but(transformer={"num_layers": 4}),
    "wan": OTHER_FAMILIES["wan21"].with_experts(num_layers=4),
    "experts": OTHER_FAMILIES["wan22"].with_experts(num_layers=3),
    "ltx": LTX_095.but(transformer={"num_layers": 3}),
    "control": FOR_TASKS["qwen_control"].but(transformer={"num_layers": 4}),
    "vace": FOR_TASKS["vace"],
}

# GGUF's blocks hold 32 values, and those of its K-quants 256.
FOR_K_QUANTS = small(models.FLUX, 4, 64, num_single_layers=1).but(
    transformer={"joint_attention_dim": 256},
    text_encoder_2={"d_model": 256, "d_ff": 512, "num_heads": 32},
)
WAN_FOR_BLOCKS = (
    OTHER_FAMILIES["wan22"]
    .with_experts(text_dim=64, ffn_dim=96)
    .but(text_encoder={"d_model": 64, "d_ff": 96, "num_heads": 4})
)
NARROW_QWEN = small(models.QWEN_IMAGE, 4, 16, joint_attention_dim=64)
QWEN_FOR_BLOCKS = NARROW_QWEN.but(
    text_encoder={
        "text_config": {
            **NARROW_QWEN.parts["text_encoder"][1]["text_config"],
            "hidden_size": 64,
            "intermediate_size": 96,
            "num_attention_heads": 8,
        }
    }
)


def wide(model):
    return shrinking.with_small_encoders(shrinking.shallow(model))


TRUE_WIDTH_FLUX = shrinking.with_narrow_vae(wide(models.FLUX))
TRUE_WIDTH_VIDEO = {
    "wan": wide(models.WAN_1_3B),
    "ltx": shrinking.with_narrow_vae(wide(models.LTX_0_9_5)),
}
