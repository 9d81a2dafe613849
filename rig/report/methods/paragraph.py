"""The whole paragraph, with what it says of the sample, the angles, the corrections and the software."""

from collections import Counter
from collections.abc import Iterator

from rig.analyses.movements import task_of
from rig.analyses.registry import analyses
from rig.display import counted, listed
from rig.kinetics.body import force_cutoff_hz
from rig.model.angles import Angle, by_column
from rig.model.labels import folded
from rig.model.summary import AngleFigures, angles_of
from rig.report.focus import in_focus
from rig.report.methods.citations import references_in, software_reference
from rig.report.methods.measuring import measuring_sentences
from rig.report.methods.wording import Clause, Described, Trials, by_treatment, values_text

METHODS = "methods.txt"
CLOSING = "Written by surround-rig from the results' own record. It is rewritten with them: edit a copy."


def methods_text(trials: Trials, failed: int = 0) -> str:
    """The paragraph, and under it what to cite. `failed` counts a study's trials that gave no results."""
    sentences = [
        _sample(trials, failed),
        *measuring_sentences(trials),
        _definitions(trials),
        by_treatment(trials, _zero),
        *_analyses(trials),
        by_treatment(trials, _kinetics),
        _refusals(trials),
        _never_measured(trials),
        _corrections(trials),
        by_treatment(trials, _bias),
        _versions(trials),
    ]
    paragraph = " ".join(filter(None, sentences))
    software = map(software_reference, sorted({trial.procedure.version for trial in trials}))
    references = "\n".join([*references_in(paragraph), *software])
    return f"{paragraph}\n\n{references}".rstrip()


def methods_file(text: str) -> bytes:
    return f"{text}\n\n{CLOSING}\n".encode(errors="replace")


def _sample(trials: Trials, failed: int) -> str:
    if len(trials) == 1 and not failed:
        return ""
    labels = [trial.summary["labels"] for trial in trials]
    subjects = [folded(each.get("subject", "")) for each in labels]
    kinds = Counter(task_of(each).kind or "no known movement" for each in labels)
    text = f"The study has {counted(len(trials), 'measured trial')}"
    if kinds.keys() - {"no known movement"}:
        text += f" ({', '.join(f'{kind}: {count}' for kind, count in sorted(kinds.items()))})"
    if people := len(set(subjects) - {""}):
        text += f" of {counted(people, 'participant')}"
    if unlabelled := subjects.count(""):
        text += f"; the participant is unknown in {'all' if not people else unlabelled} of them"
    if any(trial.summary["settings"].get("people", 1) > 1 for trial in trials):
        text += "; each person who was measured in a recording counts as a trial"
    return f"{text}. {counted(failed, 'further trial')} gave no results." if failed else f"{text}."


def _definitions(trials: Trials) -> str:
    """Of the angles that the movements test; with no label, of those that moved most."""
    texts = dict.fromkeys(
        f"{angle.title}{f' ({angle.qualifier})' * bool(angle.qualifier)}, positive {angle.positive}: "
        f"{angle.definition[:1].lower()}{angle.definition[1:].rstrip('.')}."
        for trial in trials
        for angle in in_focus(trial.summary)[0]
        if any(trial.summary["angles"][column]["measured_share"] for column in angle.columns)
    )
    return " ".join(["The main angles were defined as follows.", *texts]) if texts else ""


def _zero(trial: Described) -> str | None:
    return "the angles of a standing trial were taken as zero" if trial.procedure.zeroed else None


def _analyses(trials: Trials) -> Iterator[str]:
    for analysis in analyses().values():
        if summaries := [trial.summary for trial in trials if analysis.is_in(trial.summary)]:
            yield analysis.methods(summaries)


def _kinetics(trial: Described) -> Clause | None:
    signals = trial.summary.get("signals")
    if not (signals and signals["mass_kg"] and any(c["refusal"] is None for c in signals["contacts"])):
        return None
    return _moments


def _moments(trials: Trials) -> str:
    cutoffs_hz = [force_cutoff_hz(trial.procedure.cutoff_hz or 0.0) for trial in trials]
    unfiltered = not all(trial.procedure.cutoff_hz for trial in trials)
    return (
        "joint moments came from force plates by Newton-Euler inverse dynamics, with Dempster's segment "
        f"parameters (Winter 2009); for this the forces{', and any unfiltered points,' * unfiltered} were "
        f"low-pass filtered at {values_text(cutoffs_hz, ' Hz')}"
    )


