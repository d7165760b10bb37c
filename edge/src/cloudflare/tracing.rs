//! What lets an operator follow one request: its id, its time, and a log line if it fails.

use freshet_shared::cache_status::EDGE;
use freshet_shared::header::{REQUEST_ID, SERVER_TIMING};
use freshet_shared::trace;
use serde_json::json;
use worker::console_warn;

use super::js::{self, Response};
use super::visit::Visit;
use crate::policy::forwarding::Outgoing;

/// For every answer but a hit in memory, which takes no time and reaches no other tier.
pub fn mark(visit: &Visit, response: &Response) {
    let (headers, took) = (response.headers(), js::now().since(visit.began));
    // An origin that makes its own ids has logged the request under that one.
    if !headers.has(REQUEST_ID) {
        headers.set(REQUEST_ID, visit.request_id());
    }
    headers.append(SERVER_TIMING, &trace::server_timing(EDGE.name, took));
}

/// Workers Logs indexes the fields of a JSON line. The query is left out, since users put secrets
/// there.
pub fn warn(visit: &Visit, message: &str) {
    let line = json!({
        "message": message,
        "request_id": visit.request_id(),
        "traceparent": visit.received("traceparent"),
        "path": visit.target().path(),
    });
    console_warn!("{line}");
}

pub fn fetch_failed(visit: &Visit, error: &wasm_bindgen::JsValue) {
    warn(visit, &format!("a fetch from the origin failed: {}", js::describe(error)));
}
