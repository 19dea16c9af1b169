"""transformers' token ids, and its encoders' results on real weights."""

import json
import os
import random
import shutil
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import save_file
from transformers import CLIPTextModel, CLIPTokenizer, T5EncoderModel, T5Tokenizer

AWKWARD = [
    "",
    " ",
    "a red circle above a blue square",
    "caf\u00e9 cafe\u0301 e\u0301\u0323\u0302",
    "你好，世界",
    "👨\u200d👩\u200d👧\u200d👦 🏳\ufe0f\u200d🌈 👍🏽",
    "“curly” ‘quotes’, it’s we're I'LL",
    "&amp;amp; <b>&lt;</b>",
    "(a (b)) (word:1.3) [x]",
    "....... !!!!!!! ------",
    "  tabs\tand\r\nlines\u00a0\u2003\u3000\u0085\x0b end  ",
    "ΟΔΟΣ İstanbul STRAßE ǅ",
    "ﬁ ½ ① Ｆｕｌｌ ㍿ \u200b\ufeff\u00ad",
    "a</s>b <pad> <unk><extra_id_0>x<extra_id_99> <extra_id_100>",
    "<|endoftext|> a<|startoftext|> <|STARTOFTEXT|> <|ENDOFTEXT|>.",
    "▁ ▁▁x a▁b \x00\x01\x7f",
    "1234567890 3.14 ٣٤ 1st",
    "한국어 \u1112\u1161\u11ab العربية हिन्दी ไทย",
    "x" * 3000,
    *("a " * count for count in (74, 75, 76, 10_000)),
    *("the " * count for count in (510, 511, 512)),
]
REAL_ENCODERS = {
    "t5": ("google/flan-t5-small", T5Tokenizer, T5EncoderModel, 200),
    "clip": ("openai/clip-vit-base-patch32", CLIPTokenizer, CLIPTextModel, 77),
}


def texts():
    """The awkward texts, and splices of them that cut words and graphemes anywhere."""
    rng = random.Random(0)

    def fragment():
        text = rng.choice(AWKWARD[1:18])
        start = rng.randrange(len(text))
        return text[start : start + rng.randint(1, 14)]

    return AWKWARD + ["".join(fragment() for _ in range(rng.randint(1, 6))) for _ in range(1500)]


def tokenizer_folders(folder):
    for model in ("dev", "schnell"):
        yield "small", CLIPTokenizer, folder / model / "tokenizer"
        yield "small", T5Tokenizer, folder / model / "tokenizer_2"
    if data := os.environ.get("WEFT_MODEL_DATA"):
        real = Path(data).resolve() / "tokenizers"
        yield "real", CLIPTokenizer, real / "clip"
        yield "real", T5Tokenizer, real / "t5"
        CLIPTokenizer.from_pretrained(real / "clip").save_pretrained(folder / "clip-saved-again")
        yield "real", CLIPTokenizer, folder / "clip-saved-again"
        (folder / "t5-spiece").mkdir()
        for file in (real / "t5").iterdir():
            if file.name != "tokenizer.json":
                shutil.copyfile(file, folder / "t5-spiece" / file.name)
        yield "real", T5Tokenizer, folder / "t5-spiece"


def write_token_ids(folder):
    samples = texts()
    document = {"texts": samples, "small": [], "real": []}
    for group, kind, path in tokenizer_folders(folder):
        tokenizer = kind.from_pretrained(path)
        length = tokenizer.model_max_length
        entry = {"class": kind.__name__, "folder": str(path.resolve()), "length": length}
        entry["ids"] = tokenizer(samples, padding="max_length", truncation=True).input_ids
        entry["dropped"] = [max(0, len(ids) - length) for ids in tokenizer(samples).input_ids]
        document[group].append(entry)
    (folder / "tokens.json").write_text(json.dumps(document))


def write_real_encoders(folder):
    for name, (repository, tokenizer, encoder, length) in REAL_ENCODERS.items():
        try:
            patterns = ["*.json", "*.txt", "*.model", "model.safetensors"]
            path = snapshot_download(repository, allow_patterns=patterns)
        except OSError:
            print(f"{repository} cannot be downloaded, so its test will be skipped")
            continue
        prompt = "A red fox in the snow, at dawn; 35 mm film."
        ids = tokenizer.from_pretrained(path)(
            prompt, padding="max_length", max_length=length
        ).input_ids
        model = encoder.from_pretrained(path, dtype=torch.float32)
        model.config.save_pretrained(folder / f"real-{name}")
        if name == "clip":  # the file holds the vision tower too
            model.save_pretrained(folder / f"real-{name}")
        else:
            (folder / f"real-{name}/model.safetensors").symlink_to(Path(path) / "model.safetensors")
        # In float64, so that the reference's own rounding does not count as weft's error.
        tokens = model.double()(torch.tensor([ids]))[0][0]
        tensors = {"ids": torch.tensor(ids).float(), "tokens": tokens}
        save_file(tensors, folder / f"real-{name}.safetensors")
