"""Twins that are small enough to run in a test. Their sizes divide unevenly where they can."""

from dataclasses import replace

import architectures as models


def small(model, heads, head_size, **keys):
    narrow = models.with_narrow_vae(models.with_small_encoders(model))
    return models.with_heads(narrow, heads, head_size, num_layers=2, **keys)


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


def wide(model):
    return models.with_small_encoders(models.shallow(model))


TRUE_WIDTH_FLUX = models.with_narrow_vae(wide(models.FLUX))
TRUE_WIDTH_VIDEO = {
    "wan": wide(models.WAN_1_3B),
    "ltx": models.with_narrow_vae(wide(models.LTX_0_9_5)),
}
