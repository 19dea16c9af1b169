"""What the server's tests share. WEFT_BUILD names the build folder."""

import base64
import io
import json
import os
import subprocess
import tempfile
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import safetensors.numpy
from PIL import Image

from served import Server, eventually

BUILD = Path(os.environ["WEFT_BUILD"]).resolve()
SOURCE = Path(__file__).resolve().parents[2]
WEFT = BUILD / "bin/weft"
REFERENCES = BUILD / "references"
GENERATIONS = "/v1/images/generations"

# The request of the oracle's dev-0.safetensors, less its prompt and seed.
SMALL = "width = 80\nheight = 48\nnum_inference_steps = 3\nmax_sequence_length = 13\n"
PROMPT = "a red circle above a blue square"
# Minutes of steps that each take a moment.
LONG = {"prompt": PROMPT, "size": "1024x512", "num_inference_steps": 1000}

# The tests' own servers are on loopback, and no proxy leads there.
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "*"


def data_url(content):
    return "data:application/octet-stream;base64," + base64.b64encode(content).decode()


def pixels_of(file):
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))


def toml_keys(keys):
    def value(item):
        if isinstance(item, dict):
            return "{" + ", ".join(f"{key} = {value(each)}" for key, each in item.items()) + "}"
        return json.dumps(item)

    return "".join(f"{key} = {value(item)}\n" for key, item in keys.items())


class Workspace(unittest.TestCase):
    """A test with a scratch folder, whose `tmp` is the temporary folder of what it starts."""

    def setUp(self):
        warnings.simplefilter("ignore", DeprecationWarning)  # OpenAI has retired its own videos
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="weft test é-")))
        (self.folder / "tmp").mkdir()
        self.variables = {**os.environ, "TMPDIR": str(self.folder / "tmp"), "WEFT_API_KEY": ""}
        self.variables["HF_HUB_OFFLINE"] = "1"
        self.background = self.enterContext(ThreadPoolExecutor(32))
        self.job = self.folder / "job.toml"

    def write_job(self, twin="dev", defaults=SMALL, tables="", device="cpu"):
        model = toml_keys({"path": str(REFERENCES / twin), "device": device, "dtype": "float32"})
        self.job.write_text(f"[model]\n{model}[defaults]\n{defaults}\n{tables}")

    def write_adapter(self, name):
        config = json.loads((REFERENCES / "dev/transformer/config.json").read_text())
        width = config["num_attention_heads"] * config["attention_head_dim"]
        random = np.random.default_rng(0)
        tensors = {
            f"transformer.transformer_blocks.0.attn.to_v.lora_{factor}.weight": random.normal(
                0, 0.2, shape
            ).astype(np.float32)
            for factor, shape in (("A", (4, width)), ("B", (width, 4)))
        }
        safetensors.numpy.save_file(tensors, self.folder / name)

    def start(self, *flags):
        """A server that may not be ready yet."""
        command = [WEFT, "serve", self.job, *flags]
        self.server = Server(command, self.folder / "log", self.variables)
        self.addCleanup(self.server.stop)
        return self.server

    def serve(self, *flags):
        eventually(self.start(*flags).is_healthy)
        return self.server

    def weft(self, *arguments, **variables):
        return subprocess.run(
            [WEFT, *arguments],
            cwd=self.folder,
            env=self.variables | variables,
            capture_output=True,
            text=True,
        )

    def run_fresh(self, keys, extension="png"):
        """The file that a process of its own makes of this request."""
        job = self.folder / "fresh.toml"
        job.write_text(f"{self.job.read_text()}\n[request]\n{toml_keys(keys)}")
        run = self.weft("run", job, "--overwrite", "-o", f"fresh.{extension}")
        self.assertEqual(run.returncode, 0, run.stderr)
        return (self.folder / f"fresh.{extension}").read_bytes()

    def post(self, **fields):
        return self.server.ask("POST", GENERATIONS, {"prompt": PROMPT, **fields})

    def make(self, **fields):
        answer = self.post(**fields)
        self.assertEqual(answer.status, 200, answer.body)
        return base64.b64decode(answer.json["data"][0]["b64_json"])

    def state_of(self, request_id):
        return self.server.ask("GET", f"/v1/requests/{request_id}").json

    def begin(self, request_id, **fields):
        """The future answer to a request that the server has accepted."""
        answer = self.background.submit(self.post, request_id=request_id, **fields)
        eventually(lambda: "status" in self.state_of(request_id) or answer.done())
        return answer

    def begin_long(self, request_id="long", **fields):
        """The same, for one that has taken a step."""
        answer = self.begin(request_id, **LONG, **fields)
        eventually(lambda: self.state_of(request_id)["step"] > 0)
        return answer

    def assert_error(self, answer, status, *words):
        self.assertEqual(answer.status, status, answer.body)
        message = answer.json["error"]["message"]
        for word in words:
            self.assertIn(word, message)
        for folder in (self.folder, BUILD):
            self.assertNotIn(str(folder), message)

    def assert_nothing_is_left(self, replicas=1):
        """Each replica keeps one folder to talk through."""
        eventually(lambda: len(list((self.folder / "tmp").iterdir())) == replicas)
        self.assertEqual(self.server.ask("GET", "/v1/requests").json["data"], [])
