"""Picture files as people have them, what diffusers reads from them, and Pillow's resizes."""

import io
import struct
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from diffusers.utils import load_image
from numpy.typing import NDArray
from PIL import ExifTags, Image, PngImagePlugin
from safetensors.numpy import save_file

Pixels = NDArray[Any]
Files = dict[str, bytes]

HEIGHT, WIDTH = 21, 35
PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
# Top, left, row step and column step.
INTERLACE_PASSES = [
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
]
START_OF_SCAN, QUANTISATION_TABLE = b"\xff\xda", b"\xff\xdb"


def noise(channels: int, height: int = HEIGHT, width: int = WIDTH, bits: int = 8) -> Pixels:
    values = np.random.default_rng(0).integers(0, 2**bits, (height, width, channels))
    return values.astype(np.uint8 if bits <= 8 else np.uint16)


def picture(mode: str) -> Image.Image:
    return Image.frombytes(mode, (WIDTH, HEIGHT), noise(Image.getmodebands(mode)).tobytes())


def encode(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def patch(file: bytes, landmark: bytes, distance: int, new: bytes) -> bytes:
    start = file.index(landmark) + distance
    return file[:start] + new + file[start + len(new) :]


def insert(file: bytes, landmark: bytes, new: bytes) -> bytes:
    start = file.rindex(landmark)
    return file[:start] + new + file[start:]


def exif(orientation: int, endian: str = ">") -> bytes:
    tags = Image.Exif()
    tags.endian = endian
    tags[ExifTags.Base.Make] = "a camera"
    tags[ExifTags.Base.Orientation] = orientation
    return tags.tobytes()


def png_chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png_row(samples: Pixels, bits: int) -> bytes:
    digits = samples.reshape(-1, 1) >> np.arange(bits)[::-1] & 1
    return b"\0" + np.packbits(digits).tobytes()


def handmade_png(
    samples: Pixels,
    bits: int = 8,
    interlaced: bool = False,
    before: bytes = b"",
    after: bytes = b"",
) -> bytes:
    """For what Pillow reads but does not write. `before` and `after` go around the pixels."""
    height, width, channels = samples.shape
    passes = INTERLACE_PASSES if interlaced else [(0, 0, 1, 1)]
    rows = [row for top, left, down, across in passes for row in samples[top::down, left::across]]
    header = struct.pack(">IIBBxx?", width, height, bits, PNG_COLOUR_TYPES[channels], interlaced)
    pixels = png_chunk(b"IDAT", zlib.compress(b"".join(png_row(row, bits) for row in rows)))
    chunks = [png_chunk(b"IHDR", header), before, pixels, after, png_chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def turned_files() -> Files:
    rgb = picture("RGB")
    files = {}
    for kind in ("png", "jpeg", "webp"):
        for orientation in range(10):  # 0 and 9 mean nothing
            tags = exif(orientation, "<" if orientation % 2 else ">")
            files[f"{orientation}.{kind}"] = encode(rgb, kind, exif=tags)
    xmp = b'<rdf:Description tiff:Orientation="6"/>'
    files["xmp.jpeg"] = encode(rgb, "jpeg", xmp=xmp)
    files["xmp.webp"] = encode(rgb, "webp", xmp=b"<tiff:Orientation>8</tiff:Orientation>")
    files["exif-over-xmp.jpeg"] = encode(rgb, "jpeg", xmp=xmp, exif=exif(1))
    texts = {
        "xmp.png": ("XML:com.adobe.xmp", xmp.decode()),
        "raw-profile.png": ("Raw profile type exif", "\nexif\n54\n" + exif(6).hex("\n", -36)),
    }
    for name, (key, text) in texts.items():
        chunks = PngImagePlugin.PngInfo()
        chunks.add_itxt(key, text, zip=True)
        files[name] = encode(rgb, "png", pnginfo=chunks)
    files["exif-last.png"] = handmade_png(noise(3), after=png_chunk(b"eXIf", exif(6)[6:]))
    return files


def coloured_files() -> Files:
    rgb, rgba = picture("RGB"), picture("RGBA")
    files = {f"{mode}.png": encode(picture(mode), "png") for mode in ("L", "LA", "RGB", "RGBA")}
    files |= {f"{mode}.jpeg": encode(picture(mode), "jpeg") for mode in ("L", "RGB", "CMYK")}
    for bits in (1, 2, 4, 8):
        palette = rgb.quantize(2**bits)
        files[f"palette-{bits}.png"] = encode(palette, "png", bits=bits, transparency=1)
        files[f"grey-{bits}.png"] = handmade_png(noise(1, bits=bits), bits)
        files[f"interlaced-grey-{bits}.png"] = handmade_png(noise(1, bits=bits), bits, True)
    for channels in (1, 2, 3, 4):
        files[f"16-bit-{channels}.png"] = handmade_png(noise(channels, bits=16), 16)
    for subsampling in (0, 1, 2):
        files[f"subsampled-{subsampling}.jpeg"] = encode(rgb, "jpeg", subsampling=subsampling)
    return files | {
        "interlaced.png": handmade_png(noise(4), interlaced=True),
        "gamma.png": handmade_png(noise(3), before=png_chunk(b"gAMA", struct.pack(">I", 100_000))),
        "progressive.jpeg": encode(rgb, "jpeg", progressive=True),
        "restarts.jpeg": encode(rgb, "jpeg", restart_marker_blocks=1),
        "no-transform.jpeg": encode(rgb, "jpeg", keep_rgb=True),
        "YCCK.jpeg": patch(files["CMYK.jpeg"], b"Adobe", 11, b"\2"),
        "lossy.webp": encode(rgb, "webp"),
        "lossy-alpha.webp": encode(rgba, "webp"),
        "lossless-alpha.webp": encode(rgba, "webp", lossless=True, exact=True),
        "one-pixel.png": handmade_png(noise(3, 1, 1)),
    }


def animated_files() -> Files:
    first = picture("RGB")
    rest = [first.rotate(180)]
    return {
        f"two-frames.{kind}": encode(first, kind, save_all=True, append_images=rest)
        for kind in ("png", "webp", "mpo")
    }


def quirky_files() -> Files:
    jpeg = encode(picture("RGB"), "jpeg")
    return {
        "padded-header.jpeg": insert(jpeg, QUANTISATION_TABLE, b"\0\0\0\xff"),
        "padded-end.jpeg": insert(jpeg, b"\xff\xd9", bytes(32)),
        "scan-parameters.jpeg": patch(jpeg, START_OF_SCAN, 12, b"\0"),
        "revision.jpeg": patch(jpeg, b"JFIF", 5, b"\2"),
        "trailer.jpeg": jpeg + b"a clip follows",
        "cut-exif.jpeg": encode(picture("RGB"), "jpeg", exif=exif(6)[:20]),
        "bad-profile.png": encode(picture("RGB"), "png", icc_profile=b"not a profile"),
        "jpeg-named.png": jpeg,
    }


def refused_files() -> Files:
    rgb = picture("RGB")
    png, jpeg, webp = (encode(rgb, kind) for kind in ("png", "jpeg", "webp"))
    large_header = png_chunk(b"IHDR", struct.pack(">IIBBxxx", 10_001, 10_000, 8, 2))
    files = {kind: encode(rgb, kind) for kind in ("gif", "tiff", "bmp", "avif")}
    return files | {
        "corrupt.png": patch(png, b"IDAT", 100, b"damage"),
        "corrupt.jpeg": patch(jpeg, START_OF_SCAN, 50, b"\xff\xd3"),
        "corrupt.webp": patch(webp, b"VP8 ", 11, b"damage"),
        "large.png": patch(png, b"IHDR", -4, large_header),
        "large.jpeg": patch(jpeg, b"\xff\xc0", 5, struct.pack(">HH", 10_000, 10_001)),
        "large.webp": patch(webp, b"VP8 ", 14, struct.pack("<HH", 10_001, 10_000)),
    }


def write_files(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        (folder / name).write_bytes(contents)


def save_pixels(pixels: dict[str, Pixels], file: Path) -> None:
    """weft reads only floating-point tensors."""
    save_file({name: each.astype(np.float16, order="C") for name, each in pixels.items()}, file)


def read(file: Path) -> Pixels:
    with Image.open(file) as image:
        if image.mode == "I;16":  # Pillow would clip it, though it scales 16-bit colour
            return np.dstack([np.asarray(image) >> 8] * 3).astype(np.uint8)
    with warnings.catch_warnings(action="ignore"):  # one sample's EXIF is cut on purpose
        return np.asarray(load_image(str(file)))


def resizes() -> dict[str, Pixels]:
    """Noise, which overshoots and so shows the order of the passes, before and after."""
    sizes = [
        (70, 90, 32, 48),
        (21, 35, 64, 128),
        (40, 40, 40, 17),
        (40, 40, 57, 40),
        (40, 40, 40, 40),
        (100, 60, 60, 40),
        (100, 60, 59, 40),
        (50, 30, 49, 64),
        (30, 50, 64, 20),
        (3000, 4, 2, 300),
        (4, 3000, 300, 2),
        (1, 1, 9, 7),
        (33, 47, 1, 1),
    ]
    sizes += np.random.default_rng(0).integers(1, 150, (40, 4)).tolist()
    tensors = {}
    for case, (old_height, old_width, height, width) in enumerate(sizes):
        mode = ("RGB", "L", "CMYK")[case % 3]
        before = noise(Image.getmodebands(mode), old_height, old_width)
        image = Image.frombytes(mode, (old_width, old_height), before.tobytes())
        for name, code in (
            ("lanczos", Image.Resampling.LANCZOS),
            ("bicubic", Image.Resampling.BICUBIC),
        ):
            after = image.resize((width, height), code)
            tensors[f"{name}-{case}"] = np.asarray(after).reshape(height, width, -1)
        tensors[f"before-{case}"] = before
    return tensors


def write_files_and_resizes(folder: Path) -> None:
    folder = folder / "picture-files"
    groups = {
        "turned": turned_files(),
        "coloured": coloured_files(),
        "animated": animated_files(),
        "quirky": quirky_files(),
    }
    for group, files in groups.items():
        write_files(folder / group, files)
        pixels = {name: read(folder / group / name) for name in files}
        save_pixels(pixels, folder / f"{group}.safetensors")
    write_files(folder / "refused", refused_files())
    save_pixels(resizes(), folder / "resizes.safetensors")
