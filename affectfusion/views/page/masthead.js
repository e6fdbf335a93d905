// The page's header: the title, the links to other pages, any errors, and the export dialog.
import { html, nothing } from "lit-html";
import { clock } from "words";

// The name of each export format, by its suffix.
const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet", eaf: "ELAN", TextGrid: "Praat" };
// The header shows this many of the results' errors, and counts the rest.
const MAX_ERRORS = 3;

/** The template of the header. */
export function masthead({ data, results, message }) {
  const { review, errors } = data, warnings = errors.slice(0, MAX_ERRORS);
  if (errors.length > MAX_ERRORS) warnings.push(`The results have ${errors.length - MAX_ERRORS} more errors.`);
  if (message) warnings.push(message);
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
    ${warnings.map((warning) => html`<p class="warning" role="alert">${warning}</p>`)}
    ${review ? exportDialog(review, Object.keys(results.state.changes).length > 0) : nothing}
  </header>`;
}

function exportDialog({ blind, table, inStudio }, hasChanges) {
  return html`<dialog id="export" aria-label="Export"><h2>Export</h2>
    ${blind ? nothing : html`<p>The results, with the corrections applied:</p>
      <p class="tools">${Object.entries(FORMATS).map(([suffix, name]) => html`<a href="results.${suffix}">${name}</a>`)}</p>`}
    <p>The corrections themselves, which <code>train</code>, <code>calibrate</code> and <code>analyse</code> take, are saved in <code>${table}</code></p>
    ${inStudio && hasChanges ? html`<p><a href="corrections.csv">Download them</a>, and put them beside the recording.</p>` : nothing}
    <button @click=${(event) => event.target.closest("dialog").close()}><kbd>Esc</kbd>Close</button></dialog>`;
}
