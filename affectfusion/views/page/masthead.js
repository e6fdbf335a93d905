// The title, and the ways out of the page.
import { html, nothing } from "lit-html";
import { clock } from "words";

const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet", eaf: "ELAN", TextGrid: "Praat" };

export function masthead({ data, story, message }) {
  const { review } = data;
  return html`<header id="masthead">
    <div><h1>${data.title}</h1>
      <p class="muted">Expressed emotion, not what anyone felt${data.seconds ? ` · ${clock(data.seconds)}` : ""} · affectfusion ${data.version}</p></div>
    <nav class="tools">
      ${review?.inStudio ? html`<a href="../../../#files">Files</a>` : nothing}
      ${review?.recordings > 1 ? html`<a href="../${review.blind ? "?blind=1" : ""}">All recordings</a>` : nothing}
      ${review?.blind ? html`<b>Blind</b>` : nothing}
      ${review && !review.alwaysBlind ? html`<a href=${review.blind ? "./" : "?blind=1"}>${review.blind ? "Show the model’s labels" : "Code blind"}</a>` : nothing}
      ${review ? html`<button @click=${() => document.querySelector("#export").showModal()}>Export</button>` : nothing}
      <button @click=${() => document.querySelector("#keys").showModal()}>Keys</button>
    </nav>
    ${[...data.errors.slice(0, 3), ...(data.errors.length > 3 ? [`The results have ${data.errors.length - 3} more errors.`] : []), message]
      .filter(Boolean).map((words) => html`<p class="warning" role="alert">${words}</p>`)}
    ${review ? exports(review, Object.keys(story.state.changes).length) : nothing}
  </header>`;
}

function exports({ blind, table, inStudio }, changes) {
  return html`<dialog id="export" aria-label="Export"><h2>Export</h2>
    ${blind ? nothing : html`<p>The results, with the corrections applied:</p>
      <p class="tools">${Object.entries(FORMATS).map(([suffix, name]) => html`<a href="results.${suffix}">${name}</a>`)}</p>`}
    <p>The corrections themselves, which <code>train</code>, <code>calibrate</code> and <code>analyse</code> take, are saved in <code>${table}</code></p>
    ${inStudio && changes ? html`<p><a href="corrections.csv">Download them</a>, and put them beside the recording.</p>` : nothing}
    <button @click=${(event) => event.target.closest("dialog").close()}><kbd>Esc</kbd>Close</button></dialog>`;
}
