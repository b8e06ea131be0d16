// Calls to the service. The token lasts as long as the tab does.

export class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem("token") !== null;
export const setToken = (token) => sessionStorage.setItem("token", token.trim());

export async function call(method, path, body) {
  const token = sessionStorage.getItem("token");
  // A header cannot carry other characters, and no token has them.
  if (!/^[!-~]+$/.test(token)) throw new Refused("", 401);
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`v1/${path}`, { method, headers, body }).catch(() => {
    throw new Refused("The server cannot be reached.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Refused(answer.error ?? `The server answered ${response.status}.`, response.status);
  return answer;
}
