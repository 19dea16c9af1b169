"""How publishers and other programs name a component's tensors, and diffusers' way back."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from unittest import mock

import gguf
import torch
from diffusers.loaders import single_file_utils as converters

ROW_ORDER = ("to_q", "q_proj", "to_k", "k_proj", "to_v", "v_proj", "proj_mlp")


def as_it_is(_name, values):
    return values


@dataclass(frozen=True)
class Spelling:
    rename: Callable = (
        str  # tensors that get one name are fused, and one that gets None is left out
    )
    arrange: Callable = as_it_is  # by the stored name; but for the shape, its own inverse
    extras: dict = field(default_factory=dict)  # which the model does not need
    convert: Callable | None = None  # diffusers' converter

    def layout(self, names):
        parts = defaultdict(list)
        for name in sorted(names, key=lambda name: [part not in name for part in ROW_ORDER]):
            if stored := self.rename(name):
                parts[stored].append(name)
        return parts

    def spell(self, tensors):
        stored = {}
        for name, parts in self.layout(tensors).items():
            rows = [tensors[part] for part in parts]
            stored[name] = self.arrange(name, torch.cat(rows) if len(rows) > 1 else rows[0])
        return {**stored, **self.extras}

    def read_back(self, stored, like):
        tensors = dict(like)
        for name, parts in self.layout(like).items():
            values = self.arrange(name, stored[name]).flatten()
            pieces = values.split([like[part].numel() for part in parts])
            for part, piece in zip(parts, pieces, strict=True):
                tensors[part] = piece.view(like[part].shape).clone()
        return tensors

    def prove(self, stored, tensors):
        """Has diffusers' converter, if there is one, make `tensors` of `stored`."""
        if self.convert:
            converted = self.convert(dict(stored))
            assert converted.keys() - self.extras.keys() == tensors.keys()
            assert all(torch.equal(converted[name], values) for name, values in tensors.items())


def replacing(*rules):
    """Applies each pattern and replacement in turn."""

    def rename(name):
        for pattern, replacement in rules:
            name = re.sub(pattern, replacement, name)
        return name

    return rename


def under(prefix, tensors):
    return {prefix + name: values for name, values in tensors.items()}


