//! The only code that touches JavaScript.
//!
//! Two of the runtime's rules shape it. Requests share plain data and promises, never a waker, a
//! `Response` or a stream. And a panic ends the isolate with every request on it.

mod audit;
mod body;
mod cache_api;
mod entry;
mod fill;
mod flights;
mod follower;
mod interning;
mod isolate;
mod js;
mod lagging;
mod log_client;
mod lookup;
mod pass;
mod reads;
mod relay;
mod relay_client;
mod reply;
mod tracing;
mod visit;
mod writes;

use std::rc::Rc;

use freshet_shared::counts::Ending;
use freshet_shared::header::{MIN_POSITION, OPERATIONS_PREFIX};
use freshet_shared::read::Read;
use freshet_shared::rollout::Treatment;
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
    let visit = Rc::new(Visit::new(isolate, request, context));
    let target = visit.target();

    if target.path().starts_with(OPERATIONS_PREFIX) {
        return later(visit, async |visit| writes::operate(visit).await);
    }
    match method.as_str() {
        "GET" | "HEAD" => {}
        "OPTIONS" | "TRACE" => {
            return later(visit, async |visit| pass::to_origin(visit, "method", "method").await);
        }
        _ => return later(visit, async |visit| writes::write(visit).await),
    }
    let read = match visit.received(MIN_POSITION).map(|token| token.parse()).transpose() {
        Ok(presented) => Read { started: visit.began, presented },
        Err(why) => return reply::problem(400, format!("Freshet-Min-Position is {why}")).into(),
    };
    let bypass = [
        (target.plan.bypass, "rule"),
        (target.is_too_long_to_cache(), "url-too-long"),
        (visit.wants_websocket(), "upgrade"),
    ];
    if let Some((_, why)) = bypass.into_iter().find(|(applies, _)| *applies) {
        return around_the_cache(visit, read, why);
    }

    let treatment = visit.isolate.settings.rollout.treatment(|| &target.key);
    if treatment != Treatment::Uncached {
        follower::on_read(&visit, read.started);
    }
    if treatment == Treatment::Shadow {
        reads::shadow(&visit, read);
    }
    if let Some(why) = treatment.bypass_detail() {
        return around_the_cache(visit, read, why);
    }
    match reads::hit(&visit, read) {
        Some(response) => response.into(),
        None => later(visit, async move |visit| reads::read(visit, read).await),
    }
}

fn around_the_cache(visit: Rc<Visit>, read: Read, why: &'static str) -> JsValue {
    later(visit, async move |visit| {
        lagging::wait_for(visit, read.presented).await;
        let response = pass::to_origin(visit, "bypass", why).await;
        visit.count(Ending::Bypass, js::now());
        response
    })
}

fn later(visit: Rc<Visit>, answer: impl AsyncFnOnce(&Rc<Visit>) -> Response + 'static) -> JsValue {
    let own = Rc::clone(&visit);
    let answering = future_to_promise(async move {
        let response = answer(&own).await;
        tracing::mark(&own, &response);
        Ok(response.into())
    });
    // Or a client who hangs up would take a write's purge with it, and leak what the future holds.
    let _ = visit.context.wait_until(&answering);
    answering.into()
}
