"""What diffusers makes of a prompt for Wan: the cleaned text, and its token ids."""

import html.entities
import json
import os
import random
from pathlib import Path

import ftfy  # noqa: F401  Without it diffusers would clean less, and not say so.
from diffusers.pipelines.wan.pipeline_wan import prompt_clean
from transformers import T5Tokenizer

from text_references import AWKWARD, token_ids

NEGATIVE_PROMPT = (
    "色调艳丽，过曝，静态，细节模糊不清，字幕，风格，作品，画作，画面，静止，整体发灰，最差质量，"
    "低质量，JPEG压缩残留，丑陋的，残缺的，多余的手指，画得不好的手部，画得不好的脸部，畸形的，"
    "毁容的，形态畸形的肢体，手指融合，静止不动的画面，杂乱的背景，三条腿，背景人很多，倒着走"
)
# Some of these are UTF-8 by accident, in part, when they are written in a one-byte code page.
SENTENCES = [
    "a café at night – it’s raining… 20 °C",
    "«\xa0Un été à Orléans\xa0», déjà “CAFÉ”",
    "„Größe“ und Spaß… für 5 €, 3 m²",
    "NÃO É SÓ A MAÇÃ, às vezes",
    "Zażółć gęślą jaźń, PÓŁ ŁĄKI",
    "Příliš žluťoučký kůň, ÚŽASNÝ",
    "В лесу её ждёт рыжая лиса — «Алиса»",
    "Μια γάτα στο παράθυρο, το πρωί",
    "قطة تجلس على النافذة",
    "một con mèo ngồi bên cửa sổ",
    "一只猫坐在窗边，阳光 🙂",
    "¯\\_(ツ)_/¯ ┌──┐ √2 ≈ 1.41, ½ × ¾",
]
CODE_PAGES = [
    *("latin-1", "windows-1252", "iso-8859-2", "macroman", "cp437"),
    *(f"sloppy-windows-{number}" for number in (1250, 1251, 1252, 1253, 1254, 1257)),
]
FRAGMENTS = [
    *"&;#x<\n\r e＆ﬁ’\x00\x85\x92\u0301\u0323\u0f73",
    *("amp", "38", "lt", "semi", "not", "EACUTE", "\x1b[", "31m", "ｶﾞ", "\u0301\u0323" * 20),
]


def misread(text, page="sloppy-windows-1252"):
    return text.encode().decode(page, "replace")


def prompts():
    rng = random.Random(0)
    numbers = [*range(260), 0xD800, 0xFDD0, 0xFFFF, 0x10FFFF, 0x110000, 10**30]
    names = html.entities.html5
    points = [*range(0x2100), *range(0x3000, 0x3010), *range(0xFB00, 0x10000)]
    return {
        "sound": [NEGATIVE_PROMPT, *AWKWARD, *SENTENCES],
        "characters": [f"a{chr(point)}b" for point in points],
        "references": [
            *(text for n in names for text in (f"a&{n}b", f"<&{n}b", f"&{n.upper()}")),
            *(text for n in numbers for text in (f"a&#{n};b", f"<a&#x{n:x}g", f"&#{n}z;")),
        ],
        "layered": ["".join(rng.choices(FRAGMENTS, k=rng.randint(1, 14))) for _ in range(3000)],
        "misread": [
            *(misread(text, page) for text in SENTENCES for page in CODE_PAGES),
            *(misread(misread(text)) for text in SENTENCES),
            *(misread(text).replace("\xa0", " ") for text in SENTENCES),
            *(f"猫 {misread(word)} 猫" for word in ("café", "it’s", "Größe", "лиса", "🙂")),
        ],
    }


def write_cleaned_prompts(folder):
    groups = prompts()
    document = {name: [[t, prompt_clean(t)] for t in texts] for name, texts in groups.items()}
    tokenizers = [folder / "small-umt5"]
    if data := os.environ.get("WEFT_MODEL_DATA"):
        tokenizers.append(Path(data) / "tokenizers/umt5")
    cleaned = [clean for _, clean in document["sound"]]
    document["tokenizers"] = [token_ids(T5Tokenizer, path, cleaned) for path in tokenizers]
    (folder / "prompts.json").write_text(json.dumps(document))
