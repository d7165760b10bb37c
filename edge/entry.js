import module from "./build/freshet_edge_bg.wasm";
import { handle, initSync } from "./build/freshet_edge.js";

export { Relay } from "./build/freshet_edge.js";

// Rust's futures are woken through this, and the runtime's own is dearer than a promise.
globalThis.queueMicrotask = (task) => void Promise.resolve().then(() => task());
initSync({ module });

/** @type {ExportedHandler<object>} */
export default { fetch: handle };
