"""Trains the demo model, a toy of the Flux architecture, and saves it in diffusers' layout."""

import argparse
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from diffusers import (
    AutoencoderKL,
    FlowMatchEulerDiscreteScheduler,
    FluxPipeline,
    FluxTransformer2DModel,
)
from torch.nn import functional
from transformers import CLIPTextConfig, CLIPTextModel, T5Config, T5EncoderModel

import shapes
from small_tokenizers import train_clip_tokenizer, train_t5_tokenizer

TEXT_TOKENS = 16
TEXT_WIDTH = 64
LATENT_CHANNELS = 8
LATENT_SIDE = shapes.SIZE // 8

Embeddings = dict[str, tuple[torch.Tensor, torch.Tensor]]  # T5's tokens and CLIP's pooled vector


def build_pipeline(folder: Path) -> FluxPipeline:
    corpus = shapes.all_captions()
    clip_tokenizer = train_clip_tokenizer(corpus, folder / "tokenizer")
    t5_tokenizer = train_t5_tokenizer(corpus, folder / "tokenizer_2")
    clip = CLIPTextConfig(
        vocab_size=len(clip_tokenizer),
        hidden_size=TEXT_WIDTH,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        bos_token_id=0,
        eos_token_id=2,
    )
    t5 = T5Config(
        vocab_size=len(t5_tokenizer),
        d_model=TEXT_WIDTH,
        d_kv=32,
        d_ff=128,
        num_layers=2,
        num_heads=2,
        dropout_rate=0.0,
        feed_forward_proj="gated-gelu",
    )
    transformer = FluxTransformer2DModel(
        in_channels=4 * LATENT_CHANNELS,
        num_layers=2,
        num_single_layers=10,
        attention_head_dim=32,
        num_attention_heads=4,
        joint_attention_dim=TEXT_WIDTH,
        pooled_projection_dim=TEXT_WIDTH,
        axes_dims_rope=(4, 14, 14),
    )
    # Each block starts as the identity, which is what lets a deep stack learn quickly.
    for name, parameter in transformer.named_parameters():
        if ".linear." in name or name.startswith("proj_out"):
            torch.nn.init.zeros_(parameter)
    vae = AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        block_out_channels=(16, 16, 32, 48),
        latent_channels=LATENT_CHANNELS,
        norm_num_groups=4,
        sample_size=shapes.SIZE,
        use_quant_conv=False,
        use_post_quant_conv=False,
    )
    return FluxPipeline(
        scheduler=FlowMatchEulerDiscreteScheduler(shift=3.0),
        vae=vae.to(memory_format=torch.channels_last),
        text_encoder=CLIPTextModel(clip),
        tokenizer=clip_tokenizer,
        text_encoder_2=T5EncoderModel(t5),
        tokenizer_2=t5_tokenizer,
        transformer=transformer,
    )


def optimise(
    loss_of_batch: Callable[[], torch.Tensor],
    optimisers: Sequence[torch.optim.Optimizer],
    seconds: float,
) -> None:
    """Trains for a fixed CPU time: a short warm-up, a plateau, then a linear decay to zero."""
    groups = [(group, group["lr"]) for each in optimisers for group in each.param_groups]
    parameters = [parameter for group, _ in groups for parameter in group["params"]]
    start, step, mean = time.process_time(), 0, 0.0
    while (done := (time.process_time() - start) / seconds) < 1:
        step += 1
        for group, peak in groups:
            group["lr"] = peak * min(step / 50, 1, (1 - done) / 0.6)
        with torch.autocast("cpu", torch.bfloat16):
            loss = loss_of_batch()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        for each in optimisers:
            each.step()
            each.zero_grad()
        mean += loss.item() / 100
        if step % 100 == 0:
            print(f"{done:4.0%}  step {step}  loss {mean:.4f}", flush=True)
            mean = 0.0


def train_vae(vae: AutoencoderKL, rng: random.Random, seconds: float) -> None:
    def loss_of_batch() -> torch.Tensor:
        pictures = shapes.draw_batch(rng, 4)[1].contiguous(memory_format=torch.channels_last)
        posterior = vae.encode(pictures).latent_dist
        # Noise in the latents teaches the decoder to forgive the transformer's errors.
        latents = posterior.mean + 0.1 * torch.randn_like(posterior.mean)
        error = vae.decode(latents).sample.float() - pictures
        size = posterior.mean.float().square().mean()
        loss: torch.Tensor = error.abs().mean() + 2 * error.square().mean() + 2e-3 * size
        return loss

    optimise(loss_of_batch, [torch.optim.AdamW(vae.parameters(), 2e-3, (0.9, 0.95))], seconds)


