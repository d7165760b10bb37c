//! How tasks wait for each other.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use freshet_checker::Time;

use crate::runtime::{self, Host, TaskId, now};

/// A condition variable.
#[derive(Default)]
pub struct Signal(RefCell<Vec<TaskId>>);

impl Signal {
    pub fn notify(&self) {
        self.0.borrow_mut().drain(..).for_each(|task| task.wake_at(now()));
    }

    /// Waits for a notification or the deadline, and may end early for neither.
    pub async fn next(&self, deadline: Time) {
        let mut has_waited = false;
        self.wait(deadline, || std::mem::replace(&mut has_waited, true).then_some(())).await;
    }

    /// What `look` finds now or after a notification, unless the deadline comes first.
    pub async fn wait<T>(&self, deadline: Time, mut look: impl FnMut() -> Option<T>) -> Option<T> {
        let look_or_enlist = || {
            let found = look();
            if found.is_none() && now() < deadline {
                self.0.borrow_mut().push(TaskId::running());
            }
            found
        };
        runtime::wait_until(deadline, look_or_enlist).await
    }
}

/// Work in a task of its own, whose result any number of others may wait for.
pub struct Flight<T> {
    pub began: Time,
    pub deadline: Time,
    landing: OnceCell<T>,
    landed: Signal,
}

impl<T: Clone> Flight<T> {
    pub async fn landing_by(&self, deadline: Time) -> Option<T> {
        self.landed.wait(deadline, || self.landing.get().cloned()).await
    }
}

/// Room for one flight at a time.
pub struct Gate<T>(Cell<Option<Rc<Flight<T>>>>);

impl<T> Default for Gate<T> {
    fn default() -> Self {
        Self(Cell::new(None))
    }
}

impl<T: 'static> Gate<T> {
    /// The running flight or else, with `true`, a new one. One that overruns `limit` is replaced,
    /// but runs on.
    pub fn board<F: Future<Output = T> + 'static>(
        &self,
        host: &Rc<Host>,
        limit: Duration,
        work: impl FnOnce() -> F,
    ) -> (Rc<Flight<T>>, bool) {
        let is_running =
            |flight: &Rc<Flight<T>>| flight.landing.get().is_none() && now() < flight.deadline;
        let running = self.0.take().filter(is_running);
        let led = running.is_none();
        let flight = running.unwrap_or_else(|| {
            let (began, landing, landed) = (now(), OnceCell::new(), Signal::default());
            let flight = Rc::new(Flight { began, deadline: began + limit, landing, landed });
            let (own, work) = (Rc::clone(&flight), work());
            host.spawn(async move {
                let _ = own.landing.set(work.await);
                own.landed.notify();
            });
            flight
        });
        self.0.set(Some(Rc::clone(&flight)));
        (flight, led)
    }
}
