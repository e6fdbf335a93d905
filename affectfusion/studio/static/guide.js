// The calibration guide: one line, said in each emotion.
import { $ } from "./scene.js";

const READY_S = 2.5, ACT_S = 4.5;
const LINES = ["The train leaves at seven, and I have the tickets.", "We could put the table next to the window."];
const LACKS = { face: "No whole face was seen.", voice: "Nothing was heard." };

// Neutral comes twice, since everything else is measured from it.
export function steps(labels) {
  return labels.includes("neutral") ? ["neutral", ...labels] : labels;
}

// Resolves to what it did, in words. A step is saved only with all that it `needs`, and one that fails waits for the user.
export async function guide(labels, needs, teach, signal) {
  const saved = [];
  $("guide").hidden = false;
  $("cancel").focus({ preventScroll: true });
  while (saved.length < labels.length && !signal.aborted) {
    const label = labels[saved.length], step = `Step ${saved.length + 1} of ${labels.length}`;
    await prompt(`${step}: get ready`, `Next: ${label}`, READY_S, signal);
    await prompt(`${step}: with ${label === "neutral" ? "no emotion" : label} in face and voice, say`,
      `“${LINES[saved.length % LINES.length]}”`, ACT_S, signal);
    if (signal.aborted) break;
    const { learned, lacks = [], error } = await teach(label, ACT_S, needs), rest = needs.filter((need) => !lacks.includes(need));
    if (learned) saved.push(learned);
    else if (await retry(step, error ?? lacks.map((need) => LACKS[need]).join(" "), rest.length && lacks[0], signal)) needs = rest;
  }
  $("guide").hidden = true;
  if (saved.length < labels.length) return `Stopped, with ${saved.length} of ${labels.length} steps saved.`;
  const whole = ["face", "voice"].filter((part) => saved.every((learned) => learned.includes(part)));
  return whole.length === 2 ? "Calibrated face and voice." : `Calibrated the ${whole[0] ?? "steps that worked"} only.`;
}

async function prompt(step, words, seconds, signal) {
  $("guide-step").textContent = step;
  $("guide-prompt").textContent = words;
  const began = performance.now();
  for (let done = 0; done < 1 && !signal.aborted; done = (performance.now() - began) / 1000 / seconds) {
    $("guide-progress").value = done;
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
}

// Resolves to whether to go on without what is `spare`.
async function retry(step, why, spare, signal) {
  $("guide-step").textContent = `${step} was not saved`;
  $("guide-prompt").textContent = why;
  Object.assign($("without"), { textContent: `Go on without the ${spare}`, hidden: !spare });
  Object.assign($("retry"), { hidden: false }).focus({ preventScroll: true });
  const without = signal.aborted || await new Promise((resolve) => {
    $("retry").onclick = signal.onabort = () => resolve(false);
    $("without").onclick = () => resolve(true);
  });
  $("retry").hidden = $("without").hidden = true;
  $("cancel").focus({ preventScroll: true });
  return without;
}
