"""A phone without a browser, written from docs/reference/protocol.md, with none of our code."""

import base64
import http.client
import json
import ssl
import struct
import time
from urllib.parse import urlsplit

import av

from tests.capture.tools import numbered_picture

OPTICS = {"lens": "Back Camera", "zoom": "1.00", "orientation": "0"}


def encoded(keyframe_every=1):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 128, 96, "yuv420p"
    encoder.options = {"g": str(keyframe_every), "tune": "zerolatency", "sc_threshold": "0"}
    frames = (av.VideoFrame.from_ndarray(numbered_picture(number), "bgr24") for number in range(64))
    return [bytes(packet) for frame in frames for packet in encoder.encode(frame)]


PICTURES = encoded()
PARAMETER_SETS = PICTURES[1][: PICTURES[1].index(b"\0\0\1\x65")]


def packed(header, picture):
    text = json.dumps(header).encode()
    return struct.pack(">II", len(text), len(picture)) + text + picture


class Phone:
    def __init__(self, address, cookie="", ahead_s=5.0):
        self.url, self.cookie = urlsplit(address), cookie
        self.clock, self.ahead_ns, self.sequence, self.gap = 1, round(ahead_s * 1e9), 0, ""
        self.kept, self.true_ns, self.run, self._connection = [], [], None, None
        self.pictures, self.filmed = PICTURES, {}

    def close(self):
        if self._connection:
            self._connection.close()
        self._connection = None

    def ask(self, path, body=b"", method="POST", **headers):
        """The status, and the body or what its JSON holds."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        self._connection = self._connection or http.client.HTTPSConnection(self.url.netloc, context=context)
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        target = path if path.startswith("/") else self.url.path + path
        try:
            self._connection.request(method, target, body, {"cookie": self.cookie, **headers})
            reply = self._connection.getresponse()
        except (ConnectionError, ssl.SSLEOFError):
            # The server closes a connection that has stood idle.
            self.close()
            return self.ask(path, body, method, **headers)
        self.cookie = reply.getheader("set-cookie", self.cookie).partition(";")[0]
        content = reply.read()
        is_json = reply.getheader("content-type") == "application/json"
        return reply.status, json.loads(content) if is_json else content.decode()

    def now_ns(self):
        return time.perf_counter_ns() + self.ahead_ns

    def hello(self, name="", new_run=False, asked=None, **changes):
        self.offer = self.ask("offer")[1]
        if new_run or not self.run:
            self.run, self.sequence = f"{self.offer['capture']}-{self.now_ns()}", 0
        stream = {"codec": "h264", "size": [128, 96], "rate_hz": 30, "stamps": "camera", "granted": OPTICS}
        stream |= {"extradata": base64.b64encode(PARAMETER_SETS).decode(), **changes}
        hello = {"protocol": 1, "name": name, "run": self.run, "stream": stream, "asked": asked or {}}
        status, reply = self.ask("hello", hello)
        if status == 200 and "link" in reply:
            self.name, self.link, self.reply, self._received_ns = (
                reply["name"],
                reply["link"],
                reply,
                self.now_ns(),
            )
        return status, reply

    def join(self, name="", new_run=False, **changes):
        assert self.hello(name, new_run, **changes)[0] == 200
        while "welcome" not in self.reply:
            self.echo()
        self.film(1)
        self.send()
        self.pause()
        return self

    def pause(self):
        """Keeps frames further from a trial's ends than the clock's fit can be wrong."""
        time.sleep(0.03)

    def echo(self):
        times = {"received_ns": min(self._received_ns, self.now_ns()), "replied_ns": self.now_ns()}
        state = {"next_sequence": self.sequence, "gap": self.gap, "clock": self.clock}
        status, self.reply = self.ask(
            f"{self.link}/echo", {"sent_ns": self.reply["probe"]["sent_ns"]} | times | state
        )
        self._received_ns = self.now_ns()
        assert status == 200, self.reply
        return self.reply

    def film(self, count, gap="", every_s=0.002):
        for _ in range(count):
            time.sleep(every_s)
            header = {"sequence": self.sequence, "stamp_ns": self.now_ns(), "clock": self.clock, "gap": gap}
            picture = self.pictures[self.sequence % len(self.pictures)]
            self.filmed[self.sequence] = packed(header | {"keyframe": b"\0\0\1\x65" in picture}, picture)
            self.kept.append(self.filmed[self.sequence])
            self.true_ns.append(header["stamp_ns"] - self.ahead_ns)
            self.sequence, gap = self.sequence + 1, ""

    def send(self):
        assert self.ask(f"{self.link}/frames", b"".join(self.kept))[0] == 204
        self.kept = []

    def deliver_late(self, address):
        """Say hello with the run that it has, and send what is asked for until it is told to join again."""
        self.close()
        self.url = urlsplit(address)
        first = self.hello()[1]["welcome"]["next_sequence"]
        self.kept = [frame for sequence, frame in self.filmed.items() if sequence >= first]
        self.send()
        times = {"sent_ns": 0, "received_ns": 0, "replied_ns": 0}
        while (
            self.ask(f"{self.link}/echo", times | {"next_sequence": self.sequence, "gap": self.gap})[0] == 200
        ):
            self.pause()
        return first

    def finish(self, capture):
        """Stop the trial, and go on filming until it is whole."""
        self.pause()
        take = capture.stop_trial()
        while not take.wait(0.02):
            self.film(1)
            self.send()
            self.echo()
        return take
