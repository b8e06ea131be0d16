// Records from the microphone.

// These would reshape the very voice that is to be recognised.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

export async function openMicrophone() {
  if (!navigator.mediaDevices) throw new Error("The microphone works only on localhost or over HTTPS.");
  return navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }).catch((error) => {
    throw new Error(`The microphone cannot be used: ${error.message}.`);
  });
}

/** Start recording. Calls `onLevel(level, seconds)` as it goes; `file` resolves once it has stopped. */
export async function record(onLevel) {
  const stream = await openMicrophone();
  const context = new AudioContext();
  const analyser = context.createAnalyser();
  context.createMediaStreamSource(stream).connect(analyser);
  const samples = new Float32Array(analyser.fftSize);
  const began = performance.now();
  const meter = setInterval(() => {
    analyser.getFloatTimeDomainData(samples);
    onLevel(Math.sqrt(Math.max(...samples)), (performance.now() - began) / 1000);
  }, 100);

  const recorder = new MediaRecorder(stream, { audioBitsPerSecond: 96_000 });
  const file = new Promise((resolve) => {
    recorder.ondataavailable = ({ data }) => {
      clearInterval(meter);
      context.close();
      stream.getTracks().forEach((track) => track.stop());
      resolve(new File([data], "Microphone recording", { type: data.type }));
    };
  });
  recorder.start();
  return { file, stop: () => recorder.stop() };
}
