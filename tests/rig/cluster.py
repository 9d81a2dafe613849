"""A real Dask scheduler and two worker processes, on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@contextmanager
def dask_cluster():
    """Yields the scheduler's address and the workers' processes."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    scheduler = start("dask", "scheduler", "--port", port, *loopback)
    workers = [start("dask", "worker", address, "--nthreads", 1, "--no-nanny", *loopback) for _ in range(2)]
    try:
        wait_for(lambda: any(own.laddr.port == port for own in scheduler.net_connections()))
        yield address, workers
    finally:
        for process in (scheduler, *workers):
            if process.is_running():
                process.kill()
            process.wait()
