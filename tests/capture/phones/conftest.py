import shutil
from contextlib import ExitStack, closing

import pytest

from capture import Capture
from capture.phones import Phones, relay
from tests.capture.phones.browsers import launch_phone, write_numbers
from tests.capture.phones.client import Phone


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Opens a capture for so many phones; gives it and a maker of phones."""
    monkeypatch.setattr(relay, "_IN_TOUCH_S", 0)
    with ExitStack() as stack:

        def open_capture(count=1, cameras=(), folder=".phones"):
            capture = stack.enter_context(
                Capture(cameras, phones=Phones(count, "127.0.0.1", tmp_path / folder))
            )
            stack.callback(capture.give_up_waiting)
            return capture, lambda **how: stack.enter_context(closing(Phone(capture.phone_address, **how)))

        yield open_capture


@pytest.fixture
def chromium_phone(tmp_path):
    """Starts a browser whose camera shows numbered pictures; gives its page."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    video, errors = write_numbers(tmp_path / "numbers.y4m"), []
    with playwright.sync_playwright() as driver:

        def start(*scripts):
            page, its_errors = launch_phone(driver, tmp_path / f"profile{len(errors)}", video, *scripts)
            errors.append(its_errors)
            return page

        yield start
    assert not any(errors)
