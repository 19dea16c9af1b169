"""The page, in Chromium. If WEFT_SCREENSHOTS names a folder, pictures of it go there."""

import base64
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from selenium import webdriver
from selenium.webdriver.common.by import By

from served import eventually
from workspace import GENERATIONS, PROMPT, REFERENCES, SOURCE, Workspace, pixels_of


class BlankPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()

    def log_message(self, *_):
        pass


class Page(Workspace):
    def open(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        for flag in (
            "--headless",
            "--no-sandbox",  # which root cannot have
            "--disable-dev-shm-usage",
            "--disable-gpu",
            "--disable-background-networking",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1280,900",
        ):
            options.add_argument(flag)
        service = webdriver.ChromeService(shutil.which("chromedriver"))
        self.browser = self.enterContext(webdriver.Chrome(options, service))
        self.browser.get(self.server.url)

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return eventually(lambda: [each for each in self.all(selector) if each.is_displayed()])[0]

    def generate(self, **fields):
        for name, value in fields.items():
            self.one(f"[name={name}]").clear()
            self.one(f"[name={name}]").send_keys(str(value))
        self.one("#generate").click()

    def await_status(self, words):
        eventually(lambda: self.one("#status").text.startswith(words))

    def photograph(self, name):
        if folder := os.environ.get("WEFT_SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{name}.png")

    def test_it_makes_pictures_shows_progress_and_cancels(self):
        self.job = SOURCE / "configs/demo.toml"
        self.serve()
        self.open()
        self.assertEqual(self.one("#model").text, "demo-model")
        self.assertEqual(self.one("[name=width]").get_attribute("placeholder"), "128")

        self.generate(prompt=PROMPT, seed=1)
        self.await_status("done")
        shown = self.browser.execute_script(
            """const canvas = document.createElement("canvas");
            canvas.width = canvas.height = 128;
            canvas.getContext("2d").drawImage(arguments[0], 0, 0);
            return canvas.toDataURL();""",
            self.one("figure img"),
        )
        run = self.weft("run", self.job, "-o", "demo.png")
        self.assertEqual(run.returncode, 0, run.stderr)
        np.testing.assert_array_equal(
            pixels_of(base64.b64decode(shown.split(",")[1])),
            pixels_of((self.folder / "demo.png").read_bytes()),
        )

        hostile = "a green triangle <img src=x onerror=\"document.title='run'\">"
        self.generate(prompt=hostile, n=2, num_inference_steps=8)
        eventually(lambda: len(self.all("figure")) == 3)
        self.assertEqual(self.one("figure .prompt").text, hostile)
        self.assertEqual((len(self.all("img")), self.browser.title), (3, "weft"))
        self.assertEqual(
            [x for x in self.browser.get_log("browser") if x["source"] != "network"], []
        )

        self.generate(prompt=PROMPT, num_inference_steps=200, width=512, height=512)
        eventually(lambda: self.one("#progress").get_property("value") > 0)
        self.await_status("step ")
        self.photograph("running")
        self.one("#cancel").click()
        self.await_status("cancelled")
        self.assert_nothing_is_left()

        self.generate(width=16000)
        self.assertIn("serve.max_pixels", self.one("#error").text)
        self.browser.set_window_size(420, 1200)
        self.photograph("narrow")

        with ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as site:
            threading.Thread(target=site.serve_forever, daemon=True).start()
            self.browser.get(f"http://127.0.0.1:{site.server_port}")
            self.browser.execute_async_script(
                """const body = new FormData();
                body.set("prompt", "from another site");
                const [address, done] = arguments;
                fetch(address, {method: "POST", mode: "no-cors", body}).finally(done);""",
                self.server.url + GENERATIONS,
            )
            site.shutdown()
        self.assertEqual(self.server.metrics()['weft_http_errors_total{code="403"}'], 1)

    def test_it_asks_for_the_key_and_makes_a_video_from_a_picture(self):
        self.variables["WEFT_API_KEY"] = "secret"
        self.write_job("ltx090_picture", "width = 96\nheight = 64\nnum_inference_steps = 2")
        self.serve()
        self.open()
        self.one("#key").send_keys("wrong\n")
        self.assertIn("not the server's key", self.one("#error").text)
        self.one("#key").clear()
        self.one("#key").send_keys("secret\n")

        self.one("summary").click()
        self.one("[name=image]").send_keys(str(REFERENCES / "inputs/exact.png"))
        self.one("#other").send_keys('{"frame_rate": 9}')
        self.generate(prompt=PROMPT, num_frames=9)
        video = self.one("figure video")
        eventually(lambda: video.get_property("videoWidth") == 96)
        self.assertAlmostEqual(video.get_property("duration"), 1)
        self.photograph("video")
