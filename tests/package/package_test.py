"""weft as a stranger has it: unpacked from its package somewhere else, with the examples built
against that alone."""

import base64
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from served import Server, eventually
from workspace import BUILD, GENERATIONS, PROMPT, REFERENCES, SMALL, SOURCE, pixels_of

ROOT = Path(tempfile.mkdtemp(prefix="weft package é-"))
PREFIX = ROOT / "moved"
WEFT = PREFIX / "bin/weft"


def run(*command, cwd=ROOT, status=0, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode != status:
        raise AssertionError(f"{command}: {done.returncode}\n{done.stdout}{done.stderr}")
    return done


def build(source, kind=""):
    built = ROOT / f"built-{source.name}"
    flags = [f"-DCMAKE_PREFIX_PATH={PREFIX}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"]
    flags.append(f"-DCMAKE_BUILD_TYPE={kind}")
    run("cmake", "-G", "Ninja", "-S", source, "-B", built, *flags)
    run("cmake", "--build", built)
    return built


def build_example(name, kind=""):
    return build(PREFIX / "share/weft/examples" / name, kind)


def setUpModule():
    unittest.addModuleCleanup(shutil.rmtree, ROOT)
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", ROOT / "packed")
    shutil.unpack_archive(next(ROOT.glob("packed/weft-*.tar.gz")), ROOT / "unpacked", filter="tar")
    next(ROOT.glob("unpacked/*")).rename(PREFIX)


class WithJobs(unittest.TestCase):
    plugin = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=ROOT))
        (self.folder / "inputs").symlink_to(REFERENCES / "inputs")

    def write_job(self, twin, device="cpu", requests=None):
        model = f"model.path = '{REFERENCES / twin}'\nmodel.device = '{device}'\n"
        requests = requests or (REFERENCES / f"{twin}-requests.toml").read_text()
        (self.folder / "job.toml").write_text(f"{model}model.dtype = 'float32'\n{requests}")

    def weft(self, command, *flags, **keys):
        found = ["--plugin-dir", self.plugin] if self.plugin else []
        return run(WEFT, command, "job.toml", *found, *flags, cwd=self.folder, **keys)

    def differences_from_diffusers(self, key="pixels"):
        """Of each output: the largest among pixels, or the relative one of latents."""
        for output in sorted(self.folder.glob("*[a-z]-[0-9].safetensors")):
            ours, theirs = (load_file(each)[key] for each in (output, REFERENCES / output.name))
            self.assertEqual(ours.shape, theirs.shape)
            gap = ours - theirs
            yield (
                abs(gap).max() if key == "pixels" else np.linalg.norm(gap) / np.linalg.norm(theirs)
            )


class Package(WithJobs):
    def test_it_runs_the_demo_with_no_path_into_the_checkout(self):
        for file in [WEFT, *PREFIX.glob("lib/**/*.so")]:
            self.assertNotIn(str(SOURCE), run("readelf", "--dynamic", file).stdout)
        for file in PREFIX.glob("lib/cmake/weft/*"):
            self.assertNotIn(str(SOURCE), file.read_text())
        run(WEFT, "run", PREFIX / "share/weft/configs/demo.toml", "-o", "demo.png", "--ranks=2")
        self.assertEqual(pixels_of((ROOT / "demo.png").read_bytes()).shape, (128, 128, 3))

    def test_the_embedding_example_makes_what_weft_run_makes_on_a_mesh(self):
        self.write_job("dev", requests=f"[defaults]\n{SMALL}[parallel]\nulysses = 2\n")
        program = build_example("embed") / "embed"
        done = run(program, "job.toml", "png", "a green triangle", PROMPT, cwd=self.folder)
        self.assertEqual(done.stdout.split(), ["request-1.png", "request-2.png"])
        self.assertIn("request-2: 3/3", done.stderr)
        self.weft("run", "--prompt", PROMPT, "--set=request.seed=7", "-o", "fresh.png")
        ours, fresh = (self.folder / name for name in ("request-2.png", "fresh.png"))
        self.assertEqual(ours.read_bytes(), fresh.read_bytes())


