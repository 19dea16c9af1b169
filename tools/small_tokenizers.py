"""Trains small CLIP and T5 tokenizers, in the files that FLUX.1 ships its own in."""

import io
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import sentencepiece
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import CLIPTokenizer, T5Tokenizer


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

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    lines = ["#version: 0.2", *(" ".join(merge) for merge in merges)]
    (folder / "merges.txt").write_text("\n".join(lines) + "\n")
    config = {"tokenizer_class": "CLIPTokenizer", "model_max_length": 77}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return CLIPTokenizer.from_pretrained(folder)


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
