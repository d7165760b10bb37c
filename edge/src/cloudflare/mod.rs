//! The only code that touches JavaScript.
//!
//! Two of the runtime's rules shape it. Requests share plain data and promises, never a waker, a
//! `Response` or a stream. And a panic ends the isolate with every request on it.

mod body;
mod cache_api;
mod entry;
mod fill;
mod flights;
mod follower;
mod isolate;
mod js;
mod log_client;
mod lookup;
mod pass;
mod relay;
mod relay_client;
mod reply;
mod visit;
mod writes;

use std::rc::Rc;

use freshet_shared::header::{MIN_POSITION, OPERATIONS_PREFIX};
use freshet_shared::read::Read;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;
use worker::worker_sys::Context;

use crate::policy::forwarding::Outgoing;
use isolate::Isolate;
use js::{Request, Response};
use visit::Visit;

/// The fetch handler. A hit in memory is answered in this one synchronous call, with no promise,
/// and with neither its body nor its headers passing through Wasm.
#[wasm_bindgen]
pub fn handle(request: Request, env: JsValue, context: Context) -> JsValue {
    let isolate = match Isolate::for_env(env) {
        Ok(isolate) => isolate,
        Err(fault) => {
            return reply::problem(500, format!("the worker is misconfigured: {fault}")).into();
        }
    };
    let method = request.method();
    let visit = Visit::new(isolate, request, context);
    let target = visit.target();

    if target.path().starts_with(OPERATIONS_PREFIX) {
        return later(writes::operate(visit));
    }
    match method.as_str() {
        "GET" | "HEAD" => {}
        "OPTIONS" | "TRACE" => {
            return later(async move { pass::to_origin(&visit, "method", "method").await });
        }
        _ => return later(writes::write(visit)),
    }
    let bypass = [
        (target.plan.bypass, "rule"),
        (target.is_too_long_to_cache(), "url-too-long"),
        (visit.wants_websocket(), "upgrade"),
    ];
    if let Some((_, why)) = bypass.into_iter().find(|(applies, _)| *applies) {
        return later(async move { pass::to_origin(&visit, "bypass", why).await });
    }

    let read = match visit.received(MIN_POSITION).map(|token| token.parse()).transpose() {
        Ok(presented) => Read { started: js::now(), presented },
        Err(why) => return reply::problem(400, format!("Freshet-Min-Position is {why}")).into(),
    };
    follower::on_read(&visit, read.started);
    match lookup::hit(&visit, read) {
        Some(response) => response.into(),
        None => later(lookup::read(Rc::new(visit), read)),
    }
}

fn later(response: impl Future<Output = Response> + 'static) -> JsValue {
    future_to_promise(async { Ok(response.await.into()) }).into()
}
