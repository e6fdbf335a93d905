// Loading and playing the recording. The playhead can be moved even if the recording is missing.
import { ask } from "server";
import { percent, sentence } from "words";

/**
 * The video or image element, and the playhead's `time` in seconds. The recording is embedded in the
 * page, linked from it, served by the review's server, or chosen by the user. `onChange` is called
 * whenever the page should be rendered again.
 */
export class Player {
  time = 0;
  // This is null until the recording has loaded.
  url = null;
  notice = "";
  missing = false;
  // The time at which playing stops.
  #stopTime = Infinity;

  constructor(data, onChange) {
    Object.assign(this, { data, onChange, isPicture: data.kind === "picture" });
    this.element = Object.assign(document.createElement(this.isPicture ? "img" : "video"), {
      alt: data.title, playsInline: true, preload: "auto",
      onplay: () => this.#tickEachFrame(), onpause: onChange, ontimeupdate: () => this.#tick(),
    });
  }

  get playing() { return this.element.paused === false; }
  /** Whether it is playing, or has just played, one stretch only. */
  get bounded() { return this.#stopTime < Infinity; }
  /** The recording's width and height, in the pixels in which the faces' boxes are given. */
  get size() {
    const { videoWidth, videoHeight, naturalWidth, naturalHeight } = this.element;
    return this.data.size ?? [videoWidth || naturalWidth || 640, videoHeight || naturalHeight || 360];
  }

  /** Load the recording. From a server, try the original first, and then a transcoded copy. */
  async open() {
    const { link, embedded, type } = this.data.media;
    if (embedded) return this.openFile(new Blob([decodeBase64(embedded)], { type }));
    if (link) return await this.#load(link) || this.#reportMissing("it has moved, or this browser cannot play its format.");
    try {
      for (const copy of [false, true]) if (await this.#load(await this.#waitUntilPlayable(copy))) return;
      this.#reportMissing("this browser cannot play H.264 video.");
    } catch (error) {
      this.#reportMissing(error.message);
    }
  }

  /** Load a file that the user chose. It is not uploaded. */
  async openFile(file) {
    if (!await this.#load(URL.createObjectURL(file))) {
      return this.#reportMissing("this browser cannot play that file. “affectfusion review” and “report --embed” play any format.");
    }
    const otherName = file.name && file.name !== this.data.title;
    this.#setNotice(otherName ? `This is ${file.name}, and the results are of ${this.data.title}.` : "");
  }

  seek(time) {
    this.#stopTime = Infinity;
    this.time = Math.min(Math.max(time, 0), this.data.seconds);
    if (this.url && !this.isPicture) this.element.currentTime = this.time;
    this.onChange();
  }

  play(from = this.time, until = Infinity) {
    const { ended } = this.element, fromTheTop = ended && until === Infinity;
    if (from !== this.time || ended) this.seek(fromTheTop ? 0 : from);
    this.#stopTime = until;
    // A browser may refuse to start before the user has touched the page.
    if (this.url && !this.isPicture) this.element.play().catch(() => {});
  }

  pause() { this.element.pause?.(); }
  toggle() { this.playing ? this.pause() : this.play(); }

  async #waitUntilPlayable(copy) {
    for (;;) {
      const answer = await ask(`playable?copy=${copy}`, "POST");
      if (answer.error) throw new Error(answer.error);
      if (answer.ready) return `media?copy=${answer.copy}`;
      this.#setNotice(`Making a copy that the browser can play: ${percent(answer.done)}`);
    }
  }

  // Return whether the browser could load it. Without its video codec, it may load only the sound.
  async #load(url) {
    const { element } = this;
    const loaded = await new Promise((resolve) => {
      element.onloadeddata = element.onload = () => resolve(this.data.kind !== "video" || element.videoWidth > 0);
      element.onerror = () => resolve(false);
      element.src = url;
    });
    this.url = loaded ? url : null;
    if (!loaded) return false;
    // A server that was started again has to make its copy again.
    element.onerror = () => { this.url = null; this.#reportMissing("playing it failed."); };
    this.missing = false;
    if (!this.isPicture) element.currentTime = this.time;
    if (this.bounded) this.play(this.time, this.#stopTime);
    this.#setNotice("");
    return true;
  }

  #tickEachFrame() {
    this.#tick();
    if (this.playing) requestAnimationFrame(() => this.#tickEachFrame());
  }

  #tick() {
    if (!this.url || this.element.seeking) return;
    this.time = Math.min(this.element.currentTime, this.data.seconds);
    if (this.time >= this.#stopTime) {
      // Stop on the last frame of the stretch, not on the first of the next.
      this.pause();
      this.time = this.element.currentTime = this.#stopTime - 0.02;
    }
    this.onChange();
  }

  #reportMissing(reason) {
    this.missing = true;
    this.#setNotice(`${this.data.title} cannot be shown. ${reason.startsWith("affectfusion") ? reason : sentence(reason)}`);
  }

  #setNotice(notice) {
    this.notice = notice;
    this.onChange();
  }
}

function decodeBase64(base64) {
  const binary = atob(base64), bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}
