"""Running a study's jobs here, on this machine's cores, or on a Dask cluster. The job is the same."""

import logging
import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from importlib.metadata import version

from capture.extras import install_command
from rig.errors import InputError, RigError
from rig.pipeline.study.jobs import Job, run_job
from rig.pipeline.study.remote import run_packed
from rig.problems import Problem
from rig.store.studies import Outcome

log = logging.getLogger(__name__)


def run_jobs(jobs: Sequence[Job], processes: int = 1, scheduler: str | None = None) -> Iterator[Outcome]:
    """Each job's outcome, as it ends."""
    try:
        if scheduler is not None:
            yield from _on_cluster(jobs, scheduler)
        elif processes == 1:
            yield from map(run_job, jobs)
        else:
            yield from _in_processes(jobs, min(processes, len(jobs)))
    except KeyboardInterrupt:
        log.warning(Problem("study_stopped"))
        raise


def _in_processes(jobs: Sequence[Job], count: int) -> Iterator[Outcome]:
    """A pool of one for each process, so that a process that dies takes only its own trial with it."""
    waiting = deque(jobs)
    running: dict[Future[Outcome], tuple[Job, ProcessPoolExecutor]] = {}

    def start(pool: ProcessPoolExecutor | None = None) -> None:
        pool = pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)
        if waiting:
            job = waiting.popleft()
            running[pool.submit(run_job, job)] = job, pool
        else:
            pool.shutdown(wait=False)

    for _ in range(count):
        start()
    while running:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            job, pool = running.pop(future)
            died = isinstance(future.exception(), BrokenProcessPool)
            start(None if died else pool)
            yield job.failed(Problem("worker_died")) if died else future.result()


def _end_with_parent() -> None:
    """A killed command must not leave its workers waiting for ever. Ctrl-C ends one without a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(jobs: Sequence[Job], address: str) -> Iterator[Outcome]:
    try:
        import distributed
    except ImportError:
        raise InputError("dask_missing", install=install_command("cluster")) from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RigError("scheduler_silent", address=address, cause=error) from error
    with client:
        if not client.nthreads():
            log.warning(Problem("scheduler_without_workers", address=address))
        packed = [pickle.dumps(job) for job in jobs]
        submitted = client.map(run_packed, packed, asked_for=version("surround-rig"), pure=False)
        futures = dict(zip(submitted, jobs, strict=True))
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except Exception as error:
                if future.cancelled():
                    raise RigError("scheduler_lost", address=address) from error
                yield futures[future].failed(Problem("cluster_failed", cause=error))
