// An audio worklet: passes the microphone on as 16-bit samples, a tenth of a second at a time.

class Capture extends AudioWorkletProcessor {
  held = new Int16Array(Math.round(sampleRate / 10));
  count = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.held[this.count++] = 32767 * Math.max(-1, Math.min(1, sample));
      if (this.count === this.held.length) {
        this.port.postMessage(this.held.slice());
        this.count = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);
