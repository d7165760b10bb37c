//! The edge as a tier of the shared read path.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use freshet_shared::cache_status::Place;
use freshet_shared::key::Key;
use freshet_shared::position::Position;
use freshet_shared::read::{self, Filled, Load, Tier, Want};
use freshet_shared::time::Moment;
use freshet_shared::view::{Purged, Stamp, View};

use super::entry::Entry;
use super::fill::{self, Failure};
use super::flights::Flight;
use super::js::{self, Response};
use super::visit::Visit;
use super::{cache_api, follower};
use crate::policy::forwarding::{Fit, Outgoing};

/// How long a reader who could be given a stale entry waits on an origin that seems to be down.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(1);
/// What a fill may take on top of the origin's own time.
const FILL_MARGIN: Duration = Duration::from_secs(4);

type Landing = Result<Filled<Entry>, Failure>;

#[derive(Clone)]
pub struct Lookup {
    pub visit: Rc<Visit>,
    pub key: Key,
    /// Names the readers who may wait for each other: those with credentials keep to themselves.
    pub crowd: Key,
    pub is_alone: bool,
    pub presented: Option<Position>,
    /// From when a lagging origin's answers have the write that is presented.
    pub settled_at: Option<Moment>,
    /// Where a fill leaves a response that only its own reader may have. `None` behind a hit.
    pub handover: Option<Rc<Cell<Option<Response>>>>,
}

impl Lookup {
    pub fn new(visit: &Rc<Visit>, key: Key) -> Self {
        let crowd = key.clone().with(visit.has_credentials());
        Self {
            visit: Rc::clone(visit),
            key,
            crowd,
            is_alone: false,
            presented: None,
            settled_at: None,
            handover: Some(Rc::default()),
        }
    }

    fn fits(&self, entry: &Entry) -> bool {
        let is_too_early = Some(entry.head.validity.born_at) < self.settled_at;
        self.visit.fit(&entry.head) == Fit::Yes && !(entry.upstream.may_be_behind && is_too_early)
    }

    fn board(self, want: Want) -> (Flight<Landing>, bool) {
        let (visit, crowd, is_alone) =
            (Rc::clone(&self.visit), self.crowd.clone(), self.is_alone && self.handover.is_some());
        let limit = visit.isolate.settings.origin_timeout + FILL_MARGIN;
        let fill = || async move { read::fill(&self, want).await };
        if is_alone {
            (Flight::alone(&visit.context, limit, fill()), true)
        } else {
            visit.isolate.fills.board(&crowd, &visit.context, limit, fill)
        }
    }
}

impl Tier for Lookup {
    type Entry = Entry;
    type Error = Failure;

    fn now(&self) -> Moment {
        js::now()
    }

    fn random(&self) -> f64 {
        js_sys::Math::random()
    }

    fn view<R>(&self, look: impl FnOnce(&View) -> R) -> R {
        look(&self.visit.isolate.follower.view.borrow())
    }

    async fn catch_up(&self, insist: bool) -> bool {
        follower::catch_up(&self.visit, self.presented, insist).await
    }

    fn remembered(&self) -> Option<Entry> {
        self.visit.isolate.remembered(&self.key).filter(|entry| self.fits(entry))
    }

    fn remember(&self, entry: &Entry) {
        self.visit.isolate.remember(&self.key, entry);
    }

    async fn recall(&self) -> Option<Entry> {
        let position = Some(self.view(View::position))
            .filter(|position| position.is_known() && !self.is_alone)?;
        let entry = cache_api::get(&self.visit, &self.key, position.epoch).await?;
        if !self.fits(&entry) {
            // Not this reader's, but it says what the URL varies on.
            if self.visit.isolate.remembered(&self.key).is_none() {
                self.remember(&entry);
            }
            return None;
        }
        let validity = &entry.head.validity;
        if self.view(|view| validity.check(view) == Purged::Unknown && view.is_current(js::now()))
            && let Some(position) = follower::check(&self.visit, validity).await
        {
            validity.advance(Stamp { position, complete_at: Moment::default() });
            cache_api::put(&self.visit, &self.key, &entry);
        }
        Some(entry)
    }

    async fn load(&self, load: Load<Entry>) -> Landing {
        let holder = self.visit.isolate.remembered(&self.key);
        if !self.is_alone
            && self.key == self.visit.target().key
            && holder.is_some_and(|holder| self.visit.fit(&holder.head) != Fit::Yes)
        {
            return Err(Failure::NotShared);
        }
        Ok(Filled { entry: fill::from_origin(self, load).await?, from: Place::Source })
    }

    fn start_fill(&self, want: Want) {
        Self { handover: None, ..self.clone() }.board(want);
    }

    async fn join_fill(&self, want: Want, has_fallback: bool) -> (Landing, bool) {
        let (flight, led) = self.clone().board(want);
        let deadline = if has_fallback && want == Want::Source {
            flight.began + OUTAGE_PATIENCE
        } else {
            flight.deadline
        };
        let landing = match flight.landing_by(deadline).await {
            None => Err(Failure::TimedOut),
            Some(Ok(Filled { entry, .. }))
                if !led && (!self.fits(&entry) || fill::must_revalidate(&entry)) =>
            {
                Err(Failure::NotShared)
            }
            Some(landing) => landing,
        };
        (landing, led)
    }

    fn is_outage(error: &Failure) -> bool {
        !matches!(error, Failure::NotShared)
    }
}
