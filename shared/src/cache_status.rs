//! What a tier did with a request, and its spelling in `Cache-Status` (RFC 9211).

use std::fmt::Write;

use crate::time::Moment;

/// Where an entry came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Memory,
    /// Redis at the origin, the Cache API at the edge.
    Store,
    /// Postgres at the origin, the origin at the edge.
    Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Hit(Place),
    /// Served while a refresh runs behind it.
    Stale {
        from: Place,
        since: Moment,
    },
    /// Served because nothing behind this tier could be reached.
    Unverified {
        since: Moment,
    },
    /// The source was asked, by this read or, if `collapsed`, by one that it joined.
    Forwarded {
        had_entry: bool,
        collapsed: bool,
    },
}

/// One tier's member of `Cache-Status`.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub name: &'static str,
    store: &'static str,
    source: &'static str,
}

pub const ORIGIN: Member = Member { name: "freshet-origin", store: "redis", source: "postgres" };
pub const EDGE: Member = Member { name: "freshet-edge", store: "cache-api", source: "origin" };

impl Member {
    pub fn place(self, place: Place) -> &'static str {
        match place {
            Place::Memory => "memory",
            Place::Store => self.store,
            Place::Source => self.source,
        }
    }

    /// The member for an answer made from an entry.
    pub fn served(self, outcome: Outcome, expires_at: Moment, now: Moment) -> String {
        let left = expires_at.since(now).as_secs();
        let overdue = |since| now.since(since).as_secs() + 1;
        let (verb, sign, seconds, detail) = match outcome {
            Outcome::Hit(from) => ("hit", "", left, self.place(from)),
            Outcome::Stale { from, since } => ("hit", "-", overdue(since), self.place(from)),
            Outcome::Unverified { since } => ("hit", "-", overdue(since), "unverified"),
            Outcome::Forwarded { had_entry, collapsed } => {
                let verb = match (had_entry, collapsed) {
                    (false, false) => "fwd=uri-miss",
                    (false, true) => "fwd=uri-miss; collapsed",
                    (true, false) => "fwd=stale",
                    (true, true) => "fwd=stale; collapsed",
                };
                (verb, "", left, self.source)
            }
        };
        let mut member = String::with_capacity(72);
        member.extend([self.name, "; ", verb, "; ttl=", sign]);
        // Writing to a String cannot fail.
        let _ = write!(member, "{seconds}");
        member.extend(["; detail=", detail]);
        member
    }

    /// The member for an answer that was not stored. `reason` is one of RFC 9211's, and `why` a
    /// token of Freshet's own.
    pub fn passed(self, reason: &str, why: &str) -> String {
        format!("{}; fwd={reason}; detail={why}", self.name)
    }
}
