// The recording, wherever it comes from, and the playhead, which moves even without it.
import { ask } from "server";
import { percent, sentence } from "words";

export class Player {
  time = 0;
  address = null;
  notice = "";
  missing = false;
  #until = Infinity;

  constructor(data, onChange) {
    Object.assign(this, { data, onChange, still: data.kind === "picture" });
    this.element = Object.assign(document.createElement(this.still ? "img" : "video"), {
      alt: data.title, playsInline: true, preload: "auto",
      onplay: () => this.#follow(), onpause: onChange, ontimeupdate: () => this.#tick(),
    });
  }

  get playing() { return this.element.paused === false; }
  // Whether it is playing, or has just played, one stretch only.
  get bounded() { return this.#until < Infinity; }
  get size() {
    const { videoWidth, videoHeight, naturalWidth, naturalHeight } = this.element;
    return this.data.size ?? [videoWidth || naturalWidth || 640, videoHeight || naturalHeight || 360];
  }

  async open() {
    const { link, embedded, type } = this.data.media;
    if (embedded) return this.choose(new Blob([bytesOf(embedded)], { type }));
    if (link) return await this.#load(link) || this.#lack("it has moved, or this browser cannot play its format.");
    try {
      for (const copy of [false, true]) if (await this.#load(await this.#prepared(copy))) return;
      this.#lack("this browser cannot play H.264 video.");
    } catch (error) {
      this.#lack(error.message);
    }
  }

  // A file that the user points to stays in the browser.
  async choose(file) {
    if (!await this.#load(URL.createObjectURL(file))) {
      return this.#lack("this browser cannot play that file. “affectfusion review” and “report --embed” play any format.");
    }
    const other = file.name && file.name !== this.data.title;
    this.#say(other ? `This is ${file.name}, and the results are of ${this.data.title}.` : "");
  }

  seek(time) {
    this.#until = Infinity;
    this.time = Math.min(Math.max(time, 0), this.data.seconds);
    if (this.address && !this.still) this.element.currentTime = this.time;
    this.onChange();
  }

  play(from = this.time, until = Infinity) {
    if (from !== this.time || this.element.ended) this.seek(until === Infinity && this.element.ended ? 0 : from);
    this.#until = until;
    // A browser may refuse to start before the user has touched the page.
    if (this.address && !this.still) this.element.play().catch(() => {});
  }

  pause() { this.element.pause?.(); }
  toggle() { this.playing ? this.pause() : this.play(); }

  async #prepared(copy) {
    for (;;) {
      const answer = await ask(`playable?copy=${copy}`, "POST");
      if (answer.error) throw new Error(answer.error);
      if (answer.ready) return `media?copy=${answer.copy}`;
      this.#say(`Making a copy that the browser can play: ${percent(answer.done)}`);
    }
  }

  async #load(address) {
    const { element } = this;
    const loaded = await new Promise((resolve) => {
      element.onloadeddata = element.onload = () => resolve(this.data.kind !== "video" || element.videoWidth > 0);
      element.onerror = () => resolve(false);
      element.src = address;
    });
    this.address = loaded ? address : null;
    if (!loaded) return false;
    // A server that was started again has to make its copy again.
    element.onerror = () => { this.address = null; this.#lack("playing it failed."); };
    this.missing = false;
    if (!this.still) element.currentTime = this.time;
    if (this.bounded) this.play(this.time, this.#until);
    this.#say("");
    return true;
  }

  #follow() {
    this.#tick();
    if (this.playing) requestAnimationFrame(() => this.#follow());
  }

  #tick() {
    if (!this.address || this.element.seeking) return;
    this.time = Math.min(this.element.currentTime, this.data.seconds);
    if (this.time >= this.#until) {
      // The last frame of the stretch, not the first of the next.
      this.pause();
      this.time = this.element.currentTime = this.#until - 0.02;
    }
    this.onChange();
  }

  #lack(why) {
    this.missing = true;
    this.#say(`${this.data.title} cannot be shown. ${why.startsWith("affectfusion") ? why : sentence(why)}`);
  }

  #say(notice) {
    this.notice = notice;
    this.onChange();
  }
}

function bytesOf(base64) {
  const letters = atob(base64), bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes;
}
