"""Trains small tokenizers, in the files that the real ones are published in."""

import io
import json
import math
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import sentencepiece
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers
from transformers import CLIPTokenizer, Qwen2Tokenizer, T5Tokenizer


def write_byte_pairs(tokens: Sequence[str], merges: Sequence[Sequence[str]], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    lines = ["#version: 0.2", *(" ".join(merge) for merge in merges)]
    (folder / "merges.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def train_clip_tokenizer(corpus: Sequence[str], folder: Path) -> CLIPTokenizer:
    """Writes vocab.json and merges.txt, with every byte and the two markers last, as CLIP does."""
    learner = Tokenizer(models.BPE(end_of_word_suffix="</w>"))
    learner.pre_tokenizer = pre_tokenizers.Whitespace()
    trainer = trainers.BpeTrainer(vocab_size=400, end_of_word_suffix="</w>", show_progress=False)
    learner.train_from_iterator(corpus, trainer)
    merges = json.loads(learner.to_str())["model"]["merges"]

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokens = [*alphabet, *(f"{byte}</w>" for byte in alphabet), *("".join(m) for m in merges)]
    tokens = [*dict.fromkeys(tokens), "<|startoftext|>", "<|endoftext|>"]

    write_byte_pairs(tokens, merges, folder)
    config = {"tokenizer_class": "CLIPTokenizer", "model_max_length": 77}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return CLIPTokenizer.from_pretrained(folder)


def train_qwen_tokenizer(corpus: Sequence[str], folder: Path) -> Qwen2Tokenizer:
    """Writes vocab.json and merges.txt, and the chat markers as added tokens: under 600 in all."""
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    trainer = trainers.BpeTrainer(vocab_size=512, initial_alphabet=alphabet, show_progress=False)
    learner.train_from_iterator(corpus, trainer)
    merges = json.loads(learner.to_str())["model"]["merges"]
    tokens = [*dict.fromkeys([*alphabet, *("".join(merge) for merge in merges)])]

    write_byte_pairs(tokens, merges, folder)
    names = ("endoftext", "im_start", "im_end", "vision_start", "vision_end", "image_pad")
    markers = dict(enumerate((f"<|{name}|>" for name in names), len(tokens)))
    (folder / "added_tokens.json").write_text(json.dumps({m: i for i, m in markers.items()}))
    config = {
        "tokenizer_class": "Qwen2Tokenizer",
        "model_max_length": 131072,
        "added_tokens_decoder": {
            i: {"content": marker, "normalized": False, "special": True}
            for i, marker in markers.items()
        },
        "eos_token": "<|im_end|>",
        "pad_token": "<|endoftext|>",
        "unk_token": None,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return Qwen2Tokenizer.from_pretrained(folder)


def train_t5_tokenizer(corpus: Sequence[str], folder: Path) -> T5Tokenizer:
    """Writes spiece.model, with T5's special ids and its NFKC character map."""
    folder.mkdir(parents=True, exist_ok=True)
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as seeds:
        # Left to itself, the trainer spells out the words of so small a corpus.
        words = Counter(word for text in corpus for word in text.split())
        seeds.writelines(f"▁{word}\t{count}\n" for word, count in words.items())
        seeds.flush()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(corpus),
            model_writer=model,
            seed_sentencepieces_file=seeds.name,
            vocab_size=128,
            hard_vocab_limit=False,
            character_coverage=1.0,
            pad_id=0,
            eos_id=1,
            unk_id=2,
            bos_id=-1,
            minloglevel=2,
        )
    (folder / "spiece.model").write_bytes(model.getvalue())
    config = {"tokenizer_class": "T5Tokenizer", "model_max_length": 512, "extra_ids": 0}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return T5Tokenizer.from_pretrained(folder)


def train_umt5_tokenizer(corpus: Sequence[str], folder: Path) -> T5Tokenizer:
    """Writes tokenizer.json without a character map, as Wan does: at most 512 tokens."""
    # The real file has <unk> at 3, but transformers gives 2 to an unknown character whatever the
    # file says. With <unk> at 2 it is a true reference.
    markers = ["<pad>", "</s>", "<unk>", "<s>"]
    words = [f"▁{word}" for text in corpus for word in text.split()]
    counts = Counter("".join(words)) + Counter(words)
    pieces = [(piece, math.log(n / counts.total())) for piece, n in counts.most_common(508)]

    vocabulary = [(marker, 0.0) for marker in markers] + pieces
    tokenizer = Tokenizer(models.Unigram(vocabulary, unk_id=markers.index("<unk>")))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Replace(Regex(" {2,}"), " ")])
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens(markers)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"tokenizer_class": "T5Tokenizer", "bos_token": "<s>", "extra_ids": 0}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return T5Tokenizer.from_pretrained(folder)
