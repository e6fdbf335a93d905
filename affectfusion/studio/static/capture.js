// The browser's camera and microphone, as pictures and 16 kHz sound on one clock.
const RATE = 16000, FPS = 10, LONGEST_SIDE = 640, DRIFT = 0.25;
export const PICTURE = 0, SOUND = 1;
export const now = () => performance.now() / 1000;

// Resolves to {missing, stop}. With one device it goes on; with neither it throws.
export async function capture(video, send, onLost) {
  // The browser's own clean-up would flatten the loudness that carries emotion.
  const audio = { autoGainControl: false, noiseSuppression: false, echoCancellation: false };
  const stream = await navigator.mediaDevices.getUserMedia({ video: true, audio })
    .catch(() => navigator.mediaDevices.getUserMedia({ video: true }))
    .catch(() => navigator.mediaDevices.getUserMedia({ audio }));
  for (const track of stream.getTracks()) track.onended = onLost;
  const stops = [() => stream.getTracks().forEach((track) => track.stop())];
  let missing = null;
  if (stream.getVideoTracks().length) stops.push(await sendPictures(stream, video, send));
  else missing = "camera";
  if (stream.getAudioTracks().length) stops.push(await sendSound(stream, send));
  else missing = "microphone";
  return { missing, stop: () => stops.forEach((stop) => stop()) };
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
