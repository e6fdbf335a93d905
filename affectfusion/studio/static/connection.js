// The WebSocket to the studio's server, which reconnects by itself. connection.py is its other end.
import { MESSAGE_KIND, nowSeconds } from "./capture.js";
import { deadline } from "./page/server.js";

// With more bytes than these waiting to be sent, a frame or a chunk of audio is dropped. So frames go first.
const MAX_BACKLOG_FOR_FRAMES = 200_000;
const MAX_BACKLOG_FOR_AUDIO = 2_000_000;
// A binary message starts with two little-endian doubles: its kind, and its time in seconds.
const HEADER_BYTES = 16;
const RECONNECT_MS = 1000;
// A server that has sent nothing for this long counts as silent.
const SILENCE_MS = 3000;
const RESPONSE_TIMEOUT_MS = 8000;

/** One live session. `onScene(scene)` gets what to display, and `onChange()` is called when `state` changes. */
export class Connection {
  /** One of "connecting", "running", "silent" and "lost". */
  state = "connecting";
  #socket;
  // The capture clock's time when the socket opened, from which the server's times are counted.
  #openedAt = Infinity;
  // What resolves each unanswered request. The server answers in order.
  #pendingRequests = [];
  #silenceTimer;
  #closed = false;

  constructor(onScene, onChange) {
    Object.assign(this, { onScene, onChange });
    this.#connect();
  }

  /** Send a frame or audio that was captured at `time`, unless the server is away or has fallen behind. */
  send(kind, time, bytes) {
    const socket = this.#socket;
    if (socket.readyState !== WebSocket.OPEN || this.state === "silent" || time < this.#openedAt) return;
    const maxBacklog = kind === MESSAGE_KIND.frame ? MAX_BACKLOG_FOR_FRAMES : MAX_BACKLOG_FOR_AUDIO;
    if (socket.bufferedAmount > maxBacklog) return;
    const message = new Uint8Array(HEADER_BYTES + bytes.length), header = new DataView(message.buffer);
    header.setFloat64(0, kind, true);
    header.setFloat64(8, time - this.#openedAt, true);
    message.set(bytes, HEADER_BYTES);
    socket.send(message);
  }

  /**
   * Teach the profile that the last `seconds` were `label`: as an example that `needs` these branches, or
   * without them, as a correction. Resolves to {learned} or {lacks}, which list branches, or to {error}.
   */
  teach(label, seconds, needs = undefined) {
    if (this.state !== "running") return Promise.resolve({ error: "The studio is not connected." });
    this.#socket.send(JSON.stringify({ label, seconds, needs, until: deadline() }));
    return new Promise((resolve) => {
      this.#pendingRequests.push(resolve);
      setTimeout(resolve, RESPONSE_TIMEOUT_MS, { error: "The studio did not answer, so nothing was learned." });
    });
  }

  /** End the session, without reconnecting. */
  close() {
    this.#closed = true;
    this.#socket.onmessage = null;
    this.#socket.close();
  }

  #connect() {
    if (this.#closed) return;
    const socket = this.#socket = new WebSocket(new URL("live", location).href.replace(/^http/, "ws"));
    socket.onopen = () => { this.#openedAt = nowSeconds(); };
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      this.#setState("running");
      if (message.type === "scene") {
        this.onScene(message);
      } else {
        const resolve = this.#pendingRequests.shift();
        resolve(message);
      }
    };
    socket.onclose = () => {
      for (const resolve of this.#pendingRequests.splice(0)) resolve({ error: "The connection was lost." });
      this.#setState("lost");
      setTimeout(() => this.#connect(), RECONNECT_MS);
    };
  }

  #setState(state) {
    clearTimeout(this.#silenceTimer);
    if (state === "running") this.#silenceTimer = setTimeout(() => this.#setState("silent"), SILENCE_MS);
    if (state === this.state || this.#closed) return;
    this.state = state;
    this.onChange();
  }
}
