// Guided calibration: the user says a line in each emotion, and each take is added to the profile.
import { byId } from "./dom.js";

const GET_READY_S = 2.5;
const TAKE_S = 4.5;
const PROGRESS_INTERVAL_MS = 100;
const LINES = ["The train leaves at seven, and I have the tickets.", "We could put the table next to the window."];
const MISSING_BRANCH_MESSAGES = { face: "No whole face was seen.", voice: "Nothing was heard." };

/** The label of each step. Neutral comes twice, since everything else is measured from it. */
export function calibrationSteps(labels) {
  return labels.includes("neutral") ? ["neutral", ...labels] : labels;
}

/**
 * Take the user through one step for each of `labels`, until the end or until `signal` aborts.
 * A step is saved only if it has all the `requiredBranches`, and one that fails waits for the user.
 * `teach` is that of the connection. Resolves to a sentence that says what was calibrated.
 */
export async function runCalibration(labels, requiredBranches, teach, signal) {
  // For each saved step, the branches that learned from it.
  const savedSteps = [];
  byId("guide").hidden = false;
  byId("cancel").focus({ preventScroll: true });
  while (savedSteps.length < labels.length && !signal.aborted) {
    const index = savedSteps.length, label = labels[index], step = `Step ${index + 1} of ${labels.length}`;
    const manner = label === "neutral" ? "no emotion" : label;
    await showPrompt(`${step}: get ready`, `Next: ${label}`, GET_READY_S, signal);
    await showPrompt(`${step}: with ${manner} in face and voice, say`, `“${LINES[index % LINES.length]}”`, TAKE_S, signal);
    if (signal.aborted) break;
    const { learned, lacks: missing = [], error } = await teach(label, TAKE_S, requiredBranches);
    if (learned) {
      savedSteps.push(learned);
      continue;
    }
    const reason = error ?? missing.map((branch) => MISSING_BRANCH_MESSAGES[branch]).join(" ");
    const present = requiredBranches.filter((branch) => !missing.includes(branch));
    const optionalBranch = present.length ? missing[0] : undefined;
    if (await offerRetry(step, reason, optionalBranch, signal)) requiredBranches = present;
  }
  byId("guide").hidden = true;
  if (savedSteps.length < labels.length) return `Stopped, with ${savedSteps.length} of ${labels.length} steps saved.`;
  const calibrated = ["face", "voice"].filter((branch) => savedSteps.every((learned) => learned.includes(branch)));
  return calibrated.length === 2 ? "Calibrated face and voice." : `Calibrated the ${calibrated[0] ?? "steps that worked"} only.`;
}

// Show a prompt for some seconds, while the progress bar fills.
async function showPrompt(heading, text, seconds, signal) {
  byId("guide-step").textContent = heading;
  byId("guide-prompt").textContent = text;
  const startMs = performance.now();
  for (let progress = 0; progress < 1 && !signal.aborted; progress = (performance.now() - startMs) / 1000 / seconds) {
    byId("guide-progress").value = progress;
    await new Promise((resolve) => setTimeout(resolve, PROGRESS_INTERVAL_MS));
  }
}

// Say why a step failed, and wait for a button. Resolves to true if the user goes on without `optionalBranch`.
async function offerRetry(step, reason, optionalBranch, signal) {
  const retryButton = byId("retry"), withoutButton = byId("without");
  byId("guide-step").textContent = `${step} was not saved`;
  byId("guide-prompt").textContent = reason;
  withoutButton.textContent = `Go on without the ${optionalBranch}`;
  withoutButton.hidden = !optionalBranch;
  retryButton.hidden = false;
  retryButton.focus({ preventScroll: true });
  const goOnWithout = signal.aborted || await new Promise((resolve) => {
    retryButton.onclick = signal.onabort = () => resolve(false);
    withoutButton.onclick = () => resolve(true);
  });
  retryButton.hidden = withoutButton.hidden = true;
  byId("cancel").focus({ preventScroll: true });
  return goOnWithout;
}
