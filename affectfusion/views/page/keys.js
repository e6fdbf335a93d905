// The keyboard. Each entry has its keys, how the help names them, what they do in words, and the deed.
import { html } from "lit-html";

const STEP_S = 0.1, LEAP_S = 5;

function entries(page) {
  const { player, editor, story } = page, back = (event) => (/Left|,|-/.test(event.key) ? -1 : 1);
  const nudge = (seconds) => { player.pause(); player.seek(player.time + seconds); };
  const looking = [
    [[" "], "Space", "Play or pause", () => player.toggle()],
    [["r"], "R", "Play this segment again", () => page.row && page.play(page.row)],
    [["arrowleft", "arrowright"], "← →", "The segment before or after. With Shift, 5 s",
      (event) => (event.shiftKey ? player.seek(player.time + LEAP_S * back(event)) : page.step(back(event)))],
    [[",", "."], ", .", "A tenth of a second back or on", (event) => nudge(STEP_S * back(event))],
    [["-", "+", "="], "− +", "Zoom out or in", (event) => page.zoom(2 ** -back(event))],
    [["?"], "?", "These keys", () => document.querySelector("#keys").showModal()],
  ];
  const digits = [..."1234567890"].slice(0, story.labels.length);
  return !editor ? looking : [
    [["n"], "N", "The next segment to check", () => editor.next()],
    [digits, `1–${digits.at(-1)}`, "Give it that label", (event) => editor.label(story.labels[digits.indexOf(event.key)])],
    ...(story.data.blind ? [] : [[["c"], "C", "Confirm its label", () => editor.confirm()]]),
    [["x"], "X", "Mark it as unusable, or usable again", () => editor.unusable()],
    [["i", "o"], "I O", "Start or end it at the playhead", (event) => editor.edit({ [/i/i.test(event.key) ? "start" : "end"]: player.time })],
    [["delete", "backspace"], "Del", "Revert it to the model’s", () => editor.edit({ revert: true })],
    [["e"], "E", "Rename or merge its person", () => editor.askName(true)],
    [["p"], "P", "Give it to another person", () => editor.askName(false)],
    [["z"], "Z", "Undo. With Shift, redo", (event) => editor.undo(event.shiftKey)],
    ...looking,
  ];
}

export function listen(page) {
  const known = entries(page);
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase(), { target } = event;
    if (key === "escape" && target.matches("input")) target.blur();
    const typing = target.closest("input:not([type=range], [type=file]), dialog[open]");
    const pressing = key === " " && target.matches("button, summary, select, input[type=file]");
    const browsers = (event.ctrlKey || event.metaKey || event.altKey) && key !== "z";
    const deed = known.find(([keys]) => keys.includes(key))?.[3];
    if (!deed || typing || pressing || browsers) return;
    event.preventDefault();
    deed(event);
  });
  // After a click, Space should play, not press that button again.
  addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur());
}

export const help = (page) => html`<dialog id="keys" aria-label="Keys"><h2>Keys</h2>
  <table>${entries(page).map(([, keys, words]) => html`<tr><th><kbd>${keys}</kbd></th><td>${words}</td></tr>`)}</table>
  <button @click=${(event) => event.target.closest("dialog").close()}><kbd>Esc</kbd>Close</button></dialog>`;
