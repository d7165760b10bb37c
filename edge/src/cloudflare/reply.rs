//! The responses that the edge makes itself.

use freshet_shared::cache_status::{EDGE, Outcome};
use freshet_shared::conditional::Conditions;
use freshet_shared::header::{CACHE_STATUS, STAMP, TAGS};
use freshet_shared::problem::{self, Problem};
use freshet_shared::tag::Tag;
use freshet_shared::time::Moment;
use wasm_bindgen::JsValue;

use super::entry::Entry;
use super::fill::tagged_text;
use super::js::{self, Headers, Response};
use super::visit::Visit;
use crate::policy::fields::Fields;
use crate::policy::forwarding::Outgoing;
use crate::policy::range::{Portion, portion};
use crate::policy::storage::modified_at;
use crate::policy::tags;

/// The answer to a GET or HEAD from an entry. For a HEAD the runtime drops the body itself.
pub fn from_entry(visit: &Visit, entry: &Entry, outcome: Outcome, now: Moment) -> Response {
    let (head, prepared) = (&entry.head, entry.prepared(outcome, now));
    let (if_none_match, if_modified_since) =
        (visit.received("if-none-match"), visit.received("if-modified-since"));
    let conditions = Conditions {
        if_none_match: if_none_match.as_deref(),
        if_modified_since: if_modified_since.as_deref(),
    };
    let is_conditional = if_none_match.is_some() || if_modified_since.is_some();
    if is_conditional
        && head.status < 300
        && conditions.is_not_modified(head.header("etag"), modified_at(head))
    {
        let headers = Headers::copy_of(&prepared.headers);
        ["content-type", "content-encoding", "content-language"]
            .into_iter()
            .for_each(|name| headers.delete(name));
        return build(&JsValue::NULL, &js::response_init(304, &headers));
    }

    let range = visit.received("range").filter(|_| visit.request.method() == "GET");
    match range.map_or(Portion::Whole, |range| {
        portion(head, &range, visit.received("if-range").as_deref())
    }) {
        Portion::Whole if has_no_body(head.status) => build(&JsValue::NULL, &prepared.init),
        Portion::Whole => build(&entry.body, &prepared.init),
        Portion::Part(part) => {
            let headers = Headers::copy_of(&prepared.headers);
            headers.set(
                "content-range",
                &format!("bytes {}-{}/{}", part.start, part.end - 1, head.body_bytes),
            );
            build(&entry.body.slice(part.start, part.end), &js::response_init(206, &headers))
        }
        Portion::Unsatisfiable => {
            let response = problem(416, "the range starts after the end of the body");
            response.headers().set("content-range", &format!("bytes */{}", head.body_bytes));
            response
        }
    }
}

/// Adds what `Freshet-Inspect` asks for. An entry holds only its tags' hashes, so they are derived
/// again.
pub async fn describe(visit: &Visit, entry: &Entry, response: &Response) {
    let text = tagged_text(visit, &entry.body).await.ok().flatten();
    let tags = tags::declared(&Fields(entry.head.headers.clone()), visit.target(), text.as_deref());
    let tags: Vec<_> = tags.iter().flatten().map(Tag::encoded).collect();
    response.headers().set(TAGS, &tags.join(" "));
    response.headers().set(STAMP, &entry.head.validity.stamp().to_string());
}

pub fn has_no_body(status: u16) -> bool {
    matches!(status, 204 | 205 | 304)
}

pub fn problem(status: u16, detail: impl ToString) -> Response {
    let (problem, member) = (Problem::new(status, detail), EDGE.passed("miss", "error"));
    let headers = Headers::from_pairs([
        ("content-type", problem::CONTENT_TYPE),
        ("cache-control", "no-store"),
        (CACHE_STATUS, &member),
    ]);
    if problem.is_temporary() {
        headers.set("retry-after", "1");
    }
    build(&problem.to_json().into(), &js::response_init(status, &headers))
}

pub fn build(body: &JsValue, init: &JsValue) -> Response {
    Response::new(body, init).unwrap_or_else(|_| Response::error())
}
