//! Messages that are late or lost. Each has a delay of its own, so they also overtake each other.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use freshet_checker::Time;

use crate::random::{around, chance, up_to};
use crate::runtime::{Host, TaskId, now, sleep, wait_until};

#[derive(Clone, Copy)]
pub struct Link {
    pub latency: Duration,
    pub loss: f64,
    pub stalls: f64,
    pub longest_stall: Duration,
}

impl Link {
    /// How long one message takes, if it arrives.
    pub fn delay(self) -> Option<Duration> {
        let stall = if chance(self.stalls) { up_to(self.longest_stall) } else { Duration::ZERO };
        (!chance(self.loss)).then(|| around(self.latency) + stall)
    }

    /// A request to a server that answers in one step. `None` if it times out.
    pub async fn ask<T>(self, limit: Duration, answer: impl FnOnce() -> T) -> Option<T> {
        let deadline = now() + limit;
        self.cross(deadline).await?;
        let answer = answer();
        self.cross(deadline).await?;
        Some(answer)
    }

    /// A request that runs on the server's host, and so shares its fate.
    pub async fn call<T: 'static>(
        self,
        server: &Rc<Host>,
        limit: Duration,
        handler: impl Future<Output = T> + 'static,
    ) -> Option<T> {
        let (caller, inbox) = (TaskId::running(), Rc::new(Cell::new(None)));
        if let Some(there) = self.delay() {
            let inbox = Rc::clone(&inbox);
            server.spawn_after(there, async move {
                let answer = handler.await;
                if let Some(back) = self.delay() {
                    inbox.set(Some((now() + back, answer)));
                    caller.wake_at(now() + back);
                }
            });
        }
        let arrived = || match inbox.take() {
            Some((arrival, answer)) if arrival <= now() => Some(answer),
            on_its_way => {
                inbox.set(on_its_way);
                None
            }
        };
        wait_until(now() + limit, arrived).await
    }

    async fn cross(self, deadline: Time) -> Option<()> {
        let left = deadline.saturating_sub(now());
        let delay = self.delay().filter(|delay| *delay <= left);
        sleep(delay.unwrap_or(left)).await;
        delay.map(drop)
    }
}
