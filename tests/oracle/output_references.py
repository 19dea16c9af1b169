"""What diffusers' autoencoders make of saved latents, whole and in tiles."""

from pathlib import Path

from diffusers import AutoencoderKL, FluxPipeline
from safetensors.torch import load_file, save_file

ROOT = Path(__file__).resolve().parents[2]


def decode(vae, latents, height, width):
    unpacked = FluxPipeline._unpack_latents(latents, height, width, 8)
    picture = vae.decode(unpacked / vae.config.scaling_factor + vae.config.shift_factor).sample
    return (picture / 2 + 0.5).clamp(0, 1).permute(0, 2, 3, 1).contiguous()


def write_decodes(folder):
    latents = load_file(folder / "dev-0.safetensors")["latents"]
    pixels = {}
    # With a stride of 8, a tile overlaps more than its neighbours. 64 cuts only the width.
    for size, stride in [(32, 24), (32, 8), (32, 32), (64, 48), (80, 40)]:
        vae = AutoencoderKL.from_pretrained(folder / "dev/vae", sample_size=size)
        vae.enable_tiling()
        vae.tile_overlap_factor = 1 - stride / size
        pixels[f"{size}-{stride}"] = decode(vae, latents, 48, 80)
    save_file(pixels, folder / "tiled.safetensors")

    latents = load_file(ROOT / "tests/cli/data/release-0.1.0.safetensors")["latents"]
    vae = AutoencoderKL.from_pretrained(ROOT / "configs/demo-model/vae").float()
    save_file({"pixels": decode(vae, latents, 16, 32)}, folder / "release-0.1.0.safetensors")
