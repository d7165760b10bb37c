//! The Durable Object that a relay runs in. It uses no storage.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::time::Duration;

use freshet_shared::counts::Counts;
use freshet_shared::feed::{Feed, Poll};
use freshet_shared::header::COUNTS;
use freshet_shared::time::Moment;
use freshet_shared::view::View;
use js_sys::{Function, JSON, Promise};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use worker::worker_sys::{Context, web_sys};
use worker::{DurableObject, Env, State, console_warn, durable_object};

use super::flights::Flights;
use super::log_client::LogClient;
use super::{js, relay_client};
use crate::policy::following::relay::{self, Host};
use crate::policy::pace::CATCH_UP_LIMIT;
use crate::policy::settings::Settings;

/// About 3 MB. Several relays may share one isolate's memory.
const MIN_VIEW_TAGS: usize = 131_072;

thread_local! {
    /// By object. An evicted object is dropped only when JS collects it, which may be never, so
    /// its memory is held here, where its successor frees it.
    static RUNNING: RefCell<HashMap<String, Rc<Running>>> = RefCell::default();
}

#[durable_object(fetch)]
pub struct Relay {
    running: Weak<Running>,
}

impl DurableObject for Relay {
    fn new(state: State, env: Env) -> Self {
        let variables = JSON::stringify(&env.into()).map(String::from).unwrap_or_default();
        let Ok(settings) =
            Settings::from_json(serde_json::from_str(&variables).unwrap_or_default())
        else {
            return Self { running: Weak::new() };
        };
        let id = state.id().to_string();
        let view = View::new(settings.view_tags.max(MIN_VIEW_TAGS)).with_max_lag(settings.max_lag);
        let running = Rc::new(Running {
            relay: relay::Relay::new(view, settings.relay_awake),
            log: LogClient::new(&settings),
            url: relay_client::url(&settings.log_name()),
            // An object's state has the same `waitUntil` as a request's context.
            context: state._inner().unchecked_into(),
            catch_ups: Flights::default(),
            held_polls: RefCell::default(),
            counts: RefCell::default(),
        });
        RUNNING.with_borrow_mut(|all| all.insert(id, Rc::clone(&running)));
        Self { running: Rc::downgrade(&running) }
    }

    async fn fetch(&self, request: worker::Request) -> worker::Result<worker::Response> {
        let (status, body) = match self.answer(request.inner().unchecked_ref()).await {
            Ok(json) => (200, json),
            Err(why) => (503, why.to_owned()),
        };
        let init = js::object(&[("status", &status.into())]);
        Ok(js::Response::new(&body.into(), &init)?.unchecked_into::<web_sys::Response>().into())
    }
}

impl Relay {
    async fn answer(&self, request: &js::Request) -> Result<String, &'static str> {
        let running = self.running.upgrade().ok_or("it is misconfigured")?;
        // During a deployment, an isolate and its relay can have different variables.
        if request.url() != running.url {
            return Err("it follows another log");
        }
        if let Some(counts) = request.headers().get(COUNTS).and_then(|text| text.parse().ok()) {
            running.counts.borrow_mut().add(&counts);
        }
        let json = String::from(request.text().await.map_err(|_| "the question was cut short")?);
        let question = serde_json::from_str(&json).map_err(|_| "it cannot read the question")?;
        let answer = running.relay.answer(&running, question).await;
        answer.and_then(|it| serde_json::to_string(&it).ok()).ok_or("it cannot reach the log")
    }
}

struct Running {
    relay: relay::Relay,
    log: LogClient,
    /// Where the isolates of this log send their questions.
    url: String,
    context: Context,
    catch_ups: Flights<(), bool>,
    /// Each resolves the promise that one held poll waits for.
    held_polls: RefCell<Vec<Function>>,
    /// The isolates' counts, until the next poll takes them to the origin.
    counts: RefCell<Counts>,
}

impl Host for Rc<Running> {
    fn now(&self) -> Moment {
        js::now()
    }

    async fn sleep(&self, time: Duration) {
        js::sleep(time).await;
    }

    async fn poll_origin(&self, poll: Poll) -> Option<Feed> {
        let feed = self.log.poll(poll, &self.counts).await;
        feed.inspect_err(|why| console_warn!("freshet: a relay cannot follow the log: {why}")).ok()
    }

    fn start_following(&self) {
        let host = Rc::clone(self);
        let _ = js::in_background(&self.context, async move { host.relay.follow(&host).await });
    }

    async fn start_poll(&self, poll: Poll, patience: Duration) {
        let host = Rc::clone(self);
        let done = js::in_background(&self.context, async move {
            host.relay.poll(&host, poll).await;
        });
        js::within(patience, JsFuture::from(done)).await;
    }

    async fn join_catch_up(&self) -> (bool, bool) {
        let host = Rc::clone(self);
        let catch_up = || async move { host.relay.catch_up(&host).await };
        let (flight, led) = self.catch_ups.board(&(), &self.context, CATCH_UP_LIMIT, catch_up);
        let deadline = flight.deadline;
        (flight.landing_by(deadline).await == Some(true), led)
    }

    fn announce_feed(&self) {
        for resolve in self.held_polls.take() {
            let _ = resolve.call0(&JsValue::UNDEFINED);
        }
    }

    async fn wait_for_feed(&self, patience: Duration) {
        let announced = Promise::new(&mut |resolve, _| self.held_polls.borrow_mut().push(resolve));
        js::within(patience, JsFuture::from(announced)).await;
    }
}
