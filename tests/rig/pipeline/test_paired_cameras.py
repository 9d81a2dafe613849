import pytest

from rig.formats.calibration import write_calibration
from rig.pipeline.cameras import paired_cameras
from rig.simulate.rigs import surround


@pytest.mark.parametrize(("verdict", "codes"), [("good", []), ("limited", ["calibration_limited"])])
@pytest.mark.parametrize("evidence", ["people", "board", None])
def test_a_trial_is_told_of_a_weak_calibration(tmp_path, evidence, verdict, codes):
    rig, file = surround(3), tmp_path / "calibration.toml"
    write_calibration(file, rig, metadata={"verdict": verdict, "evidence": evidence})
    assert [note.code for note in paired_cameras(rig.names, file, None, {}, None, None).notes] == codes
