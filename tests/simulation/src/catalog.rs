//! The data: items, and lists that hold them. Keys number the items first and then the lists.

use std::iter;
use std::rc::Rc;

use freshet_checker::Version;
use freshet_shared::tag::{Tag, TagSet};

pub type Key = usize;

#[derive(Clone, Copy)]
pub enum Change {
    Edit { item: Key },
    Move { item: Key, to: Key },
    AllItems,
    Everything,
}

/// What a query returns.
pub struct Document {
    pub version: Version,
    pub tags: TagSet,
}

#[derive(Clone)]
pub struct Catalog {
    /// For each key, the number of the last commit that changed it.
    versions: Vec<Version>,
    /// For each item, the list that holds it.
    homes: Vec<Key>,
    /// For each key, its own tag.
    tags: Rc<[Tag]>,
}

impl Catalog {
    pub fn new(items: usize, lists: usize) -> Self {
        let homes = (0..items).map(|item| items + item % lists).collect();
        let family = |key| if key < items { "item" } else { "list" };
        let tags = (0..items + lists).map(|key| Tag::verbatim(format!("{}:{key}", family(key))));
        Self { versions: vec![0; items + lists], homes, tags: tags.collect() }
    }

    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    /// A list carries its own tag, which stands for its scope, and those of its members.
    pub fn document(&self, key: Key) -> Document {
        let candidates = if key < self.homes.len() { 0 } else { self.homes.len() };
        let members = (0..candidates).filter(|&item| self.homes[item] == key);
        let tags = iter::once(key).chain(members).map(|key| &self.tags[key]).collect();
        Document { version: self.versions[key], tags }
    }

    /// Returns the keys that changed, and the tags that the triggers would purge.
    pub fn apply(&mut self, change: Change, version: Version) -> (Vec<Key>, Vec<Tag>) {
        let (mut keys, tags) = match change {
            Change::Edit { item } => (vec![item, self.homes[item]], vec![self.tag(item)]),
            Change::Move { item, to } => {
                let from = std::mem::replace(&mut self.homes[item], to);
                (vec![item, from, to], vec![self.tag(item), self.tag(to)])
            }
            Change::AllItems => {
                let keys = (0..self.homes.len()).chain(self.homes.iter().copied());
                (keys.collect(), self.tag(0).family().into_iter().collect())
            }
            Change::Everything => ((0..self.versions.len()).collect(), vec![Tag::everything()]),
        };
        keys.sort_unstable();
        keys.dedup();
        keys.iter().for_each(|&key| self.versions[key] = version);
        (keys, tags)
    }

    fn tag(&self, key: Key) -> Tag {
        self.tags[key].clone()
    }
}
