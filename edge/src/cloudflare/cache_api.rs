//! Entries in the data centre's Cache API.
//!
//! Each is stored as an opaque record under a URL of its own. So the Cache API's handling of
//! `Vary`, ranges, cookies, compression and browser lifetimes never comes into play.

use freshet_shared::key::Key;
use freshet_shared::position::Epoch;
use freshet_shared::record::{Head, PREFIX_BYTES};
use js_sys::{Array, Uint8Array};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use wasm_bindgen::prelude::*;

use super::entry::{Entry, Upstream};
use super::js::{self, Blob, Headers, Response};
use super::visit::Visit;
use crate::policy::forwarding::Outgoing;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["caches", "default"], js_name = match)]
    async fn cache_match(url: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, js_namespace = ["caches", "default"], js_name = put)]
    async fn cache_put(url: &str, response: &Response) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, js_namespace = ["caches", "default"], js_name = delete)]
    async fn cache_delete(url: &str) -> Result<JsValue, JsValue>;
}

/// No client can fetch it: the worker sends every path under `/_freshet/` to the log.
pub fn url(visit: &Visit, name: &str) -> String {
    let (site, namespace) = (visit.target().site(), visit.isolate.settings.namespace);
    format!(
        "{site}/_freshet/cache/{namespace:016x}/{}",
        utf8_percent_encode(name, NON_ALPHANUMERIC)
    )
}

pub async fn fetch(url: &str) -> Option<Response> {
    Some(cache_match(url).await.ok().filter(|found| !found.is_undefined())?.unchecked_into())
}

/// A put can fail, or be dropped in silence. Either is a later miss.
pub async fn store(url: &str, body: &JsValue, seconds: u64) {
    let headers = Headers::from_pairs([("cache-control", format!("max-age={seconds}").as_str())]);
    if let Ok(response) = Response::new(body, &js::response_init(200, &headers)) {
        let _ = cache_put(url, &response).await;
    }
}

pub async fn get(visit: &Visit, key: &Key, epoch: Epoch) -> Option<Entry> {
    if !visit.isolate.settings.uses_cache_api {
        return None;
    }
    let record = fetch(&url(visit, &key.stored(epoch))).await?.bytes().await.ok()?;
    let start =
        |bytes: usize| record.subarray(0, u32::try_from(bytes).unwrap_or(u32::MAX)).to_vec();
    let body_start = Head::body_start(&start(PREFIX_BYTES))?;
    let head = Head::decode(&start(body_start), record.length() as usize)?;
    Some(Entry::new(
        head,
        Blob::new(&Array::of1(&record.subarray(body_start as u32, record.length()))),
        Upstream::default(),
    ))
}

/// Stores the entry in the background, for as long as it can be of use: the Cache API knows
/// nothing of `stale-while-revalidate`.
pub fn put(visit: &Visit, key: &Key, entry: &Entry) {
    let (stamp, seconds) =
        (entry.head.validity.stamp(), entry.head.validity.useful_for(js::now()).as_secs());
    let is_wanted = visit.isolate.settings.uses_cache_api && stamp.is_known() && seconds > 0;
    let Some(head) = is_wanted.then(|| entry.head.encode()).flatten() else { return };
    let record = Blob::new(&Array::of2(&Uint8Array::from(&head[..]), &entry.body));
    let url = url(visit, &key.stored(stamp.epoch));
    let _ = visit.in_background(async move { store(&url, &record, seconds + 1).await });
}

pub async fn delete(visit: &Visit, key: &Key) {
    let epoch = visit.isolate.follower.view.borrow().position().epoch;
    if visit.isolate.settings.uses_cache_api {
        let _ = cache_delete(&url(visit, &key.stored(epoch))).await;
    }
}
