"""Chromium as a phone, with its stand-in camera fed from a file."""

import shutil

import av
import numpy as np

from tests.capture.tools import numbered_picture

UPRIGHT, SIDEWAYS = {"width": 390, "height": 664}, {"width": 844, "height": 340}

# Chromium stamps a camera's frames with the system's monotonic clock, which is also the coordinator's.
# The page never learns that, so these stamps are the truth that the stored times are held against.
NOTE_TRUE_TIMES = """
const Real = VideoEncoder;
window.VideoEncoder = class extends Real {
  constructor({ output, error }) {
    const note = (chunk) => {
      if (chunk.timestamp) localStorage.truth = `${localStorage.truth ?? ""} ${chunk.timestamp}`;
      output(chunk);
    };
    super({ output: note, error });
  }
};
"""
WITHOUT_H264 = """
const supported = VideoEncoder.isConfigSupported.bind(VideoEncoder);
VideoEncoder.isConfigSupported = async (config) => config.codec.startsWith("avc") ? {} : supported(config);
"""
AS_SAFARI = "delete window.MediaStreamTrackProcessor"


def clock_ahead(seconds):
    return f"""
    const [date, page] = [Date.now.bind(Date), performance.now.bind(performance)];
    Date.now = () => date() + {seconds * 1e3};
    performance.now = () => page() + {seconds * 1e3};
    """


def write_y4m(path, pictures, rate_hz=30):
    """Chromium plays it over and over."""
    with av.open(str(path), "w", format="yuv4mpegpipe") as container:
        stream = container.add_stream("wrapped_avframe", rate_hz)
        for number, picture in enumerate(pictures):
            if not number:
                stream.height, stream.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
    return path


def write_numbers(path, rate_hz=30):
    return write_y4m(path, map(numbered_picture, range(256)), rate_hz)


def launch_phone(playwright, profile, video, *scripts, viewport=UPRIGHT):
    """Its page, and a list that gathers the page's errors. `profile` keeps its cookies and its storage."""
    context = playwright.chromium.launch_persistent_context(
        profile,
        executable_path=shutil.which("chromium"),
        args=[
            "--use-fake-device-for-media-stream",
            "--use-fake-ui-for-media-stream",
            f"--use-file-for-fake-video-capture={video}",
            "--disable-gpu",
        ],
        ignore_https_errors=True,
        viewport=viewport,
        has_touch=True,
    )
    context.set_default_timeout(240_000)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
    for script in scripts:
        context.add_init_script(f"if (isSecureContext) {{ {script} }}")
    return context.pages[0], errors


def join(page, address):
    page.goto(address)
    page.get_by_role("button", name="Join").click()


def shows(page, headline):
    page.get_by_role("heading", name=headline, exact=True).wait_for()


def true_times_ns(page):
    """Of every frame that the encoder has put out, across reloads."""
    return 1000 * np.array(page.evaluate("localStorage.truth").split(), np.int64)
