// Prints the bytes that a worker's isolate holds, from a heap snapshot. That collects the garbage
// first, and takes in Wasm memory, bodies, and what the runtime keeps behind each JS object.
import { once } from "node:events";

/** @typedef {{ snapshot: { meta: { node_fields: string[] } }, nodes: number[] }} Snapshot */

const targets = await fetch(`http://127.0.0.1:${process.argv[2]}/json`);
const [target] = /** @type {{ webSocketDebuggerUrl: string }[]} */ (await targets.json());
const inspector = new WebSocket(target.webSocketDebuggerUrl);
await once(inspector, "open");

let json = "";
inspector.send(JSON.stringify({ id: 1, method: "HeapProfiler.takeHeapSnapshot" }));
await new Promise((taken) => {
  inspector.addEventListener("message", ({ data }) => {
    const { id, params } = JSON.parse(data);
    json += params?.chunk ?? "";
    if (id === 1) taken(undefined);
  });
});
inspector.close();

/** @type {Snapshot} */
const { snapshot, nodes } = JSON.parse(json);
const fields = snapshot.meta.node_fields;
const sizes = nodes.filter((_, place) => fields[place % fields.length] === "self_size");
console.log(sizes.reduce((sum, size) => sum + size));
