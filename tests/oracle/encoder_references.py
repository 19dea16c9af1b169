"""What transformers' text encoders give, on small twins and on real weights."""

import json
import os
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import save_file
from transformers import (
    AutoTokenizer,
    CLIPTextModel,
    Qwen2_5_VLConfig,
    Qwen2_5_VLForConditionalGeneration,
    Qwen2Model,
    T5EncoderModel,
    UMT5Config,
    UMT5EncoderModel,
)

from twins import random_tensor

VOCABULARY = 99
UMT5 = {
    "vocab_size": VOCABULARY,
    "d_model": 40,
    "d_kv": 12,
    "d_ff": 56,
    "num_heads": 3,
    "num_layers": 3,
}
QWEN = {
    "vocab_size": VOCABULARY,
    "hidden_size": 96,
    "intermediate_size": 72,
    "num_hidden_layers": 3,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "rms_norm_eps": 1e-3,
    "rope_theta": 5000.0,
    "rope_scaling": {"type": "mrope", "mrope_section": [2, 3, 3]},
    "sliding_window": 8,
    "max_window_layers": 1,
    "use_sliding_window": False,
    "vision_config": {"depth": 1, "hidden_size": 16, "intermediate_size": 8, "num_heads": 2},
}
# The repository, its encoder, its file of weights, and how many tokens to encode.
REAL_ENCODERS = {
    "t5": ("google/flan-t5-small", T5EncoderModel, "model.safetensors", 200),
    "clip": ("openai/clip-vit-base-patch32", CLIPTextModel, "model.safetensors", 77),
    "umt5": ("google/umt5-small", UMT5EncoderModel, "pytorch_model.bin", 200),
    "qwen2": ("Qwen/Qwen2.5-0.5B-Instruct", Qwen2Model, "model.safetensors", 20),
}


def write_encoding(model, ids, stem):
    # In float64, so that the reference's own rounding does not count as weft's error.
    result = model.double()(input_ids=torch.tensor([ids]), output_hidden_states=True)
    # A language model has no such field, and diffusers takes the last of its hidden states.
    tokens = result.get("last_hidden_state", result.hidden_states[-1])[0]
    save_file({"ids": torch.tensor(ids).float(), "tokens": tokens}, f"{stem}.safetensors")


def write_twin(kind, config, tensors, folder):
    """The reference loads the same files as weft."""
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    model, report = kind.from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"] and not report["unexpected_keys"], report
    write_encoding(model, torch.randint(VOCABULARY, (150,)).tolist(), folder)


def random_tensors(model):
    return {name: random_tensor(name, value.shape) for name, value in model.state_dict().items()}


def write_twins(folder):
    torch.manual_seed(0)
    both = random_tensors(UMT5EncoderModel(UMT5Config(**UMT5)))
    write_twin(UMT5EncoderModel, UMT5, both, folder / "umt5-both")
    for name, omitted in (("shared", "encoder.embed_tokens.weight"), ("tied", "shared.weight")):
        tensors = {key: tensor for key, tensor in both.items() if key != omitted}
        write_twin(UMT5EncoderModel, UMT5, tensors, folder / f"umt5-{name}")

    kind = Qwen2_5_VLForConditionalGeneration
    config = Qwen2_5_VLConfig(**json.loads(json.dumps(QWEN)))  # it changes what it is given
    nested = random_tensors(kind(config))
    write_twin(kind, json.loads(config.to_json_string()), nested, folder / "qwen2-nested")
    published = {
        name.replace("model.language_model", "model").replace("model.visual", "visual"): tensor
        for name, tensor in nested.items()
    }
    write_twin(kind, QWEN, published, folder / "qwen2-published")


def write_real_sizes(folder):
    if not (data := os.environ.get("WEFT_MODEL_DATA")):
        return
    sizes = {}
    for name, kind in (
        ("Qwen--Qwen-Image/text_encoder", Qwen2_5_VLForConditionalGeneration),
        ("Wan-AI--Wan2.1-T2V-1.3B-Diffusers/text_encoder", UMT5EncoderModel),
        ("Lightricks--LTX-Video/text_encoder", T5EncoderModel),
    ):
        with torch.device("meta"):
            model = kind(kind.config_class.from_pretrained(Path(data) / name))
        text = model.model.language_model if kind is Qwen2_5_VLForConditionalGeneration else model
        counts = [parameter.numel() for parameter in text.parameters()]
        sizes[name] = {"class": kind.__name__, "tensors": len(counts), "parameters": sum(counts)}
    (folder / "encoder-sizes.json").write_text(json.dumps(sizes))


def write_real_encoders(folder):
    for name, (repository, encoder, weights, length) in REAL_ENCODERS.items():
        try:
            patterns = ["*.json", "*.txt", "*.model", weights]
            path = Path(snapshot_download(repository, allow_patterns=patterns))
        except OSError:
            print(f"{repository} cannot be downloaded, so its test will be skipped")
            continue
        prompt = "A red fox in the snow, at dawn; 35 mm film."
        tokenizer = AutoTokenizer.from_pretrained(path)
        ids = tokenizer(prompt, padding="max_length", max_length=length).input_ids
        model = encoder.from_pretrained(path, dtype=torch.float32)
        target = folder / f"real-{name}"
        model.config.save_pretrained(target)
        if name == "clip" or weights.endswith(".bin"):  # CLIP's file holds the vision tower too
            model.save_pretrained(target)
        else:
            (target / weights).symlink_to(path / weights)
        write_encoding(model, ids, target)
