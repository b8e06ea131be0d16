// Live names: streams the microphone to the service, and shows who is speaking.

import { socketProtocols } from "./api.js";
import { clock, element, name } from "./elements.js";
import { openMicrophone } from "./microphone.js";

const SHOWN_TURNS = 8;
const MOST_UNSENT_BYTES = 2 ** 20; // about ten seconds

const button = element("button", { type: "button", className: "free", onclick: () => (stop ?? start)() }, "Start listening");
const now = element("p", { id: "speaking", className: "verdict grow", role: "status" });
const turns = element("ul", { className: "items small", ariaLabel: "Latest speakers" });
const problem = element("p", { className: "problem", role: "alert" });
const about = element("p", { className: "muted small" }, "Names whoever speaks, as they speak. Nothing is stored.");
const row = element("div", { className: "row" }, button, now);
export const card = element("section", { className: "card", ariaLabel: "Live" }, element("h2", {}, "Live"), about, row, problem, turns);

let stop = null; // set while listening

function show({ error, start, speaking, speaker }) {
  if (error) return (problem.textContent = `Listening stopped: ${error}.`);
  now.replaceChildren(speaker ? name(speaker) : speaking ? "Somebody is speaking…" : "Nobody is speaking");
  now.classList.toggle("muted", !speaker);
  if (!speaker || turns.firstChild?.lastChild.textContent === speaker) return;
  turns.prepend(element("li", { className: "row item" }, element("span", { className: "muted" }, clock(start)), name(speaker)));
  turns.children[SHOWN_TURNS]?.remove();
}

async function start() {
  button.disabled = true;
  problem.textContent = "";
  turns.replaceChildren();
  try {
    await listen(await openMicrophone());
  } catch (error) {
    problem.textContent = error.message;
  }
  button.disabled = false;
}

async function listen(stream) {
  const context = new AudioContext();
  const address = new URL(`v1/live?rate=${Math.round(context.sampleRate)}`, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  const socket = new WebSocket(address, socketProtocols());
  stop = (cause = "") => {
    socket.onclose = socket.onmessage = stop = null;
    socket.close();
    context.close();
    stream.getTracks().forEach((track) => track.stop());
    problem.textContent ||= cause;
    button.textContent = "Start listening";
    now.replaceChildren();
  };
  socket.onmessage = ({ data }) => show(JSON.parse(data));
  socket.onclose = () => stop("Listening stopped: the server is busy, cannot be reached, or refused the token.");
  stream.getTracks()[0].onended = () => stop?.("Listening stopped: the microphone has gone.");
  button.textContent = "Stop listening";
  show({ speaking: false });

  await context.audioWorklet.addModule("capture.js").catch((error) => stop?.(error.message));
  if (!stop) return;
  const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  capture.port.onmessage = ({ data }) => {
    if (socket.bufferedAmount > MOST_UNSENT_BYTES) stop?.("Listening stopped: the server cannot keep up.");
    else if (socket.readyState === WebSocket.OPEN) socket.send(data);
  };
  context.createMediaStreamSource(stream).connect(capture);
}
