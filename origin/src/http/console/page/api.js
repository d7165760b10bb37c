// Calls to the node. The secret stays out of storage, which the pages of an API on this host share.

export const TIMEOUT_MS = 10_000;

let secret = "";

/** @param {string} entered */
export function useSecret(entered) {
  secret = entered.trim();
}

export class Refused extends Error {}

/**
 * @param {string} path under /_freshet/
 * @param {object} [body] makes it a POST
 * @returns {Promise<any>}
 */
export async function call(path, body) {
  const response = await fetch(`/_freshet/${path}`, {
    ...(body && { method: "POST", body: JSON.stringify(body) }),
    headers: { authorization: `Bearer ${secret}`, "content-type": "application/json" },
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  const Failure = [401, 403].includes(response.status) ? Refused : Error;
  throw new Failure(problem.detail ?? `the node answered ${response.status}`);
}
