// Plays a file or a part of one. While it does, a bar with its controls stays in view.

import { busy, say } from "./actions.js";
import { $, element } from "./elements.js";

const audio = $("player");
const watchers = new WeakMap(); // by file
let current = null; // the button, the file and the end of what is playing or paused
let timer;

/** Have `show(seconds)` called as this file plays. */
export const onProgress = (file, show) => watchers.set(file, show);

export function stop() {
  audio.pause();
  showState();
  current = null;
  clearInterval(timer);
  $("playing").hidden = true;
}

/** Stop, if what is playing belongs to something that has left the page. */
export function stopIfGone() {
  if (current && !current.button.isConnected) stop();
}

/** `load()` gives the file, or nothing if it has already said why not. */
export function playButton(title, load, { start = 0, end = Infinity } = {}) {
  const button = element("button", { type: "button", className: "quiet play free", ariaLabel: `Play ${title}` }, "Play");
  button.onclick = async () => {
    if (current?.button === button) return audio.paused ? audio.play() : audio.pause();
    const file = await load();
    if (!file) return;
    stop();
    current = { button, title, file, end };
    URL.revokeObjectURL(audio.src);
    audio.src = URL.createObjectURL(file);
    audio.currentTime = start;
    $("playing-name").textContent = title;
    $("playing").hidden = false;
    timer = setInterval(follow, 20); // timeupdate comes so seldom that the next speaker would be heard
    audio.play().catch((error) => {
      if (error.name !== "NotSupportedError") return;
      stop();
      if (!busy) say(button.closest("ul, .scroll"), { error: "This browser cannot play the recording." });
    });
  };
  return button;
}

function follow() {
  watchers.get(current.file)?.(audio.currentTime);
  if (audio.currentTime >= current.end) stop();
}

function showState() {
  if (!current) return;
  const verb = audio.paused ? "Play" : "Pause";
  Object.assign(current.button, { textContent: verb, ariaLabel: `${verb} ${current.title}` });
  current.button.classList.toggle("on", !audio.paused);
}

audio.onplay = audio.onpause = showState;
audio.onended = $("stop").onclick = stop;
