"""What a replay would take each trial for."""

from capture import CaptureError
from rig.anatomy import built_in_skeletons
from rig.errors import RigError
from rig.formats.calibration import read_unit
from rig.pipeline.bias import choose_bias
from rig.pipeline.cameras import pairs_text
from rig.pipeline.opening import open_for_replay
from rig.pipeline.study.jobs import Job, collected_warnings
from rig.problems import Problem
from rig.progress import silent
from rig.signal.sampling import rate_of
from rig.store.results import result_folders
from rig.store.weights import needs_fetching


def describe(job: Job) -> dict[str, str]:
    """What `--dry-run` lists. Nothing is fetched, run or written."""
    try:
        with collected_warnings() as warnings:
            trial = open_for_replay(job.trial, job.options)
            if trial.from_videos:
                skeleton, times_s = (
                    f"that of {trial.model}",
                    [v.time_s for v in trial.videos.recordings.values()],
                )
                if needs_fetching(trial.model):
                    warnings.append(Problem("model_will_be_fetched", model=trial.model))
            else:
                views = list(trial.keypoints(job.out, silent)[0].values())
                joints, times_s = views[0].skeleton.joints, [view.time_s for view in views]
                known = (name for name, file in built_in_skeletons().items() if file.joints == joints)
                skeleton = next(known, f"{len(joints)} named points")
            warnings += trial.notes
            # A model's files are needed to tell whether the correction is for it.
            fetched = not (trial.from_videos and needs_fetching(trial.model))
            lab_bias = trial.lab_bias if fetched else choose_bias(job.options.bias, job.options.default_bias)
    except (RigError, CaptureError, OSError) as error:
        return {"trial": job.name, "problem": str(error)}
    labels = ", ".join(f"{name} {text}" for name, text in trial.options.labels.items())
    return {
        "trial": job.name,
        "from": "videos" if trial.from_videos else "keypoints",
        "cameras": pairs_text(trial.cameras.pairs),
        "calibration": str(trial.cameras.file or "none"),
        "unit": (job.options.unit or read_unit(trial.cameras.file)) if trial.cameras.file else "none",
        "skeleton": skeleton,
        "rate": ", ".join(dict.fromkeys(f"{rate_of(time_s):.4g}" for time_s in times_s)) + " Hz",
        **({"bias": str(lab_bias.path)} if lab_bias else {}),
        **({"labels": labels} if labels else {}),
        "results": f"{job.out} ({'there already' if result_folders(job.out) else 'new'})",
        **({"warning": " ".join(map(str, warnings))} if warnings else {}),
    }
