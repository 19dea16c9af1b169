"""What each twin is asked for. Keys under `in_diffusers` go to the reference alone."""

PICTURE = {
    "prompt": "a red circle above a blue square",
    "width": 80,
    "height": 48,
    "num_inference_steps": 3,
    "seed": 7,
}
FLUX = {**PICTURE, "max_sequence_length": 13}
WAN = {**PICTURE, "num_frames": 9, "num_inference_steps": 4}
LTX = {**PICTURE, "width": 96, "height": 64, "num_frames": 17}

LONG = "a purple circle " * 60
AWKWARD = "“café” café (a (b)) &amp;amp; 你好，世界 👩‍👩‍👧 ﬁne\n\t ｗｉｄｅ"  # noqa: RUF001
# diffusers divides by zero here. Its result without the terminal shift is the right one.
ONE_STEP = {"num_inference_steps": 1, "in_diffusers": {"scheduler": {"shift_terminal": None}}}
ONE_WAN_TOKEN = {"width": 16, "height": 16}
DECODE_NOISE = {"decode_timestep": 0.05, "decode_noise_scale": 0.025}


def over(defaults, *requests):
    return [{**defaults, **request} for request in requests]


REQUESTS = {
    "dev": over(
        FLUX,
        {},
        {"width": 215, "height": 150, "max_sequence_length": 512, "guidance_scale": 0.0},
        {"width": 16, "height": 16, "max_sequence_length": 1, "guidance_scale": 1.0},
        {"negative_prompt": "", "true_cfg_scale": 4.0, "max_sequence_length": 7},
        {"negative_prompt": " ", "negative_prompt_2": "a black square", "true_cfg_scale": 2.5},
        {"negative_prompt": "unused", "prompt_2": "a green triangle", "seed": -3},
        {"true_cfg_scale": 4.0, "prompt": LONG, "prompt_2": ""},
        {"prompt": "", "sigmas": [1.0, 0.6, 0.25, 0.1], "num_inference_steps": 4},
        {"num_images_per_prompt": 2, "scheduler": {"stochastic_sampling": True}},
    ),
    "schnell": over(
        FLUX,
        {"num_inference_steps": 4, "guidance_scale": 0.0},
        {"width": 48, "height": 112, "num_inference_steps": 1, "max_sequence_length": 256},
        {"negative_prompt": "a red circle", "true_cfg_scale": 3.0, "scheduler": {"shift": 2.0}},
    ),
    "qwen": over(
        PICTURE,
        {},
        {"prompt": LONG, "negative_prompt": " ", "width": 150, "height": 101},
        {"prompt": AWKWARD, "negative_prompt": "", "true_cfg_scale": 2.0, "width": 64},
        {"width": 16, "height": 16, "max_sequence_length": 1, "negative_prompt": "a square"},
        {
            "prompt": "",
            "negative_prompt": "unused",
            "true_cfg_scale": 1.0,
            "sigmas": [1.0, 0.5, 0.2],
        },
        {"prompt": LONG * 8, "max_sequence_length": 1024, "num_images_per_prompt": 2},
        ONE_STEP,
    ),
    "wan21": over(
        WAN,
        {},
        {"prompt": AWKWARD, "negative_prompt": "a black square", "num_frames": 1},
        {**ONE_WAN_TOKEN, "num_frames": 1, "guidance_scale": 0.0, "max_sequence_length": 1},
        {**ONE_WAN_TOKEN, "num_frames": 15, "guidance_scale": 1.0, "negative_prompt": "unused"},
        {**ONE_WAN_TOKEN, "num_frames": 33, "guidance_scale": 4.0, "negative_prompt": " "},
        {**ONE_WAN_TOKEN, "num_frames": 80, "prompt": LONG, "max_sequence_length": 13},
        {"prompt": "", "num_videos_per_prompt": 2, "num_frames": 5, "num_inference_steps": 1},
    ),
    "wan14b": over(
        {**WAN, "num_frames": 5},
        {"width": 48, "height": 112, "scheduler": {"flow_shift": 5.0}},
        {"num_inference_steps": 8, "scheduler": {"solver_order": 3, "disable_corrector": [1]}},
        {"scheduler": {"solver_order": 1, "shift_terminal": 0.1}},
    ),
    "wan22": over(
        {**WAN, "num_frames": 5, "num_inference_steps": 6},
        {"guidance_scale": 4.0, "guidance_scale_2": 3.0, "negative_prompt": "a black square"},
        {},
        {"guidance_scale": 1.0, "guidance_scale_2": 3.0},
        {"guidance_scale_2": 0.5, "scheduler": {"flow_shift": 12.0}},
    ),
    "ti2v": over(
        {**WAN, "width": 96, "height": 64},
        {},
        {"width": 112, "height": 80, "num_frames": 5},
        {"width": 32, "height": 32, "num_frames": 1},
    ),
    "wan_euler": over(
        {**WAN, "num_frames": 5}, {}, {"num_inference_steps": 1}, {"scheduler": {"shift": 1.0}}
    ),
    "ltx090": over(
        LTX,
        {},
        {"width": 32, "height": 32, "num_frames": 100, "negative_prompt": " ", "frame_rate": 30},
        {"width": 32, "height": 32, "num_frames": 1, "guidance_scale": 0.0, "prompt": ""},
        {"prompt": LONG, "negative_prompt": AWKWARD, "guidance_rescale": 0.7, "num_frames": 9},
        {**ONE_STEP, "guidance_scale": 1.0, "height": 160, "num_frames": 9},
    ),
    "ltx095": over(
        LTX,
        DECODE_NOISE,
        {"decode_timestep": 0.03, "num_frames": 9, "guidance_scale": 4.0},
        {"num_frames": 1, "max_sequence_length": 5},
        {**DECODE_NOISE, "num_frames": 9, "scheduler": {"stochastic_sampling": True}},
    ),
    "ltx097": over(
        LTX,
        {
            **DECODE_NOISE,
            "timesteps": [1000, 993, 725, 0.03],
            "num_inference_steps": 4,
            "guidance_scale": 1.0,
        },
        {"num_inference_steps": 7, "frame_rate": 24, "guidance_rescale": 0.7},
        {"num_inference_steps": 1, "num_frames": 9, "negative_prompt": "a black square"},
    ),
    "ltx_noisy": over(LTX, DECODE_NOISE, {"num_frames": 1}, {"num_frames": 9, "width": 32}),
}

# A twin's name and then its [vae] table, for the requests that are decoded in tiles.
TILED = {
    "qwen": (
        {"tile_size": [32, 48], "tile_stride": [24, 32]},
        over(PICTURE, {}, {"height": 112}, {"width": 48, "height": 32}),
    ),
    "wan21": (
        {},
        over(
            {**WAN, "num_inference_steps": 1},
            {"width": 272, "num_frames": 5},
            {"height": 400, "num_frames": 1},
            {},
        ),
    ),
    "ti2v": (
        {"tile_size": [64, 48], "tile_stride": [32, 32]},
        over({**WAN, "width": 96, "height": 96}, *({"num_frames": frames} for frames in (1, 5, 9))),
    ),
    "ltx095": (
        {"tile_size": [64, 96], "tile_stride": [32, 64]},
        over(
            {**LTX, **DECODE_NOISE},
            {"width": 160, "height": 96},
            {"width": 128, "num_frames": 1},
            {},
        ),
    ),
}
