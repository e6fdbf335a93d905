// The WebSocket to the studio, which reconnects by itself.
import { now, PICTURE } from "./capture.js";
import { deadline } from "./page/server.js";

const BACKLOG = 200_000, RETRY_MS = 1000, SILENCE_MS = 3000, ANSWER_MS = 8000;

// Its `state` is "connecting", "running", "silent" or "lost".
export class Link {
  state = "connecting";

  constructor(onScene, onChange) {
    Object.assign(this, { onScene, onChange, closed: false, answers: [] });
    this.connect();
  }

  get open() { return this.socket.readyState === WebSocket.OPEN; }

  connect() {
    if (this.closed) return;
    this.socket = new WebSocket(new URL("live", location).href.replace(/^http/, "ws"));
    this.socket.onopen = () => { this.origin = now(); };
    this.socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      this.#become("running");
      if (message.type === "scene") this.onScene(message);
      else this.answers.shift()(message);
    };
    this.socket.onclose = () => {
      for (const answer of this.answers.splice(0)) answer({ error: "The connection was lost." });
      this.#become("lost");
      setTimeout(() => this.connect(), RETRY_MS);
    };
  }

  // When the studio falls behind, pictures are dropped first, and nothing queues without bound.
  send(kind, time, bytes) {
    const room = kind === PICTURE ? BACKLOG : 10 * BACKLOG;
    if (!this.open || this.state === "silent" || !(time >= this.origin) || this.socket.bufferedAmount > room) return;
    const message = new Uint8Array(16 + bytes.length), header = new DataView(message.buffer);
    header.setFloat64(0, kind, true);
    header.setFloat64(8, time - this.origin, true);
    message.set(bytes, 16);
    this.socket.send(message);
  }

  // Resolves to {learned}, {lacks} or {error}. A correction has no `needs`.
  teach(label, seconds, needs = undefined) {
    if (this.state !== "running") return Promise.resolve({ error: "The studio is not connected." });
    this.socket.send(JSON.stringify({ label, seconds, needs, until: deadline() }));
    return new Promise((resolve) => {
      this.answers.push(resolve);
      setTimeout(resolve, ANSWER_MS, { error: "The studio did not answer, so nothing was learned." });
    });
  }

  close() {
    this.closed = true;
    this.socket.onmessage = null;
    this.socket.close();
  }

  #become(state) {
    clearTimeout(this.watch);
    if (state === "running") this.watch = setTimeout(() => this.#become("silent"), SILENCE_MS);
    if (state === this.state || this.closed) return;
    this.state = state;
    this.onChange();
  }
}
