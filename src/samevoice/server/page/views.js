// Turns the service's answers about a recording into elements.

import { clock, element, languageName, name, note, plain } from "./elements.js";
import { onProgress, playButton } from "./player.js";

// Each carries white text at a contrast of 4.5 or more.
const COLOURS = ["#0b6b62", "#b4500f", "#3b5fc0", "#a03582", "#5d7010", "#6b48b8", "#b02a37", "#1a6f94"];
const STRANGER = "#66716e";
// A likelihood ratio of up to 10, 100, 1,000, 10,000, and more.
const STRENGTHS = ["Weak", "Moderate", "Moderately strong", "Strong", "Very strong"];
const FULL_SCALE = 12;

function table(columns, rows) {
  const head = element("tr", {}, ...columns.map((title) => element("th", { scope: "col" }, title)));
  const body = rows.map((cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell))));
  const whole = element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
  return element("div", { className: "scroll", tabIndex: 0 }, whole);
}

function strength(llr) {
  const tens = Math.min(Math.floor(Math.abs(llr) / Math.LN10), STRENGTHS.length - 1);
  return `${STRENGTHS[tens]} evidence ${llr > 0 ? "for" : "against"}`;
}

const along = (llr) => 50 * Math.min(Math.abs(llr) / FULL_SCALE, 1);

function evidence(llr, threshold) {
  const bar = element("span", { className: llr > 0 ? "for" : "against" });
  const needed = element("span", { className: "needed" });
  bar.style.width = `${along(llr)}%`;
  needed.style.left = `${50 + along(threshold)}%`;
  const words = llr > 0 && llr <= threshold ? `${strength(llr)}, but not enough` : strength(llr);
  return element("div", {}, words, element("div", { className: "scale", ariaHidden: true }, bar, needed));
}

function nearMiss({ speaker, llr }, threshold) {
  const digits = llr.toFixed(1) === threshold.toFixed(1) ? 2 : 1;
  const scores = `the score is ${llr.toFixed(digits)}, and a name needs more than ${threshold.toFixed(digits)}`;
  return element("p", {}, name(speaker), ` came close: ${scores}. A longer or clearer recording may settle it.`);
}

export function identification({ speaker, language, speech_seconds, candidates, threshold, warning }) {
  const amount = `${speech_seconds.toFixed(1)} s of speech${language ? `, in ${languageName(language)}` : ""}.`;
  const about = warning ? `${amount} It ${plain(warning)}.` : amount;
  const verdict = (...parts) => element("h2", { className: "verdict" }, ...parts);
  if (!candidates.length) return [verdict("Nobody is enrolled yet"), note("Enrol a voice first, and then ask again.")];
  if (candidates.some(({ llr }) => llr === null)) {
    return [
      verdict("No decision"),
      note(about, " This model is not calibrated, so it names nobody."),
      table(["Candidate", "Similarity"], candidates.map((one) => [name(one.speaker), one.similarity.toFixed(2)])),
    ];
  }
  return [
    speaker === null ? verdict("Nobody enrolled matches well enough") : verdict("This is ", name(speaker)),
    ...(speaker === null && candidates[0].llr > 0 ? [nearMiss(candidates[0], threshold)] : []),
    note(about),
    table(
      ["Candidate", "Same person?", "Score"],
      candidates.map((one) => [name(one.speaker), evidence(one.llr, threshold), one.llr.toFixed(1)]),
    ),
    note(
      `The threshold for a name is ${threshold.toFixed(1)}, at the dotted line. It keeps strangers from being named, `,
      "and rises as more people enrol. Each 2.3 of score makes the evidence ten times stronger.",
    ),
  ];
}

export function timeline({ turns }, file) {
  if (!turns.length) return [element("h2", {}, "Nobody speaks for long enough")];
  const buttons = turns.map(({ start, end, speaker }) =>
    playButton(`${speaker}, ${clock(start)} to ${clock(end)}`, () => file, { start, end }),
  );
  const duration = turns.reduce((last, { end }) => Math.max(last, end), 0);
  const tracks = element("div", { className: "tracks", ariaHidden: true });
  const trackOf = new Map();
  for (const [index, turn] of turns.entries()) {
    if (!trackOf.has(turn.speaker)) {
      const track = element("div", { className: "track" });
      track.style.setProperty("--colour", turn.enrolled ? COLOURS[trackOf.size % COLOURS.length] : STRANGER);
      trackOf.set(turn.speaker, track);
      tracks.append(element("p", { className: "small" }, name(turn.speaker)), track);
    }
    const title = `${clock(turn.start)} to ${clock(turn.end)} ${languageName(turn.language)}`;
    const share = (turn.end - turn.start) / duration;
    const onclick = () => buttons[index].click();
    const bar = element("span", { title, onclick }, share > 0.03 ? (turn.language ?? "") : "");
    Object.assign(bar.style, { left: `${(100 * turn.start) / duration}%`, width: `${100 * share}%` });
    trackOf.get(turn.speaker).append(bar);
  }
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => element("span", {}, clock(share * duration)));
  tracks.append(element("div", { className: "axis muted small" }, ...ticks));

  onProgress(file, (seconds) => tracks.style.setProperty("--played", `${100 * Math.min(seconds / duration, 1)}%`));

  const rows = turns.map(({ start, end, speaker, language }, index) => [
    buttons[index],
    `${clock(start)}–${clock(end)}`,
    name(speaker),
    languageName(language) || "Unsure",
  ]);
  return [element("h2", {}, "Who spoke when"), tracks, table(["Turn", "Time", "Speaker", "Language"], rows)];
}
