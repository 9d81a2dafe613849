"""What a Dask worker is asked to call.

The scheduler unpacks every task before any worker gets one. With the job as bytes, it need not load the
pipeline to do so, and a worker of another version can say so before it reads the job.
"""

import pickle
from importlib.metadata import version

from rig.errors import RigError


def run_packed(job: bytes, asked_for: str) -> object:
    if (here := version("surround-rig")) != asked_for:
        raise RigError("worker_version_differs", its=here, ours=asked_for)
    from rig.pipeline.study.jobs import run_job

    return run_job(pickle.loads(job))
