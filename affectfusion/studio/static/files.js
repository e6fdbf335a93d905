// The Files tab: uploading files one at a time, and listing what is queued and what is scored.
import { byId } from "./dom.js";
import { ask, onDrop, upload } from "./page/server.js";
import { html, nothing, render } from "./page/vendor/lit-html.js";
import { counted, percent, sentence } from "./page/words.js";

const isBusy = ({ state }) => state === "sending" || state === "scoring";
const hasEnded = ({ state }) => state === "scored" || state === "failed";

/**
 * Set up the tab. `config` is the server's /about, and `refresh()` fetches and shows its /state.
 * Returns the function that shows that state's `files`.
 */
export function setUpFilesTab(config, refresh) {
  // A file is in `uploads` until the server has all of it, and in `serverFiles` from then on.
  let serverFiles = [], uploads = [], lastUpload = Promise.resolve();
  const showMessage = (text) => { byId("files-message").textContent = text; };
  const isRecording = ({ name }) => config.suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));

  function addFiles(files) {
    // A file that the user chose by itself is tried whatever its suffix.
    const accepted = files.filter((file) => !file.inFolder || isRecording(file));
    const skipped = files.length - accepted.length;
    if (!accepted.length) showMessage("That folder has no video, sound or picture files.");
    else showMessage(skipped ? `Skipped ${counted(skipped, "file")} that seemed to be no recordings.` : "");
    location.hash = "files";
    for (const file of accepted) {
      const entry = { name: file.name, state: "waiting", controller: new AbortController() };
      // `upload` passes this on, and the server then scores the file with the profile.
      file.own = byId("use-profile").checked && !byId("use-profile-choice").hidden;
      uploads.push(entry);
      lastUpload = lastUpload.then(() => uploadFile(file, entry));
    }
    renderList();
  }

  async function uploadFile(file, entry) {
    const { signal } = entry.controller;
    if (signal.aborted) return;
    const update = (fields) => { Object.assign(entry, fields); renderList(); };
    try {
      if (file.size > config.maxUploadBytes) throw new Error(`The limit is ${config.maxUploadBytes / 1e6} MB. Open this file with “affectfusion review”.`);
      await upload("files", file, (progress) => update({ state: "sending", progress }), signal);
      await refresh();
      removeUpload(entry);
    } catch (error) {
      update({ state: "failed", error: error.message });
    }
  }

  function removeUpload(entry) {
    entry.controller.abort();
    uploads = uploads.filter((other) => other !== entry);
    renderList();
  }

  function post(action, { name }) {
    ask(`files/${action}?name=${encodeURIComponent(name)}`, "POST").catch((error) => showMessage(error.message)).then(refresh);
  }

  function closeFile(entry) {
    if (entry.controller) removeUpload(entry);
    else post("close", entry);
  }

  function deleteFile(entry) {
    if (confirm(`Delete the results and corrections of ${entry.name}?`)) post("delete", entry);
  }

  function buttons(entry) {
    const closeButton = (text) => html`<button @click=${() => closeFile(entry)}>${text}</button>`;
    if (!entry.key) return closeButton(entry.state === "failed" ? "Dismiss" : "Cancel");
    return html`<a class="primary" href="review/${entry.key}/0/" target="_blank">Review</a>
      <a href="review/${entry.key}/0/results.csv">Download</a>
      ${entry.open ? closeButton("Close") : nothing}
      <button @click=${() => deleteFile(entry)}>Delete</button>`;
  }

  function listItem(entry) {
    const { name, state, progress, error } = entry;
    return html`<li data-state=${state}><div><b>${name}</b>
        <p class=${error ? "problem" : "muted"}>${statusText(entry)}</p>
        ${isBusy(entry) ? html`<progress .value=${progress} aria-label="${state} ${name}"></progress>` : nothing}</div>
      <div class="tools">${buttons(entry)}</div></li>`;
  }

  // Unfinished files come first, in their order, and then the others from the newest on.
  function renderList() {
    const entries = [...serverFiles, ...uploads];
    const ordered = [...entries.filter((entry) => !hasEnded(entry)), ...entries.filter(hasEnded).reverse()];
    render(ordered.map(listItem), byId("queue"));
  }

  byId("file").onchange = () => { addFiles([...byId("file").files]); byId("file").value = ""; };
  onDrop(addFiles);
  addEventListener("beforeunload", (event) => {
    // The browser then asks before it leaves the page, which would break off the uploads.
    if (uploads.some(({ state }) => state !== "failed")) event.preventDefault();
  });
  return (files) => { serverFiles = files; renderList(); };
}

function statusText(entry) {
  if (entry.error) return sentence(entry.error);
  if (isBusy(entry)) return `${sentence(entry.state)}: ${percent(entry.progress)}`;
  if (!entry.key) return "Waiting";
  return entry.open ? "Scored" : "Scored. The upload is erased.";
}
