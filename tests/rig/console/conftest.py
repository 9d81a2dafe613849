import subprocess
import sys

import psutil
import pytest


@pytest.fixture
def console(tmp_path):
    """Start `rig` in `tmp_path` with these arguments; gives its process and the console's address."""
    started = []

    def start(*arguments):
        with (tmp_path / "log").open("w") as log:
            command = [sys.executable, "-m", "rig", *map(str, arguments)]
            process = psutil.Popen(
                command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, text=True
            )
        started.append(process)
        line = process.stdout.readline()
        assert line.startswith("Console: http://127.0.0.1:"), (tmp_path / "log").read_text()
        return process, line.split()[1]

    yield start
    for process in started:
        if process.poll() is None:
            process.kill()
        process.communicate()
    assert "Traceback" not in (tmp_path / "log").read_text()
