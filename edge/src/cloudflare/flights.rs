//! One piece of work per key at a time, shared between requests through a JS promise.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;
use std::time::Duration;

use freshet_shared::time::Moment;
use js_sys::Promise;
use wasm_bindgen_futures::JsFuture;
use worker::worker_sys::Context;

use super::js;

/// Above this many flights, those that died with their request are swept out.
const SWEEP_ABOVE: usize = 1024;

#[derive(Clone)]
pub struct Flight<T> {
    pub began: Moment,
    /// A cancelled request's futures are never dropped, so this is how its flight ends.
    pub deadline: Moment,
    done: Promise,
    landing: Rc<OnceCell<T>>,
}

impl<T: Clone + 'static> Flight<T> {
    /// Starts work that nobody else can join.
    pub fn alone(
        context: &Context,
        limit: Duration,
        work: impl Future<Output = T> + 'static,
    ) -> Self {
        let (began, landing) = (js::now(), Rc::new(OnceCell::new()));
        let landed = Rc::clone(&landing);
        let done = js::in_background(context, async move { drop(landed.set(work.await)) });
        Self { began, deadline: began + limit, done, landing }
    }

    /// `None` if it has not landed by then.
    pub async fn landing_by(self, deadline: Moment) -> Option<T> {
        let _ = js::within(deadline.since(js::now()), JsFuture::from(self.done)).await;
        self.landing.get().cloned()
    }
}

pub struct Flights<K, T>(Rc<RefCell<HashMap<K, Flight<T>>>>);

impl<K, T> Default for Flights<K, T> {
    fn default() -> Self {
        Self(Rc::default())
    }
}

impl<K: Clone + Eq + Hash + 'static, T: Clone + 'static> Flights<K, T> {
    /// The key's running flight or else, with `true`, a new one.
    pub fn board<F>(
        &self,
        key: &K,
        context: &Context,
        limit: Duration,
        work: impl FnOnce() -> F,
    ) -> (Flight<T>, bool)
    where
        F: Future<Output = T> + 'static,
    {
        let now = js::now();
        if let Some(flight) = self.0.borrow().get(key).filter(|flight| now < flight.deadline) {
            return (flight.clone(), false);
        }
        let (running, own_key, work) = (Rc::clone(&self.0), key.clone(), work());
        let flight = Flight::alone(context, limit, async move {
            let landing = work.await;
            let mut running = running.borrow_mut();
            // A flight that overran may have been replaced.
            if running.get(&own_key).is_some_and(|flight| flight.began <= now) {
                running.remove(&own_key);
            }
            landing
        });
        let mut running = self.0.borrow_mut();
        if running.len() > SWEEP_ABOVE && running.len().is_power_of_two() {
            running.retain(|_, flight| now < flight.deadline);
        }
        running.insert(key.clone(), Flight { began: now, ..flight.clone() });
        (flight, true)
    }
}
