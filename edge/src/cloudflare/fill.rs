//! Fetching an entry from the origin.

use std::rc::Rc;

use freshet_shared::header::{INSPECT, MIN_POSITION};
use freshet_shared::position::Position;
use freshet_shared::read::{Load, Tier};
use freshet_shared::tag::TagSet;
use freshet_shared::view::View;
use wasm_bindgen::JsValue;

use super::body::Body;
use super::entry::{Entry, Upstream};
use super::isolate::Note;
use super::js::{self, AbortController, Blob, Fetch, Headers, Response};
use super::lookup::Lookup;
use super::visit::Visit;
use super::{cache_api, lagging, pass, reply, tracing};
use crate::policy::forwarding::{CONDITIONS, Outgoing, REROUTING};
use crate::policy::storage::{Exchange, NotStored, Terms, is_outage};
use crate::policy::tags;

/// Why a fill has no entry for those who joined it.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Failure {
    #[error("the origin could not be reached, or broke off its answer")]
    Unreachable,
    #[error("the origin did not answer in time")]
    TimedOut,
    #[error("the origin answered {0}")]
    Status(u16),
    #[error("the origin's answer was for another reader")]
    NotShared,
}

impl Failure {
    pub fn status(self) -> u16 {
        match self {
            Self::Unreachable | Self::NotShared => 502,
            Self::TimedOut => 504,
            Self::Status(status) => status,
        }
    }
}

/// Whether each reader has to ask the origin for itself, as with `no-cache`.
pub fn must_revalidate(entry: &Entry) -> bool {
    let lifetime = entry.head.validity.lifetime;
    lifetime.ttl.is_zero() && lifetime.stale_while_revalidate.is_zero()
}

pub async fn from_origin(lookup: &Lookup, load: Load<Entry>) -> Result<Entry, Failure> {
    let (abort, limit) = (AbortController::new(), lookup.visit.isolate.settings.origin_timeout);
    let Some(result) = js::within(limit, fetch_and_store(lookup, load, &abort.signal())).await
    else {
        abort.abort();
        return Err(Failure::TimedOut);
    };
    result
}

async fn fetch_and_store(
    lookup: &Lookup,
    Load { stamp, expired, .. }: Load<Entry>,
    signal: &JsValue,
) -> Result<Entry, Failure> {
    let (visit, sent) = (&*lookup.visit, js::now());
    let validators = expired.as_ref().map(validators).unwrap_or_default();
    // Where answers have not been storable, the client's own conditions are the useful ones.
    let keeps_conditions = lookup.is_alone && validators.is_empty() && lookup.handover.is_some();
    let headers = headers_for_origin(visit, stamp.position, keeps_conditions);
    validators.iter().for_each(|(name, value)| headers.set(name, value));
    let response = get(visit, &headers, signal).await?;
    let mut exchange = Exchange {
        status: response.status(),
        fields: response.headers().to_fields(),
        sent,
        received: js::now(),
    };
    exchange.fields.drop_hop_by_hop();
    let mut body = Body::Unread(response);
    if let Some(expired) =
        expired.as_ref().filter(|_| exchange.status == 304 && !validators.is_empty())
    {
        exchange = Exchange {
            status: expired.head.status,
            fields: exchange.fields.refreshing(&expired.head.headers),
            ..exchange
        };
        body = Body::Read(expired.body.clone());
    }

    let (blob, mut terms, tags) = match admit(lookup, &exchange, &mut body).await? {
        Ok(admitted) => admitted,
        Err(why) => return Err(refuse(lookup, &exchange, body, why).await),
    };
    let settles_at =
        lagging::unsettled_until(lookup, &tags, sent).filter(|_| !exchange.is_from_freshet());
    if let Some(settles_at) = settles_at {
        // The answer may be the whole lag behind already, which leaves it only `max_lag` to live.
        terms.end_at(settles_at.min(sent + lookup.view(View::max_lag)));
    }
    let upstream = Upstream::of(&exchange.fields, settles_at.is_some());
    let entry = Entry::new(exchange.into_head(terms, tags, stamp, blob.size()), blob, upstream);
    visit.isolate.set_note(
        &lookup.crowd,
        must_revalidate(&entry).then_some(Note::Alone),
        js::now(),
    );
    match settles_at {
        None => cache_api::put(visit, &lookup.key, &entry),
        Some(settles_at) => {
            // A soft-purged entry there would come back when this one ends.
            if expired.is_none() {
                let (visit, key) = (Rc::clone(&lookup.visit), lookup.key.clone());
                let _ = lookup
                    .visit
                    .in_background(async move { cache_api::delete(&visit, &key).await });
            }
            lagging::refill_at(lookup, settles_at);
        }
    }
    Ok(entry)
}

