from dataclasses import replace

import numpy as np
import pytest

import rig
from rig.report.signals import force_arrows_m
from rig.report.trial import trial_page


@pytest.fixture(scope="module")
def walk(data):
    return rig.angles_from_file(data / "motion/walks-on-plates/NP1012a07.c3d")


def test_a_forces_arrow_rises_from_under_the_standing_foot(walk):
    frame = np.searchsorted(walk.time_s, 1.43)
    (arrow_m,) = [arrow_m for arrow_m in force_arrows_m(walk)[frame] if np.isfinite(arrow_m).all()]
    assert (
        np.linalg.norm(arrow_m[0] - walk.source.xyz_m[frame, walk.source.joints.index("right_ankle")]) < 0.15
    )
    assert arrow_m[1] - arrow_m[0] == pytest.approx((0, 0, 0.42), abs=0.05)


def test_the_slider_reads_forces_and_moments_and_a_channels_name_stays_text(walk, tmp_path, browser):
    emg = walk.kinetics.envelopes
    emg = replace(emg, channels=(replace(emg.channels[0], label="<i>x</i>"),), values=emg.values[:, :1])
    page_text = trial_page(replace(walk, kinetics=replace(walk.kinetics, envelopes=emg)))
    (tmp_path / "report.html").write_text(page_text, encoding="utf-8")
    page, frame = browser.new_page(), int(np.searchsorted(walk.time_s, 1.43))
    page.goto((tmp_path / "report.html").as_uri())
    page.evaluate(f"show({frame})")
    force, ankle = page.locator(".signal .now").all_inner_texts()[:2]
    assert "1: 42" in force and f"R {walk.moments['ankle_plantarflexion_r'].iloc[frame]:.2f} ±" in ankle
    assert page.locator(".signal h3").last.inner_text() == "<i>x</i> µV"
    page.close()
