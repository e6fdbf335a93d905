// The strongest moments, the disagreements and all segments, a page at a time.
import { html, nothing } from "lit-html";
import { branchVerdicts } from "story";
import { clock, counted, verdict } from "words";

const PAGE = 25;
const pages = new Map();

export function lists(page) {
  const { strongest, disagreements, rows, branchesInWords } = page.story;
  const comparable = rows.filter((row) => Object.keys(row.branches).length > 1);
  const subject = branchesInWords[0].toUpperCase() + branchesInWords.slice(1);
  if (!rows.length) return nothing;
  return html`<section id="lists" aria-label="Lists">
    ${strongest.length ? list(page, "strongest", "Strongest moments", strongest) : nothing}
    ${disagreements.length ? list(page, "disagreements", `${subject} disagree in ${disagreements.length} of ${comparable.length}`, disagreements) : nothing}
    ${list(page, "all", `All segments (${rows.length})`, rows)}
  </section>`;
}

function list(page, id, title, rows) {
  const last = Math.ceil(rows.length / PAGE) - 1, at = Math.min(pages.get(id) ?? 0, last);
  const turn = (to) => () => { pages.set(id, Math.min(Math.max(to, 0), last)); page.show(); };
  return html`<details id=${id} open>
    <summary>${title}</summary>
    <ol>${rows.slice(at * PAGE, (at + 1) * PAGE).map((row) => html`<li>${line(page, row, id === "disagreements")}</li>`)}</ol>
    ${last ? html`<p class="tools"><button @click=${turn(at - 1)}>Earlier</button>
      <span class="muted">${at + 1} of ${counted(last + 1, "page")}</span><button @click=${turn(at + 1)}>Later</button></p>` : nothing}
  </details>`;
}

function line(page, row, parts) {
  const { story, player } = page;
  return html`<button aria-current=${row === page.row} @click=${() => page.play(row)}>
    ${player.still ? nothing : html`<time>${clock(row.start)}</time>`}<span class="who">${story.titles.get(row.person)}</span>
    <span><i class="swatch" style="background: ${story.colours.get(row.label) ?? "transparent"}"></i>${verdict(row)}
      ${parts ? html`<small>${branchVerdicts(row, story.data.branches).join(", ")}</small>` : nothing}</span>
  </button>`;
}
