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
    processors: Mapping[str, tuple[str, Config]] = field(default_factory=dict)

    def but(self, **changes: Config) -> "Architecture":
        """The same, with other values for some keys of the named parts."""
        parts = dict(self.parts)
        for part, keys in changes.items():
            parts[part] = (parts[part][0], {**parts[part][1], **keys})
        return replace(self, parts=parts)

    def with_controlnet(self, class_name: str, **keys: object) -> "Architecture":
        """With one more ControlNet, as wide as the transformer."""
        own = {k: v for k, v in self.parts["transformer"][1].items() if k != "out_channels"}
        count = sum(part.startswith("controlnet") for part in self.parts)
        name = f"controlnet_{count + 1}" if count else "controlnet"
        return replace(self, parts={**self.parts, name: (class_name, {**own, **keys})})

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
WAN_I2V_A14B = replace(
    WAN_A14B, pipeline="WanImageToVideoPipeline", index={"boundary_ratio": 0.9}
).with_experts(in_channels=36)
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

FLUX_FILL = replace(FLUX, pipeline="FluxFillPipeline").but(
    transformer={"in_channels": 384, "out_channels": 64}
)
FLUX_KONTEXT = replace(FLUX, pipeline="FluxKontextPipeline")

QWEN_VISION: Config = {"hidden_size": 1280, "out_hidden_size": 3584}
QWEN_EDIT = replace(
    QWEN_IMAGE,
    pipeline="QwenImageEditPipeline",
    processors={"processor": ("Qwen2VLProcessor", {"min_pixels": 3136, "max_pixels": 12845056})},
).but(text_encoder={"vision_config": QWEN_VISION})
QWEN_EDIT_PLUS = replace(QWEN_EDIT, pipeline="QwenImageEditPlusPipeline")

CLIP_HUGE: Config = {
    "hidden_size": 1280,
    "intermediate_size": 5120,
    "num_attention_heads": 16,
    "num_hidden_layers": 32,
    "patch_size": 14,
    "hidden_act": "gelu",
}
WAN_I2V = replace(
    WAN_14B,
    pipeline="WanImageToVideoPipeline",
    parts={**WAN_14B.parts, "image_encoder": ("CLIPVisionModelWithProjection", CLIP_HUGE)},
    processors={
        "image_processor": (
            "CLIPImageProcessor",
            {"size": {"height": 224, "width": 224}, "do_center_crop": False},
        )
    },
).but(transformer={"in_channels": 36, "image_dim": 1280, "added_kv_proj_dim": 5120})
# With the processor's defaults, which cut out the middle.
WAN_FLF = replace(WAN_I2V, processors={"image_processor": ("CLIPImageProcessor", {})}).but(
    transformer={"pos_embed_seq_len": 514}
)
WAN_VACE = replace(
    WAN_1_3B,
    pipeline="WanVACEPipeline",
    parts={
        **WAN_1_3B.parts,
        "transformer": ("WanVACETransformer3DModel", WAN_1_3B.parts["transformer"][1]),
    },
).but(transformer={"vace_layers": list(range(0, 30, 2))})

LTX_UPSAMPLER = Architecture(
    "LTXLatentUpsamplePipeline",
    {"vae": LTX_0_9_5.parts["vae"], "latent_upsampler": ("LTXLatentUpsamplerModel", {})},
    {},
)

PIXART_SIGMA = Architecture(
    "PixArtSigmaPipeline",
    {
        "transformer": (
            "PixArtTransformer2DModel",
            {
                "caption_channels": 4096,
                "interpolation_scale": 2,
                "use_additional_conditions": False,
            },
        ),
        "text_encoder": ("T5EncoderModel", T5_XXL),
        "vae": FLUX.parts["vae"],
        "scheduler": ("DPMSolverMultistepScheduler", {}),
    },
    {"tokenizer": ("T5Tokenizer", "t5")},
).but(
    vae={
        "latent_channels": 4,
        "scaling_factor": 0.13025,
        "shift_factor": None,
        "use_quant_conv": True,
        "use_post_quant_conv": True,
    }
)

MODELS = {
    "flux": FLUX,
    "flux-fill": FLUX_FILL,
    "flux-kontext": FLUX_KONTEXT,
    "qwen-image": QWEN_IMAGE,
    "qwen-image-edit": QWEN_EDIT,
    "qwen-image-edit-plus": QWEN_EDIT_PLUS,
    "wan-1.3b": WAN_1_3B,
    "wan-14b": WAN_14B,
    "wan-i2v": WAN_I2V,
    "wan-flf": WAN_FLF,
    "wan-vace": WAN_VACE,
    "wan-a14b": WAN_A14B,
    "wan-i2v-a14b": WAN_I2V_A14B,
    "wan-ti2v": WAN_TI2V,
    "ltx-0.9.0": LTX_0_9_0,
    "ltx-0.9.5": LTX_0_9_5,
    "ltx-upsampler": LTX_UPSAMPLER,
}
