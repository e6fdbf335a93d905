// The entry point of a recording's page: the report, and with a server behind it, the review.
import { html, render } from "lit-html";
import { Editor } from "editor";
import { inspector } from "inspector";
import { keysDialog, listenForKeys } from "keys";
import { lists } from "lists";
import { masthead } from "masthead";
import { Player } from "player";
import { Portraits } from "portraits";
import { Results } from "results";
import { onDrop, upload } from "server";
import { stage } from "stage";
import { drawTimelines, timelines } from "timelines";

// The timelines' scale when the page opens.
const SECONDS_PER_PIXEL = 1 / 16;
// The timelines cannot be zoomed in to show less than this, in seconds.
const MIN_VIEW_S = 2;
// A playhead that moves further than this at once has jumped rather than stepped, in seconds.
const JUMP_S = 0.15;

/** The page's state, which every template reads. `view` is the timelines' `start` and `length`, in seconds. */
class Page {
  // The edge that is being dragged, as `{ start }` or `{ end }`. It is `{}` until the pointer moves.
  dragged = null;
  message = "";
  #chosenIndex = 0;
  #previousTime = 0;

  constructor(data) {
    this.data = data;
    this.results = new Results(data);
    this.player = new Player(data, () => this.#followPlayhead());
    this.portraits = new Portraits(this.player);
    this.editor = data.review && new Editor(this);
    const length = Math.min(innerWidth, 800) * SECONDS_PER_PIXEL;
    this.view = { start: 0, length: (data.seconds < 1.3 * length ? data.seconds : length) || 1 };
  }

  /** The chosen row, which the inspector shows and the keys edit. */
  get row() { return this.results.rows[this.#chosenIndex]; }

  /**
   * Choose a row, and seek to `time`. For a joined stretch, one of its sources is chosen, and
   * without a row, whoever is there at that time.
   */
  choose(row, time = this.player.time) {
    if (row && !row.sources.includes(this.#chosenIndex)) this.#chosenIndex = row.sources[0];
    this.player.seek(time);
  }

  /** Choose a row, and play it from its start to its end. */
  play(row) {
    this.choose(row, row.start);
    this.player.play(row.start, row.end);
    const people = document.querySelector("#people");
    if (people.scrollHeight > people.clientHeight) people.querySelector("article:has(.selection)")?.scrollIntoView({ block: "nearest" });
  }

  /** Play the next row, or with a `direction` of -1, the previous one. */
  step(direction) {
    const { rows } = this.results, { time } = this.player;
    let row;
    if (this.row) row = rows[this.#chosenIndex + direction];
    else if (direction > 0) row = rows.find(({ start }) => start > time);
    else row = rows.findLast(({ start }) => start < time);
    if (row) this.play(row);
  }

  setView(start, length = this.view.length) {
    this.view = { start: Math.min(Math.max(start, 0), this.data.seconds - length), length };
    this.render();
  }

  /** Multiply the view's length by `factor`. The time `pivot` stays in its place. */
  zoom(factor, pivot = this.player.time) {
    const { start, length } = this.view;
    const newLength = Math.min(Math.max(length * factor, MIN_VIEW_S), this.data.seconds);
    if (newLength) this.setView(pivot - (pivot - start) * newLength / length, newLength);
  }

  dragEdge(edge, time) {
    this.dragged = { [edge]: time };
    this.player.seek(time);
  }

  endDrag() {
    if (Object.keys(this.dragged ?? {}).length) this.editor.edit(this.dragged);
    this.dragged = null;
  }

  render() {
    render(html`${masthead(this)}
      <main><div id="left">${stage(this)}${timelines(this)}</div><div id="right">${this.editor?.toolbar()}${inspector(this)}${lists(this)}</div></main>
      ${keysDialog(this)}${this.editor?.namingDialog()}`, document.querySelector("#page"));
    drawTimelines(this);
  }

  // The chosen row and the view follow the playhead. The row stays chosen while the user steps past
  // its edge, so that they can move the edge there.
  #followPlayhead() {
    const { time, playing, bounded } = this.player, { row, view } = this;
    const jumped = Math.abs(time - this.#previousTime) > JUMP_S;
    if (!this.dragged && !bounded && (playing || jumped || !row)) this.#chosenIndex = this.#rowToChooseAt(time)?.index;
    const leftView = time !== this.#previousTime && !this.dragged && (time < view.start || time > view.start + view.length);
    this.#previousTime = time;
    if (leftView) this.setView(time - view.length / (playing && !jumped ? 20 : 3));
    else this.render();
  }

  // In order of preference: the chosen row, the speaker's, the same person's, and any.
  #rowToChooseAt(time) {
    const candidates = this.results.at(time), chosen = this.row;
    if (candidates.includes(chosen)) return chosen;
    return candidates.find((row) => row.speaks) ?? candidates.find((row) => row.person === chosen?.person) ?? candidates[0];
  }
}

const page = new Page(JSON.parse(document.querySelector("#data").textContent));
page.render();
page.render();  // The axis can be laid out only once the first pass has given it a width.
listenForKeys(page);
addEventListener("resize", () => page.render());
onDrop(async (files) => {
  if (page.player.missing && files.length === 1) return page.player.openFile(files[0]);
  try {
    if (!page.data.review?.inStudio) throw new Error("To score other files, drop them on “affectfusion studio”.");
    for (const file of files) await upload("../../../files", file, () => { page.message = `Sending ${file.name}…`; page.render(); });
    location.assign("../../../#files");
  } catch (error) {
    page.message = error.message;
    page.render();
  }
});
page.editor?.followLink();
page.player.open();