def _main_columns(trial: Described) -> Iterator[tuple[Angle, AngleFigures]]:
    angles, sides = in_focus(trial.summary)
    for column, angle in by_column(angles).items():
        if not sides or angle.sides[column] in ("", *sides):
            yield angle, trial.summary["angles"][column]


def _never_measured(trials: Trials) -> str:
    counts = Counter[str]()
    for trial in trials:
        counts.update(
            {angle.title for angle, figures in _main_columns(trial) if not figures["measured_share"]}
        )
    named = [
        title.lower() + f" ({counted(count, 'trial')})" * (len(trials) > 1)
        for title, count in sorted(counts.items())
    ]
    return f"Besides, one side or both had no reading at all of {listed(named)}." if named else ""


def _refusals(trials: Trials) -> str:
    """Of the main angles that have any reading."""
    readings, refused = 0, dict[str, float]()
    for trial in trials:
        for _, figures in _main_columns(trial):
            if figures["measured_share"]:
                readings += trial.summary["frames"]
                for reason, share in figures["refused_share"].items():
                    refused[reason] = refused.get(reason, 0) + share * trial.summary["frames"]
    rule = "A reading that could not be measured was refused and left as a gap"
    if not readings:
        return f"{rule}."
    if not refused:
        return f"{rule}; none of the main angles' readings was."

    def percent(count: float) -> str:
        return "under 0.1%" if count < 0.001 * readings else f"{count / readings:.1%}"

    reasons = ", ".join(
        f"{reason.replace('_', ' ')}: {percent(count)}"
        for reason, count in sorted(refused.items(), key=lambda item: -item[1])
    )
    return f"{rule}: {percent(sum(refused.values()))} of the main angles' readings ({reasons})."


def _corrections(trials: Trials) -> str:
    def where(alike: Trials) -> str:
        return f" in {len(alike)} of the {len(trials)} trials" * (len(trials) > 1)

    sentences = []
    if mended := [trial for trial in trials if trial.procedure.mends]:
        mends = counted(sum(trial.procedure.mends for trial in mended), "change")
        readings = sum(sum(trial.summary["mends"]["readings"].values()) for trial in mended)
        resting = f"on which {counted(readings, 'reading')} of angles rest"
        sentences.append(f"Keypoints were corrected by hand{where(mended)} ({mends}, {resting}).")
    if edited := [trial for trial in trials if trial.procedure.corrected_events]:
        events = sum(trial.procedure.corrected_events for trial in edited)
        sentences.append(f"Events were corrected by hand{where(edited)} ({events} added, moved or removed).")
    if not sentences and all(trial.procedure.source != "points" for trial in trials):
        sentences.append("No keypoint or event was corrected by hand in surround-rig.")
    if not any(trial.procedure.lab_correction for trial in trials):
        sentences.append("No correction for bias against a reference system was applied.")
    return " ".join(sentences)


def _bias(trial: Described) -> str | None:
    if not (bias := trial.summary.get("bias")):
        return None
    angles = by_column(angles_of(trial.summary))
    taken = ", ".join(
        f"{angles[column].sides[column]} {angles[column].title.lower()} {figures['bias_deg']:+.1f}°".strip()
        for column, figures in bias["angles"].items()
    )
    return (
        f"a constant bias was subtracted ({taken or 'from no angle'}), which had been learnt against the "
        f"laboratory's reference system from {bias['people']} people in {bias['trials']} trials, and "
        f"kept only where it lowered the error on people left out (correction {bias['name']})"
    )


def _versions(trials: Trials) -> str:
    if not trials:
        return ""
    counts = sorted(Counter(trial.procedure.version for trial in trials).items())
    ours = listed(version + f" ({counted(n, 'trial')})" * (len(counts) > 1) for version, n in counts)
    libraries = [
        f"{title} {listed(used, 'or')}"
        for name, title in (("numpy", "NumPy"), ("scipy", "SciPy"))
        if (used := sorted({trial.summary["versions"].get(name, "") for trial in trials} - {""}))
    ]
    return f"The software was surround-rig {ours}{f', with {listed(libraries)}' if libraries else ''}."
