"""transformers' token ids."""

import json
import os
import random
import shutil
from pathlib import Path

from tokenizers import Tokenizer
from transformers import CLIPTokenizer, Qwen2Tokenizer, T5Tokenizer

import shapes
from small_tokenizers import train_qwen_tokenizer, train_umt5_tokenizer

SHORT = [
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
    "<|im_start|>user\nx<|im_end|>\n<|im_start <tool_call> <s> <extra_id_299>",
    "a \n\n  b\r\n\r\n c!\n\n\t\x1c 'S'ſ'Re \U000f0000\U000f0001 <0x41>",
]
AWKWARD = [
    *SHORT,
    "x" * 3000,
    *("a " * count for count in (74, 75, 76, 10_000)),
    *("the " * count for count in (127, 128, 129, 510, 511, 512, 513)),
]


def texts():
    """The awkward texts, and splices of them that cut words and graphemes anywhere."""
    rng = random.Random(0)

    def fragment():
        text = rng.choice(SHORT[1:])
        start = rng.randrange(len(text))
        return text[start : start + rng.randint(1, 14)]

    return AWKWARD + ["".join(fragment() for _ in range(rng.randint(1, 6))) for _ in range(1500)]


def load(kind, path):
    tokenizer = kind.from_pretrained(path)
    if kind is T5Tokenizer and (path / "tokenizer.json").exists():
        # transformers takes 2 for the unknown id whatever the file says, and in UMT5 that is <s>.
        tokenizer.backend_tokenizer.model = Tokenizer.from_file(str(path / "tokenizer.json")).model
    return tokenizer


def saved_again(kind, path, target):
    """transformers 5 writes tokenizer.json in place of the published files."""
    kind.from_pretrained(path).save_pretrained(target)
    return target


def gathered(files, target):
    target.mkdir()
    for file in files:
        shutil.copyfile(file, target / file.name)
    return target


def small_tokenizers(folder):
    for model in ("dev", "schnell"):
        yield CLIPTokenizer, folder / model / "tokenizer"
        yield T5Tokenizer, folder / model / "tokenizer_2"
    corpus = [*shapes.all_captions(), *SHORT[:9]]
    train_qwen_tokenizer(corpus, folder / "small-qwen2")
    yield Qwen2Tokenizer, folder / "small-qwen2"
    yield Qwen2Tokenizer, saved_again(Qwen2Tokenizer, folder / "small-qwen2", folder / "qwen2-json")
    train_umt5_tokenizer(corpus, folder / "small-umt5")
    yield T5Tokenizer, folder / "small-umt5"


def real_tokenizers(folder):
    if not os.environ.get("WEFT_MODEL_DATA"):
        return
    data = Path(os.environ["WEFT_MODEL_DATA"]).resolve()
    real = data / "tokenizers"
    for kind, name in ((CLIPTokenizer, "clip"), (Qwen2Tokenizer, "qwen2")):
        yield kind, real / name
        yield kind, saved_again(kind, real / name, folder / f"{name}-saved-again")
    yield T5Tokenizer, real / "t5"
    yield T5Tokenizer, real / "umt5"
    files = [*(data / "Lightricks--LTX-Video/tokenizer").iterdir(), real / "t5/spiece.model"]
    yield T5Tokenizer, gathered(files, folder / "ltx-tokenizer")


def token_ids(kind, path, samples):
    tokenizer = load(kind, path)
    length = min(tokenizer.model_max_length, 512)
    padded = tokenizer(samples, padding="max_length", truncation=True, max_length=length)
    return {
        "class": kind.__name__,
        "folder": str(path.resolve()),
        "length": length,
        "ids": padded.input_ids,
        "padding": [mask.count(0) for mask in padded.attention_mask],
        "dropped": [max(0, len(ids) - length) for ids in tokenizer(samples).input_ids],
    }


def write_token_ids(folder):
    samples = texts()
    document = {
        "texts": samples,
        "small": [token_ids(kind, path, samples) for kind, path in small_tokenizers(folder)],
        "real": [token_ids(kind, path, samples) for kind, path in real_tokenizers(folder)],
    }
    (folder / "tokens.json").write_text(json.dumps(document))
