// Addresses are relative, so the dashboard also works under a proxy's path.

export class Failure extends Error {
  constructor(message, status, code) {
    super(message);
    Object.assign(this, { status, code });
  }
}

export const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();

export async function request(path, { method = "GET", body, seconds = 30, ...query } = {}) {
  const token = localStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const address = [path, queryOf(query)].filter(Boolean).join("?");
  let response;
  try {
    const signal = AbortSignal.timeout(seconds * 1000);
    response = await fetch(address, { method, headers, signal, body: body && JSON.stringify(body) });
  } catch {
    throw new Failure("The server doesn't answer.", 0);
  }
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw new Failure(failure.error, response.status, failure.code);
}

export const call = async (path, options) => (await request(path, options)).json();
export const workspacePath = (cwd, rest) => `workspaces/${encodeURIComponent(cwd || "-")}/${rest}`;

/** A plain link couldn't carry the token. */
export async function download(path, query) {
  const response = await request(path, query);
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").split('"')[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
