// An audio worklet: hands the microphone's samples to the page in blocks.
const BLOCK = 1024;

registerProcessor("samples", class extends AudioWorkletProcessor {
  block = new Float32Array(BLOCK);
  filled = 0;

  process([[samples]]) {
    if (samples) {
      this.block.set(samples, this.filled);
      this.filled = (this.filled + samples.length) % BLOCK;
      if (!this.filled) this.port.postMessage(this.block);
    }
    return true;
  }
});
