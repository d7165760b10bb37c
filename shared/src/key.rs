//! Keys: the names under which entries are stored.

use std::fmt::{self, Write};

use crate::position::Epoch;
use crate::record;

/// The identity of one answer: a kind and its parts. Each part is followed by its length, so two
/// different lists of parts never spell the same key, whatever they hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(String);

impl Key {
    pub fn new(kind: &'static str) -> Self {
        let mut text = String::with_capacity(64);
        text.push_str(kind);
        Self(text)
    }

    #[must_use]
    pub fn with(mut self, part: impl fmt::Display) -> Self {
        self.0.push(':');
        let start = self.0.len();
        // Writing to a String cannot fail.
        let _ = write!(self.0, "{part}");
        let length = self.0.len() - start;
        let _ = write!(self.0, "#{length}");
        self
    }

    /// The name in a store that outlives the process. The epoch keeps databases apart, so staging
    /// and production can share a store even when one is a copy of the other. The braces are
    /// Redis Cluster's: they keep an entry and its lease in one slot.
    pub fn stored(&self, epoch: Epoch) -> String {
        format!("freshet:v{}:{epoch}:{{{}}}", record::VERSION, self.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
