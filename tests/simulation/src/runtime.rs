//! An executor in virtual time.
//!
//! It is not a library's because tasks here belong to a [`Host`] that can freeze or crash, and
//! because a whole run must take less than a millisecond. There is one queue, ordered by time, and
//! no wakers: a future that must wait books its own task's next turn.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use freshet_checker::Time;

/// A process. Its tasks stop and end together.
#[derive(Default)]
pub struct Host {
    frozen_until: Cell<Time>,
    has_crashed: Cell<bool>,
}

#[derive(Clone, Copy, Default)]
pub struct TaskId(usize);

struct Task {
    host: Rc<Host>,
    future: Pin<Box<dyn Future<Output = ()>>>,
}

#[derive(Default)]
struct Runtime {
    now: Time,
    running: TaskId,
    /// `None` once a task has ended, and while it runs.
    tasks: Vec<Option<Task>>,
    turns: BinaryHeap<Reverse<Turn>>,
}

/// Nanoseconds above, the task below. Ordering turns is much of a run's cost, and one integer
/// compares without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn(u128);

impl Turn {
    fn new(time: Time, task: TaskId) -> Self {
        Self(time.as_nanos() << 64 | task.0 as u128)
    }

    fn split(self) -> (Time, TaskId) {
        (Time::from_nanos((self.0 >> 64) as u64), TaskId(self.0 as u64 as usize))
    }
}

thread_local! {
    static RUNTIME: RefCell<Runtime> = RefCell::default();
}

impl Host {
    pub fn spawn(self: &Rc<Self>, future: impl Future<Output = ()> + 'static) {
        self.spawn_after(Duration::ZERO, future);
    }

    pub fn spawn_after(
        self: &Rc<Self>,
        delay: Duration,
        future: impl Future<Output = ()> + 'static,
    ) {
        let task = Task { host: Rc::clone(self), future: Box::pin(future) };
        RUNTIME.with_borrow_mut(|runtime| {
            runtime
                .turns
                .push(Reverse(Turn::new(runtime.now + delay, TaskId(runtime.tasks.len()))));
            runtime.tasks.push(Some(task));
        });
    }

    pub fn freeze(&self, span: Duration) {
        self.frozen_until.set(now() + span);
    }

    pub fn is_frozen(&self) -> bool {
        now() < self.frozen_until.get()
    }

    pub fn crash(&self) {
        self.has_crashed.set(true);
    }
}

impl TaskId {
    pub fn running() -> Self {
        RUNTIME.with_borrow(|runtime| runtime.running)
    }

    /// A turn cannot be called off, so every future must bear being polled for nothing.
    pub fn wake_at(self, time: Time) {
        RUNTIME.with_borrow_mut(|runtime| runtime.turns.push(Reverse(Turn::new(time, self))));
    }
}

pub fn now() -> Time {
    RUNTIME.with_borrow(|runtime| runtime.now)
}

pub async fn sleep(span: Duration) {
    wait_until(now() + span, || None::<()>).await;
}

/// Calls `look` at each of this task's turns, until it finds something or the deadline comes.
pub async fn wait_until<T>(deadline: Time, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let mut is_booked = false;
    poll_fn(|_| {
        let found = look();
        if found.is_some() || deadline <= now() {
            return Poll::Ready(found);
        }
        if !std::mem::replace(&mut is_booked, true) {
            TaskId::running().wake_at(deadline);
        }
        Poll::Pending
    })
    .await
}

/// Runs what has been spawned on this thread, then drops it and sets the time back to zero.
pub fn run_for(span: Duration) {
    let mut context = Context::from_waker(Waker::noop());
    while let Some((id, mut task)) = RUNTIME.with_borrow_mut(|runtime| runtime.next_turn(span)) {
        if task.host.has_crashed.get() {
            continue;
        }
        if task.host.is_frozen() {
            id.wake_at(task.host.frozen_until.get());
        } else if task.future.as_mut().poll(&mut context).is_ready() {
            continue;
        }
        RUNTIME.with_borrow_mut(|runtime| runtime.tasks[id.0] = Some(task));
    }
    drop(RUNTIME.take());
}

impl Runtime {
    fn next_turn(&mut self, end: Time) -> Option<(TaskId, Task)> {
        loop {
            let (time, id) =
                self.turns.pop().map(|turn| turn.0.split()).filter(|(time, _)| *time <= end)?;
            if let Some(task) = self.tasks[id.0].take() {
                (self.now, self.running) = (time, id);
                return Some((id, task));
            }
        }
    }
}
