"""diffusers' schedules, and where its multistep solver takes some predictions."""

import json

import numpy as np
import torch
from diffusers import FlowMatchEulerDiscreteScheduler, UniPCMultistepScheduler
from diffusers.pipelines.flux.pipeline_flux import calculate_shift


def write_schedules(folder):
    configs = [
        {"shift": 3.0},
        {"use_dynamic_shifting": True},
        {"use_dynamic_shifting": True, "time_shift_type": "linear", "max_shift": 2.0},
        {"use_dynamic_shifting": True, "shift_terminal": 0.02},
        {"shift": 2.0, "use_karras_sigmas": True},
        {"shift": 2.0, "use_exponential_sigmas": True},
        {"shift": 2.0, "use_beta_sigmas": True},
        {"invert_sigmas": True, "num_train_timesteps": 500},
    ]
    sigmas, tokens = np.linspace(1, 1 / 7, 7), 3000
    cases = []
    for config in configs:
        scheduler = FlowMatchEulerDiscreteScheduler(**config)
        mu = calculate_shift(tokens, max_shift=scheduler.config.max_shift)
        scheduler.set_timesteps(sigmas=sigmas, mu=mu)
        cases.append({"config": config, "timesteps": scheduler.timesteps.tolist()})
    document = {"sigmas": sigmas.tolist(), "tokens": tokens, "cases": cases}
    (folder / "schedules.json").write_text(json.dumps(document))


def write_unipc_paths(folder):
    flow = {"prediction_type": "flow_prediction", "use_flow_sigmas": True, "flow_shift": 3.0}
    options = [
        (50, {}),
        (40, {"flow_shift": 12.0}),
        (2, {"num_train_timesteps": 500}),
        (9, {"solver_order": 3, "disable_corrector": [0, 4]}),
        (9, {"solver_order": 4, "shift_terminal": 0.05}),
        (7, {"solver_order": 1, "lower_order_final": False}),
        (7, {"solver_type": "bh1", "final_sigmas_type": "sigma_min"}),
    ]
    torch.manual_seed(0)
    cases = []
    for steps, changes in options:
        config = {**flow, **changes}
        scheduler = UniPCMultistepScheduler(**config)
        scheduler.set_timesteps(steps)
        scheduler.set_begin_index(0)
        predictions, path = torch.randn(steps, 1, 5), [torch.randn(1, 5)]
        for prediction, timestep in zip(predictions, scheduler.timesteps, strict=True):
            path.append(scheduler.step(prediction, timestep, path[-1]).prev_sample)
        lists = {
            "timesteps": scheduler.timesteps,
            "predictions": predictions[:, 0],
            "path": torch.cat(path),
        }
        cases.append({"config": config, **{key: x.tolist() for key, x in lists.items()}})
    (folder / "unipc.json").write_text(json.dumps({"cases": cases}))
