// The timelines: the overview, the time axis, and each person's summary and lanes.
import { html, nothing } from "lit-html";
import { drawOverview, drawPerson, lanesOf } from "lanes";
import { EVENT_SIGNS, MARK_SIGNS, clock, percent, signed, timeRange, verdict } from "words";

// The axis has its ticks at the shortest of these intervals that leaves them room, in seconds.
const TICK_INTERVALS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const MIN_TICK_SPACING_PX = 72;
// The width of the lanes' names, to the left of the axis.
const GUTTER_PX = 64;
// A person's summary leaves out the labels whose mean probability is lower than this.
const MIN_SHARE = 0.05;
const EVENT_NAMES = { nod: "nod", shake: "head shake", blink: "blink", micro: "micro-expression" };

// What the canvases were last drawn from.
let lastDrawn = {};

/** The template of the timelines. Their canvases stay empty until `drawTimelines`. */
export function timelines(page) {
  const { results, player } = page, hasLanes = !player.isPicture && results.people.length > 0;
  return html`<section id="timelines" aria-label="Timelines">
    ${hasLanes ? ruler(page) : nothing}
    <div id="people">
      ${results.people.map((person) => html`<article>${summary(page, person)}${hasLanes ? personLanes(page, person) : nothing}</article>`)}
      ${results.people.length ? nothing : html`<p>No face was seen and no speech was heard.</p>`}
      ${hasLanes ? legend(page) : nothing}
    </div>
  </section>`;
}

/** Draw the canvases whose content has changed. Call it after the page has been rendered. */
export function drawTimelines({ results, view }) {
  const overview = document.querySelector("#overview canvas"), { rows } = results, width = overview?.clientWidth;
  const stale = rows !== lastDrawn.rows || width !== lastDrawn.width;
  if (overview && stale) drawOverview(overview, results);
  if (stale || view !== lastDrawn.view) {
    document.querySelectorAll(".lanes canvas").forEach((canvas, index) => drawPerson(canvas, results, results.people[index], view));
  }
  lastDrawn = { rows, width, view };
}

// Where a time lies within a view, as a percentage of its length.
const percentOf = (time, { start, length }) => 100 * (time - start) / length;

function tickTimes(view) {
  const width = (document.querySelector("#timelines")?.clientWidth ?? 400) - GUTTER_PX;
  const interval = TICK_INTERVALS_S.find((seconds) => width * seconds / view.length >= MIN_TICK_SPACING_PX) ?? TICK_INTERVALS_S.at(-1);
  // The last tick needs room on its right for its text.
  const limit = 100 - 100 * (MIN_TICK_SPACING_PX - 20) / width, times = [];
  for (let time = Math.ceil(view.start / interval) * interval; percentOf(time, view) < limit; time += interval) times.push(time);
  return times;
}

function ruler({ view, data, player }) {
  const whole = { start: 0, length: data.seconds };
  return html`<div id="ruler">
    <div id="overview"><canvas></canvas>
      ${view.length < data.seconds ? html`<div class="window" style="left: ${percentOf(view.start, whole)}%; width: ${percentOf(view.length, whole)}%"></div>` : nothing}
      <input type="range" aria-label="Time" aria-valuetext=${clock(player.time)} max=${data.seconds} step="any" .value=${player.time}
        @input=${(event) => player.seek(event.target.valueAsNumber)}>
    </div>
    <div id="axis" aria-hidden="true">${tickTimes(view).map((time) => html`<span style="left: ${percentOf(time, view)}%">${clock(time, { tenths: false })}</span>`)}</div>
  </div>`;
}

