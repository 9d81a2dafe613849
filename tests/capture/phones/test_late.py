"""Frames that a phone sends after their trial was closed."""

import base64

import numpy as np
import pytest

from capture import BadInputError, open_trial
from tests.capture.phones.client import encoded
from tests.capture.tools import number_in, rows_of, until

GROUPED = encoded(keyframe_every=8)


def cut_off(lab, folder, sent=10, filmed_on=True):
    """A trial of the frames 3 to 22, of which only the first few have come. Every eighth is a keyframe."""
    capture, new_phone = lab()
    phone = new_phone()
    phone.pictures = GROUPED
    phone.join(extradata=base64.b64encode(GROUPED[8][: GROUPED[8].index(b"\0\0\1\x65")]).decode()).film(2)
    phone.send()
    phone.pause()
    take = capture.start_trial(folder)
    phone.pause()
    phone.film(sent)
    phone.send()
    until(lambda: phone.echo().get("ack", {}).get("received") == 3 + sent)
    phone.film(20 - sent)
    for _ in range(3):
        phone.pause()
    capture.stop_trial()
    phone.pause()
    phone.film(int(filmed_on))
    capture.give_up_waiting()
    take.wait()
    return capture, phone, take


def numbers(folder):
    return [number_in(picture) for _, picture in open_trial(folder).recordings["phone1"].frames()]


@pytest.mark.parametrize("sent", [0, 10])
@pytest.mark.parametrize("next_capture", [False, True])
def test_the_trial_becomes_whole_when_the_phone_comes_back(lab, tmp_path, sent, next_capture):
    capture, phone, take = cut_off(lab, tmp_path / "trial", sent)
    assert len(capture.undelivered()) == 1 and take.manifest.cameras[0].frames_lost
    forgotten = phone.reply["ack"]["stored"]
    if next_capture:
        capture.close()
    assert phone.deliver_late((lab()[0] if next_capture else capture).phone_address) >= forgotten
    manifest = open_trial(take.folder).manifest
    assert numbers(take.folder) == list(range(3, 23))
    assert (manifest.ended, manifest.cameras[0].frames_lost, manifest.cameras[0].gaps) == ("complete", 0, [])
    sequence, time_ns, _ = rows_of(take.folder, "phone1").T
    assert np.abs(time_ns - np.array(phone.true_ns)[sequence]).max() < 20e6
    assert sorted(path.name for path in take.folder.iterdir()) == ["trial.toml", "videos"]
    if next_capture:
        assert phone.hello()[1] == {"bye": True}
    else:
        assert (capture.undelivered(), take.failure, take.manifest) == ([], "", manifest)
        phone.join()


def test_a_phone_that_is_in_touch_is_told_neither_to_forget_late_frames_nor_goodbye(lab, tmp_path):
    _, phone, _ = cut_off(lab, tmp_path / "trial")
    echo = {"sent_ns": 0, "received_ns": 0, "replied_ns": 0, "next_sequence": phone.sequence}
    assert phone.ask(f"{phone.link}/echo", echo)[0] == 409
    assert phone.hello()[1]["ack"]["stored"] == 0


def test_a_delivery_that_is_broken_off_leaves_the_trial_as_it_was_and_begins_again(lab, tmp_path):
    capture, phone, take = cut_off(lab, tmp_path / "trial")
    before = {path: path.read_bytes() for path in take.folder.rglob("*.*")}
    phone.hello()
    phone.kept = phone.kept[:4]
    phone.send()
    capture.close()
    assert {path: path.read_bytes() for path in take.folder.rglob("*.*")} == before
    phone.deliver_late(lab()[0].phone_address)
    assert numbers(take.folder) == list(range(3, 23))


def test_what_the_phone_never_filmed_stays_on_record_as_a_gap(lab, tmp_path):
    capture, phone, take = cut_off(lab, tmp_path / "trial", filmed_on=False)
    phone.gap = "page_hidden"
    phone.deliver_late(capture.phone_address)
    assert numbers(take.folder) == list(range(3, 23))
    assert [gap.reason for gap in take.manifest.cameras[0].gaps] == ["page_hidden"]


def test_the_frames_of_a_trial_that_was_moved_get_a_folder_of_their_own(lab, tmp_path):
    capture, phone, take = cut_off(lab, tmp_path / "trial")
    moved = take.folder.rename(tmp_path / "moved")
    phone.deliver_late(capture.phone_address)
    (rescued,) = tmp_path.glob("rescued-phone1-*")
    assert (numbers(moved), numbers(rescued)) == (list(range(3, 13)), list(range(8, 23)))


def test_a_phone_that_has_lost_its_frames_says_so_and_joins(lab, tmp_path, caplog):
    capture, phone, _ = cut_off(lab, tmp_path / "trial")
    phone.kept = []
    phone.join(new_run=True)
    assert "no longer has the frames" in caplog.text and not capture.undelivered()


def test_a_damaged_list_is_refused_rather_than_begun_again(lab, tmp_path):
    (tmp_path / ".phones").mkdir()
    (tmp_path / ".phones/undelivered.json").write_text("{")
    with pytest.raises(BadInputError, match="gives up the frames"):
        lab()
