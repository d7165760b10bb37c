//! The edge's side of the auditor: hits against the origin.

use std::rc::Rc;
use std::time::Duration;

use freshet_shared::audit::{Audited, Verdict, audit};
use freshet_shared::read::Tier;
use freshet_shared::view::View;
use js_sys::Uint8Array;
use wasm_bindgen::JsValue;
use xxhash_rust::xxh3::xxh3_128;

use super::body::Body;
use super::entry::Entry;
use super::js::{self, Blob};
use super::lookup::Lookup;
use super::visit::Visit;
use super::{fill, tracing};
use crate::policy::forwarding::Outgoing;

/// Two of these and a pause fit in the 30 seconds that work may outlive its request.
const REREAD_TIMEOUT: Duration = Duration::from_secs(10);

/// Audits a hit in the background, if one is due.
pub fn consider(visit: &Rc<Visit>, entry: &Entry) {
    // With a reader's credentials, the origin may rightly answer otherwise.
    if !visit.isolate.audits.picks(visit.began) || visit.has_credentials() {
        return;
    }
    let (lookup, entry) = (Lookup::new(visit, visit.target().key.clone()), entry.clone());
    let _ = visit.in_background(async move {
        let verdict = audit(&lookup, &entry).await;
        lookup.visit.isolate.counts.borrow_mut().audit(verdict);
        if verdict == Verdict::Mismatch {
            let message = "a cached answer differs from the origin's, and nothing purged it";
            tracing::warn(&lookup.visit, message);
        }
    });
}

async fn content(status: u16, body: &Blob) -> Option<(u16, u128)> {
    let bytes: Uint8Array = body.bytes().await.ok()?;
    Some((status, xxh3_128(&bytes.to_vec())))
}

impl Audited for Lookup {
    type Content = (u16, u128);

    async fn content(&self, entry: &Entry) -> Option<Self::Content> {
        content(entry.head.status, &entry.body).await
    }

    async fn reread(&self) -> Option<Self::Content> {
        let (visit, limit) = (&self.visit, self.visit.isolate.settings.max_body_bytes);
        let headers = fill::headers_for_origin(visit, self.view(View::position), false);
        let reading = async {
            let response = fill::get(visit, &headers, &JsValue::NULL).await.ok()?;
            let status = response.status();
            let body = Body::Unread(response).read(None, limit).await.ok()?.ok()?;
            // A failure, or a refusal of this one request, says nothing about the resource.
            content(status, &body).await.filter(|_| status < 400 || matches!(status, 404 | 410))
        };
        js::within(REREAD_TIMEOUT, reading).await?
    }

    async fn sleep(&self, time: Duration) {
        js::sleep(time).await;
    }
}
