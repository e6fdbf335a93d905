// The browser's camera and microphone, as pictures and 16 kHz sound on one clock.
const RATE = 16000, FPS = 10, LONGEST_SIDE = 640, DRIFT = 0.25;
export const PICTURE = 0, SOUND = 1;
export const now = () => performance.now() / 1000;
const RETRY_MS = 2000;
// The browser's own clean-up would flatten the loudness that carries emotion.
const WANTED = { camera: { video: true }, microphone: { audio: { autoGainControl: false, noiseSuppression: false, echoCancellation: false } } };
const CAUSES = {
  NotAllowedError: (device) => `Permission for the ${device} was denied. Allow it beside the address.`,
  NotFoundError: (device) => `No ${device} is connected.`,
  other: (device) => `The ${device} is busy or does not start. Close other programs that use it.`,
};

// Each device is taken up whenever it can be. `working` names those that are, and `problems` says what is wrong with the rest.
export class Devices {
  #stops = new Map();
  #problems = new Map();
  #closed = false;

  constructor(video, send, onChange) { Object.assign(this, { video, send, onChange }); }

  get working() { return [...this.#stops.keys()]; }
  get problems() { return [...this.#problems.values()]; }

  // Both together first, so that the browser asks once.
  async start() {
    const both = await navigator.mediaDevices.getUserMedia({ ...WANTED.camera, ...WANTED.microphone }).catch(() => null);
    await this.#open("camera", both && new MediaStream(both.getVideoTracks()));
    await this.#open("microphone", both && new MediaStream(both.getAudioTracks()));
  }

  stop() {
    this.#closed = true;
    for (const device of this.working) this.#release(device);
  }

  async #open(device, stream = null) {
    if (this.#closed && !stream) return;
    try {
      stream ??= await navigator.mediaDevices.getUserMedia(WANTED[device]);
      const [track] = stream.getTracks();
      const stop = await (device === "camera" ? sendPictures(stream, this.video, this.send) : sendSound(stream, this.send));
      this.#stops.set(device, () => { track.stop(); stop(); });
      this.#problems.delete(device);
      track.onended = () => { this.#release(device); this.#failed(device, "NotFoundError"); };
      if (this.#closed) this.#release(device);
      else this.onChange();
    } catch (error) {
      stream?.getTracks()[0].stop();
      this.#failed(device, error.name);
    }
  }

  #release(device) {
    this.#stops.get(device)?.();
    this.#stops.delete(device);
  }

  // Someone who has refused is not asked again.
  async #failed(device, cause) {
    this.#problems.set(device, (CAUSES[cause] ?? CAUSES.other)(device));
    if (!this.#closed) this.onChange();
    if (cause !== "NotAllowedError") return void setTimeout(() => this.#open(device), RETRY_MS);
    const permission = await navigator.permissions.query({ name: device }).catch(() => ({}));
    permission.onchange = () => { permission.onchange = null; this.#open(device); };
  }
}

async function sendPictures(stream, video, send) {
  video.srcObject = stream;
  await video.play();
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const timer = setInterval(() => {
    const scale = Math.min(1, LONGEST_SIDE / Math.max(video.videoWidth, video.videoHeight));
    const time = now();
    canvas.width = video.videoWidth * scale;
    canvas.height = video.videoHeight * scale;
    context.drawImage(video, 0, 0, canvas.width, canvas.height);
    // toBlob waits for an idle moment, which can be a second away.
    const jpeg = atob(canvas.toDataURL("image/jpeg", 0.85).split(",")[1]);
    if (jpeg) send(PICTURE, time, Uint8Array.from(jpeg, (letter) => letter.charCodeAt(0)));
  }, 1000 / FPS);
  return () => { clearInterval(timer); video.srcObject = null; };
}

async function sendSound(stream, send) {
  // At the device's own rate, because Firefox will not resample a microphone.
  const context = new AudioContext();
  await context.audioWorklet.addModule("samples.js");
  const smoothing = [0.54, 1.31].map((Q) =>
    new BiquadFilterNode(context, { frequency: 0.47 * RATE, Q: 20 * Math.log10(Q) }));
  const worklet = new AudioWorkletNode(context, "samples", { channelCount: 1, channelCountMode: "explicit" });
  [context.createMediaStreamSource(stream), ...smoothing, worklet, context.destination]
    .reduce((from, to) => from.connect(to));
  const step = context.sampleRate / RATE;
  let time = -Infinity, position = 0, previous = 0;
  worklet.port.onmessage = ({ data }) => {
    const samples = [];
    for (; position < data.length - 1; position += step) {
      const index = Math.floor(position), before = index < 0 ? previous : data[index];
      samples.push(before + (position - index) * (data[index + 1] - before));
    }
    position -= data.length;
    previous = data.at(-1);
    const length = samples.length / RATE;
    if (Math.abs(now() - length - time) > DRIFT) time = now() - length;
    send(SOUND, time, new Uint8Array(Float32Array.from(samples).buffer));
    time += length;
  };
  return () => context.close();
}
