"""OpenAI's own client, as it comes."""

import base64
import io
import subprocess
import time
import tomllib
import urllib.request

import numpy as np
import openai
import safetensors.numpy
from PIL import Image

from workspace import PROMPT, REFERENCES, Workspace, data_url, pixels_of


def bytes_of(picture):
    return base64.b64decode(picture.b64_json)


def with_uploads(value):
    if isinstance(value, dict):
        return {key: with_uploads(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_uploads(item) for item in value]
    is_input = isinstance(value, str) and value.startswith("inputs/")
    return data_url((REFERENCES / value).read_bytes()) if is_input else value


class OfficialClient(Workspace):
    def connect(self, key="secret"):
        return self.enterContext(openai.OpenAI(base_url=self.server.url + "/v1", api_key=key))

    def oracle_case(self, twin, having):
        """The first of a twin's requests that has the key, and the pixels that diffusers makes."""
        requests = tomllib.loads((REFERENCES / f"{twin}-requests.toml").read_text())["request"]
        keys = next(each for each in requests if having in each)
        return keys, safetensors.numpy.load_file(REFERENCES / keys.pop("output"))["pixels"]

    def assert_as_diffusers(self, file, expected):
        np.testing.assert_allclose(pixels_of(file) / 255, expected[0], atol=0.5 / 255 + 1e-4)

    def test_it_generates_as_diffusers_and_weft_run_do(self):
        self.variables["WEFT_API_KEY"] = "secret"
        self.write_job(defaults="")
        self.serve()
        client = self.connect()
        self.assertEqual([model.id for model in client.models.list()], ["dev"])
        self.assertEqual(client.models.retrieve("dev").owned_by, "weft")
        with self.assertRaises(openai.AuthenticationError):
            self.connect("secreT").models.list()

        keys, expected = self.oracle_case("dev", "prompt")
        extra = dict(keys)
        asked = {
            "prompt": extra.pop("prompt"),
            "size": f"{extra.pop('width')}x{extra.pop('height')}",
        }
        asked["extra_body"] = extra
        start = time.monotonic()
        answer = client.images.generate(model="dev", **asked)
        self.assertLess(answer.data[0].report["seconds"]["write"], time.monotonic() - start)
        self.assert_as_diffusers(bytes_of(answer.data[0]), expected)
        self.assertEqual(bytes_of(answer.data[0]), self.run_fresh(keys))
        self.assertEqual((answer.size, answer.seed, answer.warnings), ("80x48", keys["seed"], []))

        three = client.images.generate(n=3, output_format="webp", quality="hd", **asked)
        self.assertEqual(len({each.b64_json for each in three.data}), 3)
        self.assertEqual(Image.open(io.BytesIO(bytes_of(three.data[2]))).format, "WEBP")
        self.assertEqual(three.warnings, ["quality has no effect"])

        linked = client.images.generate(response_format="url", **asked)
        with urllib.request.urlopen(linked.data[0].url) as download:  # with no key
            self.assertEqual(download.read(), bytes_of(answer.data[0]))

        *_, last = client.images.generate(stream=True, **asked)
        self.assertEqual(last.type, "image_generation.completed")
        self.assertEqual(last.b64_json, answer.data[0].b64_json)

        with self.assertRaisesRegex(openai.BadRequestError, "did you mean num_inference_steps"):
            client.images.generate(prompt=PROMPT, extra_body={"steps": 4})

    def test_it_edits_as_diffusers_does(self):
        self.write_job("dev_redraw", "strength = 0.6", "[request]\nseed = 1\nwidth = 32")
        self.serve()
        client = self.connect()
        plain = client.images.generate(prompt=PROMPT, extra_body={"height": 16})
        self.assertEqual(plain.size, "32x16")
        self.assertNotEqual(plain.seed, 1)

        keys, expected = self.oracle_case("dev_redraw", "image")
        asked = {key: keys.pop(key) for key in ("prompt", "image")}
        asked["image"] = REFERENCES / asked["image"]
        self.assert_as_diffusers(
            bytes_of(client.images.edit(**asked, extra_body=keys).data[0]), expected
        )

        keys, expected = self.oracle_case("dev_redraw", "mask_image")
        asked = {"prompt": keys.pop("prompt"), "image": [REFERENCES / keys.pop("image")]}
        light = REFERENCES / keys.pop("mask_image")
        grey = Image.open(light).convert("L")
        transparent = Image.new("RGBA", grey.size, "red")
        transparent.putalpha(grey.point(lambda value: 255 - value))
        transparent.save(self.folder / "mask.png")
        for mask in (self.folder / "mask.png", light):
            edited = client.images.edit(**asked, mask=mask, extra_body=keys)
            self.assert_as_diffusers(bytes_of(edited.data[0]), expected)
        self.assert_nothing_is_left()

    def test_other_tasks_take_their_inputs_as_uploads_too(self):
        for twin, having in [
            ("fill", "mask_image"),
            ("edit_plus", "image"),
            ("union", "control_mode"),
            ("wan_flf", "last_image"),
            ("ltx095_picture", "conditions"),
        ]:
            with self.subTest(twin):
                keys, expected = self.oracle_case(twin, having)
                model = tomllib.loads((REFERENCES / f"{twin}-requests.toml").read_text())["model"]
                folders = [str(REFERENCES / each) for each in model["controlnet"]]
                self.write_job(twin, defaults="")
                server = self.serve(f"--set=model.controlnet={folders}")
                keys = with_uploads(keys) | {"output_format": "safetensors"}
                answer = self.connect().images.generate(prompt=keys.pop("prompt"), extra_body=keys)
                tensors = safetensors.numpy.load(bytes_of(answer.data[0]))
                np.testing.assert_allclose(tensors["pixels"], expected, atol=1e-4)
                server.stop()

    def test_a_request_may_bring_a_calibrated_cache(self):
        self.write_job()
        self.serve()
        keys = {"seed": 1, "cache": {"method": "dbcache", "first_blocks": 1, "mask": [1, 0, 1]}}
        self.assertEqual(self.make(**keys), self.run_fresh({"prompt": PROMPT, **keys}))

    def test_a_job_for_two_controls_can_be_planned_and_serves_one(self):
        picture = REFERENCES / "inputs/exact.png"
        self.write_job("union", tables=f"[request]\ncontrol_image = {[str(picture)] * 2}\n")
        with self.job.open("a") as job:
            job.write("control_mode = [0, 1]\ncontrolnet_conditioning_scale = [0.5, 0.4]\n")
        net = f"--set=model.controlnet={REFERENCES / 'union/controlnet'}"
        self.serve(net)
        self.make(control_image=data_url(picture.read_bytes()), control_mode=2)
        self.write_job("union")
        self.assertEqual(self.weft("plan", self.job, net, "--serve").returncode, 0)

    def test_it_makes_downloads_and_deletes_videos(self):
        self.write_job("ltx090_picture", defaults="")
        self.serve()
        videos = self.connect().videos

        keys, expected = self.oracle_case("ltx090_picture", "image")
        asked = {"prompt": keys.pop("prompt"), "input_reference": REFERENCES / keys.pop("image")}
        exact = videos.create(**asked, extra_body=keys | {"output_format": "safetensors"})
        self.assertEqual(videos.poll(exact.id).status, "completed")
        tensors = safetensors.numpy.load(videos.download_content(exact.id).read())
        np.testing.assert_allclose(tensors["pixels"], expected, atol=1e-4)

        extra = {"num_inference_steps": 2, "frame_rate": 8, "scheduler": {"shift_terminal": 0.2}}
        video = videos.create(prompt="123", size="64x32", seconds="4", extra_body=extra)
        video = videos.poll(video.id)
        self.assertEqual((video.status, video.progress), ("completed", 100))
        self.assertEqual((video.prompt, video.size, video.seconds), ("123", "64x32", "4"))
        videos.download_content(video.id).write_to_file(self.folder / "video.mp4")
        probe = "ffprobe -v error -of csv=p=0 -show_entries stream=codec_name,width,nb_frames"
        found = subprocess.check_output([*probe.split(), self.folder / "video.mp4"], text=True)
        self.assertEqual(found.strip(), "h264,64,33")

        self.assertEqual([each.id for each in videos.list(limit=1)], [video.id, exact.id])
        long = videos.create(prompt=PROMPT, size="512x512", extra_body={"num_inference_steps": 200})
        with self.assertRaises(openai.ConflictError):
            videos.download_content(long.id)
        for each in (long, video, exact):
            self.assertTrue(videos.delete(each.id).deleted)
        with self.assertRaises(openai.NotFoundError):
            videos.retrieve(video.id)
        self.assert_nothing_is_left()
