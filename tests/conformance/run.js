// Runs the public HTTP cache test suite against a cache, with the suite's server on loopback, and
// prints its required and optimal tests as JSON: the totals, and the ones that did not pass.
import { createServer } from "node:http";
import { createRequire } from "node:module";

/** @typedef {{ id: string, kind?: string }} Test */

const [suite, serverPort, cacheUrl] = process.argv.slice(2);
/** @param {string} file */
const load = (file) => import(`${suite}/${file}.mjs`);

/** @type {Map<string, Function>} */
const handlers = new Map();
for (const name of ["config", "state", "test"]) {
  handlers.set(name, (await load(`server/handle-${name}`)).default);
}
const server = createServer((request, response) => {
  const [, name, ...rest] = new URL(request.url ?? "", cacheUrl).pathname.split("/");
  const handler = handlers.get(name);
  return handler ? handler(rest, request, response) : response.writeHead(404).end();
});
server.listen(Number(serverPort), "127.0.0.1");

/** @type {{ tests: Test[] }[]} */
const groups = (await load("tests/index")).default;
const { runTests, getResults } = await load("client/runner");
const { determineTestResult } = await load("lib/display");
await runTests(groups, createRequire(`${suite}/`)("node-fetch"), false, cacheUrl);

const results = getResults();
const passed = determineTestResult([{ tests: [{ id: "sample" }] }], "sample", { sample: true });
const tests = groups.flatMap((group) => group.tests).filter((test) => test.id in results);
/** @param {string} kind */
const summary = (kind) => {
  const ofKind = tests.filter((test) => (test.kind ?? "required") === kind);
  const failed = ofKind.filter((test) => determineTestResult(groups, test.id, results) !== passed);
  return { total: ofKind.length, failed: Object.fromEntries(failed.map((test) => [test.id, results[test.id]])) };
};
console.log(JSON.stringify({ required: summary("required"), optimal: summary("optimal") }));
server.close();
server.closeAllConnections();
