// An audio worklet: hands the microphone's samples to the page in blocks.

// In samples. It must be a multiple of the 128 that `process` gets at a time.
const BLOCK_LENGTH = 1024;

registerProcessor("samples", class extends AudioWorkletProcessor {
  block = new Float32Array(BLOCK_LENGTH);
  filled = 0;

  // The argument lists the inputs, and each input its channels. There is one of each.
  process([[samples]]) {
    if (samples) {
      this.block.set(samples, this.filled);
      this.filled = (this.filled + samples.length) % BLOCK_LENGTH;
      if (!this.filled) this.port.postMessage(this.block);
    }
    return true;
  }
});
