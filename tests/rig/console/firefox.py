"""A headless Firefox, through geckodriver. Playwright drives only its own patched build."""

import json
import subprocess
import threading
import urllib.request
from contextlib import contextmanager

from tests.capture.tools import until

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Firefox:
    def __init__(self, driver):
        self._url = f"http://{driver}/session"
        # The phones' page has a self-signed certificate, and needs a stand-in camera.
        camera = {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}
        options = {"args": ["-headless"], "prefs": camera}
        wanted = {"alwaysMatch": {"acceptInsecureCerts": True, "moz:firefoxOptions": options}}
        self._url += "/" + self.ask("", capabilities=wanted)["sessionId"]

    def ask(self, path, method="POST", **body):
        headers = {"Content-Type": "application/json"}
        data = json.dumps(body).encode() if method == "POST" else None
        request = urllib.request.Request(self._url + path, data, headers, method=method)
        with _DIRECT.open(request, timeout=240) as reply:
            return json.load(reply)["value"]

    def start_afresh(self):
        """Leave one empty tab. Behind a tab that a page has opened, a phone's page would not film."""
        used = self.ask("/window/handles", "GET")
        fresh = self.ask("/window/new", type="tab")["handle"]
        for tab in used:
            self.ask("/window", handle=tab)
            self.ask("/window", "DELETE")
        self.ask("/window", handle=fresh)

    def run(self, expression):
        script = f"const $ = (selector) => document.querySelector(selector); return {expression}"
        return self.ask("/execute/sync", script=script, args=[])

    def until(self, expression):
        until(lambda: self.run(expression), 240)

    def shows(self, url, selector, text):
        self.ask("/url", url=url)
        self.until(f"$({selector!r})?.checkVisibility() && $({selector!r}).innerText.includes({text!r})")
        assert self.run("$('html').scrollWidth <= $('html').clientWidth")


@contextmanager
def started_firefox():
    command = ["geckodriver", "--port", "0", "--websocket-port", "0", "--log", "info"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as driver:
        try:
            firefox = Firefox(next(line for line in driver.stdout if "Listening on" in line).split()[-1])
            # Unread, the driver's log would fill the pipe and stop it.
            threading.Thread(target=driver.stdout.read, daemon=True).start()
            yield firefox
            firefox.ask("", "DELETE")
        finally:
            driver.terminate()
