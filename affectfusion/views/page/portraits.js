// Each person's face, cut out of the recording as the page opens. The page holds no picture.
import { boxAt } from "story";

const SIDE = 96, MARGIN = 1.35;

export class Portraits {
  #canvases = new Map();
  #queue = Promise.resolve();
  #address = null;
  #film = null;

  constructor(player) { this.player = player; }

  // A canvas that is drawn on soon; nothing for someone who is never seen.
  of(person) {
    const { address } = this.player;
    if (address !== this.#address) [this.#address, this.#film, this.#canvases] = [address, null, new Map()];
    const clearness = (row) => (row.moves[0]?.[4] ?? 0) * Math.min(row.end - row.start + 0.1, 2);
    const row = (person.clearest ??= person.rows.reduce((best, one) => (clearness(one) > clearness(best) ? one : best)));
    if (!address || !row.moves.length) return null;
    if (!this.#canvases.has(row.index)) {
      const canvas = Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE });
      this.#canvases.set(row.index, canvas);
      this.#queue = this.#queue.then(() => this.#draw(canvas, row.scored)).catch(() => {});
    }
    return this.#canvases.get(row.index);
  }

  async #draw(canvas, row) {
    const time = (row.start + row.end) / 2, [x, y, width, height] = boxAt(row, time);
    const picture = this.player.still ? this.player.element : await this.#frame(time);
    const scale = (picture.videoWidth ?? picture.naturalWidth) / this.player.size[0], side = MARGIN * Math.max(width, height);
    const part = [x + (width - side) / 2, y + (height - side) / 2, side, side].map((length) => length * scale);
    canvas.getContext("2d").drawImage(picture, ...part, 0, 0, SIDE, SIDE);
    canvas.dataset.drawn = "";
  }

  async #frame(time) {
    const next = (film, name) => new Promise((resolve, reject) => Object.assign(film, { [`on${name}`]: resolve, onerror: reject }));
    if (!this.#film) {
      this.#film = Object.assign(document.createElement("video"), { muted: true, preload: "auto", src: this.#address });
      await next(this.#film, "loadeddata");
    }
    const film = Object.assign(this.#film, { currentTime: time });
    await next(film, "seeked");
    return film;
  }
}
