// Wiring the page's parts together.
import { capture } from "./capture.js";
import { guide, steps } from "./guide.js";
import { Link } from "./link.js";
import { $, NOBODY, sceneDrawer } from "./scene.js";
import { acceptUploads } from "./upload.js";

const CORRECTION_S = 3;
const about = await (await fetch("about")).json();
const labels = about.colours.map(([label]) => label);
const draw = sceneDrawer(about);
let devices = null, link = null, calibration = null;

function say(words, running = false) {
  $("status").textContent = words;
  $("status").classList.toggle("running", running);
  for (const button of document.querySelectorAll("#calibrate, #calibrate-neutral, #corrections button")) {
    button.disabled = !running;
  }
}

function showState(connected) {
  const without = devices.missing ? ` There is no ${devices.missing}, so it goes on without.` : "";
  if (connected) return say(`Emotion recognition is running. No picture or sound is stored.${without}`, true);
  say("The connection to the studio is lost. Reconnecting…");
  draw(NOBODY);
}

async function start() {
  $("start").disabled = true;
  try {
    const restart = () => { stop(); start(); };
    devices = await capture($("video"), (...message) => link?.send(...message), restart);
    link = new Link(draw, showState);
    $("start").textContent = "Stop";
    $("idle").textContent = "Step in front of the camera, and say something";
  } catch (error) {
    say(error.name === "NotAllowedError"
      ? "Permission was denied. Allow the camera and microphone beside the address, then start again."
      : "No camera or microphone could be opened. Connect one, close other programs that use it, and start again.");
  }
  $("start").disabled = false;
}

function stop() {
  calibration?.abort();
  devices?.stop();
  link?.close();
  devices = link = null;
  $("start").textContent = "Start camera and microphone";
  say("Stopped. The camera and microphone are off.");
  draw(NOBODY);
}

function showLearned({ error, samples }, words = "") {
  if (error) $("taught").textContent = error;
  if (!samples) return;
  $("taught").textContent = `${words} The profile has ${samples} ${samples === 1 ? "example" : "examples"}.`;
  $("profile").hidden = $("own-choice").hidden = false;
}

async function calibrate(chosen) {
  if (calibration) return;
  calibration = new AbortController();
  $("cancel").hidden = false;
  $("cancel").focus({ preventScroll: true });
  $("stage").scrollIntoView({ block: "nearest" });
  const answer = await guide(steps(chosen), (...lesson) => link.teach(...lesson), calibration.signal);
  showLearned(answer, calibration.signal.aborted ? "Stopped early." : "Calibrated.");
  calibration = null;
  $("cancel").hidden = true;
  $("calibrate").focus({ preventScroll: true });
}

for (const label of labels) {
  const onclick = async () => showLearned(await link.teach(label, CORRECTION_S), `Learned as ${label}.`);
  $("corrections").append(Object.assign(document.createElement("button"), { textContent: label, disabled: true, onclick }));
}
$("start").onclick = () => (devices ? stop() : start());
$("calibrate").onclick = () => calibrate(labels);
$("calibrate-neutral").onclick = () => calibrate(["neutral"]);
$("calibrate-neutral").hidden = !labels.includes("neutral");
$("cancel").onclick = () => calibration.abort();
acceptUploads(about.largestUpload);
showLearned(about);
draw(NOBODY);
document.body.dataset.ready = "";