def convert_narrow_flux(stored):
    """diffusers divides linear1 by the true width. This keeps its proportions."""

    def split(rows, sizes, dim):
        return rows.split_with_sizes([size * len(rows) // sum(sizes) for size in sizes], dim)

    with mock.patch("torch.split", split):
        return converters.convert_flux_transformer_checkpoint_to_diffusers(stored)


FLUX = Spelling(
    replacing(
        (r"^x_embedder", "img_in"),
        (r"^context_embedder", "txt_in"),
        (r"^time_text_embed.timestep_embedder", "time_in"),
        (r"^time_text_embed.text_embedder", "vector_in"),
        (r"^time_text_embed.guidance_embedder", "guidance_in"),
        (r"linear_1", "in_layer"),
        (r"linear_2", "out_layer"),
        (r"^proj_out", "final_layer.linear"),
        (r"^norm_out.linear", "final_layer.adaLN_modulation.1"),
        (r"^single_transformer_blocks", "single_blocks"),
        (r"^transformer_blocks", "double_blocks"),
        (r"^(single_blocks.\d+).(attn.to_[qkv]|proj_mlp)", r"\1.linear1"),
        (r"^(single_blocks.\d+).attn.norm_q.weight", r"\1.norm.query_norm.scale"),
        (r"^(single_blocks.\d+).attn.norm_k.weight", r"\1.norm.key_norm.scale"),
        (r"proj_out", "linear2"),
        (r"\.norm\.linear", ".modulation.lin"),
        (r"norm1\.linear", "img_mod.lin"),
        (r"norm1_context.linear", "txt_mod.lin"),
        (r"attn.to_[qkv]", "img_attn.qkv"),
        (r"attn.add_[qkv]_proj", "txt_attn.qkv"),
        (r"attn.norm_q.weight", "img_attn.norm.query_norm.scale"),
        (r"attn.norm_k.weight", "img_attn.norm.key_norm.scale"),
        (r"attn.norm_added_q.weight", "txt_attn.norm.query_norm.scale"),
        (r"attn.norm_added_k.weight", "txt_attn.norm.key_norm.scale"),
        (r"attn.to_out.0", "img_attn.proj"),
        (r"attn.to_add_out", "txt_attn.proj"),
        (r"ff.net.(\d)(.proj)?", r"img_mlp.\1"),
        (r"ff_context.net.(\d)(.proj)?", r"txt_mlp.\1"),
    ),
    lambda name, values: values.roll(len(values) // 2, 0) if "adaLN" in name else values,
    convert=convert_narrow_flux,
)

FOUR_LEVELS = {"down_block_types": range(4), "up_block_types": range(4)}
FLUX_VAE = Spelling(
    replacing(
        (r"up_blocks.(\d)", lambda level: f"up.{3 - int(level[1])}"),
        (r"down_blocks", "down"),
        (r"mid_block.resnets.(\d)", lambda block: f"mid.block_{int(block[1]) + 1}"),
        (r"mid_block.attentions.0", "mid.attn_1"),
        (r"resnets", "block"),
        (r"samplers.0", "sample"),
        (r"conv_shortcut", "nin_shortcut"),
        (r"to_out.0", "proj_out"),
        (r"group_|to_", ""),
        (r"conv_norm_out", "norm_out"),
    ),
    lambda _name, values: values[..., None, None] if values.ndim == 2 else values,
    convert=partial(converters.convert_ldm_vae_checkpoint, config=FOUR_LEVELS),
)


def convert_wan(stored):
    """diffusers' converter lacks the positions of a first and last frame."""
    converted = converters.convert_wan_transformer_to_diffusers(stored)
    rename = replacing((r"img_emb.emb_pos", "condition_embedder.image_embedder.pos_embed"))
    return {rename(name): values for name, values in converted.items()}


WAN = Spelling(
    replacing(
        (r"^condition_embedder.", ""),
        (r"^(text|time)_embedder.linear_1", r"\1_embedding.0"),
        (r"^(text|time)_embedder.linear_2", r"\1_embedding.2"),
        (r"^time_proj", "time_projection.1"),
        (r"^image_embedder.pos_embed", "img_emb.emb_pos"),
        (r"^image_embedder.norm1", "img_emb.proj.0"),
        (r"^image_embedder.ff.net.0.proj", "img_emb.proj.1"),
        (r"^image_embedder.ff.net.2", "img_emb.proj.3"),
        (r"^image_embedder.norm2", "img_emb.proj.4"),
        (r"^scale_shift_table", "head.modulation"),
        (r"^proj_out", "head.head"),
        (r"scale_shift_table", "modulation"),
        (r"proj_in", "before_proj"),
        (r"proj_out", "after_proj"),
        (r"attn1", "self_attn"),
        (r"attn2", "cross_attn"),
        (r"to_([qkvo])(ut.0)?", r"\1"),
        (r"add_([kv])_proj", r"\1_img"),
        (r"norm_added_k", "norm_k_img"),
        (r"norm2", "norm3"),
        (r"ffn.net.(\d)(.proj)?", r"ffn.\1"),
    ),
    convert=convert_wan,
)

WAN_VAE_BLOCKS = (
    (r"mid_block.resnets.(\d)", lambda block: f"middle.{2 * int(block[1])}"),
    (r"mid_block.attentions.0", "middle.1"),
    (r"norm1", "residual.0"),
    (r"conv1", "residual.2"),
    (r"norm2", "residual.3"),
    (r"conv2", "residual.6"),
    (r"conv_shortcut", "shortcut"),
    (r"conv_in", "conv1"),
    (r"norm_out", "head.0"),
    (r"conv_out", "head.2"),
    (r"^quant_conv", "conv1"),
    (r"^post_quant_conv", "conv2"),
    (r"(up|down)_blocks", r"\1samples"),
)
WAN_21_VAE = Spelling(
    replacing(
        *WAN_VAE_BLOCKS,
        (r"upsamplers.0", "resnets.3"),
        (r"(\d).resnets.(\d)", lambda block: str(4 * int(block[1]) + int(block[2]))),
    ),
    convert=converters.convert_wan_vae_to_diffusers,
)
WAN_22_VAE = Spelling(
    replacing(
        *WAN_VAE_BLOCKS,
        (r"(\w+samples)(.\d.)resnets", r"\1\2\1"),
        (r"downsampler", "downsamples.2"),
        (r"upsampler", "upsamples.3"),
    )
)

LTX = Spelling(
    replacing(
        (r"^proj_in", "patchify_proj"),
        (r"^time_embed", "adaln_single"),
        (r"norm_([qk])", r"\1_norm"),
    ),
    convert=converters.convert_ltx_transformer_checkpoint_to_diffusers,
)


def convert_ltx_vae(stored):
    """diffusers tells 0.9.5 by one tensor's true width, so that one goes in as a stand-in."""
    last = "encoder.conv_out.conv.weight"
    stand_in = torch.zeros(1, 2048 if "decoder.last_scale_shift_table" in stored else 512)
    converted = converters.convert_ltx_vae_checkpoint_to_diffusers(
        under("vae.", {**stored, last: stand_in})
    )
    return {**converted, last: stored[last]}


def ltx_vae(down, up):
    """Lightricks numbers each coder's parts in one list. These are diffusers' names for them."""
    places = {}
    for coder, way, parts in (("encoder", "down", down), ("decoder", "up", up)):
        for index, part in enumerate(parts.split()):
            own = part if part == "mid_block" else f"{way}_blocks.{part}"
            places[f"{coder}.{own}"] = f"{coder}.{way}_blocks.{index}"
    unused = ("channel", "mean-of-stds", "mean-of-stds_over_std-of-means")
    return Spelling(
        replacing(
            ("|".join(sorted(places, key=len, reverse=True)), lambda part: places[part[0]]),
            (r"resnets", "res_blocks"),
            (r"conv_shortcut.conv", "conv_shortcut"),
            (r"norm3", "norm3.norm"),
            (r"^decoder.(time_embedder|scale_shift_table)", r"decoder.last_\1"),
            (r"latents_(mean|std)", r"per_channel_statistics.\1-of-means"),
        ),
        extras={f"per_channel_statistics.{name}": torch.ones(128) for name in unused},
        convert=convert_ltx_vae,
    )


LTX_090_VAE = ltx_vae(
    "0 0.downsamplers.0 0.conv_out 1 1.downsamplers.0 1.conv_out 2 2.downsamplers.0 3 mid_block",
    "mid_block 0 1.upsamplers.0 1 2.conv_in 2.upsamplers.0 2 3.conv_in 3.upsamplers.0 3",
)
LTX_095_VAE = ltx_vae(
    "0 0.downsamplers.0 1 1.downsamplers.0 2 2.downsamplers.0 3 3.downsamplers.0 mid_block",
    "mid_block 0.upsamplers.0 0 1.upsamplers.0 1 2.upsamplers.0 2",
)

SAME = Spelling()
WHOLE_CLIP = Spelling(
    extras={
        "logit_scale": torch.tensor(4.6),
        "text_projection.weight": torch.ones(8, 32),
        "text_model.embeddings.position_ids": torch.arange(77)[None],
        "vision_model.post_layernorm.weight": torch.ones(8),
        "visual_projection.weight": torch.ones(8, 8),
    }
)
WHOLE_T5 = Spelling(
    extras={
        "decoder.final_layer_norm.weight": torch.ones(48),
        "lm_head.weight": torch.ones(128, 48),
    }
)
COMFY_UMT5 = Spelling(extras={"spiece_model": torch.arange(99, dtype=torch.uint8)})

WAN_UMT5 = Spelling(
    replacing(
        (r"^shared", "token_embedding"),
        (r"^encoder.final_layer_norm", "norm"),
        (r"^encoder.block", "blocks"),
        (r"layer.0.SelfAttention.relative_attention_bias", "pos_embedding.embedding"),
        (r"layer.0.SelfAttention", "attn"),
        (r"layer.0.layer_norm", "norm1"),
        (r"layer.1.layer_norm", "norm2"),
        (r"layer.1.DenseReluDense.wi_0", "ffn.gate.0"),
        (r"layer.1.DenseReluDense.wi_1", "ffn.fc1"),
        (r"layer.1.DenseReluDense.wo", "ffn.fc2"),
    )
)
WAN_CLIP = Spelling(
    replacing(
        (r"^visual_projection.weight", "visual.head"),
        (r"^vision_model", "visual"),
        (r"embeddings.class_embedding", "cls_embedding"),
        (r"embeddings.position_embedding.weight", "pos_embedding"),
        (r"embeddings\.", ""),
        (r"(pre|post)_laye?rnorm", r"\1_norm"),
        (r"encoder.layers", "transformer"),
        (r"layer_norm", "norm"),
        (r"self_attn.[qkv]_proj", "attn.to_qkv"),
        (r"self_attn.out_proj", "attn.proj"),
        (r"mlp.fc1", "mlp.0"),
        (r"mlp.fc2", "mlp.2"),
    ),
    lambda name, values: values.view(1, -1, 24) if name.endswith("_embedding") else values,
    extras={"log_scale": torch.tensor(4.6), "textual.norm.weight": torch.ones(8)},
)


def llama_cpp(architecture):
    """By the table that its converter goes by. Qwen's vision tower is not in it."""
    table = gguf.get_tensor_name_map(architecture, 2)
    return Spelling(partial(table.get_name, try_suffixes=(".weight", ".bias")))


LLAMA_T5 = llama_cpp(gguf.MODEL_ARCH.T5ENCODER)
LLAMA_QWEN = llama_cpp(gguf.MODEL_ARCH.QWEN2VL)
