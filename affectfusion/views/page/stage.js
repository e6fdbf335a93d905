// The recording with a box on each face, and the playback controls under it.
import { html, nothing } from "lit-html";
import { boxAt } from "results";
import { clock, verdict } from "words";

const SPEEDS = [0.5, 1, 1.5, 2];
// The room that a box's caption needs, in pixels.
const CAPTION_HEIGHT_PX = 34;
const CAPTION_HALF_WIDTH_PX = 55;

/** The template of the recording, its notices and its controls. */
export function stage(page) {
  const { player, data, results } = page, [width, height] = player.size;
  return html`<section id="stage" aria-label="Recording">
    <div id="frame" style="--shape: ${width / height}" ?hidden=${data.kind === "sound" || !player.url}>
      ${player.element}${results.at(player.time, results.shownRows).map((row) => faceBox(page, row, width, height))}
    </div>
    <div id="notice" role="status">${player.notice ? html`<p>${player.notice}</p>` : nothing}
      ${player.missing ? html`<label>Where is it? <input type="file" @change=${(event) => player.openFile(event.target.files[0])}></label>` : nothing}
    </div>
    ${player.isPicture ? nothing : playbackControls(page)}
  </section>`;
}

// A joined stretch has one box. If several of its sources have a face, it is on the chosen one's.
function faceBox(page, row, frameWidth, frameHeight) {
  const { results, player } = page;
  const withFace = results.sourcesOf(row, page.row).find((source) => source.moves.length);
  if (!withFace || !player.url) return nothing;
  const [x, y, boxWidth, boxHeight] = boxAt(withFace, player.time);
  const [left, width] = clipToPercent(x, boxWidth, frameWidth), [top, height] = clipToPercent(y, boxHeight, frameHeight);
  const classes = [...(row.sources.includes(page.row?.index) ? ["chosen"] : []), ...captionPlacement(left, top, width, height)];
  return html`<div class="box ${classes.join(" ")}" @click=${() => page.choose(row)}
    style="left: ${left}%; top: ${top}%; width: ${width}%; height: ${height}%; --colour: ${results.colours.get(row.label) ?? "#fff"}">
    <span>${results.titles.get(row.person)}<br>${verdict(row)}</span></div>`;
}

// The start and the length of the part that lies within 0 to `total`, as percentages of that.
function clipToPercent(start, length, total) {
  const from = Math.max(start, 0), to = Math.min(start + length, total);
  return [100 * from / total, 100 * (to - from) / total];
}

// The CSS classes that keep a box's caption within the frame. The box is given in percentages.
function captionPlacement(left, top, width, height) {
  const { clientWidth, clientHeight } = document.querySelector("#frame"), middle = left + width / 2;
  const fitsAbove = top * clientHeight / 100 >= CAPTION_HEIGHT_PX;
  const fitsBelow = (100 - top - height) * clientHeight / 100 >= CAPTION_HEIGHT_PX;
  const classes = [];
  if (!fitsAbove) classes.push(fitsBelow ? "below" : "inside");
  if (middle * clientWidth / 100 < CAPTION_HALF_WIDTH_PX) classes.push("left");
  if ((100 - middle) * clientWidth / 100 < CAPTION_HALF_WIDTH_PX) classes.push("right");
  return classes;
}

function playbackControls(page) {
  const { player, view, data } = page;
  return html`<div id="transport">
    <button id="play" ?disabled=${!player.url} @click=${() => player.toggle()}>${player.playing ? "Pause" : "Play"}</button>
    <span id="time">${clock(player.time)} <span class="muted">/ ${clock(data.seconds)}</span></span>
    <select aria-label="Speed" @change=${(event) => { player.element.playbackRate = Number(event.target.value); }}>
      ${SPEEDS.map((speed) => html`<option value=${speed} ?selected=${speed === 1}>${speed}×</option>`)}
    </select>
    <button aria-label="Zoom out" ?disabled=${view.length >= data.seconds} @click=${() => page.zoom(2)}>−</button>
    <button aria-label="Zoom in" @click=${() => page.zoom(0.5)}>+</button>
  </div>`;
}
