//! The read path, which is the same at the origin and at the edge: memory, then a shared store,
//! then the source, with one fill per key at a time.
//!
//! The functions are `async` only so that they read as a sequence. They use no runtime: all
//! waiting happens in the [`Tier`] that the caller brings.

use crate::cache_status::{Outcome, Place};
use crate::freshness::{Standing, Validity};
use crate::position::Position;
use crate::time::Moment;
use crate::view::{Purged, Stamp, View};

/// The first catch-up or fill that a read joins may have begun before it did. The second cannot.
const CATCH_UPS: usize = 2;
/// Two, and spares for a fill that lands a stale entry when this read wants a fresh one.
const FILLS: usize = 4;

pub trait Entry: Clone {
    fn validity(&self) -> &Validity;
}

/// One key in one node's cache.
#[allow(async_fn_in_trait, reason = "the origin's futures are Send and the edge's cannot be")]
pub trait Tier {
    type Entry: Entry;
    type Error;

    fn now(&self) -> Moment;
    /// Uniform in `0..1`.
    fn random(&self) -> f64;
    fn view<R>(&self, look: impl FnOnce(&View) -> R) -> R;
    /// Joins or starts a poll of the log, and says whether it was answered. Unless told to
    /// `insist`, it may give up at once on a log that has just failed.
    async fn catch_up(&self, insist: bool) -> bool;

    fn remembered(&self) -> Option<Self::Entry>;
    fn remember(&self, entry: &Self::Entry);
    /// The entry in the shared store. A store that fails has none.
    async fn recall(&self) -> Option<Self::Entry>;
    /// Asks the source, and stores its answer with `stamp` or one that the source vouches for.
    async fn load(&self, load: Load<Self::Entry>) -> Landing<Self>;

    /// Runs [`fill`] apart from this request, unless one is running for the key.
    fn start_fill(&self, want: Want);
    /// The same, but waits for that fill: briefly, if the read `has_fallback`. Also says whether
    /// this call started it.
    async fn join_fill(&self, want: Want, has_fallback: bool) -> (Landing<Self>, bool);
    /// Whether `stale-if-error` covers this error.
    fn is_outage(_: &Self::Error) -> bool {
        true
    }
}

pub type Landing<T> = Result<Filled<<T as Tier>::Entry>, <T as Tier>::Error>;

#[derive(Clone, Debug)]
pub struct Filled<E> {
    pub entry: E,
    pub from: Place,
}

/// Which stored entry would spare a fill the trip to the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Want {
    /// Fresh, or stale within `stale-while-revalidate`.
    Servable,
    Fresh,
    BornAfter(Moment),
    /// None: the view is too old to vouch for any.
    Source,
}

impl Want {
    /// Whether a fill that began with the view at `need` can land this entry.
    pub fn is_met_by(self, entry: &Validity, view: &View, need: Position, now: Moment) -> bool {
        match (self, entry.standing(view, need, now)) {
            (Self::Servable | Self::Fresh, Standing::Fresh) => true,
            (Self::BornAfter(moment), Standing::Fresh) => entry.born_at > moment,
            (Self::Servable, Standing::Stale { since }) => entry.may_be_served_stale(since, now),
            _ => false,
        }
    }
}

pub struct Load<E> {
    pub want: Want,
    /// Taken before the source is read, so any commit that the read misses is purged after it.
    pub stamp: Stamp,
    /// An entry that is only old, not purged, and so may be revalidated.
    pub expired: Option<E>,
}

#[derive(Clone, Copy, Debug)]
pub struct Read {
    pub started: Moment,
    /// From `Freshet-Min-Position`. Such a read is never given a stale entry to save time.
    pub presented: Option<Position>,
}

#[derive(Debug)]
pub struct Served<E> {
    pub entry: E,
    pub outcome: Outcome,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal<E> {
    #[error(
        "the log has not been seen to reach Freshet-Min-Position: it is unreachable, or that write was lost"
    )]
    Unreached,
    #[error("no fill gave an answer recent enough for this read")]
    Starved,
    #[error("{0}")]
    Failed(E),
}

impl Read {
    /// The position that this read needs, if the view is recent enough to say.
    pub fn need(self, view: &View) -> Option<Position> {
        (view.is_current(self.started) && self.is_reached(view)).then(|| view.position())
    }

    /// Whether the entry can be served with no more ado. This is all that a hit runs.
    pub fn is_hit(self, view: &View, entry: &Validity) -> bool {
        self.need(view)
            .is_some_and(|need| entry.standing(view, need, self.started) == Standing::Fresh)
    }

    fn is_reached(self, view: &View) -> bool {
        self.presented.is_none_or(|position| view.includes(position))
    }

