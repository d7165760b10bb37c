//! What can go wrong.

use std::fmt;

use freshet_tests::{Node, Proxy};
pub use xtask::chaos::Topology;

/// In the order in which they are mended, since an origin cannot start without Postgres.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Postgres(Halt),
    PostgresLinks(Break),
    /// One origin's link to Postgres.
    OriginLink(Break),
    Redis(Halt),
    RedisLinks(Break),
    /// Lasts until the shard's replica has taken over.
    Shard(Halt),
    Replica(Halt),
    ReplicaPaused,
    /// The primary is killed, and a standby that lacks its last commits takes its place.
    Promotion,
    Origin(Halt),
    Edge(Halt),
    /// One edge's link to the origins.
    EdgeLink(Break),
    RelaysRestarted,
    Relays(Break),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Halt {
    Killed,
    Frozen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Break {
    /// Connections are closed.
    Cut,
    /// Connections stay open, and nothing passes.
    Silenced,
}

pub fn faults_of(topology: Topology) -> Vec<Fault> {
    use Fault::*;
    let halts = |part: fn(Halt) -> Fault| [Halt::Killed, Halt::Frozen].map(part);
    let breaks = |link: fn(Break) -> Fault| [Break::Cut, Break::Silenced].map(link);
    match topology {
        Topology::Plain => [
            [Postgres, Redis, Origin, Edge].map(halts).concat(),
            [PostgresLinks, OriginLink, RedisLinks, EdgeLink].map(breaks).concat(),
        ]
        .concat(),
        Topology::Scaled => [
            &halts(Shard)[..],
            &halts(Replica),
            &breaks(Relays),
            &[ReplicaPaused, RelaysRestarted, Promotion, Origin(Halt::Killed)],
        ]
        .concat(),
    }
}

impl Fault {
    /// A promotion strikes alone. A request held up across it could commit after a later one was
    /// lost, and versions would no longer be in commit order.
    pub(crate) fn can_overlap(self, other: Self) -> bool {
        self.words().0 != other.words().0 && self != Self::Promotion && other != Self::Promotion
    }

    /// The part, and what happens to it.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Postgres(halt) => ("Postgres", halt.word()),
            Self::PostgresLinks(how) => ("every link to Postgres", how.word()),
            Self::OriginLink(how) => ("an origin's link to Postgres", how.word()),
            Self::Redis(halt) => ("Redis", halt.word()),
            Self::RedisLinks(how) => ("every link to Redis", how.word()),
            Self::Shard(halt) => ("a shard's primary", halt.word()),
            Self::Replica(halt) => ("the replica", halt.word()),
            Self::ReplicaPaused => ("the replica", "paused"),
            Self::Promotion => ("Postgres", "replaced, losing commits"),
            Self::Origin(halt) => ("an origin", halt.word()),
            Self::Edge(halt) => ("an edge", halt.word()),
            Self::EdgeLink(how) => ("an edge's link to the origins", how.word()),
            Self::RelaysRestarted => ("relays", "restarted"),
            Self::Relays(how) => ("relays", how.word()),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (part, harm) = self.words();
        f.pad(&format!("{part} {harm}"))
    }
}

impl Halt {
    pub(crate) fn strike<Spec>(self, node: &mut Node<Spec>) {
        match self {
            Self::Killed => node.crash(),
            Self::Frozen => node.freeze(),
        }
    }

    pub(crate) fn mend<Spec>(self, node: &mut Node<Spec>) {
        match self {
            Self::Killed => node.start(),
            Self::Frozen => node.thaw(),
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Killed => "killed",
            Self::Frozen => "frozen",
        }
    }
}

impl Break {
    pub(crate) fn strike(self, link: &Proxy) {
        match self {
            Self::Cut => link.cut(),
            Self::Silenced => link.silence(),
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Cut => "cut",
            Self::Silenced => "silenced",
        }
    }
}
