// Keyboard shortcuts, and the dialog that lists them.
import { html } from "lit-html";

// How far "," and "." move the playhead, in seconds.
const NUDGE_S = 0.1;
// How far Shift with an arrow moves the playhead, in seconds.
const JUMP_S = 5;

// `keys` are lower-case values of `event.key`. The dialog shows the `caption` and the `description`.
const shortcut = (keys, caption, description, action) => ({ keys, caption, description, action });

// -1 for the keys that go back or zoom out, and otherwise 1.
const direction = (event) => (/Left|,|-/.test(event.key) ? -1 : 1);

function viewingShortcuts(page) {
  const { player } = page;
  const nudge = (seconds) => { player.pause(); player.seek(player.time + seconds); };
  return [
    shortcut([" "], "Space", "Play or pause", () => player.toggle()),
    shortcut(["r"], "R", "Play this segment again", () => page.row && page.play(page.row)),
    shortcut(["arrowleft", "arrowright"], "← →", "The segment before or after. With Shift, 5 s",
      (event) => (event.shiftKey ? player.seek(player.time + JUMP_S * direction(event)) : page.step(direction(event)))),
    shortcut([",", "."], ", .", "A tenth of a second back or on", (event) => nudge(NUDGE_S * direction(event))),
    shortcut(["-", "+", "="], "− +", "Zoom out or in", (event) => page.zoom(2 ** -direction(event))),
    shortcut(["?"], "?", "These keys", () => document.querySelector("#keys").showModal()),
  ];
}

function editingShortcuts({ player, editor, results }) {
  const digits = [..."1234567890"].slice(0, results.labels.length);
  return [
    shortcut(["n"], "N", "The next segment to check", () => editor.next()),
    shortcut(digits, `1–${digits.at(-1)}`, "Give it that label", (event) => editor.label(results.labels[digits.indexOf(event.key)])),
    ...(results.data.blind ? [] : [shortcut(["c"], "C", "Confirm its label", () => editor.confirm())]),
    shortcut(["x"], "X", "Mark it as unusable, or usable again", () => editor.toggleUnusable()),
    shortcut(["i", "o"], "I O", "Start or end it at the playhead", (event) => editor.edit({ [/i/i.test(event.key) ? "start" : "end"]: player.time })),
    shortcut(["delete", "backspace"], "Del", "Revert it to the model’s", () => editor.edit({ revert: true })),
    shortcut(["e"], "E", "Rename or merge its person", () => editor.askName(true)),
    shortcut(["p"], "P", "Give it to another person", () => editor.askName(false)),
    shortcut(["z"], "Z", "Undo. With Shift, redo", (event) => editor.undo(event.shiftKey)),
  ];
}

const shortcutsOf = (page) => [...(page.editor ? editingShortcuts(page) : []), ...viewingShortcuts(page)];

/** Run the shortcuts on key presses, except on those that a field, a button or the browser needs. */
export function listenForKeys(page) {
  const shortcuts = shortcutsOf(page);
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase(), { target } = event;
    if (key === "escape" && target.matches("input")) target.blur();
    const typing = target.closest("input:not([type=range], [type=file]), dialog[open]");
    const pressingButton = key === " " && target.matches("button, summary, select, input[type=file]");
    const browserShortcut = (event.ctrlKey || event.metaKey || event.altKey) && key !== "z";
    const match = shortcuts.find(({ keys }) => keys.includes(key));
    if (!match || typing || pressingButton || browserShortcut) return;
    event.preventDefault();
    match.action(event);
  });
  // After a click, Space should play, not press that button again.
  addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur());
}

/** The template of the dialog that lists the shortcuts. */
export const keysDialog = (page) => html`<dialog id="keys" aria-label="Keys"><h2>Keys</h2>
  <table>${shortcutsOf(page).map(({ caption, description }) => html`<tr><th><kbd>${caption}</kbd></th><td>${description}</td></tr>`)}</table>
  <button @click=${(event) => event.target.closest("dialog").close()}><kbd>Esc</kbd>Close</button></dialog>`;
