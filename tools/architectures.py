"""The published models' numbers, where they differ from their classes' defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

Config = Mapping[str, Any]


@dataclass(frozen=True)
class Architecture:
    pipeline: str
    parts: Mapping[str, tuple[str, Config]]  # the class and the config of each
    tokenizers: Mapping[str, tuple[str, str]]  # the class, and the vocabulary that it imitates
    index: Config = field(default_factory=dict)
    stored_as: str = "bfloat16"

    def but(self, **changes: Config) -> "Architecture":
        """The same, with other values for some keys of the named parts."""
        parts = dict(self.parts)
        for part, keys in changes.items():
            parts[part] = (parts[part][0], {**parts[part][1], **keys})
        return replace(self, parts=parts)

    def with_experts(self, **keys: object) -> "Architecture":
        return self.but(**{part: keys for part in self.parts if part.startswith("transformer")})


EULER = "FlowMatchEulerDiscreteScheduler"
T5_XXL: Config = {
    "d_model": 4096,
    "d_ff": 10240,
    "num_heads": 64,
    "num_layers": 24,
    "feed_forward_proj": "gated-gelu",
}

FLUX = Architecture(
    "FluxPipeline",
    {
        "transformer": ("FluxTransformer2DModel", {"guidance_embeds": True}),
        "vae": (
            "AutoencoderKL",
            {
                "down_block_types": ("DownEncoderBlock2D",) * 4,
                "up_block_types": ("UpDecoderBlock2D",) * 4,
                "block_out_channels": (128, 256, 512, 512),
                "layers_per_block": 2,
                "latent_channels": 16,
                "sample_size": 1024,
                "scaling_factor": 0.3611,
                "shift_factor": 0.1159,
                "use_quant_conv": False,
                "use_post_quant_conv": False,
            },
        ),
        "text_encoder": (
            "CLIPTextModel",
            {
                "hidden_size": 768,
                "intermediate_size": 3072,
                "num_attention_heads": 12,
                "bos_token_id": 0,
                "eos_token_id": 2,
            },
        ),
        "text_encoder_2": ("T5EncoderModel", T5_XXL),
        "scheduler": (EULER, {"shift": 3.0, "use_dynamic_shifting": True}),
    },
    {"tokenizer": ("CLIPTokenizer", "clip"), "tokenizer_2": ("T5TokenizerFast", "t5")},
)

QWEN_LANGUAGE: Config = {
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
    "num_hidden_layers": 28,
    "rms_norm_eps": 1e-6,
    "rope_parameters": {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]},
}
QWEN_IMAGE = Architecture(
    "QwenImagePipeline",
    {
        "transformer": ("QwenImageTransformer2DModel", {}),
        "vae": ("AutoencoderKLQwenImage", {}),
        "text_encoder": (
            "Qwen2_5_VLForConditionalGeneration",
            # No text reaches the vision tower, so twins have a token one.
            {
                "text_config": QWEN_LANGUAGE,
                "vision_config": {
                    "depth": 1,
                    "hidden_size": 32,
                    "intermediate_size": 32,
                    "num_heads": 2,
                    "out_hidden_size": 32,
                },
            },
        ),
        "scheduler": (
            EULER,
            {
                "use_dynamic_shifting": True,
                "max_image_seq_len": 8192,
                "max_shift": 0.9,
                "shift_terminal": 0.02,
            },
        ),
    },
    {"tokenizer": ("Qwen2Tokenizer", "qwen")},
)

WAN_14B = Architecture(
    "WanPipeline",
    {
        "transformer": ("WanTransformer3DModel", {}),
        "vae": ("AutoencoderKLWan", {}),
        "text_encoder": ("UMT5EncoderModel", {**T5_XXL, "vocab_size": 256384}),
        "scheduler": (
            "UniPCMultistepScheduler",
            {"prediction_type": "flow_prediction", "use_flow_sigmas": True, "flow_shift": 3.0},
        ),
    },
    {"tokenizer": ("T5TokenizerFast", "umt5")},
    stored_as="float32",
)
WAN_1_3B = WAN_14B.but(transformer={"num_attention_heads": 12, "ffn_dim": 8960, "num_layers": 30})
WAN_A14B = replace(
    WAN_14B,
    parts={**WAN_14B.parts, "transformer_2": WAN_14B.parts["transformer"]},
    index={"boundary_ratio": 0.875},
)
WAN_TI2V = replace(WAN_14B, index={"expand_timesteps": True, "transformer_2": [None, None]}).but(
    transformer={
        "num_attention_heads": 24,
        "ffn_dim": 14336,
        "num_layers": 30,
        "in_channels": 48,
        "out_channels": 48,
    },
    vae={
        "base_dim": 160,
        "decoder_base_dim": 256,
        "z_dim": 48,
        "is_residual": True,
        "in_channels": 12,
        "out_channels": 12,
        "patch_size": 2,
        "scale_factor_spatial": 16,
        # Like the weights, these statistics are stand-ins.
        "latents_mean": [(i % 7 - 3) / 10 for i in range(48)],
        "latents_std": [0.4 + i % 5 / 5 for i in range(48)],
    },
    scheduler={"flow_shift": 5.0},
)

LTX_0_9_0 = Architecture(
    "LTXPipeline",
    {
        "transformer": ("LTXVideoTransformer3DModel", {}),
        "vae": ("AutoencoderKLLTXVideo", {}),
        "text_encoder": ("T5EncoderModel", T5_XXL),
        "scheduler": (
            EULER,
            {
                "use_dynamic_shifting": True,
                "base_image_seq_len": 1024,
                "base_shift": 0.95,
                "max_shift": 2.05,
                "shift_terminal": 0.1,
            },
        ),
    },
    {"tokenizer": ("T5Tokenizer", "t5")},
    stored_as="float32",
)
LTX_0_9_5 = replace(
    LTX_0_9_0, parts={**LTX_0_9_0.parts, "scheduler": (EULER, {})}, stored_as="bfloat16"
).but(
    vae={
        "block_out_channels": (128, 256, 512, 1024, 2048),
        "down_block_types": ("LTXVideo095DownBlock3D",) * 4,
        "downsample_type": ("spatial", "temporal", "spatiotemporal", "spatiotemporal"),
        "layers_per_block": (4, 6, 6, 2, 2),
        "spatio_temporal_scaling": (True,) * 4,
        "decoder_block_out_channels": (256, 512, 1024),
        "decoder_layers_per_block": (5,) * 4,
        "decoder_spatio_temporal_scaling": (True,) * 3,
        "decoder_inject_noise": (False,) * 4,
        "upsample_factor": (2,) * 3,
        "upsample_residual": (True,) * 3,
        "timestep_conditioning": True,
        "spatial_compression_ratio": 32,
        "temporal_compression_ratio": 8,
    }
)

MODELS = {
    "flux": FLUX,
    "qwen-image": QWEN_IMAGE,
    "wan-1.3b": WAN_1_3B,
    "wan-14b": WAN_14B,
    "wan-a14b": WAN_A14B,
    "wan-ti2v": WAN_TI2V,
    "ltx-0.9.0": LTX_0_9_0,
    "ltx-0.9.5": LTX_0_9_5,
}


def shallow(model: Architecture) -> Architecture:
    """The true widths, with two blocks (for Flux, three) and two layers of the large encoder."""
    two: Config = {"num_layers": 2}
    if model.pipeline == FLUX.pipeline:
        return model.but(transformer={"num_layers": 1, "num_single_layers": 2}, text_encoder_2=two)
    few_words: Config = {"vocab_size": 1024}
    encoder = {**two, **few_words}
    if model.pipeline == QWEN_IMAGE.pipeline:
        encoder = {"text_config": {**QWEN_LANGUAGE, "num_hidden_layers": 2, **few_words}}
    return model.with_experts(**two).but(text_encoder=encoder)


def with_narrow_vae(model: Architecture) -> Architecture:
    """The same sizes of latents and pixels, from a VAE that costs next to nothing."""
    class_name, config = model.parts["vae"]
    if class_name == "AutoencoderKL":
        return model.but(vae={"block_out_channels": (8, 16, 24, 24), "norm_num_groups": 4})
    if class_name == "AutoencoderKLLTXVideo":
        timed = config.get("timestep_conditioning")
        return model.but(
            vae={
                "block_out_channels": (8,) * (5 if timed else 4),
                "decoder_block_out_channels": (16, 32, 64) if timed else (8, 12, 24, 24),
                "decoder_layers_per_block": (1, 2, 1, 2) if timed else (2, 1, 1, 1, 2),
            }
        )
    return model.but(vae={key: 8 for key in ("base_dim", *({"decoder_base_dim"} & set(config)))})


def with_small_encoders(model: Architecture) -> Architecture:
    """Text encoders that cost next to nothing, and transformers that fit them."""
    t5 = {"vocab_size": 128, "d_model": 48, "d_ff": 72, "d_kv": 8, "num_heads": 3, "num_layers": 2}
    narrow = {"vocab_size": 600, "intermediate_size": 40, "num_hidden_layers": 2}
    if model.pipeline == FLUX.pipeline:
        return model.but(
            transformer={"joint_attention_dim": 48, "pooled_projection_dim": 32},
            text_encoder={**narrow, "hidden_size": 32, "num_attention_heads": 4},
            text_encoder_2=t5,
        )
    if model.pipeline == QWEN_IMAGE.pipeline:
        rope = {**QWEN_LANGUAGE["rope_parameters"], "mrope_section": [2, 1, 1]}
        heads = {"hidden_size": 48, "num_attention_heads": 6, "num_key_value_heads": 2}
        language = {**QWEN_LANGUAGE, **narrow, **heads, "rope_parameters": rope}
        return model.but(
            transformer={"joint_attention_dim": 48}, text_encoder={"text_config": language}
        )
    if model.pipeline == WAN_14B.pipeline:
        return model.with_experts(text_dim=48).but(text_encoder={**t5, "vocab_size": 512})
    return model.but(transformer={"caption_channels": 48}, text_encoder=t5)


def with_heads(model: Architecture, count: int, size: int, **keys: object) -> Architecture:
    """Another width for the transformers."""
    keys |= {"num_attention_heads": count, "attention_head_dim": size}
    if model.pipeline in (FLUX.pipeline, QWEN_IMAGE.pipeline):
        spatial = 2 * round(size * 3 / 16)
        keys["axes_dims_rope"] = (size - 2 * spatial, spatial, spatial)
    elif model.pipeline == WAN_14B.pipeline:
        keys["ffn_dim"] = 88
    else:
        keys["cross_attention_dim"] = count * size
    return model.with_experts(**keys)


def vae_alone(model: Architecture) -> Architecture:
    """The true VAE, among other parts that cost next to nothing."""
    return with_heads(with_small_encoders(shallow(model)), 1, 16)
