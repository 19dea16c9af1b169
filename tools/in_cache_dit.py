"""Gives cache-dit what a job gives weft as a [cache] table. Importing it changes diffusers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import cache_dit
from diffusers import DiffusionPipeline

NAMES = {
    "first_blocks": "Fn_compute_blocks",
    "last_blocks": "Bn_compute_blocks",
    "threshold": "residual_diff_threshold",
    "warmup_steps": "max_warmup_steps",
    "max_skips": "max_cached_steps",
    "max_consecutive_skips": "max_continuous_cached_steps",
    "mask": "steps_computation_mask",
}


@contextmanager
def cached(pipeline: DiffusionPipeline, table: Mapping[str, Any], guided: bool) -> Iterator[None]:
    """`guided` says whether a step calls the transformer twice."""
    config = cache_dit.DBCacheConfig(
        **{NAMES[key]: value for key, value in table.items() if key in NAMES},
        steps_computation_policy="static" if "mask" in table else "dynamic",
        enable_separate_cfg=guided,
    )
    order = table.get("taylor_order", 0)
    taylor = cache_dit.TaylorSeerCalibratorConfig(taylorseer_order=order) if order else None
    cache_dit.enable_cache(pipeline, cache_config=config, calibrator_config=taylor)
    try:
        yield
    finally:
        cache_dit.disable_cache(pipeline)


def skipped_steps(pipeline: DiffusionPipeline, guided: bool) -> dict[str, list[int]]:
    """Of the last call, as weft reports them. cache-dit counts each expert's steps from zero."""
    skipped = {}
    earlier = 0
    for name in ("transformer", "transformer_2"):
        if expert := getattr(pipeline, name, None):
            skipped[f"{name}/positive"] = [earlier + step for step in expert._cached_steps]
            if guided:
                skipped[f"{name}/negative"] = [earlier + step for step in expert._cfg_cached_steps]
            earlier += expert._accumulated_executed_steps
    return skipped