@torch.no_grad()
def encode_scenes(
    vae: AutoencoderKL, rng: random.Random, count: int
) -> tuple[list[str], torch.Tensor]:
    """Returns captions and their packed latents, and sets the VAE's scale to standardise them."""
    captions, parts = [], []
    for _ in range(count // 16):
        texts, pictures = shapes.draw_batch(rng, 16)
        with torch.autocast("cpu", torch.bfloat16):
            parts.append(vae.encode(pictures).latent_dist.mean.float().contiguous())
        captions += texts
    latents = torch.cat(parts)
    shift, scale = round(latents.mean().item(), 4), round(1 / latents.std().item(), 4)
    vae.register_to_config(shift_factor=shift, scaling_factor=scale)
    return captions, FluxPipeline._pack_latents((latents - shift) * scale, *latents.shape)


def train_text_encoders(pipeline: FluxPipeline, seconds: float) -> Embeddings:
    """Teaches both to tell what a caption puts where, which denoising alone is slow to do."""
    captions = ["", *shapes.all_captions()]
    padded = {"padding": "max_length", "max_length": TEXT_TOKENS, "return_tensors": "pt"}
    clip_ids = pipeline.tokenizer(captions, **padded).input_ids
    t5_ids = pipeline.tokenizer_2(captions, **padded).input_ids
    layouts = torch.stack([shapes.layout_of(caption) for caption in captions])
    probe = torch.nn.Linear(TEXT_WIDTH, layouts.shape[1])

    def encode(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        pooled = pipeline.text_encoder(clip_ids[rows]).pooler_output
        return pipeline.text_encoder_2(t5_ids[rows])[0], pooled

    def loss_of_batch() -> torch.Tensor:
        # Captions of one shape or none are few, and come first.
        rows = torch.cat([torch.randint(len(captions), (56,)), torch.randint(19, (8,))])
        tokens, pooled = encode(rows)
        guesses = probe(torch.stack([tokens.mean(1), pooled])).float()
        return functional.mse_loss(guesses, 3 * layouts[rows])

    models = torch.nn.ModuleList([pipeline.text_encoder, pipeline.text_encoder_2, probe])
    optimise(loss_of_batch, [torch.optim.AdamW(models.parameters(), 4e-3, (0.9, 0.98))], seconds)
    with torch.no_grad():
        tokens, pooled = encode(torch.arange(len(captions)))
    return dict(zip(captions, zip(tokens, pooled, strict=True), strict=True))


def train_denoiser(
    pipeline: FluxPipeline, embeddings: Embeddings, rng: random.Random, seconds: float
) -> None:
    captions, latents = encode_scenes(pipeline.vae, rng, 8000)
    rows = LATENT_SIDE // 2
    positions = FluxPipeline._prepare_latent_image_ids(1, rows, rows, "cpu", torch.float32)
    transformer = pipeline.transformer
    transformer.compile_repeated_blocks()

    def loss_of_batch() -> torch.Tensor:
        chosen = torch.randint(len(latents), (32,))
        # True CFG needs the model to know the empty caption too.
        texts = [embeddings[captions[i] if rng.random() > 0.1 else ""] for i in chosen]
        tokens, pooled = (torch.stack(part) for part in zip(*texts, strict=True))
        clean = latents[chosen]
        noise = torch.randn_like(clean)
        # Layout and colour are settled at high noise, so most of the training goes there.
        sigma = torch.sigmoid(1.2 + 1.4 * torch.randn(32))
        velocity = transformer(
            hidden_states=torch.lerp(clean, noise, sigma[:, None, None]),
            encoder_hidden_states=tokens,
            pooled_projections=pooled,
            timestep=sigma,
            img_ids=positions,
            txt_ids=torch.zeros(TEXT_TOKENS, 3),
        ).sample
        return functional.mse_loss(velocity.float(), noise - clean)

    matrices: list[torch.Tensor] = []
    others: list[torch.Tensor] = []
    for name, parameter in transformer.named_parameters():
        hidden = parameter.ndim == 2 and "blocks" in name and ".linear." not in name
        (matrices if hidden else others).append(parameter)
    optimisers = [
        torch.optim.Muon(matrices, 2e-3, weight_decay=0.01, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, 1e-3, (0.9, 0.98), weight_decay=0.0, fused=True),
    ]
    optimise(loss_of_batch, optimisers, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=55, help="of CPU time")
    arguments = parser.parse_args()

    seconds = 60 * arguments.minutes
    torch.set_num_threads(1)  # at this size a second thread mostly waits
    torch.manual_seed(0)
    rng = random.Random(0)
    pipeline = build_pipeline(arguments.folder)
    train_vae(pipeline.vae, rng, 0.3 * seconds)
    embeddings = train_text_encoders(pipeline, 0.03 * seconds)
    train_denoiser(pipeline, embeddings, rng, 0.67 * seconds)

    pipeline.vae.to(memory_format=torch.contiguous_format)
    pipeline.to(dtype=torch.bfloat16).save_pretrained(arguments.folder)
    for superseded in ("tokenizer/vocab.json", "tokenizer/merges.txt", "tokenizer_2/spiece.model"):
        (arguments.folder / superseded).unlink()  # by tokenizer.json


if __name__ == "__main__":
    main()
