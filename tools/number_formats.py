"""Tensors in fp8 and in GGUF's types. Each form gives what a file stores, and what that means."""

import itertools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from gguf import GGMLQuantizationType as Type
from safetensors.torch import save_file

Tensors = dict[str, torch.Tensor]
Stored = Mapping[str, Any]  # all tensors, or all Blocks
Form = Callable[[Tensors], tuple[Stored, Tensors]]

E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2
# Where a block has its float16 step, and perhaps its offset.
HALVES_AT = {
    Type.Q4_0: (0,),
    Type.Q4_1: (0, 2),
    Type.Q5_0: (0,),
    Type.Q5_1: (0, 2),
    Type.Q8_0: (0,),
    Type.Q2_K: (80, 82),
    Type.Q3_K: (108,),
    Type.Q4_K: (0, 2),
    Type.Q5_K: (0, 2),
    Type.Q6_K: (208,),
}
EVERY_TYPE = (*HALVES_AT, Type.F16, Type.BF16, Type.F32)


def cast(dtype: torch.dtype) -> Form:
    """Every number, biases and norms too, with no scale."""

    def form(tensors: Tensors) -> tuple[Stored, Tensors]:
        stored = {name: x.to(dtype) if x.is_floating_point() else x for name, x in tensors.items()}
        return stored, {name: x.float() for name, x in stored.items()}

    return form


def scaled(
    dtype: torch.dtype,
    scale_name: str,
    shape: tuple[int, ...],
    layer_extras: Tensors,
    file_extras: Tensors,
) -> Form:
    """Each matrix is divided by a scale of its own."""

    def form(tensors: Tensors) -> tuple[Stored, Tensors]:
        stored, meant = {**tensors, **file_extras}, dict(tensors)
        for name, x in tensors.items():
            if x.ndim == 2 and name.endswith(".weight"):
                layer = name.removesuffix("weight")
                scale = x.abs().max() / torch.finfo(dtype).max
                stored |= {name: (x / scale).to(dtype), layer + scale_name: scale.view(shape)}
                stored |= {layer + key: extra.clone() for key, extra in layer_extras.items()}
                meant[name] = stored[name].float() * scale
        return stored, meant

    return form


def scale_weight(dtype: torch.dtype) -> Form:
    """ComfyUI's first form."""
    marker = {"scaled_fp8": torch.zeros(0 if dtype == E4M3 else 2, dtype=dtype)}
    return scaled(dtype, "scale_weight", (1,), {"scale_input": torch.ones(1)}, marker)


def weight_scale(format_name: str = "float8_e4m3fn") -> Form:
    """Its second, in which each layer names its format."""
    note = torch.tensor(list(json.dumps({"format": format_name}).encode()), dtype=torch.uint8)
    extras = {"comfy_quant": note, "input_scale": torch.tensor(0.02)}
    return scaled(E4M3, "weight_scale", (), extras, {})


@dataclass
class Blocks:
    data: np.ndarray
    kind: Type
    shape: torch.Size

    def values(self) -> torch.Tensor:
        return torch.tensor(gguf.dequantize(self.data, self.kind)).view(self.shape)


def random_blocks(kind: Type, shape: torch.Size) -> torch.Tensor:
    values, size = gguf.GGML_QUANT_SIZES[kind]
    return torch.randint(256, (shape.numel() // values, size), dtype=torch.uint8)


def with_halves(blocks: torch.Tensor, kind: Type, halves: torch.Tensor) -> np.ndarray:
    """halves: [blocks or 1, 2]"""
    for at, half in zip(HALVES_AT[kind], halves.half().T, strict=False):
        blocks[:, at : at + 2] = half.clone(memory_format=torch.contiguous_format)[:, None].view(
            torch.uint8
        )
    return blocks.numpy()


def random_k_quant(kind: Type, like: torch.Tensor) -> np.ndarray:
    """The package cannot make K-quants. These are random, with the mean and spread of weights."""
    blocks = random_blocks(kind, like.shape)

    def values(*halves: float) -> np.ndarray:
        return gguf.dequantize(with_halves(blocks, kind, torch.tensor([halves])), kind)

    offset = float(-values(1, 0).mean() / values(0, 1).mean()) if HALVES_AT[kind][1:] else 0.0
    steps = like.std() / float(values(1, offset).std()) * (0.5 + torch.rand(len(blocks), 1))
    return with_halves(blocks, kind, steps * torch.tensor([1, offset])).reshape(len(like), -1)


def in_blocks(values: torch.Tensor, kind: Type) -> Blocks:
    """As in ComfyUI's files, rows that are no whole blocks are laid out anew, or left in F16."""
    length = gguf.GGML_QUANT_SIZES[kind][0]
    rows = values
    if values.shape[-1] % length and values.numel() % 256 == 0:
        rows = values.reshape(-1, 256)
    elif values.shape[-1] % length:
        kind = Type.F16
    if kind.name.endswith("_K"):
        return Blocks(random_k_quant(kind, rows), kind, values.shape)
    return Blocks(gguf.quantize(rows.contiguous().numpy(), kind), kind, values.shape)


def gguf_types(*kinds: Type) -> Form:
    """The matrices take these types in turn. Vectors are F32, and kernels F16."""

    def form(tensors: Tensors) -> tuple[Stored, Tensors]:
        turns = itertools.cycle(kinds)
        stored = {
            name: in_blocks(x, next(turns) if x.ndim == 2 else Type.F16 if x.ndim > 2 else Type.F32)
            for name, x in tensors.items()
        }
        return stored, {name: blocks.values() for name, blocks in stored.items()}

    return form


def write_gguf(file: Path, tensors: Mapping[str, Blocks]) -> None:
    writer = gguf.GGUFWriter(file, "twin")
    # Text encoders' files carry a tokenizer, in lists that a reader must get past.
    writer.add_token_list(["a", "red", "circle"])
    writer.add_token_scores([-1.0, -2.0, -3.0])
    writer.add_add_eos_token(True)
    for name, blocks in tensors.items():
        if len(blocks.data) != blocks.shape[0] or blocks.data.ndim != len(blocks.shape):
            writer.add_array(f"comfy.gguf.orig_shape.{name}", list(blocks.shape))
        writer.add_tensor(name, blocks.data, raw_dtype=blocks.kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_file(file: Path, tensors: Stored) -> None:
    if all(isinstance(each, Blocks) for each in tensors.values()):
        write_gguf(file, tensors)
    else:
        save_file({name: x.contiguous() for name, x in tensors.items()}, file)
