// Wraps the worker so that a test can watch, restart and break its relays, and add isolates.
//
//   GET /_relays/questions   what the relays have been asked, as [{ name, hint, kind }]
//   GET /_relays/restart     resets every relay, as a deployment or an eviction does
//   GET /_relays/break       makes relays throw; /hang makes them never answer; /mend undoes both
//   Test-Isolate: NAME       on any request: a new name starts a new isolate, in the same data centre
//   Test-Cf: JSON            on any request: its `cf`
// @ts-expect-error The tests put the worker's bundle beside this file.
import worker, { Relay as RealRelay } from "./entry.js";

/** @type {{ name: string, hint?: string, kind?: string }[]} */
const questions = [];
let condition = "mend";

export class Relay {
  /** @param {DurableObjectState} state @param {object} env */
  constructor(state, env) {
    this.state = state;
    this.real = new RealRelay(state, env);
  }

  /** @param {Request} request */
  fetch(request) {
    return request.url.endsWith("/restart") ? this.state.abort() : this.real.fetch(request);
  }
}

/** @param {DurableObjectNamespace} namespace */
const watched = (namespace) => ({
  /** @param {string} name @param {DurableObjectNamespaceGetDurableObjectOptions} options */
  getByName: (name, options) => ({
    /** @param {string} url @param {RequestInit} init */
    async fetch(url, init) {
      questions.push({ name, hint: options.locationHint, kind: Object.keys(JSON.parse(String(init.body)))[0] });
      if (condition === "break") throw new Error("the relay is overloaded");
      if (condition === "hang") await new Promise(() => {});
      return namespace.getByName(name, options).fetch(url, init);
    },
  }),
});

/** @type {ExportedHandler<{ RELAY: DurableObjectNamespace }>} */
export default {
  async fetch(request, env, context) {
    const [, command] = new URL(request.url).pathname.split("/_relays/");
    if (command === "restart") {
      const names = new Set(questions.map(({ name }) => name));
      await Promise.allSettled([...names].map((name) => env.RELAY.getByName(name).fetch(request.url)));
    } else if (command && command !== "questions") {
      condition = command;
    }
    if (command) return Response.json(questions);

    const cf = request.headers.get("test-cf");
    // The worker starts afresh whenever its variables change.
    const variables = { ...env, RELAY: watched(env.RELAY), ISOLATE: request.headers.get("test-isolate") ?? undefined };
    return worker.fetch(cf ? new Request(request, { cf: JSON.parse(cf) }) : request, variables, context);
  },
};
