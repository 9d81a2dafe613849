"""What a lab's own correction gains, and whether its bands hold: `python benchmarks/bias.py FOLDER`.

FOLDER is a checkout of lbmc-lyon/Benchmarking_markerless (MIT). It has only two people, so studies are
simulated from it. Each simulated lab is one of its methods: it has that method's bias in each task, people
who differ as its two do, and within a trial its real errors. Its other limb is drawn likewise.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.angle_errors import lbmc_errors
from rig.calibration.held_out import rms
from rig.kinematics.bias import with_bias
from rig.pipeline.study.bias import learn_bias
from tests.rig.lab_studies import TIME_S, erring, errors_and_sds, studied

STUDIED = {"gait": "walk", "sit-stand": "squat"}
UNSEEN = {"mmh": "shoulder-flexion"}
"""LBMC's tasks, and the simulated movements that take their errors. `mmh` is the lifting of a box."""
STUDIES_A_LAB = 10
NEW_PEOPLE = 6


def read_errors(folder):
    errors = lbmc_errors(folder)
    paths = errors["series"].drop_duplicates()
    names = [(path, path.parent.name, *path.stem.split("_participant_")) for path in paths]
    return errors.merge(pd.DataFrame(names, columns=["series", "lab", "task", "person"]))


def illustration(errors):
    """One person's bias, taken off the other's: the median RMSE of the methods' trials."""
    keys = ["angle", "lab", "person", "task"]
    trials = errors.groupby(keys)["error"].agg(mean="mean", before=rms, sd=np.std).reset_index()
    own = trials.groupby(keys[:3])["mean"].mean().rename("bias").reset_index()
    trials = trials.merge(own.assign(person=own["person"].map({"01": "02", "02": "01"})))
    trials["after"] = np.hypot(trials["mean"] - trials["bias"], trials["sd"])
    return trials.groupby("angle")[["before", "after"]].median()


def lab_model(errors):
    """By angle: the bias by task, the SDs of a person and of their trial, and the real errors within one."""
    model = {}
    for angle, rows in errors.groupby("angle"):
        means = rows.pivot_table(index="task", columns="person", values="error").dropna()
        if means.shape[1] < 2 or not {*STUDIED, *UNSEEN} <= {*means.index}:
            continue
        means = means.loc[[*STUDIED, *UNSEEN]]
        apart = (means["01"] - means["02"]) / np.sqrt(2)
        within = {
            task: [(one - one.mean()).to_numpy() for _, one in its.groupby("person")["error"]]
            for task, its in rows.groupby("task")
        }
        model[angle] = means.mean(axis=1).to_dict(), abs(apart.mean()), apart.std(), within
    return model


def person(model, tasks, random, bias_share=1.0):
    """By task and column, the error of each frame."""
    errors = {task: {} for task in tasks}
    for angle, (biases, person_sd, trial_sd, within) in model.items():
        own = random.normal(0, person_sd)
        for task, side in ((task, side) for task in tasks for side in "lr"):
            frames = random.choice(within[task][random.integers(2)], len(TIME_S))
            errors[task][f"{angle}_{side}"] = (
                bias_share * biases[task] + random.normal(own, trial_sd) + frames
            )
    return errors


def learnt(model, people, random, bias_share=1.0):
    trials = [
        studied(f"s{number}", STUDIED[task], errors)
        for number in range(people)
        for task, errors in person(model, STUDIED, random, bias_share).items()
    ]
    return learn_bias(trials).bias


def new_people(model, bias, random):
    """A row for each corrected column of each new trial."""
    for _ in range(NEW_PEOPLE):
        for task, errors in person(model, STUDIED | UNSEEN, random).items():
            raw = erring((STUDIED | UNSEEN)[task], errors)
            corrected = with_bias(raw, bias)
            for column in bias.angles:
                row = {"angle": column[:-2], "movement": "studied" if task in STUDIED else "another"}
                for when, result in (("before", raw), ("after", corrected)):
                    error, sd = errors_and_sds(result, column)
                    assert np.isfinite(error).all()
                    row[f"RMSE {when}"], row[f"band {when}"] = rms(error), 1.96 * sd.mean()
                    row[f"held % {when}"] = 100 * np.mean(abs(error) <= 1.96 * sd)
                yield row


def main():
    errors, random = read_errors(Path(sys.argv[1])), np.random.default_rng(0)
    print("LBMC, with the other person's bias\n", illustration(errors).round(1).to_string(), sep="")
    labs = [model for _, rows in errors.groupby("lab") if (model := lab_model(rows))] * STUDIES_A_LAB
    for people in (6, 12):
        biases = [learnt(model, people, random) for model in labs]
        rows = pd.DataFrame(
            r for m, b in zip(labs, biases, strict=True) if b for r in new_people(m, b, random)
        )
        figures = {name: "mean" if "held" in name else "median" for name in sorted(rows.columns[2:])}
        table = pd.concat([rows, rows.assign(angle="all")]).groupby(["movement", "angle"]).agg(figures)
        table["studies %"] = [
            100
            * sum(bool(b) and (a == "all" or f"{a}_l" in b.angles) for b in biases)
            / sum(a == "all" or a in model for model in labs)
            for _, a in table.index
        ]
        false = np.mean([learnt(model, people, random, bias_share=0) is not None for model in labs])
        print(f"\n{len(labs)} studies of {people} people\n{table.round(1).to_string()}")
        print(f"With no bias at all, {false:.0%} of studies gave a correction.")


if __name__ == "__main__":
    main()
