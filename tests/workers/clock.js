// Wraps the worker so that a test can set its clock while it runs.
//
//   GET /_clock/SECONDS   makes the clock that much ahead, and answers with its `Date`
// @ts-expect-error The tests put the worker's bundle beside this file.
import worker from "./entry.js";
// @ts-expect-error The same.
export * from "./entry.js";

const realNow = Date.now;
let offsetMs = 0;
Date.now = () => realNow() + offsetMs;

/** @type {ExportedHandler<object>} */
export default {
  fetch(request, env, context) {
    const [, seconds] = new URL(request.url).pathname.split("/_clock/");
    if (!seconds) return worker.fetch(request, env, context);
    offsetMs = Number(seconds) * 1000;
    return new Response(null, { headers: { date: new Date(Date.now()).toUTCString() } });
  },
};
