// The list of enrolled speakers, with each one's recordings and the means to repair them.

import { act, events, redraw } from "./actions.js";
import { call, form } from "./api.js";
import { $, counted, element, languageName, name, note } from "./elements.js";
import { playButton, stopIfGone } from "./player.js";

const LISTED = 50;
const REFRESH_MILLISECONDS = 30_000;
const DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });

let speakers = [];
let opened = null; // the speaker whose recordings are shown, and those recordings
let drawn = ""; // what the list was last drawn from
let loads = 0;

const query = (speaker) => new URLSearchParams({ speaker });
function keyed(key, made) {
  made.dataset.key = key;
  return made;
}
const containing = (text) => speakers.filter(({ speaker }) => speaker.toLowerCase().includes(text.toLowerCase()));

async function load(signal) {
  const turn = ++loads;
  const listed = await call("GET", "speakers", signal);
  const wanted = listed.find(({ speaker }) => speaker === opened?.speaker)?.speaker;
  const recordings = wanted && (await call("GET", `recordings?${query(wanted)}`, signal));
  if (turn !== loads) return; // a later load has overtaken this one
  speakers = listed;
  opened = wanted ? { speaker: wanted, recordings } : null;
  $("stale").hidden = true;
  draw();
}

/** A failure here is the list's own, and no news about the change that came before it. */
export async function refresh() {
  if ($("people").hidden || $("workspace").hidden) return;
  await load(AbortSignal.timeout(REFRESH_MILLISECONDS)).catch(() => {
    $("stale").hidden = false;
    if (!drawn) $("speakers-note").textContent = "";
  });
}

function draw() {
  const wanted = $("search").value;
  const found = containing(wanted);
  const listed = found.slice(0, LISTED);
  $("count").textContent = speakers.length ? `(${speakers.length.toLocaleString("en")})` : "";
  $("search-label").hidden = speakers.length < 10 && !wanted;
  $("speakers-note").textContent = !speakers.length
    ? "Nobody yet. Record ten seconds or more of a voice, then enrol it."
    : !found.length
      ? "Nobody has such a name."
      : found.length > LISTED
        ? `And ${(found.length - LISTED).toLocaleString("en")} more.`
        : "";
  suggest("");
  // Drawing the same again would only wipe out what somebody is typing.
  const state = JSON.stringify([listed, opened]);
  if (state === drawn) return;
  drawn = state;
  const focused = document.activeElement.closest("#speakers > li")?.dataset.speaker;
  redraw($("speakers"), listed.map(speakerItem), $("people-head"));
  [...$("speakers").children].find((one) => one.dataset.speaker === focused)?.querySelector("summary").focus({ preventScroll: true });
  stopIfGone();
}

function suggest(text) {
  const offered = containing(text).slice(0, LISTED);
  $("names").replaceChildren(...offered.map(({ speaker }) => element("option", { value: speaker })));
}

function speakerItem({ speaker, recordings, speech_seconds, languages }) {
  const facts = [counted(recordings, "recording"), `${Math.round(speech_seconds)} s`, ...languages.map(languageName)];
  const summary = element("summary", {}, name(speaker), element("span", { className: "muted small" }, facts.join(" · ")));
  const open = opened?.speaker === speaker;
  const details = keyed(`speaker ${speaker}`, element("details", { open }, summary, ...(open ? [person(opened)] : [])));
  summary.onclick = (event) => {
    event.preventDefault();
    if (open) {
      opened = null;
      return draw();
    }
    act(details, "Loading…", async (signal) => {
      const listed = await call("GET", `recordings?${query(speaker)}`, signal);
      loads += 1;
      opened = { speaker, recordings: listed };
      draw();
    });
  };
  const item = element("li", {}, details);
  item.dataset.speaker = speaker;
  return item;
}

function person({ speaker, recordings }) {
  const erase = element("button", { type: "button", className: "danger", ariaLabel: `Remove ${speaker}` }, "Remove this person");
  erase.onclick = () =>
    confirm(`Erase ${speaker} and all their recordings? This cannot be undone.`) &&
    remove(erase, `speakers?${query(speaker)}`, speaker);
  const items = recordings.map((one) => recordingItem(one, recordings.length === 1));
  return element(
    "div",
    { className: "person" },
    keyed("recordings", element("ul", { className: "items", ariaLabel: `Recordings of ${speaker}` }, ...items)),
    nameForm("New name", "Rename", (near, to) =>
      change(near, "Renaming…", "rename", { speaker, name: to }, to, `Renamed ${speaker} to ${to}.`),
    ),
    nameForm("Is the same person as", "Merge", (near, keep) => {
      if (!confirm(`Move all the recordings of ${speaker} to ${keep}, and drop the name ${speaker}?`)) return;
      change(near, "Merging…", "merge", { speaker: keep, other: speaker }, keep, `Merged ${speaker} into ${keep}.`);
    }),
    keyed("erase", erase),
  );
}

function recordingItem({ id, speaker, date, label, language, speech_seconds }, isLast) {
  const title = `recording ${id} of ${speaker}`;
  const facts = [`${speech_seconds.toFixed(1)} s`, languageName(language), date && DATE.format(new Date(date)).replaceAll(" ", "\u00a0")];
  const play = playButton(title, async () => {
    let file;
    await act(row, "Loading…", async (signal) => void (file = await call("GET", `recordings/${id}/audio`, signal)));
    return file;
  });
  play.classList.remove("free"); // it needs the server, so it waits for other work
  const erase = element("button", { type: "button", className: "quiet danger", ariaLabel: `Remove ${title}` }, "Remove");
  erase.onclick = () =>
    confirm(`Erase ${title}? ${isLast ? `It is their only one, so ${speaker} goes too. ` : ""}This cannot be undone.`) &&
    remove(row, `recordings/${id}?${query(speaker)}`, title);
  const about = element("div", { className: "grow" }, element("p", {}, name(label ?? `Recording ${id}`)), note(facts.filter(Boolean).join(" · ")));
  const row = keyed(`recording ${id}`, element("div", { className: "row item" }, play, about, erase));
  return element("li", {}, row);
}

function nameForm(question, verb, submit) {
  const input = element("input", { dir: "auto", autocomplete: "off", required: true, pattern: ".*\\S.*" });
  if (verb === "Merge") input.setAttribute("list", "names");
  const made = element("form", { className: "row" }, element("label", { className: "grow" }, question, input), element("button", {}, verb));
  made.onsubmit = (event) => {
    event.preventDefault();
    submit(made, input.value.trim().normalize());
  };
  return keyed(verb, made);
}

/** Afterwards the list shows the recordings of `next`. */
function change(near, doing, path, fields, next, text) {
  const work = async (signal) => {
    await call("POST", path, signal, form(fields));
    opened = { ...opened, speaker: next };
    return { text };
  };
  act(near, doing, work, { changes: true });
}

function remove(near, path, what) {
  const work = async (signal) => {
    await call("DELETE", path, signal);
    return { text: `Removed ${what}.` };
  };
  const explain = ({ status }) => (status === 404 ? { text: `Somebody has already removed or changed ${what}.` } : undefined);
  act(near, "Removing…", work, { changes: true, explain });
}

$("search").oninput = draw;
$("refresh").onclick = () => act($("people-head"), "Loading…", load);
document.addEventListener("input", ({ target }) => target.list === $("names") && suggest(target.value));
document.addEventListener("visibilitychange", () => document.hidden || refresh());
events.addEventListener("changed", refresh);
