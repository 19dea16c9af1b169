"""Requests that bring pictures, clips or latents. `by` names the pipeline that weft must pick."""

from twin_requests import DECODE_NOISE, FLUX, LTX, PICTURE, WAN, over

PICTURE_SIZES = {"exact.png": (80, 48), "large.jpg": (173, 131), "small.webp": (30, 41)}
EXACT, LARGE, SMALL = (f"inputs/{name}" for name in PICTURE_SIZES)
MASK = "inputs/mask.png"
FRAMES = [f"inputs/frame-{index}.png" for index in range(25)]
MASKS = [f"inputs/mask-{index}.png" for index in range(9)]
LATENTS = "inputs/latents.safetensors"  # of LTX's usual size

GUIDED = {"negative_prompt": "a black square", "true_cfg_scale": 3.0}
STOCHASTIC = {"scheduler": {"stochastic_sampling": True}}
REDRAW = {"image": EXACT, "num_inference_steps": 5}
CONTROL = {"control_image": EXACT, "num_inference_steps": 4}
TWO_CONTROLS = {
    "control_image": [EXACT, LARGE],
    "controlnet_conditioning_scale": [0.7, 0.4],
    "control_guidance_start": [0.0, 0.25],
    "control_guidance_end": [0.5, 1.0],
}
EDIT = {**PICTURE, "image": LARGE, "num_inference_steps": 2}
SHORT_WAN = {**WAN, "num_inference_steps": 3}
TI2V = {**SHORT_WAN, "width": 96, "height": 64, "image": LARGE}
LTX_TASK = {**LTX, **DECODE_NOISE, "num_frames": 33, "num_inference_steps": 6}
TILES = {"tile_size": [64, 96], "tile_stride": [32, 64]}


def by(class_name, defaults, *requests):
    return over({**defaults, "by": class_name}, *requests)


def flux_redraws(*requests):
    return by("FluxImg2ImgPipeline", {**FLUX, **REDRAW}, *requests)


