// The place for files: a queue, and what has been scored.
import { ask, onDrop, upload } from "./page/server.js";
import { html, nothing, render } from "./page/vendor/lit-html.js";
import { counted, percent, sentence } from "./page/words.js";
import { $ } from "./scene.js";

// Gives the function that shows the server's files.
export function filesPlace(about, refresh) {
  let theirs = [], ours = [], queue = Promise.resolve();
  const tell = (words) => { $("files-told").textContent = words; };

  function take(files) {
    const wanted = files.filter(({ name, inFolder }) => !inFolder || about.suffixes.some((end) => name.toLowerCase().endsWith(end)));
    const skipped = files.length - wanted.length;
    tell(!wanted.length ? "That folder has no video, sound or picture files." : skipped ? `Skipped ${counted(skipped, "file")} that seemed to be no recordings.` : "");
    location.hash = "files";
    for (const file of wanted) {
      const entry = { name: file.name, state: "waiting", cancel: new AbortController() };
      file.own = $("own").checked && !$("own-choice").hidden;
      ours.push(entry);
      queue = queue.then(() => send(file, entry));
    }
    show();
  }

  async function send(file, entry) {
    if (entry.cancel.signal.aborted) return;
    try {
      if (file.size > about.largestUpload) throw new Error(`The limit is ${about.largestUpload / 1e6} MB. Open this file with “affectfusion review”.`);
      await upload("files", file, (done) => { Object.assign(entry, { state: "sending", done }); show(); }, entry.cancel.signal);
      await refresh();
      drop(entry);
    } catch (error) {
      Object.assign(entry, { state: "failed", error: error.message });
      show();
    }
  }

  function drop(entry) {
    entry.cancel.abort();
    ours = ours.filter((one) => one !== entry);
    show();
  }

  const act = (deed, { name }) => ask(`files/${deed}?name=${encodeURIComponent(name)}`, "POST").catch((error) => tell(error.message)).then(refresh);
  const close = (entry) => (entry.cancel ? drop(entry) : act("close", entry));

  function line(entry) {
    const { name, state, done, error, key, open } = entry, busy = state === "sending" || state === "scoring";
    return html`<li data-state=${state}><div><b>${name}</b>
        <p class=${error ? "problem" : "muted"}>${error ? sentence(error) : busy ? `${sentence(state)}: ${percent(done)}`
          : key ? (open ? "Scored" : "Scored. The upload is erased.") : "Waiting"}</p>
        ${busy ? html`<progress .value=${done} aria-label="${state} ${name}"></progress>` : nothing}</div>
      <div class="tools">${key ? html`<a class="primary" href="review/${key}/0/" target="_blank">Review</a>
        <a href="review/${key}/0/results.csv">Download</a>
        ${open ? html`<button @click=${() => close(entry)}>Close</button>` : nothing}
        <button @click=${() => confirm(`Delete the results and corrections of ${name}?`) && act("delete", entry)}>Delete</button>`
        : html`<button @click=${() => close(entry)}>${state === "failed" ? "Dismiss" : "Cancel"}</button>`}</div></li>`;
  }

  // The newest first, below whatever is being worked on.
  function show() {
    const every = [...theirs, ...ours], ended = ({ state }) => state === "scored" || state === "failed";
    render([...every.filter((entry) => !ended(entry)), ...every.filter(ended).reverse()].map(line), $("queue"));
  }

  $("file").onchange = () => { take([...$("file").files]); $("file").value = ""; };
  onDrop(take);
  addEventListener("beforeunload", (event) => ours.some(({ state }) => state !== "failed") && event.preventDefault());
  return (files) => { theirs = files; show(); };
}
