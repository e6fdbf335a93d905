"""The studio in Chromium, with a real clip as its camera and microphone."""

import re
import shutil
import signal
from datetime import datetime

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from affectfusion.media.recording import read_sound
from affectfusion.personal.profile import Profile
from affectfusion.sample import PORTRAIT, SPEECH
from tests.browsers import downloaded, drop, fits
from tests.kit import read_csv, sound_only

# No test can unplug a camera. `faults` are what asking for each device fails with.
DEVICES = """
const devices = navigator.mediaDevices ?? {}, open = devices.getUserMedia?.bind(devices);
window.faults = {};
devices.getUserMedia = async (wanted) => {
  const fault = Object.keys(wanted).map((kind) => faults[kind]).find(Boolean);
  if (fault) throw new DOMException("", fault);
  const stream = await open(wanted);
  window.microphone = stream.getAudioTracks()[0] ?? window.microphone;
  return stream;
};"""


@pytest.fixture
def studio(serve):
    return serve("studio", "--folder", "kept", "--profile", "me.profile")


@pytest.fixture
def live(open_page, studio, happy, tmp_path):
    frames = (b"FRAME\n" + cv2.cvtColor(f, cv2.COLOR_RGB2YUV_I420).tobytes() for f in happy.frames)
    (tmp_path / "camera.y4m").write_bytes(
        b"YUV4MPEG2 W480 H360 F30:1 Ip A1:1 C420jpeg\n" + b"".join(frames)
    )
    sound_only(happy.sound).save(tmp_path / "microphone.wav", rate=48_000)
    flags = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={tmp_path}/camera.y4m",
        f"--use-file-for-fake-audio-capture={tmp_path}/microphone.wav",
    ]
    page = open_page(studio.url, flags=flags, script=DEVICES)
    page.wait_for_selector("body[data-ready]")
    return page


def in_view(*parts):
    for part in parts:
        expect(part).to_be_in_viewport(ratio=1)


def test_live_rows_outlast_a_pause_and_a_kill_and_show_their_correction(live, studio, tmp_path):
    page, status, label = live, live.locator("#status"), live.locator("#label")
    page.locator("#start").press("Enter")
    expect(label).to_have_text("happiness")
    expect(page.locator("#bars tr.leading td")).to_have_text([re.compile(r"\d+%")] * 3)
    pleasant = re.compile(r"Valence 0\.[1-9], arousal")
    expect(page.locator("#plane")).to_have_attribute("aria-label", pleasant)
    expect(page.locator("#sessions li")).to_have_count(1)
    page.get_by_role("button", name="surprise").dblclick()
    expect(page.locator("#timeline")).to_have_attribute("aria-label", re.compile("to surprise$"))
    expect(page.locator("#profile-counts")).to_have_text("0 examples and 1 correction.")
    in_view(page.locator("#taught"), page.locator("#timeline"))
    assert fits(page)

    page.keyboard.press("Escape")
    expect(status).to_have_text("The camera and microphone are off.")
    page.locator("#start").press("Enter")
    expect(status).to_contain_text("Emotion recognition is running")
    studio.process.send_signal(signal.SIGSTOP)
    expect(status).to_contain_text("does not answer")
    expect(label).to_have_text("–")
    studio.stop(signal.SIGKILL)
    expect(page.locator("#trouble")).to_contain_text("has stopped")
    studio.start()
    expect(status).to_contain_text("Emotion recognition is running")

    rows = read_csv(downloaded(page, page.locator("#sessions a").last, tmp_path))
    assert {row["label"] for row in rows if row["corrected"]} == {"surprise"}
    began = datetime.fromisoformat(rows[0]["clock"])
    assert 0 < (datetime.now().astimezone() - began).total_seconds() < 300
    assert [sample.label for sample in Profile.read(tmp_path / "me.profile").samples] == [
        "surprise"
    ]
    page.on("dialog", lambda dialog: dialog.accept())
    page.locator("#sessions button").last.click()
    expect(page.locator("#sessions")).not_to_contain_text(rows[0]["file"])
    assert not list(tmp_path.glob(f"kept/live/{rows[0]['file']}.*"))


