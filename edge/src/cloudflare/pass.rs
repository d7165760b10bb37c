//! Requests that go around the cache. Bodies stream through in both directions.

use freshet_shared::cache_status::EDGE;
use freshet_shared::header::CACHE_STATUS;
use wasm_bindgen::JsValue;

use super::js::{self, Fetch, Headers, Response};
use super::visit::Visit;
use super::{reply, tracing};
use crate::policy::fields::FOR_THE_EDGE;
use crate::policy::forwarding::Outgoing;

/// A read that could have used the cache, and so has its cookies stripped like any other.
pub async fn read(visit: &Visit, why: &'static str) -> Response {
    let headers = visit.forwarded_headers(&[], &["cookie"]);
    forward(visit, &visit.isolate.settings.origin_url, &headers, "bypass", why).await
}

pub async fn to_origin(visit: &Visit, reason: &'static str, why: &'static str) -> Response {
    to_server(visit, &visit.isolate.settings.origin_url, reason, why).await
}

pub async fn to_server(
    visit: &Visit,
    base_url: &str,
    reason: &'static str,
    why: &'static str,
) -> Response {
    let headers = visit.forwarded_headers(&[], &[]);
    if visit.wants_websocket() {
        headers.set("upgrade", "websocket");
    }
    forward(visit, base_url, &headers, reason, why).await
}

async fn forward(
    visit: &Visit,
    base_url: &str,
    headers: &Headers,
    reason: &str,
    why: &str,
) -> Response {
    let (method, url) =
        (visit.request.method(), format!("{base_url}{}", visit.target().path_and_query()));
    let body = if matches!(method.as_str(), "GET" | "HEAD") {
        JsValue::NULL
    } else {
        visit.request.body()
    };
    match (Fetch { method: &method, url: &url, headers, body: &body }).send(&JsValue::NULL).await {
        // The runtime joins the two sockets only if it gets this very response back.
        Ok(response) if response.status() == 101 => response,
        Ok(response) => {
            let body = response.body().map_or(JsValue::NULL, Into::into);
            relay(&body, response.status(), &response.headers(), reason, why)
        }
        Err(error) => {
            tracing::fetch_failed(visit, &error);
            reply::problem(502, "the origin could not be reached")
        }
    }
}

/// The origin's answer as the client gets it.
pub fn relay(body: &JsValue, status: u16, headers: &Headers, reason: &str, why: &str) -> Response {
    let Ok(response) = Response::new(body, &js::response_init(status, headers)) else {
        return reply::problem(502, format!("the origin's {status} answer cannot be passed on"));
    };
    let headers = response.headers();
    headers.strip_for_next_hop(&[&FOR_THE_EDGE]);
    headers.append(CACHE_STATUS, &EDGE.passed(reason, why));
    response
}
