// Calls to the service. The token lasts as long as the tab does.

import { plain } from "./elements.js";

export class Refused extends Error {
  constructor(message, status, forcible = false) {
    super(message);
    Object.assign(this, { status, forcible });
  }
}

export const hasToken = () => sessionStorage.getItem("token") !== null;
export const setToken = (token) => sessionStorage.setItem("token", token.trim());

export function form(fields, files = []) {
  const body = new FormData();
  for (const [field, value] of Object.entries(fields)) body.append(field, value);
  for (const file of files) body.append("file", file);
  return body;
}

/** Gives the answer as JSON, or as a Blob if it is anything else. */
export async function call(method, path, signal, body) {
  const token = sessionStorage.getItem("token");
  // A header cannot carry other characters, and no token has them.
  if (!/^[!-~]+$/.test(token)) throw new Refused("", 401);
  const headers = { Authorization: `Bearer ${token}` };
  let response, answer;
  try {
    response = await fetch(`v1/${path}`, { method, headers, body, signal });
    const isJson = response.status !== 204 && response.headers.get("Content-Type") === "application/json";
    answer = await (isJson ? response.json() : response.blob());
  } catch {
    throw new Refused("The server cannot be reached.");
  }
  if (response.ok) return answer;
  const message = answer.cause ?? answer.error ?? `the server answered ${response.status}`;
  // Only our own words get a capital: other messages start with the name of a file or a person.
  const sentence = plain(message).replace(/^(the|this|there|nobody|a) (?![^ ]*:)/, (word) => word[0].toUpperCase() + word.slice(1));
  throw new Refused(`${sentence}.`, response.status, answer.forcible);
}

/** The subprotocols with which a WebSocket presents the token: `new WebSocket(address, socketProtocols())`. */
export function socketProtocols() {
  const encoded = btoa(sessionStorage.getItem("token")).replaceAll("+", "-").replaceAll("/", "_");
  return ["samevoice", `bearer.${encoded.replaceAll("=", "")}`];
}
