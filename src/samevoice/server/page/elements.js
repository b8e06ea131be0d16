// Small builders of elements and text. Names only ever become text nodes, never markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const name = (text) => element("bdi", {}, text);
export const note = (...parts) => element("p", { className: "muted small" }, ...parts);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** The service's words in the page's: what it calls an LLR is shown here as a score. */
export const plain = (text) => text.replaceAll(/\(LLR (-?[\d.]+)\)/g, "(score $1)");

const languageNames = new Intl.DisplayNames("en", { type: "language" });
export const languageName = (code) => (code ? languageNames.of(code) : "");

export function clock(seconds) {
  const time = new Date(seconds * 1000).toISOString();
  return seconds < 3600 ? time.slice(14, 19) : time.slice(12, 19);
}
