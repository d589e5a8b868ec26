import base64
import json
import shutil
import subprocess

import pytest
from footage import WIDTH, number_of_denoised
from host import wait_until


class Browser:
    """Chromium, driven through its DevTools pipe. It resolves no name but foreign.example, to 127.0.0.1."""

    def __init__(self, folder):
        if not shutil.which("chromium"):
            pytest.skip("chromium is not on PATH")
        options = "--headless --no-sandbox --disable-gpu --disable-background-networking --no-proxy-server"
        rules = "--host-resolver-rules=MAP foreign.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        command = [
            "chromium",
            *options.split(),
            rules,
            f"--user-data-dir={folder}",
            "--remote-debugging-pipe",
        ]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.session = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)

    def call(self, method, **parameters):
        request = {"id": 1, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            letters = iter(lambda: self.process.stdout.read(1) or b"\0", b"\0")
            if "id" in (message := json.loads(b"".join(letters))):
                return message["result"]

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        return answer["result"].get("value")

    def point_in(self, selector, across=0.5, down=0.5):
        box = self.evaluate(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def drag(self, start, end):
        for kind, point in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)

    def click(self, *place):
        self.drag(self.point_in(*place), self.point_in(*place))

    def picture_of(self, selector):
        """A canvas or an image as JPEG, once it has the served size."""
        url = self.evaluate(f"""{{
            const shown = document.querySelector('{selector}'), copy = document.createElement("canvas");
            Object.assign(copy, {{ width: shown.width, height: shown.height }});
            copy.getContext("2d").drawImage(shown, 0, 0);
            shown.width == {WIDTH // 2} && copy.toDataURL("image/jpeg", 0.98);
        }}""")
        return url and base64.b64decode(url.partition(",")[2])

    def sees_frames_in(self, selector):
        wait_until(lambda: self.picture_of(selector))
        numbers = set()
        return wait_until(
            lambda: numbers.add(number_of_denoised(self.picture_of(selector))) or len(numbers) > 3
        )

    def close(self):
        self.process.terminate()
        self.process.wait()
