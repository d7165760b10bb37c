//! The isolate's view of the log, and the polls that keep it current.

use std::cell::RefCell;
use std::rc::Rc;

use freshet_shared::feed::Poll;
use freshet_shared::time::Moment;
use freshet_shared::view::View;
use worker::console_warn;

use super::flights::Flights;
use super::js;
use super::log_client::LogClient;
use super::visit::Visit;
use crate::policy::pace::{self, POLL_TIMEOUT, Pace};
use crate::policy::settings::Settings;
use crate::policy::settling::Settling;

/// About 800 KB, and more than the largest feed.
const VIEW_TAGS: usize = 32_768;

pub struct Follower {
    pub view: RefCell<View>,
    pub settling: RefCell<Settling>,
    pub log: LogClient,
    pace: RefCell<Pace>,
    catch_ups: Flights<(), bool>,
}

impl Follower {
    pub fn new(settings: &Settings) -> Self {
        Self {
            view: RefCell::new(View::new(VIEW_TAGS).with_max_lag(settings.max_lag)),
            settling: RefCell::new(Settling::new(settings.origin_lag)),
            log: LogClient::new(settings),
            pace: RefCell::default(),
            catch_ups: Flights::default(),
        }
    }

    async fn poll(&self, poll: Poll) -> bool {
        let sent = js::now();
        let answer = self.log.poll(poll).await;
        let received = js::now();
        match &answer {
            Ok(feed) => {
                let mut view = self.view.borrow_mut();
                view.apply(feed, sent, received);
                self.settling.borrow_mut().on_position(view.position(), received);
            }
            Err(why) if !self.pace.borrow().is_in_outage(received) => {
                console_warn!("freshet: cannot follow the purge log, so entries go unused: {why}");
            }
            Err(_) => {}
        }
        self.pace.borrow_mut().on_answer(answer.is_ok(), received);
        answer.is_ok()
    }
}

/// Starts a poll behind this read, if one is due.
pub fn on_read(visit: &Visit, now: Moment) {
    let follower = &visit.isolate.follower;
    follower.view.borrow_mut().notice_clock(now);
    let due = follower.pace.borrow_mut().on_read(&follower.view.borrow(), now);
    if let Some(poll) = due {
        let isolate = Rc::clone(&visit.isolate);
        let _ = visit.in_background(async move {
            isolate.follower.poll(poll).await;
            isolate.follower.pace.borrow_mut().on_background_poll_done();
        });
    }
}

pub async fn catch_up(visit: &Visit, insist: bool) -> bool {
    let follower = &visit.isolate.follower;
    if !insist && follower.pace.borrow().is_in_outage(js::now()) {
        return false;
    }
    let isolate = Rc::clone(&visit.isolate);
    let (flight, _) =
        follower.catch_ups.board(&(), &visit.context, POLL_TIMEOUT * 2, || async move {
            let turn = isolate.follower.pace.borrow_mut().book_catch_up(js::now());
            js::sleep(turn).await;
            let poll = pace::catch_up(&isolate.follower.view.borrow());
            isolate.follower.poll(poll).await
        });
    let deadline = flight.deadline;
    flight.landing_by(deadline).await == Some(true)
}
