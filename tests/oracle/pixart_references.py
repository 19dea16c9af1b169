"""diffusers' PixArt-Sigma, for the example plugin."""

import json
import random

import torch

import architectures
import twins
from pipeline_references import load, write_case
from shrinking import with_narrow_vae
from small_twins import DEV

TWIN = with_narrow_vae(architectures.PIXART_SIGMA).but(
    text_encoder=DEV.parts["text_encoder_2"][1],
    transformer={
        "num_layers": 4,
        "num_attention_heads": 3,
        "attention_head_dim": 24,
        "cross_attention_dim": 72,
        "caption_channels": 48,
        "sample_size": 32,
    },
)
USUAL = {"prompt": "A <b>red</b> circle above a blue square #12", "seed": 7}
UNBINNED = {**USUAL, "use_resolution_binning": False, "width": 112, "height": 80}
REQUESTS = [
    {**UNBINNED, "num_inference_steps": 20, "negative_prompt": "a green triangle"},
    {**USUAL, "width": 301, "height": 170, "num_inference_steps": 3},
    {**UNBINNED, "num_inference_steps": 2, "guidance_scale": 1.0, "clean_caption": False},
    {**UNBINNED, "num_inference_steps": 4, "scheduler": {"solver_order": 1}},
]
PIECES = (
    "A Cat|<person>|<b>bold</b>|<!-- note -->|https://example.com/a-b|www.example.org|@someone|猫|—|-|_|"
    "“quoted”|it’s|&amp;|&quot;|&lt;|10.0.0.1|3:45|\\n|#12|#123456|1234567|photo.jpg|''|...|(x)|a/b|"
    "abc123|a1b|1a2|a1b2c|free shipping|download|click for more|png image|page 3|1920x1080|:|,|.|+|"
    "50%|%20|caf%C3%A9|cafÃ©|ÉCOLE|f/2.8|35mm|8k|a < b|'"
)


def write_pixart(folder):
    twins.write_twin(TWIN, folder / "pixart")
    pipeline = load(folder / "pixart", torch.float32)
    write_case(folder, "pixart", pipeline, REQUESTS)

    draw = random.Random(0)
    captions = [
        " ".join(draw.choices(PIECES.split("|"), k=draw.randint(1, 8))) for _ in range(2000)
    ]
    cleaned = pipeline._text_preprocessing(captions, clean_caption=True)
    pairs = list(zip(captions, cleaned, strict=True))
    (folder / "pixart-captions.json").write_text(json.dumps({"pairs": pairs}))
