import shutil

import pytest

from tests.capture.phones.browsers import launch_phone, write_numbers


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
