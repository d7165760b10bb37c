//! An entry in isolate memory: its head in Rust, and its body and headers in JS, ready to send.

use std::cell::{Cell, OnceCell};
use std::ops::Deref;
use std::rc::Rc;

use freshet_shared::cache_status::{EDGE, Outcome};
use freshet_shared::freshness::Validity;
use freshet_shared::header::{CACHE_STATUS, SERVER_TIMING};
use freshet_shared::record::Head;
use freshet_shared::time::Moment;
use wasm_bindgen::JsValue;

use super::js::{self, Blob, Headers};
use crate::policy::fields::{FOR_THE_EDGE, Fields};

pub struct Stored {
    pub head: Head,
    pub body: Blob,
    pub upstream: Upstream,
    prepared: OnceCell<Prepared>,
}

/// What is known of the origin's part in the fill that fetched an entry.
#[derive(Default)]
pub struct Upstream {
    status: Option<String>,
    pub timing: Option<String>,
    /// Whether it was asked within `ORIGIN_LAG` of a purge.
    pub may_be_behind: bool,
}

impl Upstream {
    pub fn of(fields: &Fields, may_be_behind: bool) -> Self {
        let field = |name| fields.get(name).map(str::to_owned);
        Self { status: field(CACHE_STATUS), timing: field(SERVER_TIMING), may_be_behind }
    }
}

/// `new Response` copies what it is given, so one of these serves every request.
pub struct Prepared {
    pub headers: Headers,
    pub init: JsValue,
    /// The age in seconds and the outcome that `headers` now shows.
    shows: Cell<Option<(u64, Outcome)>>,
}

#[derive(Clone)]
pub struct Entry(Rc<Stored>);

impl Entry {
    pub fn new(head: Head, body: Blob, upstream: Upstream) -> Self {
        Self(Rc::new(Stored { head, body, upstream, prepared: OnceCell::new() }))
    }

    /// The headers for this moment. They are touched at most once a second while the entry is hit.
    pub fn prepared(&self, outcome: Outcome, now: Moment) -> &Prepared {
        let prepared = self.prepared.get_or_init(|| {
            let pairs =
                self.head.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
            let headers =
                Headers::from_pairs(pairs.filter(|(name, _)| !FOR_THE_EDGE.contains(name)));
            Prepared {
                init: js::response_init(self.head.status, &headers),
                headers,
                shows: Cell::new(None),
            }
        });
        let validity = &self.head.validity;
        let age = now.since(validity.born_at).as_secs();
        if prepared.shows.replace(Some((age, outcome))) != Some((age, outcome)) {
            let member = EDGE.served(outcome, validity.expires_at(), now);
            match (&self.upstream.status, outcome) {
                (Some(upstream), Outcome::Forwarded { .. }) => {
                    prepared.headers.set(CACHE_STATUS, &format!("{upstream}, {member}"))
                }
                _ => prepared.headers.set(CACHE_STATUS, &member),
            }
            prepared.headers.set("age", &age.to_string());
        }
        prepared
    }
}

impl Deref for Entry {
    type Target = Stored;

    fn deref(&self) -> &Stored {
        &self.0
    }
}

impl freshet_shared::read::Entry for Entry {
    fn validity(&self) -> &Validity {
        &self.head.validity
    }
}
