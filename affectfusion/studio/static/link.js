// The WebSocket to the studio, which reconnects by itself.
import { now, PICTURE } from "./capture.js";

const BACKLOG = 200_000, RETRY_MS = 1000;

export class Link {
  constructor(onScene, onState) {
    Object.assign(this, { onScene, onState, closed: false, answers: [] });
    this.connect();
  }

  get open() { return this.socket.readyState === WebSocket.OPEN; }

  connect() {
    if (this.closed) return;
    this.socket = new WebSocket(`ws://${location.host}/live`);
    this.socket.onopen = () => { this.origin = now(); this.onState(true); };
    this.socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "scene") this.onScene(message);
      else this.answers.shift()(message);
    };
    this.socket.onclose = () => {
      for (const answer of this.answers.splice(0)) answer({ error: "The connection was lost." });
      if (this.closed) return;
      this.onState(false);
      setTimeout(() => this.connect(), RETRY_MS);
    };
  }

  // When the studio falls behind, pictures are dropped first, and nothing queues without bound.
  send(kind, time, bytes) {
    const room = kind === PICTURE ? BACKLOG : 10 * BACKLOG;
    if (!this.open || time < this.origin || this.socket.bufferedAmount > room) return;
    const message = new Uint8Array(16 + bytes.length), header = new DataView(message.buffer);
    header.setFloat64(0, kind, true);
    header.setFloat64(8, time - this.origin, true);
    message.set(bytes, 16);
    this.socket.send(message);
  }

  // Resolves to {samples} or {error}.
  teach(label, seconds) {
    if (!this.open) return Promise.resolve({ error: "The studio is not connected." });
    this.socket.send(JSON.stringify({ label, seconds }));
    return new Promise((resolve) => this.answers.push(resolve));
  }

  close() {
    this.closed = true;
    this.socket.onmessage = null;
    this.socket.close();
  }
}
