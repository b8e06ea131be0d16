// Signs in, takes recordings, and puts them to the service.

import { act, busy, clear, events, say } from "./actions.js";
import { call, form, hasToken, setToken } from "./api.js";
import { $, clock, counted, element, name, note, plain } from "./elements.js";
import * as live from "./live.js";
import { record } from "./microphone.js";
import { refresh } from "./people.js";
import { playButton, stopIfGone } from "./player.js";
import { withStrangerForm } from "./strangers.js";
import * as views from "./views.js";

const MOST_ENROLLED = 32; // files in one request

let files = []; // those that the actions use
let microphone = null; // set while recording
let scopes = [];

function showState() {
  for (const button of $("workspace").querySelectorAll("button:not(.free)")) button.disabled = busy;
  for (const id of ["identify", "timeline", "submit"]) $(id).disabled = busy || !files.length || microphone !== null;
  $("choose").disabled = busy || microphone !== null;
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

async function start() {
  const given = location.hash.match(/^#token=(.+)/);
  if (given) {
    setToken(given[1]);
    history.replaceState(null, "", location.pathname);
  }
  if (!hasToken()) return askForToken();
  $("sign-in").hidden = $("workspace").hidden = true;
  const open = async (signal) => {
    ({ scopes } = await call("GET", "token", signal));
    if (!scopes.length) return askForToken("That token allows nothing on this page.");
    $("questions").hidden = live.card.hidden = !scopes.includes("identify");
    $("enrol").hidden = !scopes.includes("enrol");
    $("people").hidden = !scopes.includes("administer");
    $("workspace").hidden = false;
    refresh();
  };
  await act($("opening"), "Loading…", open);
  if ($("workspace").hidden && $("sign-in").hidden) {
    say($("opening"), { error: $("problem").textContent || "Cancelled.", offer: ["Try again", start] });
  }
}

function choose(chosen) {
  if (!chosen.length) return;
  $("consent").checked = false; // it was given for other recordings, perhaps of another person
  showFiles([...chosen]);
}

function showFiles(chosen) {
  files = chosen;
  clear();
  $("chosen").replaceChildren(...files.map(fileItem));
  hideResult();
  showState();
}

function fileItem(file) {
  const onclick = () => showFiles(files.filter((one) => one !== file));
  const leave = element("button", { type: "button", className: "quiet", ariaLabel: `Leave out ${file.name}`, onclick }, "Leave out");
  const title = element("p", { className: "grow" }, name(file.name));
  return element("li", { className: "row item" }, playButton(file.name, () => file), title, leave);
}

function hideResult() {
  clear($("result"));
  $("result").hidden = true;
  $("result").replaceChildren();
  stopIfGone();
}

async function toggleMicrophone() {
  if (microphone) return microphone.stop();
  await act($("sources"), "Waiting for the microphone…", async (signal) => {
    const started = await record((level, seconds) => {
      $("level").value = level;
      $("elapsed").textContent = clock(seconds);
    });
    if (signal.aborted) return started.stop();
    microphone = started;
    return { text: "Recording…" };
  });
  if (!microphone) return;
  const file = await microphone.file;
  microphone = null;
  choose([file]);
}

/** Put each file to a route. One that cannot be used does not stop the others. */
async function ask(route, doing, view) {
  const asked = files;
  hideResult();
  await act($("questions"), `${doing}…`, async (signal, progress) => {
    const refusals = [];
    for (const [index, file] of asked.entries()) {
      if (asked.length > 1) progress(`${doing}: ${index + 1} of ${asked.length}…`);
      try {
        const answer = await call("POST", route, signal, form({}, [file]));
        const title = asked.length > 1 ? [note(name(file.name))] : [];
        $("result").append(element("article", {}, ...title, ...view(answer, file)));
        $("result").hidden = false;
      } catch (error) {
        if (error.status === 404) return { error: "Nobody is enrolled yet. Enrol a voice first, and then ask again." };
        if (![413, 422].includes(error.status)) throw error;
        refusals.push(error.status === 413 ? `${file.name}: ${error.message}` : error.message);
      }
    }
    return { error: refusals.join("\n") };
  });
  if (!$("result").hidden && !$("problem").textContent) {
    $("result").focus({ preventScroll: true });
    $("result").scrollIntoView({ block: "nearest" });
  }
}

function enrol(force) {
  if (files.length > MOST_ENROLLED) {
    return say($("enrolling"), { error: `At most ${MOST_ENROLLED} files can be enrolled at once.` });
  }
  const fields = { ...Object.fromEntries(new FormData($("enrol"))), force };
  const work = async (signal) => {
    const enrolments = await call("POST", "speakers", signal, form(fields, files));
    $("enrol").reset();
    return { text: summary(enrolments) };
  };
  const explain = ({ message, status, forcible }) => ({
    error: status === 422 ? `Nothing was stored. ${message}` : message,
    offer: forcible && scopes.includes("administer") ? ["Enrol anyway", () => enrol(true)] : undefined,
  });
  act($("enrolling"), "Enrolling…", work, { changes: true, explain });
}

function summary(enrolments) {
  const [{ speaker }] = enrolments;
  const added = enrolments.filter((one) => one.added);
  const seconds = added.reduce((total, one) => total + one.speech_seconds, 0);
  const amount = `${seconds.toFixed(1)} s of speech${added.length > 1 ? ` in ${counted(added.length, "recording")}` : ""}`;
  return [
    ...(added.length ? [`Enrolled ${speaker} with ${amount}.`] : []),
    ...enrolments.filter((one) => !one.added).map(({ path }) => `${speaker} already has ${path}.`),
    ...enrolments.filter((one) => one.warning).map(({ path, warning }) => `Note that ${path} ${plain(warning)}.`),
  ].join("\n");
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
  choose(target.files);
  target.value = "";
};
$("identify").onclick = () => ask("identify", "Listening", views.identification);
$("timeline").onclick = () => ask("timeline", "Following the conversation", scopes.includes("enrol") ? withStrangerForm : views.timeline);
$("enrol").after(live.card);
$("enrol").oninput = () => clear($("enrol")); // "Enrol anyway" was about what the form held before
$("enrol").onsubmit = (event) => {
  event.preventDefault();
  enrol(false);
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
  if (!$("choose").disabled) choose(event.dataTransfer.files);
};

events.addEventListener("busy", showState);
events.addEventListener("changed", hideResult); // it was about the speakers as they were
events.addEventListener("refused", () => askForToken("The server does not accept that token."));
window.onhashchange = start;
start();
