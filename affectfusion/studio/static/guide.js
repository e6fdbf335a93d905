// The calibration guide: one line, said in each emotion.
import { $ } from "./scene.js";

const READY_S = 2.5, ACT_S = 4.5;
const LINES = ["The train leaves at seven, and I have the tickets.", "We could put the table next to the window."];

// Neutral comes twice, since everything else is measured from it.
export function steps(labels) {
  return labels.includes("neutral") ? ["neutral", ...labels] : labels;
}

// Resolves to the last answer of `teach`. It ends early on an error, or when `signal` aborts.
export async function guide(labels, teach, signal) {
  let answer = {};
  $("guide").hidden = false;
  for (const [index, label] of labels.entries()) {
    const step = `Step ${index + 1} of ${labels.length}`;
    await prompt(`${step}: get ready`, `Next: ${label}`, READY_S, signal);
    await prompt(`${step}: with ${label === "neutral" ? "no emotion" : label} in face and voice, say`,
      `“${LINES[index % LINES.length]}”`, ACT_S, signal);
    if (signal.aborted) break;
    answer = await teach(label, ACT_S);
    if (answer.error) break;
  }
  $("guide").hidden = true;
  return answer;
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
