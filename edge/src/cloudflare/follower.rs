//! The isolate's view of the log, and the sources that keep it current.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use freshet_shared::feed::{Check, Feed, Poll, Vouched};
use freshet_shared::freshness::Validity;
use freshet_shared::position::Position;
use freshet_shared::time::Moment;
use freshet_shared::view::View;
use wasm_bindgen::{JsCast, JsValue};
use worker::console_warn;
use worker::worker_sys::Context;

use super::flights::Flights;
use super::isolate::Isolate;
use super::log_client::LogClient;
use super::relay_client::{self, RelayClient};
use super::visit::Visit;
use super::{cache_api, js};
use crate::policy::following::need::Need;
use crate::policy::following::question::{Answer, Question};
use crate::policy::following::segment::Segment;
use crate::policy::following::{self, Sources};
use crate::policy::pace::CATCH_UP_LIMIT;
use crate::policy::settings::Settings;
use crate::policy::settling::Settling;

/// A Cache API slower than this is no nearer than the relay.
const SEGMENT_TIMEOUT: Duration = Duration::from_millis(100);
/// Too old to use long before then, but its purges can still lengthen the next one.
const SEGMENT_SECONDS: u64 = 60;

pub struct Follower {
    pub settling: RefCell<Settling>,
    pub log: LogClient,
    relays: Option<RelayClient>,
    following: following::Follower,
    catch_ups: Flights<(), bool>,
}

impl Follower {
    pub fn new(settings: &Settings, env: &JsValue) -> Self {
        let id = (js_sys::Math::random() * f64::from(u32::MAX)) as u32;
        let view = View::new(settings.view_tags).with_max_lag(settings.max_lag);
        Self {
            settling: RefCell::new(Settling::new(settings.origin_lag)),
            log: LogClient::new(settings),
            relays: RelayClient::new(settings, env, id),
            following: following::Follower::new(view, id, settings.clock_margin),
            catch_ups: Flights::default(),
        }
    }
}

impl Deref for Follower {
    type Target = following::Follower;

    fn deref(&self) -> &Self::Target {
        &self.following
    }
}

/// Starts a poll behind this read, if one is due.
pub fn on_read(visit: &Visit, now: Moment) {
    if let Some(poll) = visit.isolate.follower.on_read(now) {
        let errand = Errand::of(visit);
        let _ = visit
            .in_background(async move { errand.isolate.follower.keep_up(&errand, poll).await });
    }
}

/// Unless told to `insist`, gives up at once on a log that has just failed.
pub async fn catch_up(visit: &Visit, wanted: Option<Position>, insist: bool) -> bool {
    let follower = &visit.isolate.follower;
    if !insist && follower.is_in_outage(js::now()) {
        return false;
    }
    follower.require(Need::of(wanted));
    let (flight, _) = follower.catch_ups.board(&(), &visit.context, CATCH_UP_LIMIT, || {
        let errand = Errand::of(visit);
        async move { errand.isolate.follower.catch_up(&errand).await }
    });
    let deadline = flight.deadline;
    flight.landing_by(deadline).await == Some(true)
}

pub async fn check(visit: &Visit, entry: &Validity) -> Option<Position> {
    visit.isolate.follower.check(&Errand::of(visit), entry).await
}

/// What the follower borrows from the request that it rides on.
#[derive(Clone)]
struct Errand {
    isolate: Rc<Isolate>,
    context: Rc<Context>,
    segment_url: String,
    location_hint: Option<&'static str>,
}

impl Errand {
    fn of(visit: &Visit) -> Self {
        Self {
            isolate: Rc::clone(&visit.isolate),
            context: Rc::new(JsValue::clone(&visit.context).unchecked_into()),
            segment_url: cache_api::url(visit, &visit.isolate.settings.log_name()),
            location_hint: relay_client::location_hint(&visit.request),
        }
    }
}

impl Sources for Errand {
    fn now(&self) -> Moment {
        js::now()
    }

    async fn sleep(&self, time: Duration) {
        js::sleep(time).await;
    }

    async fn shared_segment(&self) -> Option<Rc<Segment>> {
        let text = async { cache_api::fetch(&self.segment_url).await?.text().await.ok() };
        Segment::from_json(&String::from(js::within(SEGMENT_TIMEOUT, text).await??)).map(Rc::new)
    }

    fn share(&self, segment: Segment) {
        let Ok(json) = serde_json::to_string(&segment) else { return };
        let url = self.segment_url.clone();
        let _ = js::in_background(&self.context, async move {
            cache_api::store(&url, &json.into(), SEGMENT_SECONDS).await;
        });
    }

    fn start_report(&self) {
        let errand = self.clone();
        let _ = js::in_background(&self.context, async move {
            errand.isolate.follower.report(&errand).await;
        });
    }

    async fn ask_relay(&self, question: Question, limit: Duration) -> Option<Answer> {
        let relays = self.isolate.follower.relays.as_ref()?;
        // Never put back: a relay that fails to answer may still pass them on.
        let counts = self.isolate.counts.take();
        let answer = relays.ask(self.location_hint, &question, &counts, limit).await;
        answer.inspect_err(|why| console_warn!("freshet: going around the relay: {why}")).ok()
    }

    async fn poll_origin(&self, poll: Poll) -> Option<Feed> {
        let follower = &self.isolate.follower;
        let warn = |why: &String| {
            if !follower.is_in_outage(js::now()) {
                console_warn!("freshet: cannot follow the purge log, so entries go unused: {why}");
            }
        };
        follower.log.poll(poll, &self.isolate.counts).await.inspect_err(warn).ok()
    }

    async fn check_at_origin(&self, check: Check) -> Option<Vouched> {
        self.isolate.follower.log.check(&check).await
    }

    fn on_position(&self, position: Position) {
        self.isolate.follower.settling.borrow_mut().on_position(position, js::now());
    }
}
