// The Live tab: starting and stopping the devices, showing the results, and teaching the profile.
import { calibrationSteps, runCalibration } from "./calibration.js";
import { Devices } from "./capture.js";
import { Connection } from "./connection.js";
import { announce, byId, createElement } from "./dom.js";
import { ask } from "./page/server.js";
import { counted, sentence } from "./page/words.js";
import { createSceneDrawer, EMPTY_SCENE } from "./scene.js";

// A correction applies to this many seconds before the click.
const CORRECTION_S = 3;
const BRANCH_OF_DEVICE = { camera: "face", microphone: "voice" };
const CONNECTION_MESSAGES = {
  connecting: "Starting…",
  running: "Emotion recognition is running. Its results are saved, but no picture or sound.",
  silent: "The studio does not answer, so nothing is being read.",
  lost: "The connection to the studio is lost, so nothing is being read. Reconnecting…",
};

/**
 * Set up the tab. `config` is the server's /about, and `refresh()` fetches and shows its /state.
 * Returns the function that shows that state's `profile`.
 */
export function setUpLiveTab(config, refresh) {
  const labels = config.colours.map(([label]) => label), drawScene = createSceneDrawer(config);
  // `devices` is null while stopped, and `connection` also until a device works.
  let devices = null, connection = null;
  // The AbortController of a calibration that is under way.
  let calibration = null;
  let profile = { on: true }, saveProblem = "";
  const isRunning = () => Boolean(connection?.state === "running" && devices.working.length);
  const showOutcome = (text) => { byId("taught").textContent = sentence(text); refresh(); };

  function statusText() {
    if (!devices) return "The camera and microphone are off.";
    const connectionMessage = devices.working.length ? CONNECTION_MESSAGES[connection.state] : "";
    return [connectionMessage, ...devices.problems, saveProblem].join(" ").trim() || CONNECTION_MESSAGES.connecting;
  }

  function idleText() {
    if (isRunning()) return "Step in front of the camera, and say something";
    return devices ? "Nothing is being read" : "See what your face and voice express, side by side.";
  }

  function updateControls() {
    announce(byId("status"), statusText());
    byId("status").classList.toggle("running", isRunning());
    byId("start").textContent = devices ? "Stop" : "Start camera and microphone";
    byId("idle").textContent = idleText();
    for (const button of document.querySelectorAll("#calibrate, #calibrate-neutral, #corrections button")) {
      button.disabled = !isRunning() || !profile.on || Boolean(calibration);
    }
    if (!isRunning()) drawScene(EMPTY_SCENE);
  }

  function onScene(scene) {
    if (isRunning()) drawScene(scene);
    const problem = scene.problem ? `The results are not being saved: ${scene.problem}` : "";
    if (problem === saveProblem) return;
    saveProblem = problem;
    updateControls();
  }

  function start() {
    devices = new Devices(byId("video"), (...message) => connection?.send(...message), () => {
      if (devices.working.length) connection ??= new Connection(onScene, updateControls);
      updateControls();
    });
    devices.start();
    updateControls();
  }

  function stop() {
    calibration?.abort();
    devices.stop();
    connection?.close();
    devices = connection = null;
    updateControls();
  }

  async function calibrate(chosenLabels, button) {
    calibration = new AbortController();
    updateControls();
    byId("stage").scrollIntoView({ block: "nearest" });
    const branches = devices.working.map((device) => BRANCH_OF_DEVICE[device]);
    const teach = connection.teach.bind(connection);
    showOutcome(await runCalibration(calibrationSteps(chosenLabels), branches, teach, calibration.signal));
    calibration = null;
    updateControls();
    button.focus({ preventScroll: true });
  }

  async function correct(label) {
    const { error } = await connection.teach(label, CORRECTION_S);
    showOutcome(error ?? `Corrected to ${label}.`);
  }

  function changeProfile(route, successText) {
    ask(`profile/${route}`, "POST").then(() => showOutcome(successText), (error) => showOutcome(error.message));
  }

  function showProfile(newProfile) {
    profile = newProfile;
    const isEmpty = profile.examples + profile.corrections === 0;
    byId("profile-counts").textContent = isEmpty ? "Empty." : `${counted(profile.examples, "example")} and ${counted(profile.corrections, "correction")}.`;
    const unsavedWarning = isEmpty ? "" : "It ends with the studio, unless you download it.";
    byId("profile-storage").textContent = profile.path ? `Saved in ${profile.path}` : unsavedWarning;
    byId("undo").disabled = !profile.undo;
    byId("use").checked = profile.on;
    byId("use").disabled = isEmpty && profile.on;
    byId("reset").disabled = byId("profile").hidden = isEmpty;
    byId("use-profile-choice").hidden = isEmpty || !profile.on;
    updateControls();
  }

  for (const label of labels) {
    byId("corrections").append(createElement("button", { textContent: label, onclick: () => correct(label) }));
  }
  byId("start").onclick = () => (devices ? stop() : start());
  byId("calibrate").onclick = () => calibrate(labels, byId("calibrate"));
  byId("calibrate-neutral").onclick = () => calibrate(["neutral"], byId("calibrate-neutral"));
  byId("calibrate-neutral").hidden = !labels.includes("neutral");
  byId("cancel").onclick = () => calibration.abort();
  byId("undo").onclick = () => changeProfile("undo", `Took back ${profile.undo}.`);
  byId("reset").onclick = () => {
    if (confirm("Forget all that this profile has learned?")) changeProfile("reset", "The profile is empty.");
  };
  byId("use").onchange = ({ target: { checked } }) => changeProfile(`switch?on=${checked}`, `The profile is ${checked ? "on" : "off"}.`);
  addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    if (calibration) calibration.abort();
    else if (devices) stop();
  });
  updateControls();
  return showProfile;
}
