//! A GET or HEAD that may use the cache.

use std::rc::Rc;

use freshet_shared::cache_status::{Outcome, Place};
use freshet_shared::counts::Ending;
use freshet_shared::header::{INSPECT, SERVER_TIMING};
use freshet_shared::read::{Read, Refusal, Served};

use super::entry::Entry;
use super::fill::Failure;
use super::isolate::Note;
use super::js::{self, Response};
use super::lookup::Lookup;
use super::visit::Visit;
use super::{audit, lagging, pass, reply};
use crate::policy::forwarding::{Fit, Outgoing};

/// One try may only find out which variant to ask for.
const SHARED_TRIES: usize = 2;

/// How a read through the cache ended.
enum Found {
    Entry(Served<Entry>),
    Response(Ending, Response),
    /// The cache is no use to this read, for this reason.
    Nothing(&'static str),
}

/// The answer from memory, if it needs no waiting.
pub fn hit(visit: &Rc<Visit>, read: Read) -> Option<Response> {
    if read.presented.is_some() && !visit.isolate.settings.origin_lag.is_zero() {
        return None;
    }
    let first = visit.isolate.remembered(&visit.target().key)?;
    let entry = match visit.fit(&first.head) {
        Fit::Yes => first,
        Fit::OtherVariant => visit
            .isolate
            .remembered(&visit.variant_key(&first.head))
            .filter(|entry| visit.fit(&entry.head) == Fit::Yes)?,
        Fit::NotShared => return None,
    };
    let is_hit = read.is_hit(&visit.isolate.follower.view.borrow(), &entry.head.validity);
    if !is_hit || visit.headers.has(INSPECT) {
        return None;
    }
    visit.count(Ending::Memory, read.started);
    audit::consider(visit, &entry);
    Some(reply::from_entry(visit, &entry, Outcome::Hit(Place::Memory), read.started))
}

pub async fn read(visit: &Rc<Visit>, read: Read) -> Response {
    let (ending, response) = match find(visit, read).await {
        Found::Entry(served) => (served.outcome.into(), answer(visit, served).await),
        Found::Response(ending, response) => (ending, response),
        Found::Nothing(why) => (Ending::Bypass, pass::read(visit, why).await),
    };
    visit.count(ending, js::now());
    response
}

/// Reads through the cache behind an answer that goes around it, so that there are hits to audit.
pub fn shadow(visit: &Rc<Visit>, read: Read) {
    let shadow = Rc::clone(visit);
    let _ = visit.in_background(async move {
        if let Found::Response(_, unused) = find(&shadow, read).await {
            js::discard(unused.body());
        }
    });
}

async fn answer(visit: &Visit, Served { entry, outcome }: Served<Entry>) -> Response {
    let response = reply::from_entry(visit, &entry, outcome, js::now());
    if let (Outcome::Forwarded { .. }, Some(timing)) = (outcome, &entry.upstream.timing) {
        response.headers().set(SERVER_TIMING, timing);
    }
    if visit.headers.has(INSPECT) {
        reply::describe(visit, &entry, &response).await;
    }
    response
}

async fn find(visit: &Rc<Visit>, mut read: Read) -> Found {
    let settled_at = lagging::wait_for(visit, read.presented).await;
    if settled_at.is_some() {
        read.started = js::now();
    }
    let mut tries = 0;
    loop {
        let first = visit.isolate.remembered(&visit.target().key);
        let key = match first.map(|first| (visit.fit(&first.head), first)) {
            None | Some((Fit::Yes, _)) => visit.target().key.clone(),
            Some((Fit::OtherVariant, first)) => visit.variant_key(&first.head),
            Some((Fit::NotShared, _)) => return Found::Nothing("credentials"),
        };
        let mut lookup =
            Lookup { presented: read.presented, settled_at, ..Lookup::new(visit, key) };
        match visit.isolate.note(&lookup.crowd, read.started) {
            Some(Note::Stream(why)) => return Found::Nothing(why),
            note => lookup.is_alone = note.is_some() || tries >= SHARED_TRIES,
        }

        let result = read.through(&lookup).await;
        let own_response = lookup.handover.and_then(|handover| handover.take());
        return match (result, own_response) {
            (Ok(served), unused) => {
                js::discard(unused.and_then(|response| response.body()));
                if matches!(served.outcome, Outcome::Hit(_)) {
                    audit::consider(visit, &served.entry);
                }
                Found::Entry(served)
            }
            (Err(Refusal::Failed(Failure::NotShared)), Some(response)) => {
                Found::Response(Ending::Bypass, response)
            }
            (Err(_), Some(response)) => Found::Response(Ending::Error, response),
            (Err(Refusal::Failed(Failure::NotShared)), None) if !lookup.is_alone => {
                tries += 1;
                continue;
            }
            (Err(Refusal::Failed(failure)), None) if read.presented.is_none() => {
                Found::Response(Ending::Error, reply::problem(failure.status(), failure))
            }
            (Err(refusal), None) => Found::Response(Ending::Error, reply::problem(503, refusal)),
        };
    }
}
