"""Writes random adapters, and loads them into diffusers."""

import inspect
import math
import re
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import peft
import torch
from diffusers.loaders import lora_pipeline
from safetensors.torch import save_file

from spellings import Spelling

# Of a change, against the weight that it changes. Leaving out any one then shows in the pixels.
STRENGTH = 0.3

# How a name ends: for each factor, and for the full difference of each kind of tensor.
KOHYA = {
    "down": "lora_down.weight",
    "up": "lora_up.weight",
    "alpha": "alpha",
    "weight": "diff",
    "scale": "diff",
    "bias": "diff_b",
    "modulation": "diff_m",
}
PEFT = {**KOHYA, "down": "lora_A.weight", "up": "lora_B.weight"}

FLUX_CONVERTERS = (
    "_convert_kohya_flux_lora_to_diffusers",
    "_convert_fal_kontext_lora_to_diffusers",
)


def weights_of(model):
    """By their names from before any adapter was loaded."""
    weights = model.named_parameters()
    return {name.replace(".base_layer", ""): x for name, x in weights if ".lora_" not in name}


def shapes_of(model, spelling=None):
    weights = spelling.spell(weights_of(model)) if spelling else weights_of(model)
    return {name: weight.shape for name, weight in weights.items()}


def factors(shapes, matching="", ranks=(4, 8), alpha=None):
    """For each weight of a matrix or a convolution whose name matches. The ranks take turns."""
    changes = {}
    for name, (outputs, *inputs) in shapes.items():
        if inputs and name.endswith(".weight") and re.search(matching, name):
            rank = ranks[len(changes) % len(ranks)]
            gain = STRENGTH / math.sqrt(rank) * (1 if alpha is None else rank / alpha.item())
            changes[name] = {
                "down": torch.randn(rank, *inputs) / math.sqrt(math.prod(inputs)),
                "up": gain * torch.randn(outputs, rank, *[1] * (len(inputs) - 1)),
                **({} if alpha is None else {"alpha": alpha}),
            }
    return changes


def differences(shapes, matching=""):
    return {
        name: {"diff": STRENGTH * torch.randn(shape) / math.sqrt(math.prod(shape[1:]))}
        for name, shape in shapes.items()
        if re.search(matching, name)
    }


def extracted(shapes, matching=""):
    """As the difference of two whole models is stored: in factors where a tensor can be."""
    return differences(shapes) | factors(shapes, matching)


def dense(change):
    if "diff" in change:
        return change["diff"]
    down, up = change["down"].flatten(1), change["up"].flatten(1)
    return up @ down * (float(change.get("alpha", len(down))) / len(down))


@dataclass
class Part:
    """What a file changes in one component, by the names of the tensors that it changes."""

    prefix: str  # one that ends in an underscore has names in underscores
    changes: dict
    endings: dict = field(default_factory=lambda: KOHYA)
    component: str | None = None  # for an encoder
    spelling: Spelling | None = None  # if the names are the publisher's
    dropped: str | None = None  # matches the names of the changes that diffusers leaves out

    def stored_name(self, name, role):
        layer, _, kind = name.rpartition(".")
        if role == "diff" and kind not in self.endings:
            layer, kind = name, "weight"
        if self.prefix.endswith("_"):
            layer = layer.replace(".", "_")
        return f"{self.prefix}{layer}.{self.endings[kind if role == 'diff' else role]}"

    def add_by_hand(self, model, matching, scale):
        added = {
            name: scale * dense(change)
            for name, change in self.changes.items()
            if re.search(matching, name)
        }
        if self.spelling:  # diffusers' converter takes only whole models
            whole = {name: torch.zeros(x) for name, x in shapes_of(model, self.spelling).items()}
            for name, each in added.items():  # which may lack the last input channels
                whole[name].view(len(each), -1)[:, : each[0].numel()] = each.view(len(each), -1)
            added = self.spelling.convert(whole)
        weights = weights_of(model)
        for name, each in added.items():
            weight = weights[name.removeprefix("text_model.")]
            weight += each.view_as(weight)


def fitted_to(transformer, flux_converter):
    """The converter, with a twin's numbers where its source has the published model's."""
    source = inspect.getsource(flux_converter)
    for published, own in {
        "12288": 4 * transformer.inner_dim,
        "3072": transformer.inner_dim,
        "num_layers = 19": f"num_layers = {transformer.config.num_layers}",
        "num_single_layers = 38": f"num_single_layers = {transformer.config.num_single_layers}",
    }.items():
        source = source.replace(published, str(own))
    scope = dict(flux_converter.__globals__)
    exec(source, scope)
    return scope[flux_converter.__name__]


class Adapter:
    """A file or a folder that diffusers takes whole."""

    def __init__(self, path: Path):
        self.path = path

    def load(self, pipeline, target, scale):
        """Returns whether the adapter, named after its file, now waits for `set_adapters`."""
        expert = {"load_into_transformer_2": True} if target == "transformer_2" else {}
        with ExitStack() as patches:
            for name in FLUX_CONVERTERS if "Flux" in type(pipeline).__name__ else ():
                fitted = fitted_to(pipeline.transformer, getattr(lora_pipeline, name))
                patches.enter_context(mock.patch.object(lora_pipeline, name, fitted))
            pipeline.load_lora_weights(self.path, adapter_name=self.path.stem, **expert)
        return True


class SpeltAdapter(Adapter):
    """A file of these parts. What diffusers drops of it is added to the weights by hand, and so is
    all of a file that diffusers refuses."""

    def __init__(self, path, *parts, dtype=torch.float16, refused=False, unused=(), metadata=None):
        super().__init__(path.with_suffix(".safetensors"))
        self.parts, self.refused = parts, refused
        tensors = dict(unused)
        for part in parts:
            for name, change in part.changes.items():
                for role, tensor in change.items():
                    stored = tensor.clone() if role == "alpha" else tensor.to(dtype)
                    tensors[part.stored_name(name, role)] = stored
                    change[role] = stored.float()
        save_file(tensors, self.path, metadata)

    def load(self, pipeline, target, scale):
        for part in self.parts:
            if self.refused or part.dropped:
                model = getattr(pipeline, part.component or target)
                part.add_by_hand(model, "" if self.refused else part.dropped, scale)
        return not self.refused and super().load(pipeline, target, scale)


class PeftFolder(Adapter):
    """PEFT loads it, because `load_lora_weights` would not read its adapter_config.json."""

    def load(self, pipeline, target, scale):
        assert scale == 1
        peft.PeftModel.from_pretrained(getattr(pipeline, target), self.path)
        return False


class ModelAdapter(Adapter):
    """As `save_lora_adapter` writes one: no name in it says which component it is for."""

    def load(self, pipeline, target, scale):
        getattr(pipeline, target).load_lora_adapter(
            self.path, prefix=None, use_safetensors=True, adapter_name=self.path.stem
        )
        return True
