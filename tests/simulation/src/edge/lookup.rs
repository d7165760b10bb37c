//! An isolate as a tier of the shared read path.

use std::rc::Rc;
use std::time::Duration;

use freshet_shared::cache_status::Place;
use freshet_shared::position::Position;
use freshet_shared::read::{self, Filled, Load, Tier, Want};
use freshet_shared::time::Moment;
use freshet_shared::view::{Purged, Stamp, View};

use super::Isolate;
use super::fill::{self, ORIGIN_TIMEOUT};
use crate::catalog::Key;
use crate::counters::Event;
use crate::entry::Entry;
use crate::node::{Landing, Unavailable};
use crate::signal::Flight;

const OUTAGE_PATIENCE: Duration = Duration::from_secs(1);
/// Shorter than the real one, so that a fill can overrun and be replaced within a run.
const FILL_MARGIN: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Lookup {
    pub isolate: Rc<Isolate>,
    pub key: Key,
    pub presented: Option<Position>,
}

impl Lookup {
    fn board(&self, want: Want) -> (Rc<Flight<Landing>>, bool) {
        let (node, lookup) = (&self.isolate.node, self.clone());
        let fill = || async move { read::fill(&lookup, want).await };
        node.slot(self.key).fill.board(&node.host, ORIGIN_TIMEOUT + FILL_MARGIN, fill)
    }
}

impl Tier for Lookup {
    type Entry = Entry;
    type Error = Unavailable;

    fn now(&self) -> Moment {
        self.isolate.node.clock()
    }

    fn random(&self) -> f64 {
        fastrand::f64()
    }

    fn view<R>(&self, look: impl FnOnce(&View) -> R) -> R {
        look(&self.isolate.follower.view.borrow())
    }

    async fn catch_up(&self, insist: bool) -> bool {
        self.isolate.catch_up(self.presented, insist).await
    }

    fn remembered(&self) -> Option<Entry> {
        self.isolate.node.remembered(self.key)
    }

    fn remember(&self, entry: &Entry) {
        self.isolate.node.remember(self.key, entry);
    }

    async fn recall(&self) -> Option<Entry> {
        let isolate = &self.isolate;
        let position = Some(self.view(View::position)).filter(|position| position.is_known())?;
        let entry =
            isolate.centre.cache_api.get(isolate.cache_link(), position.epoch, self.key).await?;
        let validity = &entry.head.validity;
        if self.view(|view| validity.check(view) == Purged::Unknown && view.is_current(self.now()))
            && let Some(position) = isolate.follower.check(&**isolate, validity).await
        {
            isolate.node.world.count(Event::Vouch);
            validity.advance(Stamp { position, complete_at: Moment::default() });
            isolate.store(self.key, &entry);
        }
        Some(entry)
    }

    async fn load(&self, Load { stamp, .. }: Load<Entry>) -> Landing {
        let entry = fill::from_origin(&self.isolate, self.key, stamp).await.ok_or(Unavailable)?;
        self.isolate.store(self.key, &entry);
        Ok(Filled { entry, from: Place::Source })
    }

    fn start_fill(&self, want: Want) {
        self.board(want);
    }

    async fn join_fill(&self, want: Want, has_fallback: bool) -> (Landing, bool) {
        let (flight, led) = self.board(want);
        let is_impatient = has_fallback && want == Want::Source;
        let deadline = if is_impatient { flight.began + OUTAGE_PATIENCE } else { flight.deadline };
        (flight.landing_by(deadline).await.unwrap_or(Err(Unavailable)), led)
    }
}
