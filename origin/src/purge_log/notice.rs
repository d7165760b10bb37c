//! Purges as other caches are told of them.

use std::collections::BTreeSet;

use freshet_shared::feed::{Feed, Purge};
use freshet_shared::position::Position;
use freshet_shared::tag::Tag;
use serde::Serialize;

const MAX_NAMES: usize = 1000;

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Notice {
    position: Position,
    tags: Vec<String>,
    urls: Vec<String>,
    all: bool,
    soft: bool,
}

impl Notice {
    /// For a listener who may have missed anything.
    pub fn everything(position: Position) -> Self {
        Self { position, all: true, ..Self::default() }
    }

    /// What a listener at `known` needs to reach the feed's position. Positions are merged, so a
    /// slow listener gets longer notices and does not fall further behind.
    pub fn from_feed(feed: &Feed, known: Position) -> Vec<Self> {
        if !feed.position.includes(known) || feed.from > known.seq {
            return vec![Self::everything(feed.position)];
        }
        let gather = |kind: fn(&Purge) -> &Vec<Tag>| {
            feed.purges.iter().flat_map(kind).collect::<BTreeSet<_>>()
        };
        let (hard, soft) = (gather(|purge| &purge.hard), gather(|purge| &purge.soft));
        let only_soft: Vec<&Tag> = soft.difference(&hard).copied().collect();
        let hard: Vec<&Tag> = hard.into_iter().collect();
        let hard = hard.chunks(MAX_NAMES).map(|tags| Self::of(feed.position, tags, false));
        hard.chain(only_soft.chunks(MAX_NAMES).map(|tags| Self::of(feed.position, tags, true)))
            .collect()
    }

    fn of(position: Position, tags: &[&Tag], soft: bool) -> Self {
        let mut notice = Self { position, soft, ..Self::default() };
        for tag in tags {
            match tag.path() {
                Some(path) => notice.urls.push(path.to_owned()),
                None if tag.is_everything() => notice.all = true,
                None => notice.tags.push(tag.to_string()),
            }
        }
        notice
    }
}
