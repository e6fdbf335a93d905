// Each person's thumbnail, cut out of the recording as the page opens, so that the page holds no picture.
import { boxAt } from "results";

const SIDE_PX = 96;
// The side of the square that is cut out, over the longer side of the face's box.
const CROP_SCALE = 1.35;

// A row suits a thumbnail if its face is tall, and if it lasts up to two seconds.
function suitability({ moves, start, end }) {
  if (!moves.length) return 0;
  const [, , , , faceHeight] = moves[0];
  return faceHeight * Math.min(end - start + 0.1, 2);
}

const nextEvent = (video, name) => new Promise((resolve, reject) => Object.assign(video, { [`on${name}`]: resolve, onerror: reject }));

/** The thumbnails. A hidden second video seeks to them one at a time, so the player is not disturbed. */
export class Portraits {
  #canvases = new Map();
  #queue = Promise.resolve();
  #url = null;
  #video = null;

  constructor(player) { this.player = player; }

  /** A canvas on which the person's face is drawn soon, or null if there is no face or no recording. */
  of(person) {
    const { url } = this.player;
    if (url !== this.#url) {
      this.#url = url;
      this.#video = null;
      this.#canvases = new Map();
    }
    person.portraitRow ??= person.rows.reduce((best, row) => (suitability(row) > suitability(best) ? row : best));
    const row = person.portraitRow;
    if (!url || !row.moves.length) return null;
    if (!this.#canvases.has(row.index)) {
      const canvas = Object.assign(document.createElement("canvas"), { width: SIDE_PX, height: SIDE_PX });
      this.#canvases.set(row.index, canvas);
      this.#queue = this.#queue.then(() => this.#draw(canvas, row.scored)).catch(() => {});
    }
    return this.#canvases.get(row.index);
  }

  async #draw(canvas, row) {
    const time = (row.start + row.end) / 2, [x, y, width, height] = boxAt(row, time);
    const picture = this.player.isPicture ? this.player.element : await this.#seek(time);
    // A transcoded copy may be smaller than the recording, in whose pixels the boxes are.
    const scale = (picture.videoWidth ?? picture.naturalWidth) / this.player.size[0];
    const side = CROP_SCALE * Math.max(width, height);
    const crop = [x + (width - side) / 2, y + (height - side) / 2, side, side].map((length) => length * scale);
    canvas.getContext("2d").drawImage(picture, ...crop, 0, 0, SIDE_PX, SIDE_PX);
    canvas.dataset.drawn = "";
  }

  async #seek(time) {
    if (!this.#video) {
      this.#video = Object.assign(document.createElement("video"), { muted: true, preload: "auto", src: this.#url });
      await nextEvent(this.#video, "loadeddata");
    }
    const video = Object.assign(this.#video, { currentTime: time });
    await nextEvent(video, "seeked");
    return video;
  }
}
