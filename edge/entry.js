import module from "./build/freshet_edge_bg.wasm";
import { handle, initSync } from "./build/freshet_edge.js";

export { Relay } from "./build/freshet_edge.js";

initSync({ module });

/** @type {ExportedHandler<object>} */
export default { fetch: handle };
