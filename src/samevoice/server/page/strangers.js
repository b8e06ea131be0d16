// Enrols the strangers of a timeline, from the speech that is theirs alone.

import { act } from "./actions.js";
import { call, form } from "./api.js";
import { element, plain } from "./elements.js";
import { refresh } from "./people.js";
import * as views from "./views.js";

/** The view of a timeline, with a form below it if it has strangers. */
export function withStrangerForm(timeline, file) {
  const view = element("div", { className: "column" }, ...views.timeline(timeline, file));
  const labels = new Set(timeline.turns.filter((turn) => !turn.enrolled).map((turn) => turn.speaker));
  if (!labels.size) return [view];
  const label = element("select", {}, ...[...labels].map((one) => element("option", {}, one)));
  const speaker = element("input", { required: true, dir: "auto", autocomplete: "off" });
  const consent = element("input", { type: "checkbox", required: true });
  const submit = element("div", { className: "row" }, element("button", {}, "Enrol the stranger"));
  const fields = element("div", { className: "row" }, element("label", {}, "Stranger", label), element("label", { className: "grow" }, "Is called", speaker));
  const agrees = element("label", { className: "check" }, consent, "This stranger agrees to their voice being stored.");
  label.onchange = () => (consent.checked = false);

  const enrol = async (signal) => {
    const body = form({ timeline: JSON.stringify(timeline), label: label.value, speaker: speaker.value }, [file]);
    const done = await call("POST", "strangers", signal, body);
    const named = (turn) => (turn.speaker === label.value ? { ...turn, speaker: done.speaker, enrolled: true } : turn);
    timeline = { ...timeline, turns: timeline.turns.map(named) };
    label.selectedOptions[0].remove();
    whole.reset();
    for (const part of [heading, fields, agrees, submit]) part.hidden = !label.length;
    view.replaceChildren(...views.timeline(timeline, file));
    refresh();
    const warning = done.warning ? `\nNote that it ${plain(done.warning)}.` : "";
    return { text: `Enrolled ${done.speaker} with ${done.speech_seconds.toFixed(1)} s of speech.${warning}` };
  };
  const onsubmit = (event) => {
    event.preventDefault();
    act(submit, "Enrolling…", enrol);
  };
  const heading = element("h3", {}, "Do you know a stranger?");
  const whole = element("form", { className: "column", onsubmit }, heading, fields, agrees, submit);
  return [view, whole];
}
