// The overview, the time axis, and each person with their lanes.
import { html, nothing } from "lit-html";
import { drawOverview, drawPerson, lanesOf } from "lanes";
import { EVENTS, MARKS, clock, percent, signed, verdict } from "words";

const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const TICK_PX = 72, GUTTER_PX = 64;
const EVENT_WORDS = { nod: "nod", shake: "head shake", blink: "blink", micro: "micro-expression" };
let drawn = [];

export function timelines(page) {
  const { story, player } = page;
  return html`<section id="timelines" aria-label="Timelines">
    ${player.still || !story.people.length ? nothing : ruler(page)}
    <div id="people">
      ${story.people.map((person) => html`<article>${heading(page, person)}${player.still ? nothing : lanes(page, person)}</article>`)}
      ${story.people.length ? nothing : html`<p>No face was seen and no speech was heard.</p>`}
      ${player.still || !story.people.length ? nothing : key(page)}
    </div>
  </section>`;
}

// After the page is rendered. Only what has changed is drawn again.
export function drawTimelines({ story, view }) {
  const overview = document.querySelector("#overview canvas"), now = [story.rows, overview?.clientWidth, view];
  const same = (count) => now.slice(0, count).every((part, index) => part === drawn[index]);
  if (overview && !same(2)) drawOverview(overview, story);
  if (!same(3)) document.querySelectorAll(".lanes canvas").forEach((canvas, index) => drawPerson(canvas, story, story.people[index], view));
  drawn = now;
}

const share = (time, { start, length }) => 100 * (time - start) / length;

function ruler({ view, data, player }) {
  const whole = { start: 0, length: data.seconds }, width = (document.querySelector("#timelines")?.clientWidth ?? 400) - GUTTER_PX;
  const step = STEPS_S.find((seconds) => width * seconds / view.length >= TICK_PX) ?? STEPS_S.at(-1), ticks = [];
  for (let time = Math.ceil(view.start / step) * step; share(time, view) < 100 - 100 * (TICK_PX - 20) / width; time += step) ticks.push(time);
  return html`<div id="ruler">
    <div id="overview"><canvas></canvas>
      ${view.length < data.seconds ? html`<div class="window" style="left: ${share(view.start, whole)}%; width: ${share(view.length, whole)}%"></div>` : nothing}
      <input type="range" aria-label="Time" aria-valuetext=${clock(player.time)} max=${data.seconds} step="any" .value=${player.time}
        @input=${(event) => player.seek(event.target.valueAsNumber)}>
    </div>
    <div id="axis" aria-hidden="true">${ticks.map((time) => html`<span style="left: ${share(time, view)}%">${clock(time, { tenths: false })}</span>`)}</div>
  </div>`;
}

function heading(page, person) {
  const unseen = page.data.kind !== "sound" && !person.rows.some((row) => row.moves.length);
  const figures = [
    ...(person.shares ?? []).filter(([, part]) => part >= 0.05).map(([label, part]) => `${label} ${percent(part)}`),
    ...(person.ratings ?? []).map(([name, value]) => `${name} ${signed(value)}`),
  ];
  return html`<header>
    <div class="portrait" aria-hidden="true">${page.portraits.of(person) ?? (unseen || page.data.kind === "sound" ? "♪" : "?")}</div>
    <div><h2>${person.title}${unseen ? ", off screen" : ""}${person.headline ? `: ${person.headline}` : ""}</h2>
      <p class="muted">${figures.join(" · ")}${person.units?.length ? ` · most active: ${person.units.slice(0, 2).join(", ")}` : ""}
        ${person.profiled ? "· A personal profile was applied." : ""}</p></div>
  </header>`;
}

function lanes(page, person) {
  const { view, player, row } = page, own = (person.lanes ??= lanesOf(page.story, person));
  const timeOf = (event, canvas = event.target) => view.start + view.length * (event.clientX - canvas.getBoundingClientRect().left) / canvas.clientWidth;
  const rowAt = (time) => person.rows.findLast(({ start, end }) => start <= time && time < end);
  const hover = (event) => {
    const found = rowAt(timeOf(event));
    event.target.title = found ? `${clock(found.start)}–${clock(found.end)} ${verdict(found)}` : "";
  };
  const wheel = (event) => {
    if (event.ctrlKey) page.zoom(Math.exp(event.deltaY / 200), timeOf(event));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) page.look(view.start + view.length * event.deltaX / 1000);
    else return;
    event.preventDefault();
  };
  return html`<div class="person" style="height: ${own.at(-1).top + own.at(-1).height}px">
    <div class="names" aria-hidden="true">${own.map(({ name, top, height }) => html`<span title=${name} style="top: ${top}px; line-height: ${height}px">${name}</span>`)}</div>
    <div class="lanes">
      <canvas role="img" aria-label="Timeline of ${person.title}. “All segments” lists the same rows." @mousemove=${hover} @wheel=${wheel}
        @click=${(event) => page.choose(rowAt(timeOf(event)), timeOf(event))}></canvas>
      ${row?.person === person.name ? selection(page, timeOf) : nothing}
      <div class="playhead" style="left: ${share(player.time, view)}%"></div>
    </div>
  </div>`;
}

// In a review, its edges can be dragged.
function selection(page, timeOf) {
  const { start, end } = { ...page.row, ...page.dragged };
  const handle = (edge) => html`<div class="handle ${edge}" title="Drag to move the ${edge}"
    @pointerdown=${(event) => { event.target.setPointerCapture(event.pointerId); page.player.pause(); page.dragged = {}; }}
    @pointermove=${(event) => page.dragged && page.drag({ [edge]: timeOf(event, event.target.closest(".lanes").firstElementChild) })}
    @lostpointercapture=${() => page.drop()}></div>`;
  return html`<div class="selection" style="left: ${share(start, page.view)}%; right: ${100 - share(end, page.view)}%">
    ${page.editor ? ["start", "end"].map(handle) : nothing}</div>`;
}

function key({ story, editor }) {
  const signs = Object.keys(EVENTS).map((kind) => [EVENTS[kind], EVENT_WORDS[kind]]);
  const marks = editor || story.rows.some((row) => row.mark) ? ["relabelled", "confirmed", "moved", "unusable"] : [];
  return html`<p id="key" class="muted">
    ${story.data.labels.map(([label, colour]) => html`<span><i class="swatch" style="background: ${colour}"></i>${label}</span> `)}
    ${story.data.blind ? nothing : [["≠", `${story.branchesInWords} disagree`], ...signs, ...marks.map((mark) => [MARKS[mark], mark])]
      .map(([sign, words]) => html`<span><b>${sign}</b> ${words}</span> `)}
  </p>`;
}
