// A recording's page: the report, and with a server behind it, the review.
import { html, render } from "lit-html";
import { Editor } from "editor";
import { inspector } from "inspector";
import { help, listen } from "keys";
import { lists } from "lists";
import { masthead } from "masthead";
import { Player } from "player";
import { Portraits } from "portraits";
import { onDrop, upload } from "server";
import { stage } from "stage";
import { Story } from "story";
import { drawTimelines, timelines } from "timelines";

const SECONDS_PER_PIXEL = 1 / 16, SHORTEST_VIEW_S = 2;

class Page {
  dragged = null;
  message = "";
  #index = 0;
  #followed = 0;

  constructor(data) {
    this.data = data;
    this.story = new Story(data);
    this.player = new Player(data, () => this.#follow());
    this.portraits = new Portraits(this.player);
    this.editor = data.review && new Editor(this);
    const length = Math.min(innerWidth, 800) * SECONDS_PER_PIXEL;
    this.view = { start: 0, length: (data.seconds < 1.3 * length ? data.seconds : length) || 1 };
  }

  get row() { return this.story.rows[this.#index]; }

  // Without a row, whoever is there at that time.
  choose(row, time = this.player.time) {
    this.#index = row?.index ?? this.#index;
    this.player.seek(time);
  }

  play(row) {
    this.choose(row, row.start);
    this.player.play(row.start, row.end);
    const people = document.querySelector("#people"), own = people.querySelector("article:has(.selection)");
    if (people.scrollHeight > people.clientHeight) own?.scrollIntoView({ block: "nearest" });
  }

  step(by) {
    const { rows } = this.story, { time } = this.player;
    const row = this.row ? rows[this.#index + by] : by > 0 ? rows.find(({ start }) => start > time) : rows.findLast(({ start }) => start < time);
    if (row) this.play(row);
  }

  look(start, length = this.view.length) {
    this.view = { start: Math.min(Math.max(start, 0), this.data.seconds - length), length };
    this.show();
  }

  zoom(factor, about = this.player.time) {
    const { start, length } = this.view, wanted = Math.min(Math.max(length * factor, SHORTEST_VIEW_S), this.data.seconds);
    if (wanted) this.look(about - (about - start) * wanted / length, wanted);
  }

  drag(edge) {
    this.dragged = edge;
    this.player.seek(Object.values(edge)[0]);
  }

  drop() {
    if (Object.keys(this.dragged ?? {}).length) this.editor.edit(this.dragged);
    this.dragged = null;
  }

  show() {
    render(html`${masthead(this)}
      <main><div id="left">${stage(this)}${timelines(this)}</div><div id="right">${this.editor?.bar()}${inspector(this)}${lists(this)}</div></main>
      ${help(this)}${this.editor?.dialog()}`, document.querySelector("#page"));
    drawTimelines(this);
  }

  // The chosen row follows the playhead. It stays while the user steps past its edge to move that.
  #follow() {
    const { time, playing, bounded } = this.player, { row, view } = this;
    const leapt = Math.abs(time - this.#followed) > 0.15;
    if (!this.dragged && !bounded && (playing || leapt || !row)) {
      const here = this.story.at(time), speaking = here.find((one) => one.heard);
      this.#index = (here.find((one) => one === row) ?? speaking ?? here.find((one) => one.person === row?.person) ?? here[0])?.index;
    }
    const left = time !== this.#followed && !this.dragged && (time < view.start || time > view.start + view.length);
    this.#followed = time;
    if (left) this.look(time - view.length / (playing && !leapt ? 20 : 3));
    else this.show();
  }
}

const page = new Page(JSON.parse(document.querySelector("#data").textContent));
page.show();
page.show();  // The axis has a width now.
listen(page);
addEventListener("resize", () => page.show());
onDrop(async (files) => {
  if (page.player.missing && files.length === 1) return page.player.choose(files[0]);
  try {
    if (!page.data.review?.inStudio) throw new Error("To score other files, drop them on “affectfusion studio”.");
    for (const file of files) await upload("../../../files", file, () => { page.message = `Sending ${file.name}…`; page.show(); });
    location.assign("../../../#files");
  } catch (error) {
    page.message = error.message;
    page.show();
  }
});
page.editor?.arrive();
page.player.open();