# By the name of the case: its twin, and its requests.
CASES = {
    "dev_redraw": (
        "dev",
        flux_redraws(
            {},
            {"image": LARGE, "strength": 0.3, "width": 64, "height": 112},
            {"image": SMALL, "strength": 1.0, **GUIDED},
            {"num_images_per_prompt": 2, "strength": 0.9},
        )
        + by(
            "FluxInpaintPipeline",
            {**FLUX, **REDRAW, "mask_image": MASK},
            {},
            {"strength": 1.0, "mask_image": LARGE, "num_images_per_prompt": 2, **STOCHASTIC},
        ),
    ),
    "schnell_redraw": (
        "schnell",
        flux_redraws({"guidance_scale": 0.0}, {"width": 16, "height": 16}, {"strength": 0.01}),
    ),
    "canny": (
        "canny",
        by(
            "FluxControlNetPipeline",
            {**FLUX, **CONTROL},
            {},
            {"controlnet_conditioning_scale": 0.6, "control_guidance_end": 0.75, **GUIDED},
            {"num_images_per_prompt": 2, "width": 16, "height": 16},
            TWO_CONTROLS,
        )
        + by("FluxPipeline", FLUX, {})
        + by("FluxControlNetImg2ImgPipeline", {**FLUX, **CONTROL}, {"image": LARGE})
        + by(
            "FluxControlNetInpaintPipeline",
            {**FLUX, **CONTROL},
            {"image": LARGE, "mask_image": MASK, "strength": 0.8},
        ),
    ),
    "union": (
        "union",
        by(
            "FluxControlNetPipeline",
            {**FLUX, **CONTROL, **TWO_CONTROLS},
            {"control_mode": [3, 0]},
            {"control_mode": 1, "max_sequence_length": 1, **GUIDED},
            {
                "control_mode": 2,
                "control_image": SMALL,
                "controlnet_conditioning_scale": 0.5,
                "in_diffusers": {
                    "control_image": [SMALL, SMALL],
                    "controlnet_conditioning_scale": [0.5, 0.5],
                },
            },
        ),
    ),
    "hint": (
        "hint",
        by("FluxControlNetPipeline", {**FLUX, **CONTROL}, {}, {"height": 112, **GUIDED}),
    ),
    "fill": (
        "fill",
        by(
            "FluxFillPipeline",
            {**FLUX, "image": EXACT, "mask_image": MASK},
            {},
            {"image": LARGE, "strength": 0.7, "height": 112, "num_images_per_prompt": 2},
        ),
    ),
    "kontext": (
        "kontext",
        by(
            "FluxKontextPipeline",
            {**FLUX, "max_area": 80 * 48},
            {"image": LARGE, "_auto_resize": False, **GUIDED},
            {"image": EXACT, "max_area": 10_000, "num_inference_steps": 1},
            {},
        ),
    ),
    "qwen_redraw": (
        "qwen",
        by(
            "QwenImageImg2ImgPipeline",
            {**PICTURE, **REDRAW},
            {},
            {"image": LARGE, "strength": 0.8, "height": 112, **GUIDED},
            {"num_images_per_prompt": 2, "width": 16, "height": 16},
        )
        + by("QwenImageInpaintPipeline", {**PICTURE, **REDRAW}, {"mask_image": MASK, **GUIDED}),
    ),
    "qwen_control": (
        "qwen_control",
        by("QwenImageControlNetPipeline", {**PICTURE, **CONTROL}, {}, {**TWO_CONTROLS, **GUIDED}),
    ),
    "edit": ("edit", by("QwenImageEditPipeline", EDIT, {"vision_positions": "grid", **GUIDED})),
    "edit_plus": (
        "edit_plus",
        by("QwenImageEditPlusPipeline", EDIT, {"image": [SMALL, EXACT], **GUIDED}),
    ),
    "edit_grid": (
        "edit_plus",
        by(
            "QwenImageEditPlusPipeline",
            {**EDIT, "num_inference_steps": 2},
            {"image": [EXACT, SMALL], "vision_positions": "grid"},
            {"num_images_per_prompt": 2},
        ),
    ),
    "wan_i2v": (
        "wan_i2v",
        by(
            "WanImageToVideoPipeline",
            {**WAN, **REDRAW},
            {"guidance_scale_2": 2.0},
            {"last_image": LARGE, "num_frames": 13, "width": 48},
            {"image": SMALL, "num_frames": 1, "guidance_scale": 1.0},
        ),
    ),
    "wan21_i2v": (
        "wan21_i2v",
        by(
            "WanImageToVideoPipeline",
            SHORT_WAN,
            {"image": EXACT},
            {"image": SMALL, "num_frames": 5},
        ),
    ),
    "wan_flf": (
        "wan_flf",
        by("WanImageToVideoPipeline", SHORT_WAN, {"image": LARGE, "last_image": SMALL}),
    ),
    "ti2v_picture": (
        "ti2v",
        by("WanImageToVideoPipeline", TI2V, {}, {"num_frames": 1}, {"width": 32, "height": 32}),
    ),
    "vace": (
        "vace",
        by(
            "WanVACEPipeline",
            SHORT_WAN,
            {"video": FRAMES[:9], "mask": MASKS, "conditioning_scale": [0.5, 1.5]},
            {"reference_images": [LARGE, SMALL], "conditioning_scale": 0.8},
            {"video": FRAMES[:6], "reference_images": EXACT, "num_frames": 13},
            {"video": FRAMES[:9], "mask": MASK, "in_diffusers": {"mask": [MASK] * 9}},
        ),
    ),
    "ltx090_picture": (
        "ltx090",
        by("LTXImageToVideoPipeline", {**LTX, "image": LARGE}, {}, {"num_frames": 9, **STOCHASTIC})
        + by(
            "LTXConditionPipeline",
            {**LTX, "scheduler": {"use_dynamic_shifting": False, "shift_terminal": 0.0}},
            {"video": FRAMES[:17], "strength": 0.7, "in_diffusers": {"video": [FRAMES[:17]]}},
        ),
    ),
    "ltx095_picture": (
        "ltx095",
        by("LTXImageToVideoPipeline", LTX_TASK, {"image": EXACT, "guidance_rescale": 0.5})
        + by(
            "LTXConditionPipeline",
            LTX_TASK,
            {
                "image": [EXACT, LARGE],
                "frame_index": [0, 32],
                "strength": [1.0, 0.6],
                "in_diffusers": {"video": [None, None]},
            },
            {
                "conditions": [
                    {"video": FRAMES, "frame_index": 8, "strength": 0.3},
                    {"image": SMALL, "frame_index": 5},
                ]
            },
            {"conditions": [{"video": FRAMES[:12]}], "image_cond_noise_scale": 0.0},
            {"latents": LATENTS, "denoise_strength": 0.4, "num_frames": 17},
            {"latents": LATENTS, "denoise_strength": 0.5, "num_frames": 17, "image": EXACT},
        ),
    ),
    "upsampler": (
        "upsampler",
        by(
            "LTXLatentUpsamplePipeline",
            {**DECODE_NOISE, "seed": 7},
            {"latents": LATENTS},
            {"latents": LATENTS, "adain_factor": 0.8, "tone_map_compression_ratio": 0.6},
            {"video": FRAMES[:9], "width": 64, "height": 32},
        ),
    ),
    "qwen_tiles": ("qwen", by("QwenImageImg2ImgPipeline", {**PICTURE, **REDRAW}, {"height": 112})),
    "ti2v_tiles": ("ti2v", by("WanImageToVideoPipeline", TI2V, {"height": 160, "num_frames": 5})),
    "ltx_tiles": (
        "ltx095",
        by(
            "LTXConditionPipeline", LTX_TASK, {"conditions": [{"video": FRAMES[:9]}], "height": 128}
        ),
    ),
}
