// The lists of the strongest moments, of the branches' disagreements, and of all segments.
import { html, nothing } from "lit-html";
import { branchVerdicts } from "results";
import { clock, counted, sentence, verdict } from "words";

const ROWS_PER_SHEET = 25;
// Which sheet of each list is open, counted from 0, by the list's id.
const openSheets = new Map();

/** The template of the lists. A click on a line plays it. */
export function lists(page) {
  const { strongest, disagreements, shownRows, branchesInWords } = page.results;
  if (!shownRows.length) return nothing;
  const comparable = shownRows.filter((row) => Object.keys(row.branches).length > 1);
  const disagreementsTitle = `${sentence(branchesInWords)} disagree in ${disagreements.length} of ${comparable.length}`;
  return html`<section id="lists" aria-label="Lists">
    ${strongest.length ? paginatedList(page, "strongest", "Strongest moments", strongest) : nothing}
    ${disagreements.length ? paginatedList(page, "disagreements", disagreementsTitle, disagreements) : nothing}
    ${paginatedList(page, "all", `All segments (${shownRows.length})`, shownRows)}
  </section>`;
}

function paginatedList(page, id, title, rows) {
  const lastSheet = Math.ceil(rows.length / ROWS_PER_SHEET) - 1, sheet = Math.min(openSheets.get(id) ?? 0, lastSheet);
  const turnTo = (newSheet) => () => { openSheets.set(id, Math.min(Math.max(newSheet, 0), lastSheet)); page.render(); };
  const visible = rows.slice(sheet * ROWS_PER_SHEET, (sheet + 1) * ROWS_PER_SHEET);
  return html`<details id=${id} open>
    <summary>${title}</summary>
    <ol>${visible.map((row) => html`<li>${line(page, row, { withBranches: id === "disagreements" })}</li>`)}</ol>
    ${lastSheet ? html`<p class="tools"><button @click=${turnTo(sheet - 1)}>Earlier</button>
      <span class="muted">${sheet + 1} of ${counted(lastSheet + 1, "page")}</span><button @click=${turnTo(sheet + 1)}>Later</button></p>` : nothing}
  </details>`;
}

function line(page, row, { withBranches }) {
  const { results, player } = page;
  return html`<button aria-current=${row.sources.includes(page.row?.index)} @click=${() => page.play(row)}>
    ${player.isPicture ? nothing : html`<time>${clock(row.start)}</time>`}<span class="who">${results.titles.get(row.person)}</span>
    <span><i class="swatch" style="background: ${results.colours.get(row.label) ?? "transparent"}"></i>${verdict(row)}
      ${withBranches ? html`<small>${branchVerdicts(row, results.data.branches).join(", ")}</small>` : nothing}</span>
  </button>`;
}
