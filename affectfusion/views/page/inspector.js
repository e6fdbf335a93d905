// The chosen segment: what was read, and in a review, the means to change it.
import { html, nothing } from "lit-html";
import { branchVerdicts } from "story";
import { clock, percent, signed, verdict } from "words";

export function inspector(page) {
  const { row, story, editor, player } = page;
  if (!row) return html`<section id="inspector"><p class="muted">${story.rows.length ? "Nobody is read at this moment." : ""}</p></section>`;
  const { scored } = row, changed = story.state.changes[row.index];
  const parts = [
    ...branchVerdicts(row, story.data.branches),
    ...story.data.scales.flatMap(([name], index) => (row.ratings[index] === null ? [] : `${name} ${signed(row.ratings[index])}`)),
  ];
  return html`<section id="inspector" aria-label="The chosen segment">
    <div aria-live=${player.playing && !player.bounded ? "off" : "polite"} aria-atomic="true">
      <p class="muted" id="where">${story.titles.get(row.person)}${player.still ? "" : ` · ${clock(row.start)}–${clock(row.end)}`}
        ${changed && scored.label && row.label !== scored.label ? ` · the model said ${scored.label}` : ""}</p>
      <p id="verdict" style="--colour: ${story.colours.get(row.label) ?? "#c3c9d4"}">${verdict(row)}</p>
    </div>
    <div id="labels">${story.data.labels.map(([label, colour], index) => choice(page, label, colour, index))}</div>
    ${editor ? tools(page) : nothing}
    <div id="why"><p>${parts.join(" · ")}</p>
      <p class="muted">${row.why}${row.events?.length ? ` Events: ${[...new Set(row.events.map(([kind]) => kind))].join(", ")}.` : ""}</p></div>
  </section>`;
}

function choice({ row, editor }, label, colour, index) {
  const chance = row.chances?.[index], style = `--colour: ${colour}; --share: ${100 * (chance ?? 0)}%`;
  const content = html`<span>${label}</span><small>${chance === undefined ? "" : percent(chance)}</small>`;
  if (!editor) return html`<div style=${style}>${content}</div>`;
  return html`<button style=${style} aria-pressed=${row.label === label} @click=${() => editor.label(label)}>
    ${index < 10 ? html`<kbd>${(index + 1) % 10}</kbd>` : nothing}${content}</button>`;
}

function tools({ row, editor, player, data, story }) {
  const typed = (edge) => (event) => {
    const time = event.target.valueAsNumber;
    event.target.value = row[edge];  // Until it is saved.
    if (Number.isFinite(time)) editor.edit({ [edge]: time });
  };
  const boundary = (edge, words, letter) => html`<span class="boundary">
    <label>${words} <input id=${edge} type="number" min="0" step="any" .value=${row[edge]} @change=${typed(edge)}></label>
    <button aria-label="${words} at the playhead" @click=${() => editor.edit({ [edge]: player.time })}><kbd>${letter}</kbd>here</button></span>`;
  return html`<div class="tools">
      ${data.blind ? nothing : html`<button ?disabled=${!row.label} @click=${() => editor.confirm()}><kbd>C</kbd>Confirm</button>`}
      <button aria-pressed=${row.mark === "unusable"} @click=${() => editor.unusable()}><kbd>X</kbd>Unusable</button>
      <button ?disabled=${!story.state.changes[row.index]} @click=${() => editor.edit({ revert: true })}><kbd>Del</kbd>Revert</button>
    </div>
    ${player.still ? nothing : html`<div class="tools">${boundary("start", "Start", "I")}${boundary("end", "End", "O")}</div>`}
    <div class="tools">
      <button @click=${() => editor.askName(true)}><kbd>E</kbd>Rename or merge</button>
      <button @click=${() => editor.askName(false)}><kbd>P</kbd>Other person</button>
    </div>`;
}
