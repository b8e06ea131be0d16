// Wires the page's controls to the service.

import { call, hasToken, setToken } from "./api.js";
import { record } from "./microphone.js";
import * as views from "./views.js";

const LISTED = 50;
const $ = (id) => document.getElementById(id);

let recording = null; // the File that the actions use
let microphone = null; // set while recording
let speakers = [];
let busy = false;

/** Run one action at a time, and show how it goes. `work` may return a message. */
async function act(doing, work) {
  if (busy) return;
  const focused = document.activeElement;
  busy = true;
  showState(doing);
  try {
    const message = await work();
    busy = false;
    showState(message);
  } catch (error) {
    busy = false;
    showState("", error.message);
    if (error.status === 401) askForToken("The server does not accept that token.");
  }
  // A control loses the focus while it is disabled.
  if (document.activeElement === document.body) focused.focus();
}

function showState(status = "", problem = "") {
  $("status").textContent = status;
  $("problem").textContent = problem;
  $("actions").disabled = busy || !recording || microphone !== null;
  $("choose").disabled = busy || microphone !== null;
  $("record").disabled = busy;
  for (const button of $("speakers").querySelectorAll("button")) button.disabled = busy;
  $("record").textContent = microphone ? "Stop" : "Record";
  $("record").classList.toggle("recording", microphone !== null);
  $("live").hidden = !microphone;
}

function askForToken(problem = "") {
  $("workspace").hidden = true;
  $("sign-in").hidden = false;
  $("sign-in-problem").textContent = problem;
  $("token").focus();
}

function start() {
  const given = location.hash.match(/^#token=(.+)/);
  if (given) {
    setToken(given[1]);
    history.replaceState(null, "", location.pathname);
  }
  if (!hasToken()) return askForToken();
  $("sign-in").hidden = true;
  $("workspace").hidden = false;
  return act("Loading…", loadSpeakers);
}

async function loadSpeakers() {
  speakers = await call("GET", "speakers");
  showSpeakers();
}

function showSpeakers() {
  const wanted = $("search").value.toLowerCase();
  const found = speakers.filter(({ speaker }) => speaker.toLowerCase().includes(wanted));
  const listed = found.slice(0, LISTED);
  $("count").textContent = speakers.length ? `(${speakers.length.toLocaleString("en")})` : "";
  $("search-label").hidden = speakers.length < 10 && !wanted;
  $("speakers").replaceChildren(...listed.map((one) => views.speakerItem(one, () => remove(one.speaker))));
  $("names").replaceChildren(...listed.map(({ speaker }) => views.element("option", { value: speaker })));
  $("speakers-note").textContent = !speakers.length
    ? "Nobody yet. Record ten seconds or more of a voice, then enrol it."
    : found.length > LISTED
      ? `And ${(found.length - LISTED).toLocaleString("en")} more.`
      : "";
}

function remove(speaker) {
  if (!confirm(`Erase ${speaker} and all their recordings? This cannot be undone.`)) return;
  act("Removing…", async () => {
    await call("DELETE", `speakers?${new URLSearchParams({ speaker })}`);
    $("result").hidden = true;
    await loadSpeakers();
    return `Removed ${speaker}.`;
  });
}

function choose(file) {
  if (!file) return;
  recording = file;
  URL.revokeObjectURL($("player").src);
  $("player").src = URL.createObjectURL(file);
  $("chosen-name").textContent = file.name;
  $("chosen").hidden = false;
  $("result").hidden = true;
  showState();
}

async function toggleMicrophone() {
  if (microphone) return microphone.stop();
  await act("Waiting for the microphone…", async () => {
    microphone = await record((level, seconds) => {
      $("level").value = level;
      $("elapsed").textContent = views.clock(seconds);
    });
    return "Recording…";
  });
  if (!microphone) return;
  const file = await microphone.file;
  microphone = null;
  choose(file);
}

function upload(path, fields = new FormData()) {
  fields.append("file", recording);
  return call("POST", path, fields);
}

function showResult(elements) {
  $("result").replaceChildren(...elements);
  $("result").hidden = false;
  $("result").focus();
}

function play(seconds) {
  $("player").currentTime = seconds;
  $("player").play().catch(() => showState("", "This browser cannot play the recording."));
}

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  setToken($("token").value);
  event.target.reset();
  start();
};
$("record").onclick = toggleMicrophone;
$("choose").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  choose(target.files[0]);
  target.value = "";
};
$("search").oninput = showSpeakers;

$("identify").onclick = () =>
  act("Listening…", async () => showResult(views.identification(await upload("identify"))));

$("timeline").onclick = () =>
  act("Following the conversation…", async () => {
    const { elements, showPlayed } = views.timeline(await upload("timeline"), play);
    $("player").ontimeupdate = ({ target }) => showPlayed(target.currentTime);
    showResult(elements);
  });

$("enrol").onsubmit = (event) => {
  event.preventDefault();
  const fields = new FormData(event.target);
  act("Enrolling…", async () => {
    const [{ speaker, added, speech_seconds, warning }] = await upload("speakers", fields);
    event.target.reset();
    await loadSpeakers();
    return added
      ? `Enrolled ${speaker} with ${speech_seconds.toFixed(1)} s of speech.${warning ? ` But it ${warning}.` : ""}`
      : `${speaker} already has this recording.`;
  });
};

// The whole page takes a drop: a near miss would otherwise make the browser leave for the file.
document.ondragover = (event) => {
  event.preventDefault();
  $("drop").classList.add("over");
};
document.ondragleave = () => $("drop").classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  $("drop").classList.remove("over");
  if (!$("choose").disabled) choose(event.dataTransfer.files[0]);
};

window.onhashchange = start;
start();