def test_devices_are_taken_up_when_they_can_be_and_a_failed_step_is_tried_again(live, tmp_path):
    page, status = live, live.locator("#status")
    page.evaluate("faults = { video: 'NotReadableError', audio: 'NotAllowedError' }")
    page.locator("#start").click()
    expect(status).to_have_text(re.compile("^The camera is busy.* microphone was denied"))
    page.locator("#start").click()
    page.evaluate("faults = { video: 'NotFoundError' }")
    page.locator("#start").click()
    expect(status).to_have_text(re.compile("is running.* No camera is connected"))
    page.evaluate("faults = {}")
    expect(page.locator("#bars tr.leading td")).to_have_text([re.compile(r"\d+%")] * 3)

    page.get_by_role("button", name="Neutral only").click()
    in_view(page.locator("#cancel"), page.locator("#guide-progress"))
    expect(page.locator("#guide-step")).to_contain_text("Step 2 of 2")
    page.evaluate("microphone.enabled = false")
    expect(page.locator("#guide-prompt")).to_have_text("Nothing was heard.")
    assert fits(page) and len(Profile.read(tmp_path / "me.profile").samples) == 1
    page.evaluate("microphone.enabled = true")
    page.keyboard.press("Enter")
    expect(page.locator("#taught")).to_have_text("Calibrated face and voice.")
    profile = Profile.read(downloaded(page, page.locator("#profile"), tmp_path))
    assert {"keyframe_cnn", "voice_encoder"} <= {n.partition("#")[0] for n in profile.baselines}

    page.get_by_role("button", name="Calibrate", exact=True).click()
    expect(page.locator("#guide-step")).to_contain_text("Step 1 of 8")
    page.keyboard.press("Escape")
    expect(page.locator("#taught")).to_have_text("Stopped, with 0 of 8 steps saved.")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#profile-counts")).to_have_text("1 example and 0 corrections.")


def test_dropped_files_and_folders_queue_up_and_open_in_the_review(
    open_page, studio, corpora, tmp_path
):
    (folder := tmp_path / "dropped/inner").mkdir(parents=True)
    shutil.copy(corpora / "crema-d/video/1001_DFA_HAP_XX.flv", folder / "clip.flv")
    shutil.copy(PORTRAIT, folder / "face.jpg")
    (folder / "notes.txt").write_text("words")
    (broken := tmp_path / "broken.mp4").write_text("words")
    sound_only(np.tile(read_sound(SPEECH), 200)).save(slow := tmp_path / "slow.wav")
    page = open_page(studio.url)
    page.wait_for_selector("body[data-ready]")

    def line(name):
        return page.locator("#queue li").filter(has_text=name)

    drop(page, slow, folder.parent, broken)
    expect(line("slow.wav")).to_contain_text(re.compile(r"Scoring: [1-9]"))
    expect(page.locator("#files-message")).to_contain_text("Skipped 1 file")
    expect(line("face.jpg")).to_contain_text("Waiting")
    in_view(line("slow.wav"), line("broken.mp4"))
    line("slow.wav").get_by_text("Cancel").click()
    expect(line("broken.mp4")).to_contain_text("Not a video")
    expect(page.locator("#queue li b")).to_have_text(["broken.mp4", "face.jpg", "clip.flv"])
    results = downloaded(page, line("clip.flv").get_by_text("Download"), tmp_path)
    assert results.name == "clip.csv" and read_csv(results)[0]["file"] == "clip.flv" and fits(page)

    with page.expect_popup() as popup:
        line("clip.flv").get_by_text("Review").click()
    review = popup.value
    expect(review.locator(".box")).to_contain_text("happiness")
    review.keyboard.press("5")
    expect(review.locator("#status")).to_have_text("Saved.")
    address = review.url
    drop(review, PORTRAIT)
    expect(line(PORTRAIT.name)).to_contain_text("Scored")
    assert len(studio.media()) == 4
    line("clip.flv").get_by_text("Close").click()
    expect(line("clip.flv")).to_contain_text("The upload is erased")
    assert len(studio.media()) == 2

    studio.stop(signal.SIGKILL)
    drop(page, broken)
    expect(line("has stopped")).to_be_visible()
    studio.start()
    assert not studio.media()
    review.goto(address)
    expect(review.locator("#verdict")).to_have_text("✎ fear")
    expect(review.locator("#notice")).to_contain_text("It was erased")