class NewPlugin(unittest.TestCase):
    def test_it_passes_its_tests_until_a_block_mixes_tokens_outside_attention(self):
        run(WEFT, "new-plugin", "my_model")
        source = ROOT / "my_model"
        self.assertIn("MyModelPipeline", (source / "plugin.cpp").read_text())
        built = build(source)
        self.assertEqual(run("ctest", "--test-dir", built).stdout.count("Passed"), 2)

        code = source / "transformer.h"
        line = "      model_->blocks_[index]("
        fault = "if (index == 2) tokens.main -= tokens.main.mean(0);\n"
        code.write_text(code.read_text().replace(line, fault + line))
        build(source)
        found = run(WEFT, "check", source / "job.toml", "--plugin-dir", built, status=1).stdout
        self.assertRegex(found, "ulysses = 2 .* PARTS at block 2 of transformer")
        self.assertRegex(found, "tensor = 2 .* same")

    def test_the_tutorial_quotes_the_tested_code(self):
        def words(text):
            return " ".join(text.split())

        files = [file for file in (SOURCE / "examples/starter").iterdir() if file.is_file()]
        code = words("".join(file.read_text() for file in files))
        tutorial = (SOURCE / "docs/tutorial.md").read_text()
        quotes = re.findall(r"```(?:cpp|cmake)\n(.*?)```", tutorial, re.DOTALL)
        self.assertGreater(len(quotes), 4)
        for quote in quotes:
            self.assertIn(words(quote), code)


class PixArt(WithJobs):
    @classmethod
    def setUpClass(cls):
        cls.plugin = build_example("pixart")

    def setUp(self):
        super().setUp()
        self.write_job("pixart")

    def test_it_matches_diffusers_on_each_kind_of_mesh(self):
        for mesh in ("ranks = 1", "ulysses = 2", "ring = 3", "tensor = 2, cfg = 2"):
            with self.subTest(mesh):
                self.weft("run", "--overwrite", f"--set=parallel={{{mesh}}}")
                differences = list(self.differences_from_diffusers())
                print(mesh, "largest pixel differences:", *differences)
                self.assertEqual(len(differences), 4)
                self.assertLess(max(differences), 1e-4)
                self.assertLess(max(self.differences_from_diffusers("latents")), 1e-4)

    def test_int8_is_near_but_not_the_same(self):
        self.weft("run", "--set=model.quantize=int8")
        for difference in self.differences_from_diffusers("latents"):
            self.assertTrue(1e-4 < difference < 0.05, difference)

    def test_the_cache_skips_steps(self):
        cache = "--set=cache={method = 'dbcache', first_blocks = 1, threshold = 0.5}"
        self.weft("run", cache, "--report=report.json")
        report = json.loads((self.folder / "report.json").read_text())
        self.assertTrue(all(report["requests"][0]["skipped_steps"]))
        self.assertTrue(1e-4 < next(self.differences_from_diffusers("latents")) < 0.2)

    def test_the_server_makes_diffusers_picture(self):
        self.write_job("pixart", requests="[defaults]\nnum_inference_steps = 3\n")
        command = [WEFT, "serve", self.folder / "job.toml", "--plugin-dir", self.plugin]
        server = Server(command, self.folder / "log", {**os.environ, "WEFT_API_KEY": ""})
        self.addCleanup(server.stop)
        eventually(server.is_healthy)
        fields = {"prompt": f"{PROMPT} #12", "size": "301x170", "seed": 7}
        answer = server.ask("POST", GENERATIONS, fields)
        self.assertEqual(answer.status, 200, answer.body)
        pixels = pixels_of(base64.b64decode(answer.json["data"][0]["b64_json"]))
        expected = load_file(REFERENCES / "pixart-1.safetensors")["pixels"][0] * 255
        self.assertLess(abs(pixels - expected).max(), 0.53)


class Vendor(WithJobs):
    @classmethod
    def setUpClass(cls):
        cls.plugin = build_example("vendor", "Release")

    def kernels_of_a_right_run(self, twin):
        self.write_job(twin, "vendor")
        log = self.weft("run", VENDOR_TRACE="1").stderr
        self.assertLess(max(self.differences_from_diffusers()), 1e-4)
        return set(re.findall(r"vendor kernel: (\w+)", log))

    def test_flux_gets_the_ops_for_all_models_and_its_own(self):
        kernels = self.kernels_of_a_right_run("dev")
        self.assertEqual(kernels, {"linear", "rms_norm", "attention", "rotate_neighbours"})

    def test_a_language_model_and_its_vision_tower_get_only_those_for_all(self):
        kernels = self.kernels_of_a_right_run("edit")
        expected = {"linear", "rms_norm", "attention", "attention_in_windows", "rotate_halves"}
        self.assertEqual(kernels, expected)

    def test_the_plan_says_who_serves_each_op(self):
        self.write_job("dev", "vendor")
        components = json.loads(self.weft("plan", "--json").stdout)["components"]
        transformer, encoder = components["transformer"], components["text_encoder_2"]
        self.assertEqual(transformer["ops"]["qk_norm_rope"], "vendor")
        self.assertNotEqual(encoder["ops"]["qk_norm_rope"], "vendor")
        self.assertEqual(encoder["ops"]["rms_norm"], "vendor")
        self.assertEqual(transformer["attention"], {"vendor_fused": "vendor"})
        self.assertRegex(self.weft("plan").stdout, r"vendor +matrix, qk_norm_rope, rms_norm")
