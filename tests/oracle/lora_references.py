"""What diffusers makes with adapters, and the jobs that ask weft for the same."""

import tomllib
import warnings

import diffusers
import torch
from safetensors.torch import save_file

import in_diffusers
import lora_spellings
from pipeline_references import generate, request_table, toml_line
from task_requests import EXACT, GUIDED, MASK
from twin_requests import FLUX, LTX, PICTURE, WAN

TWO_STEPS = {"num_inference_steps": 2}
CLIP = {**WAN, "num_frames": 5}
# By family: the twin, its pipeline, the request, and what writes its adapters.
FAMILIES = {
    "flux": ("dev", "FluxPipeline", {**FLUX, **GUIDED, **TWO_STEPS}, lora_spellings.for_flux),
    "qwen": (
        "qwen",
        "QwenImagePipeline",
        {**PICTURE, **GUIDED, **TWO_STEPS},
        lora_spellings.for_qwen,
    ),
    "wan": ("wan22", "WanPipeline", CLIP, lora_spellings.for_wan),
    "i2v": (
        "wan21_i2v",
        "WanImageToVideoPipeline",
        {**CLIP, **TWO_STEPS, "image": EXACT},
        lora_spellings.for_wan_with_pictures,
    ),
    "ltx": ("ltx095", "LTXPipeline", {**LTX, **TWO_STEPS, "num_frames": 9}, lora_spellings.for_ltx),
}
FILL = ("fill", "FluxFillPipeline", {**FLUX, **TWO_STEPS, "image": EXACT, "mask_image": MASK})

LOW_NOISE = {"target": "transformer_2"}
# By family: two sets of adapters, each by its name and the keys that a request gives it.
STACKS = {
    "flux": (
        {"flux_kohya": {"scale": 0.7}, "flux_xlabs": {"scale": -0.4}, "flux_comfy": {"scale": 0.5}},
        {"flux_diffusers": {"scale": 1.3}, "flux_kohya": {"scale": -0.7}},
    ),
    "qwen": (
        {"qwen_diffusers": {"scale": 0.8}, "qwen_extracted": {"scale": -0.5}},
        {"qwen_lightning": {}, "qwen_kohya": {"scale": 0.0}},
    ),
    "wan": (
        {
            "wan_lightx2v": {"scale": 0.8, "target": "transformer"},
            "wan_lightning": {"scale": -0.5},
            "wan_extracted": {"scale": 0.6, **LOW_NOISE},
            "wan_comfy": {"scale": 1.2, **LOW_NOISE},
        },
        {"wan_diffusers": LOW_NOISE},
    ),
    "ltx": (
        {"ltx_diffusers": {"scale": -0.6}, "ltx_extracted": {"scale": 0.7}},
        {"ltx_comfy": {"scale": 1.5}},
    ),
}
# The other twins that the few-step job files run on.
RECIPE_TWINS = {
    lora_spellings.lightning_for_qwen: ("qwen", "edit", "edit_plus"),
    lora_spellings.lightx2v_for_wan: ("wan14b", "wan21_i2v", "wan22", "wan_i2v"),
}


class Writer:
    """Writes into lora/ the adapters, and for each case CASE.toml and CASE-LABEL.safetensors."""

    def __init__(self, references):
        self.references = references
        self.folder = references / "lora"
        self.adapters = {}
        (self.folder / "adapters").mkdir(parents=True)

    def load(self, twin, class_name, dtype=torch.float32):
        return in_diffusers.load_pipeline(class_name, self.references / twin, {}, dtype)

    def add(self, adapters):
        """Returns each alone, as sets by their labels."""
        self.adapters |= {adapter.path.stem: adapter for adapter in adapters}
        return {adapter.path.stem: {adapter.path.stem: {}} for adapter in adapters}

    def adapt(self, pipeline, chosen):
        scales = {}
        for name, keys in chosen.items():
            scale = keys.get("scale", 1.0)
            if self.adapters[name].load(pipeline, keys.get("target", "transformer"), scale):
                scales[name] = scale
        if scales:
            pipeline.set_adapters(list(scales), list(scales.values()))

    def write_case(self, case, twin, class_name, request, sets, run=generate, **model):
        """`model` holds other keys for the job's [model]."""
        model = {"path": str(self.references / twin), "dtype": "float32", **model}
        job = toml_line("model", model)
        for label, chosen in sets.items():
            pipeline = self.load(twin, class_name, getattr(torch, model["dtype"]))
            self.adapt(pipeline, chosen)
            output = f"{case}-{label}.safetensors"
            results = run(pipeline, in_diffusers.open_inputs(request, self.references))
            save_file(results, self.folder / output)
            entries = [
                {"path": f"adapters/{self.adapters[name].path.name}", **keys}
                for name, keys in chosen.items()
            ]
            job += request_table({**request, "lora": entries}, output)
        (self.folder / f"{case}.toml").write_text(job, encoding="utf-8")

    def write_stacks(self, case, family, changes=(), **options):
        twin, class_name, request, _ = FAMILIES[family]
        first, second = STACKS[family]
        sets = {"first": first, "base": {}, "second": second}
        self.write_case(case, twin, class_name, request | dict(changes), sets, **options)

    def write_packed(self, case):
        """weft reads the packed files that file_references wrote, and diffusers their values."""
        files, twin = self.references / "files" / case, f"files/{case}/dequantised"
        _, class_name, request, _ = FAMILIES["flux"]
        pipeline = self.load(twin, class_name)
        sets = self.add(
            [
                write(self.folder / "adapters" / f"{case}_{write.__name__}", pipeline)
                for write in (lora_spellings.kohya_for_flux, lora_spellings.comfy_for_flux)
            ]
        )
        names = tomllib.loads((files / "files.toml").read_text())["model"]["files"]
        paths = {component: str(files / name) for component, name in names.items()}
        self.write_case(case, twin, class_name, request, sets, path=f"{files}/model", files=paths)


def write_adapters(references):
    """After write_tasks() and write_files(), whose twins and inputs it takes."""
    # PEFT remarks on each second adapter, and on a layer whose name is the end of others'.
    warnings.filterwarnings("ignore", "Already found a `peft_config`|While injecting")
    writer = Writer(references)
    adapters = writer.folder / "adapters"
    torch.manual_seed(0)
    for family, (twin, class_name, request, write) in FAMILIES.items():
        sets = writer.add(write(adapters, writer.load(twin, class_name)))
        writer.write_case(family, twin, class_name, request, sets)
    for family in STACKS:
        writer.write_stacks(f"{family}_stacked", family)
    # diffusers rounds the timestep and the guidance to the format. These lose nothing by it.
    one_step = {"num_inference_steps": 1, "guidance_scale": 4.0, "true_cfg_scale": 1.0}
    writer.write_stacks("bfloat16", "flux", one_step, dtype="bfloat16")

    writer.write_packed("flux_gguf")
    writer.write_packed("flux_fp8")
    narrow = lora_spellings.for_fill(adapters, writer.load(*FILL[:2]))
    writer.write_case("fill", *FILL, writer.add(narrow))

    for write, twins in RECIPE_TWINS.items():
        for twin in twins:
            transformer = diffusers.AutoModel.from_pretrained(f"{references}/{twin}/transformer")
            write(adapters / f"recipe_{twin}", transformer)
    torch.save({"proj_out.lora_A.weight": torch.zeros(4, 128)}, adapters / "pickle.safetensors")
    return writer
