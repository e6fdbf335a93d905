// Capturing the browser's camera and microphone, as JPEG frames and 16 kHz audio on one clock.

const SAMPLE_RATE_HZ = 16000;
const FRAMES_PER_SECOND = 10;
const MAX_SIDE_PX = 640;
const JPEG_QUALITY = 0.85;
// Audio is timed by counting samples, and set to the clock again when it has drifted by this much.
const MAX_DRIFT_S = 0.25;
const RETRY_MS = 2000;
// The Q factors of the two biquads that make a fourth-order Butterworth filter.
const BUTTERWORTH_Q = [0.54, 1.31];
const CONSTRAINTS = {
  camera: { video: true },
  // The browser's own processing would flatten the loudness that carries emotion.
  microphone: { audio: { autoGainControl: false, noiseSuppression: false, echoCancellation: false } },
};
// Messages by the name of the error that getUserMedia gives.
const ERROR_MESSAGES = {
  NotAllowedError: (device) => `Permission for the ${device} was denied. Allow it beside the address.`,
  NotFoundError: (device) => `No ${device} is connected.`,
  other: (device) => `The ${device} is busy or does not start. Close other programs that use it.`,
};

/** The kinds of binary message, as session.py reads them. */
export const MESSAGE_KIND = { frame: 0, audio: 1 };

/** The capture clock, in seconds. */
export const nowSeconds = () => performance.now() / 1000;

/**
 * The camera and the microphone, each of which is opened whenever it becomes available.
 * `send(kind, seconds, bytes)` gets what they capture, and `onChange()` is called when one starts or fails.
 */
export class Devices {
  #stopFunctions = new Map();
  #problems = new Map();
  #closed = false;

  constructor(videoElement, send, onChange) { Object.assign(this, { videoElement, send, onChange }); }

  /** Which of "camera" and "microphone" are capturing. */
  get working() { return [...this.#stopFunctions.keys()]; }

  /** A message for each device that has failed. */
  get problems() { return [...this.#problems.values()]; }

  async start() {
    // Both are requested together first, so that the browser asks for permission once.
    const both = await navigator.mediaDevices.getUserMedia({ ...CONSTRAINTS.camera, ...CONSTRAINTS.microphone }).catch(() => null);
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
      stream ??= await navigator.mediaDevices.getUserMedia(CONSTRAINTS[device]);
      const [track] = stream.getTracks();
      const stopSending = await (device === "camera" ? sendFrames(stream, this.videoElement, this.send) : sendAudio(stream, this.send));
      this.#stopFunctions.set(device, () => { track.stop(); stopSending(); });
      this.#problems.delete(device);
      track.onended = () => { this.#release(device); this.#reportAndRetry(device, "NotFoundError"); };
      // The user may have pressed Stop while the device was opening.
      if (this.#closed) this.#release(device);
      else this.onChange();
    } catch (error) {
      stream?.getTracks()[0].stop();
      this.#reportAndRetry(device, error.name);
    }
  }

  #release(device) {
    this.#stopFunctions.get(device)?.();
    this.#stopFunctions.delete(device);
  }

  async #reportAndRetry(device, errorName) {
    const describe = ERROR_MESSAGES[errorName] ?? ERROR_MESSAGES.other;
    this.#problems.set(device, describe(device));
    if (!this.#closed) this.onChange();
    if (errorName !== "NotAllowedError") {
      setTimeout(() => this.#open(device), RETRY_MS);
      return;
    }
    // Someone who has refused is not asked again, until they change the permission themselves.
    const permission = await navigator.permissions.query({ name: device }).catch(() => ({}));
    permission.onchange = () => { permission.onchange = null; this.#open(device); };
  }
}

// Show the camera in `video`, and send its frames as JPEG. Resolves to the function that stops this.
async function sendFrames(stream, video, send) {
  video.srcObject = stream;
  await video.play();
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const timer = setInterval(() => {
    const scale = Math.min(1, MAX_SIDE_PX / Math.max(video.videoWidth, video.videoHeight));
    const time = nowSeconds();
    canvas.width = video.videoWidth * scale;
    canvas.height = video.videoHeight * scale;
    context.drawImage(video, 0, 0, canvas.width, canvas.height);
    // toBlob is not used, because it waits for an idle moment, which can be a second away.
    const [, base64] = canvas.toDataURL("image/jpeg", JPEG_QUALITY).split(",");
    const jpeg = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
    if (jpeg.length) send(MESSAGE_KIND.frame, time, jpeg);
  }, 1000 / FRAMES_PER_SECOND);
  return () => { clearInterval(timer); video.srcObject = null; };
}

// Send the microphone as float32 samples at 16 kHz. Resolves to the function that stops this.
async function sendAudio(stream, send) {
  // The context runs at the device's own rate, because Firefox will not resample a microphone.
  const context = new AudioContext();
  await context.audioWorklet.addModule("samples.js");
  // The anti-aliasing filter cuts just below the new Nyquist frequency. Web Audio takes its Q in decibels.
  const lowPass = BUTTERWORTH_Q.map((q) => new BiquadFilterNode(context, { frequency: 0.47 * SAMPLE_RATE_HZ, Q: 20 * Math.log10(q) }));
  const worklet = new AudioWorkletNode(context, "samples", { channelCount: 1, channelCountMode: "explicit" });
  const nodes = [context.createMediaStreamSource(stream), ...lowPass, worklet, context.destination];
  nodes.reduce((source, destination) => source.connect(destination));
  const resample = createResampler(context.sampleRate / SAMPLE_RATE_HZ);
  let time = -Infinity;
  worklet.port.onmessage = ({ data: block }) => {
    const samples = resample(block), duration = samples.length / SAMPLE_RATE_HZ;
    const startByClock = nowSeconds() - duration;
    if (Math.abs(startByClock - time) > MAX_DRIFT_S) time = startByClock;
    send(MESSAGE_KIND.audio, time, new Uint8Array(samples.buffer));
    time += duration;
  };
  return () => context.close();
}

// Return a function that resamples consecutive blocks by linear interpolation, taking a value every `step` input samples.
function createResampler(step) {
  // A position from -1 to 0 lies between the previous block's last sample and this block's first.
  let position = 0, lastSample = 0;
  return (block) => {
    const samples = [];
    for (; position < block.length - 1; position += step) {
      const index = Math.floor(position), before = index < 0 ? lastSample : block[index];
      samples.push(before + (position - index) * (block[index + 1] - before));
    }
    position -= block.length;
    lastSample = block.at(-1);
    return Float32Array.from(samples);
  };
}
