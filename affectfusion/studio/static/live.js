// The live place: the devices, the reading, and teaching the profile.
import { Devices } from "./capture.js";
import { guide, steps } from "./guide.js";
import { Link } from "./link.js";
import { ask } from "./page/server.js";
import { counted, sentence } from "./page/words.js";
import { $, NOBODY, sceneDrawer } from "./scene.js";

const CORRECTION_S = 3;
const PARTS = { camera: "face", microphone: "voice" };
const LINK_WORDS = {
  connecting: "Starting…",
  running: "Emotion recognition is running. Its results are saved, but no picture or sound.",
  silent: "The studio does not answer, so nothing is being read.",
  lost: "The connection to the studio is lost, so nothing is being read. Reconnecting…",
};

// `refresh` asks the server for its state. Gives the function that shows the profile's part of that.
export function livePlace(about, refresh) {
  const labels = about.colours.map(([label]) => label), draw = sceneDrawer(about);
  let devices = null, link = null, calibration = null, profile = { on: true }, problem = "";
  const running = () => Boolean(link?.state === "running" && devices.working.length);
  const tell = (words) => { $("taught").textContent = sentence(words); refresh(); };

  function show() {
    const words = devices ? [devices.working.length ? LINK_WORDS[link.state] : "", ...devices.problems, problem].join(" ").trim() : "The camera and microphone are off.";
    if ($("status").textContent !== words) $("status").textContent = words || LINK_WORDS.connecting;
    $("status").classList.toggle("running", running());
    $("start").textContent = devices ? "Stop" : "Start camera and microphone";
    $("idle").textContent = running() ? "Step in front of the camera, and say something" : devices ? "Nothing is being read" : "See what your face and voice express, side by side.";
    for (const button of document.querySelectorAll("#calibrate, #calibrate-neutral, #corrections button")) {
      button.disabled = !running() || !profile.on || Boolean(calibration);
    }
    if (!running()) draw(NOBODY);
  }

  function onScene(scene) {
    if (running()) draw(scene);
    if (problem === (problem = scene.problem && `The results are not being saved: ${scene.problem}`)) return;
    show();
  }

  function start() {
    devices = new Devices($("video"), (...message) => link?.send(...message), () => {
      if (devices.working.length) link ??= new Link(onScene, show);
      show();
    });
    devices.start();
    show();
  }

  function stop() {
    calibration?.abort();
    devices.stop();
    link?.close();
    devices = link = null;
    show();
  }

  async function calibrate(chosen, button) {
    calibration = new AbortController();
    show();
    $("stage").scrollIntoView({ block: "nearest" });
    const needs = devices.working.map((device) => PARTS[device]), own = link;
    tell(await guide(steps(chosen), needs, (...lesson) => own.teach(...lesson), calibration.signal));
    calibration = null;
    show();
    button.focus({ preventScroll: true });
  }

  async function correct(label) {
    const { error } = await link.teach(label, CORRECTION_S);
    tell(error ?? `Corrected to ${label}.`);
  }

  const change = (path, words) => ask(`profile/${path}`, "POST").then(() => tell(words), (error) => tell(error.message));
  for (const label of labels) {
    $("corrections").append(Object.assign(document.createElement("button"), { textContent: label, onclick: () => correct(label) }));
  }
  $("start").onclick = () => (devices ? stop() : start());
  $("calibrate").onclick = () => calibrate(labels, $("calibrate"));
  $("calibrate-neutral").onclick = () => calibrate(["neutral"], $("calibrate-neutral"));
  $("calibrate-neutral").hidden = !labels.includes("neutral");
  $("cancel").onclick = () => calibration.abort();
  $("undo").onclick = () => change("undo", `Took back ${profile.undo}.`);
  $("reset").onclick = () => confirm("Forget all that this profile has learned?") && change("reset", "The profile is empty.");
  $("use").onchange = ({ target: { checked } }) => change(`switch?on=${checked}`, `The profile is ${checked ? "on" : "off"}.`);
  addEventListener("keydown", ({ key }) => key === "Escape" && (calibration ? calibration.abort() : devices && stop()));
  show();

  return (state) => {
    profile = state;
    const some = Boolean(profile.examples + profile.corrections);
    $("holds").textContent = some ? `${counted(profile.examples, "example")} and ${counted(profile.corrections, "correction")}.` : "Empty.";
    $("kept").textContent = profile.path ? `Saved in ${profile.path}` : some ? "It ends with the studio, unless you download it." : "";
    $("undo").disabled = !profile.undo;
    $("use").checked = profile.on;
    $("use").disabled = !some && profile.on;
    $("reset").disabled = $("profile").hidden = !some;
    $("own-choice").hidden = !(some && profile.on);
    show();
  };
}