pub fn headers_for_origin(visit: &Visit, need: Position, keeps_conditions: bool) -> Headers {
    let conditions: &[&str] = if keeps_conditions { &[] } else { &CONDITIONS };
    let unwanted = [&REROUTING, conditions, &[MIN_POSITION, INSPECT, "content-length"]].concat();
    let headers = visit.forwarded_headers(&unwanted, &["cookie", "accept-encoding"]);
    if need.is_known() {
        headers.set(MIN_POSITION, &need.to_string());
    }
    headers
}

pub async fn get(visit: &Visit, headers: &Headers, signal: &JsValue) -> Result<Response, Failure> {
    let url = format!("{}{}", visit.isolate.settings.origin_url, visit.target().path_and_query());
    let fetch = Fetch { method: "GET", url: &url, headers, body: &JsValue::NULL };
    fetch.send(signal).await.map_err(|error| unreachable(visit, &error))
}

fn unreachable(visit: &Visit, error: &JsValue) -> Failure {
    tracing::fetch_failed(visit, error);
    Failure::Unreachable
}

fn validators(entry: &Entry) -> Vec<(&'static str, &str)> {
    let condition = |(condition, validator)| Some((condition, entry.head.header(validator)?));
    [("if-none-match", "etag"), ("if-modified-since", "last-modified")]
        .into_iter()
        .filter_map(condition)
        .collect()
}

/// Decides on the head, and reads the body only if that allows it.
async fn admit(
    lookup: &Lookup,
    exchange: &Exchange,
    body: &mut Body,
) -> Result<Result<(Blob, Terms, TagSet), NotStored>, Failure> {
    let (visit, target) = (&*lookup.visit, lookup.visit.target());
    let would_replace_fallback = || {
        lookup
            .remembered()
            .is_some_and(|entry| !entry.head.validity.lifetime.stale_if_error.is_zero())
    };
    let terms = match exchange.terms(visit, target.plan.lifetimes) {
        Ok(_) if is_outage(exchange.status) && would_replace_fallback() => {
            return Ok(Err(NotStored::Status));
        }
        Ok(terms) => terms,
        Err(why) => return Ok(Err(why)),
    };
    let length = exchange.fields.get("content-length").and_then(|length| length.parse().ok());
    let blob = match body
        .read(length, visit.isolate.settings.max_body_bytes)
        .await
        .map_err(|error| unreachable(visit, &error))?
    {
        Ok(blob) => blob,
        Err(why) => return Ok(Err(why)),
    };
    let text = tagged_text(visit, &blob).await?;
    Ok(tags::of_response(exchange, target, text.as_deref()).map(|tags| (blob, terms, tags)))
}

/// The body as text, if the route's rules take tags from it.
pub async fn tagged_text(visit: &Visit, body: &Blob) -> Result<Option<String>, Failure> {
    if !visit.target().plan.reads_body() {
        return Ok(None);
    }
    Ok(Some(body.text().await.map_err(|error| unreachable(visit, &error))?.into()))
}

/// Leaves a response that cannot be stored for the one reader who asked for it.
async fn refuse(lookup: &Lookup, exchange: &Exchange, body: Body, why: NotStored) -> Failure {
    let (visit, status) = (&*lookup.visit, exchange.status);
    let is_stream = matches!(why, NotStored::Stream | NotStored::TooLarge);
    if !is_outage(status) {
        visit.isolate.set_note(
            &lookup.crowd,
            Some(if is_stream { Note::Stream(why.token()) } else { Note::Alone }),
            js::now(),
        );
        // What was stored before is no longer what the origin says, unless this was about the client.
        let is_about_the_resource = status < 300 || matches!(status, 404 | 410);
        if is_about_the_resource && !visit.has_credentials() && visit.isolate.forget(&lookup.key) {
            cache_api::delete(visit, &lookup.key).await;
        }
    }

    let headers = Headers::from_pairs(
        exchange.fields.0.iter().map(|(name, value)| (name.as_str(), value.as_str())),
    );
    let body = if reply::has_no_body(status) { JsValue::NULL } else { body.into_js() };
    let response = pass::relay(&body, status, &headers, "uri-miss", why.token());
    // A client who wants part of a large body is better served by asking again with its range.
    match lookup
        .handover
        .as_ref()
        .filter(|_| !(is_stream && !lookup.is_alone && visit.headers.has("range")))
    {
        Some(handover) => handover.set(Some(response)),
        None => js::discard(response.body()),
    }
    if is_outage(status) { Failure::Status(status) } else { Failure::NotShared }
}