function summary(page, person) {
  const soundOnly = page.data.kind === "sound";
  const offScreen = !soundOnly && !person.rows.some((row) => row.moves.length);
  const figures = [
    ...(person.shares ?? []).filter(([, share]) => share >= MIN_SHARE).map(([label, share]) => `${label} ${percent(share)}`),
    ...(person.ratings ?? []).map(([name, value]) => `${name} ${signed(value)}`),
  ];
  return html`<header>
    <div class="portrait" aria-hidden="true">${page.portraits.of(person) ?? (offScreen || soundOnly ? "♪" : "?")}</div>
    <div><h2>${person.title}${offScreen ? ", off screen" : ""}${person.headline ? `: ${person.headline}` : ""}</h2>
      <p class="muted">${figures.join(" · ")}${person.units?.length ? ` · most active: ${person.units.slice(0, 2).join(", ")}` : ""}
        ${person.profiled ? "· A personal profile was applied." : ""}</p></div>
  </header>`;
}

function personLanes(page, person) {
  const { view, player } = page;
  person.lanes ??= lanesOf(page.results, person);
  const { lanes } = person, lastLane = lanes.at(-1);
  const timeOf = (event, canvas = event.target) => view.start + view.length * (event.clientX - canvas.getBoundingClientRect().left) / canvas.clientWidth;
  const rowAt = (time) => person.shownRows.findLast(({ start, end }) => start <= time && time < end);
  const onHover = (event) => {
    const row = rowAt(timeOf(event));
    event.target.title = row ? `${timeRange(row)} ${verdict(row)}` : "";
  };
  const onWheel = (event) => {
    if (event.ctrlKey) page.zoom(Math.exp(event.deltaY / 200), timeOf(event));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) page.setView(view.start + view.length * event.deltaX / 1000);
    else return;
    event.preventDefault();
  };
  return html`<div class="person" style="height: ${lastLane.top + lastLane.height}px">
    <div class="names" aria-hidden="true">${lanes.map(({ name, top, height }) => html`<span title=${name} style="top: ${top}px; line-height: ${height}px">${name}</span>`)}</div>
    <div class="lanes">
      <canvas role="img" aria-label="Timeline of ${person.title}. “All segments” lists the same rows." @mousemove=${onHover} @wheel=${onWheel}
        @click=${(event) => page.choose(rowAt(timeOf(event)), timeOf(event))}></canvas>
      ${page.row?.person === person.name ? selection(page, timeOf) : nothing}
      <div class="playhead" style="left: ${percentOf(player.time, view)}%"></div>
    </div>
  </div>`;
}

// The outline of the chosen row. In a review, its edges can be dragged.
function selection(page, timeOf) {
  const { start, end } = { ...page.row, ...page.dragged };
  const handle = (edge) => html`<div class="handle ${edge}" title="Drag to move the ${edge}"
    @pointerdown=${(event) => { event.target.setPointerCapture(event.pointerId); page.player.pause(); page.dragged = {}; }}
    @pointermove=${(event) => page.dragged && page.dragEdge(edge, timeOf(event, event.target.closest(".lanes").firstElementChild))}
    @lostpointercapture=${() => page.endDrag()}></div>`;
  return html`<div class="selection" style="left: ${percentOf(start, page.view)}%; right: ${100 - percentOf(end, page.view)}%">
    ${page.editor ? ["start", "end"].map(handle) : nothing}</div>`;
}

function legend({ results, editor }) {
  const marks = editor || results.rows.some((row) => row.mark) ? ["relabelled", "confirmed", "moved", "unusable"] : [];
  const signs = [
    ["≠", `${results.branchesInWords} disagree`],
    ...Object.entries(EVENT_SIGNS).map(([kind, sign]) => [sign, EVENT_NAMES[kind]]),
    ...marks.map((mark) => [MARK_SIGNS[mark], mark]),
  ];
  return html`<p id="key" class="muted">
    ${results.data.labels.map(([label, colour]) => html`<span><i class="swatch" style="background: ${colour}"></i>${label}</span> `)}
    ${results.data.blind ? nothing : signs.map(([sign, meaning]) => html`<span><b>${sign}</b> ${meaning}</span> `)}
  </p>`;
}
