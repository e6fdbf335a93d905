// The panel for the chosen segment: what the model read, and in a review, the controls that edit it.
import { html, nothing } from "lit-html";
import { branchVerdicts } from "results";
import { clock, percent, signed, timeRange, verdict } from "words";

/** The template of the panel. */
export function inspector(page) {
  const { row, results, editor, player } = page;
  if (!row) return html`<section id="inspector"><p class="muted">${results.rows.length ? "Nobody is read at this moment." : ""}</p></section>`;
  const { scored } = row;
  const differsFromModel = results.state.changes[row.index] && scored.label && row.label !== scored.label;
  const readings = [
    ...branchVerdicts(row, results.data.branches),
    ...results.data.scales.flatMap(([name], index) => (row.ratings[index] === null ? [] : `${name} ${signed(row.ratings[index])}`)),
  ];
  const eventKinds = [...new Set(row.events?.map(([kind]) => kind))];
  return html`<section id="inspector" aria-label="The chosen segment">
    <div aria-live=${player.playing && !player.bounded ? "off" : "polite"} aria-atomic="true">
      <p class="muted" id="where">${results.titles.get(row.person)}${player.isPicture ? "" : ` · ${timeRange(row)}`}
        ${differsFromModel ? ` · the model said ${scored.label}` : ""}</p>
      <p id="verdict" style="--colour: ${results.colours.get(row.label) ?? "#c3c9d4"}">${verdict(row)}</p>
    </div>
    <div id="labels">${results.data.labels.map(([label, colour], index) => labelBar(page, label, colour, index))}</div>
    ${editor ? editControls(page) : nothing}
    ${overlapNote(page)}
    <div id="why"><p>${readings.join(" · ")}</p>
      <p class="muted">${row.why}${eventKinds.length ? ` Events: ${eventKinds.join(", ")}.` : ""}</p></div>
  </section>`;
}

// A label with its probability. In a review it is a button that gives the row that label.
function labelBar({ row, editor }, label, colour, index) {
  const probability = row.probabilities?.[index];
  const style = `--colour: ${colour}; --share: ${100 * (probability ?? 0)}%`;
  const content = html`<span>${label}</span><small>${probability === undefined ? "" : percent(probability)}</small>`;
  if (!editor) return html`<div style=${style}>${content}</div>`;
  return html`<button style=${style} aria-pressed=${row.label === label} @click=${() => editor.label(label)}>
    ${index < 10 ? html`<kbd>${(index + 1) % 10}</kbd>` : nothing}${content}</button>`;
}

// The timeline has one bar where rows are joined, so this is how the other rows in it are chosen.
function overlapNote(page) {
  const { row, results, player } = page;
  const stretches = results.joined.filter((stretch) => stretch.sources.includes(row.index));
  const others = new Set(stretches.flatMap((stretch) => results.sourcesOf(stretch)));
  others.delete(row);
  if (!others.size) return nothing;
  const choose = (other) => page.choose(other, results.at(player.time).includes(other) ? player.time : other.start);
  const conflictWarning = (stretch) => html`<p class="warning">${player.isPicture ? "It" : timeRange(stretch)}
    is both ${stretch.conflict.join(" and ")}, so gets no label.</p>`;
  return html`<div id="joined">
    <p class="tools"><span class="muted">Joined with</span>${[...others].map((other) => html`<button @click=${() => choose(other)}>
      ${player.isPicture ? "" : `${clock(other.start)} `}${verdict(other)}</button>`)}</p>
    ${stretches.filter((stretch) => stretch.conflict.length).map(conflictWarning)}</div>`;
}

function editControls({ row, editor, player, data, results }) {
  const onTimeTyped = (edge) => (event) => {
    const time = event.target.valueAsNumber;
    event.target.value = row[edge];  // The field shows the old time until the new one is saved.
    if (Number.isFinite(time)) editor.edit({ [edge]: time });
  };
  const boundary = (edge, caption, key) => html`<span class="boundary">
    <label>${caption} <input id=${edge} type="number" min="0" step="any" .value=${row[edge]} @change=${onTimeTyped(edge)}></label>
    <button aria-label="${caption} at the playhead" @click=${() => editor.edit({ [edge]: player.time })}><kbd>${key}</kbd>here</button></span>`;
  return html`<div class="tools">
      ${data.blind ? nothing : html`<button ?disabled=${!row.label} @click=${() => editor.confirm()}><kbd>C</kbd>Confirm</button>`}
      <button aria-pressed=${row.mark === "unusable"} @click=${() => editor.toggleUnusable()}><kbd>X</kbd>Unusable</button>
      <button ?disabled=${!results.state.changes[row.index]} @click=${() => editor.edit({ revert: true })}><kbd>Del</kbd>Revert</button>
    </div>
    ${player.isPicture ? nothing : html`<div class="tools">${boundary("start", "Start", "I")}${boundary("end", "End", "O")}</div>`}
    <div class="tools">
      <button @click=${() => editor.askName(true)}><kbd>E</kbd>Rename or merge</button>
      <button @click=${() => editor.askName(false)}><kbd>P</kbd>Other person</button>
    </div>`;
}
