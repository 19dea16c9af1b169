"""Generates the demo model's training data: captioned pictures of one or two coloured shapes."""

import itertools
import random

import numpy as np
import torch
from PIL import Image, ImageDraw

SIZE = 128
BACKGROUND = (240, 238, 232)
COLOURS = {
    "red": (220, 40, 40),
    "green": (40, 165, 70),
    "blue": (40, 80, 220),
    "yellow": (245, 200, 30),
    "purple": (150, 60, 190),
    "black": (30, 30, 35),
}
SHAPES = ("circle", "square", "triangle")
# Where the first shape lies, seen from the centre. The second lies opposite.
RELATIONS = {"above": (0, -1), "below": (0, 1), "left of": (-1, 0), "right of": (1, 0)}
PLACES = [(0, 0), *RELATIONS.values()]


def all_captions() -> list[str]:
    things = [f"a {colour} {shape}" for colour in COLOURS for shape in SHAPES]
    pairs = itertools.product(things, RELATIONS, things)
    return things + [" ".join(pair) for pair in pairs]


def layout_of(caption: str) -> torch.Tensor:
    """Which colour and which shape the caption puts in each of PLACES, as ones among zeros."""
    layout = torch.zeros(len(PLACES), len(COLOURS) + len(SHAPES))
    words = caption.split()
    dx, dy = RELATIONS.get(" ".join(words[3:-3]), (0, 0))
    for place, names in (((dx, dy), words[1:3]), ((-dx, -dy), words[-2:])):
        for name in names:
            layout[PLACES.index(place), [*COLOURS, *SHAPES].index(name)] = 1
    return layout.flatten()


def draw_scene(rng: random.Random) -> tuple[str, torch.Tensor]:
    """Returns a caption and its picture, [3, SIZE, SIZE] in -1..1."""
    side = 2 * SIZE  # Drawn large and reduced, for smooth edges.
    picture = Image.new("RGB", (side, side), BACKGROUND)
    canvas = ImageDraw.Draw(picture)

    def place(direction: tuple[int, int], radius: float) -> str:
        colour, shape = rng.choice(list(COLOURS)), rng.choice(SHAPES)
        x, y = (
            side * (0.5 + 0.24 * d + rng.uniform(-1, 1) * (0.03 if d else 0.12)) for d in direction
        )
        r = side * radius
        box, fill = (x - r, y - r, x + r, y + r), COLOURS[colour]
        if shape == "circle":
            canvas.ellipse(box, fill)
        elif shape == "square":
            canvas.rectangle(box, fill)
        else:
            canvas.polygon([(x, y - r), (x + r, y + r), (x - r, y + r)], fill)
        return f"a {colour} {shape}"

    if rng.random() < 0.15:
        caption = place((0, 0), rng.uniform(0.2, 0.3))
    else:
        relation = rng.choice(list(RELATIONS))
        dx, dy = RELATIONS[relation]
        first = place((dx, dy), rng.uniform(0.15, 0.2))
        caption = f"{first} {relation} {place((-dx, -dy), rng.uniform(0.15, 0.2))}"
    pixels = torch.from_numpy(np.array(picture.reduce(2))).permute(2, 0, 1)
    return caption, pixels / 127.5 - 1


def draw_batch(rng: random.Random, count: int) -> tuple[list[str], torch.Tensor]:
    captions, pictures = zip(*(draw_scene(rng) for _ in range(count)), strict=True)
    return list(captions), torch.stack(pictures)
