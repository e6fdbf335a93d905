// The picture with its boxes, and the controls under it.
import { html, nothing } from "lit-html";
import { boxAt } from "story";
import { clock, verdict } from "words";

const SPEEDS = [0.5, 1, 1.5, 2];

export function stage(page) {
  const { player, data } = page, [width, height] = player.size;
  return html`<section id="stage" aria-label="Recording">
    <div id="frame" style="--shape: ${width / height}" ?hidden=${data.kind === "sound" || !player.address}>
      ${player.element}${page.story.at(player.time).map((row) => box(page, row, width, height))}
    </div>
    <div id="notice" role="status">${player.notice ? html`<p>${player.notice}</p>` : nothing}
      ${player.missing ? html`<label>Where is it? <input type="file" @change=${(event) => player.choose(event.target.files[0])}></label>` : nothing}
    </div>
    ${player.still ? nothing : transport(page)}
  </section>`;
}

function box(page, row, width, height) {
  if (!row.moves.length || !page.player.address) return nothing;
  const [x, y, across, down] = boxAt(row, page.player.time);
  const clipped = (from, length, whole) => [Math.max(from, 0), Math.min(from + length, whole) - Math.max(from, 0)].map((part) => 100 * part / whole);
  const [[left, wide], [top, high]] = [clipped(x, across, width), clipped(y, down, height)];
  // Where its name has room.
  const frame = document.querySelector("#frame"), middle = left + wide / 2;
  const room = { above: top * frame.clientHeight, below: (100 - top - high) * frame.clientHeight, left: middle * frame.clientWidth, right: (100 - middle) * frame.clientWidth };
  const lacks = (side, pixels) => room[side] / 100 < pixels;
  const classes = [row === page.row && "chosen", lacks("above", 34) && (lacks("below", 34) ? "inside" : "below"), lacks("left", 55) && "left", lacks("right", 55) && "right"];
  return html`<div class="box ${classes.filter(Boolean).join(" ")}" @click=${() => page.choose(row)}
    style="left: ${left}%; top: ${top}%; width: ${wide}%; height: ${high}%; --colour: ${page.story.colours.get(row.label) ?? "#fff"}">
    <span>${page.story.titles.get(row.person)}<br>${verdict(row)}</span></div>`;
}

function transport(page) {
  const { player, view, data } = page;
  return html`<div id="transport">
    <button id="play" ?disabled=${!player.address} @click=${() => player.toggle()}>${player.playing ? "Pause" : "Play"}</button>
    <span id="time">${clock(player.time)} <span class="muted">/ ${clock(data.seconds)}</span></span>
    <select aria-label="Speed" @change=${(event) => { player.element.playbackRate = Number(event.target.value); }}>
      ${SPEEDS.map((speed) => html`<option value=${speed} ?selected=${speed === 1}>${speed}×</option>`)}
    </select>
    <button aria-label="Zoom out" ?disabled=${view.length >= data.seconds} @click=${() => page.zoom(2)}>−</button>
    <button aria-label="Zoom in" @click=${() => page.zoom(0.5)}>+</button>
  </div>`;
}
