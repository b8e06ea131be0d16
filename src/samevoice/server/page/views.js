// Turns the service's answers into elements. Names only ever become text nodes, never markup.

// Each carries white text at a contrast of 4.5 or more.
const COLOURS = ["#0b6b62", "#b4500f", "#3b5fc0", "#a03582", "#5d7010", "#6b48b8", "#b02a37", "#1a6f94"];
const STRANGER = "#66716e";
// A likelihood ratio of up to 10, 100, 1,000, 10,000, and more.
const STRENGTHS = ["Weak", "Moderate", "Moderately strong", "Strong", "Very strong"];
const FULL_SCALE = 12;

const languageNames = new Intl.DisplayNames("en", { type: "language" });
const languageName = (code) => (code ? languageNames.of(code) : "");

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const name = (text) => element("bdi", {}, text);
const note = (...parts) => element("p", { className: "muted small" }, ...parts);

export function clock(seconds) {
  const time = new Date(seconds * 1000).toISOString();
  return seconds < 3600 ? time.slice(14, 19) : time.slice(12, 19);
}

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

function evidence(llr) {
  const bar = element("span", { className: llr > 0 ? "for" : "against" });
  bar.style.width = `${50 * Math.min(Math.abs(llr) / FULL_SCALE, 1)}%`;
  return element("div", {}, strength(llr), element("div", { className: "scale", ariaHidden: true }, bar));
}

export function identification({ speaker, language, speech_seconds, candidates, warning }) {
  const amount = `${speech_seconds.toFixed(1)} s of speech${language ? `, in ${languageName(language)}` : ""}.`;
  const about = warning ? `${amount} It ${warning}.` : amount;
  const verdict = (...parts) => element("h2", { className: "verdict" }, ...parts);
  if (candidates.some(({ llr }) => llr === null)) {
    return [
      verdict("No decision"),
      note(about, " This model is not calibrated, so it names nobody. Run samevoice adapt on it."),
      table(["Candidate", "Similarity"], candidates.map((one) => [name(one.speaker), one.similarity.toFixed(2)])),
    ];
  }
  return [
    speaker === null ? verdict("Nobody enrolled matches well enough") : verdict("This is ", name(speaker)),
    note(about),
    table(
      ["Candidate", "Same person?", "Score"],
      candidates.map((one) => [name(one.speaker), evidence(one.llr), one.llr.toFixed(1)]),
    ),
    note("The score is a natural-log likelihood ratio: each 2.3 makes the evidence ten times stronger."),
  ];
}

/** `play(seconds)` is called when someone picks a turn. */
export function timeline({ turns }, play) {
  const duration = turns.at(-1).end;
  const tracks = element("div", { className: "tracks", ariaHidden: true });
  const trackOf = new Map();
  for (const turn of turns) {
    if (!trackOf.has(turn.speaker)) {
      const track = element("div", { className: "track" });
      track.style.setProperty("--colour", turn.enrolled ? COLOURS[trackOf.size % COLOURS.length] : STRANGER);
      trackOf.set(turn.speaker, track);
      tracks.append(element("p", { className: "small" }, name(turn.speaker)), track);
    }
    const title = `${clock(turn.start)} to ${clock(turn.end)} ${languageName(turn.language)}`;
    const share = (turn.end - turn.start) / duration;
    const bar = element("span", { title, onclick: () => play(turn.start) }, share > 0.03 ? (turn.language ?? "") : "");
    Object.assign(bar.style, { left: `${(100 * turn.start) / duration}%`, width: `${100 * share}%` });
    trackOf.get(turn.speaker).append(bar);
  }
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => element("span", {}, clock(share * duration)));
  tracks.append(element("div", { className: "axis muted small" }, ...ticks));

  const rows = turns.map(({ start, end, speaker, language }) => [
    element(
      "button",
      { className: "quiet", ariaLabel: `Play from ${clock(start)}`, onclick: () => play(start) },
      clock(start),
    ),
    clock(end),
    name(speaker),
    languageName(language) || "Unsure",
  ]);
  return {
    elements: [element("h2", {}, "Who spoke when"), tracks, table(["From", "To", "Speaker", "Language"], rows)],
    showPlayed: (seconds) => tracks.style.setProperty("--played", `${100 * Math.min(seconds / duration, 1)}%`),
  };
}

export function speakerItem({ speaker, recordings, speech_seconds, languages }, remove) {
  const facts = [
    `${recordings} recording${recordings === 1 ? "" : "s"}`,
    `${Math.round(speech_seconds)} s`,
    ...languages.map(languageName),
  ];
  return element(
    "li",
    {},
    element("div", {}, element("p", {}, name(speaker)), note(facts.join(" · "))),
    element("button", { className: "quiet", ariaLabel: `Remove ${speaker}`, onclick: remove }, "Remove"),
  );
}