    pub async fn through<T: Tier>(self, tier: &T) -> Result<Served<T::Entry>, Refusal<T::Error>> {
        let mut need = tier.view(|view| self.need(view));
        for _ in 0..CATCH_UPS {
            if need.is_some() || !tier.catch_up(self.presented.is_some()).await {
                break;
            }
            need = tier.view(|view| self.need(view));
        }
        if need.is_none() && !tier.view(|view| self.is_reached(view)) {
            return Err(Refusal::Unreached);
        }

        let remembered = tier.remembered();
        let had_entry = remembered.is_some();
        if let Some((entry, need)) = remembered.zip(need)
            && let Some(outcome) = self.serve_stored(tier, entry.validity(), need, Place::Memory)
        {
            return Ok(Served { entry, outcome });
        }

        for round in 0..FILLS {
            let want = match (need, self.presented) {
                (None, _) => Want::Source,
                (Some(_), Some(_)) => Want::Fresh,
                (Some(_), None) => Want::Servable,
            };
            let (landing, led) = tier.join_fill(want, self.fallback(tier).is_some()).await;
            let Filled { entry, from } = match landing {
                Ok(filled) => filled,
                Err(error) => {
                    return self
                        .fallback(tier)
                        .filter(|_| T::is_outage(&error))
                        .ok_or(Refusal::Failed(error));
                }
            };
            let forwarded = Outcome::Forwarded { had_entry, collapsed: !led };
            let began_after_this_read = led || round > 0;
            if from == Place::Source && began_after_this_read {
                return Ok(Served { entry, outcome: forwarded });
            }
            need = need.or_else(|| tier.view(|view| self.need(view)));
            match need.and_then(|need| self.serve_stored(tier, entry.validity(), need, from)) {
                Some(Outcome::Hit(Place::Source)) => {
                    return Ok(Served { entry, outcome: forwarded });
                }
                Some(outcome) => return Ok(Served { entry, outcome }),
                None => {}
            }
        }
        Err(Refusal::Starved)
    }

    /// How an entry that this read did not ask for may be served, if at all.
    fn serve_stored<T: Tier>(
        self,
        tier: &T,
        entry: &Validity,
        need: Position,
        from: Place,
    ) -> Option<Outcome> {
        let now = if from == Place::Memory { self.started } else { tier.now() };
        match tier.view(|view| entry.standing(view, need, now)) {
            Standing::Fresh => {
                if entry.is_due_early(now, || tier.random()) {
                    tier.start_fill(Want::BornAfter(entry.born_at));
                }
                Some(Outcome::Hit(from))
            }
            Standing::Stale { since }
                if self.presented.is_none() && entry.may_be_served_stale(since, now) =>
            {
                tier.start_fill(Want::Fresh);
                Some(Outcome::Stale { from, since })
            }
            _ => None,
        }
    }

    /// The entry to serve if the source fails (`stale-if-error`).
    fn fallback<T: Tier>(self, tier: &T) -> Option<Served<T::Entry>> {
        let (entry, now) = (tier.remembered()?, tier.now());
        let validity = entry.validity();
        let since = tier.view(|view| {
            // The soft purge may be the very write that the read presents.
            if self.presented.is_some() && validity.check(view) != Purged::No {
                return None;
            }
            let unchecked_since = view.stamp().complete_at;
            match validity.standing(view, view.position(), now) {
                Standing::Fresh => Some(unchecked_since),
                Standing::Stale { since } => Some(since.min(unchecked_since)),
                Standing::Purged => None,
            }
        })?;
        let is_in_window = now < since + validity.lifetime.stale_if_error;
        is_in_window.then_some(Served { entry, outcome: Outcome::Unverified { since } })
    }
}

/// Gets an entry that is good for every read that began before this call.
pub async fn fill<T: Tier>(tier: &T, want: Want) -> Landing<T> {
    let need = tier.view(View::position);
    let will_do = |entry: &T::Entry| {
        tier.view(|view| want.is_met_by(entry.validity(), view, need, tier.now()))
    };
    let purged = |entry: &T::Entry| tier.view(|view| entry.validity().check(view));

    // Another fill may have landed since the caller looked.
    let mut best = match tier.remembered() {
        Some(entry) if will_do(&entry) => return Ok(Filled { entry, from: Place::Memory }),
        remembered => remembered,
    };
    if let Some(entry) = tier.recall().await {
        if will_do(&entry) {
            tier.remember(&entry);
            return Ok(Filled { entry, from: Place::Store });
        }
        // Not good enough to serve, but better than nothing if the source fails.
        if best.as_ref().is_none_or(|best| purged(&entry) < purged(best)) {
            tier.remember(&entry);
            best = Some(entry);
        }
    }

    let stamp = tier.view(View::stamp);
    // An origin's validators may outlast its data, so only a current view can trust them.
    let is_current = tier.view(|view| view.is_current(tier.now()));
    let expired = best.filter(|entry| is_current && purged(entry) == Purged::No);
    let filled = tier.load(Load { want, stamp, expired }).await?;
    tier.remember(&filled.entry);
    Ok(filled)
}
