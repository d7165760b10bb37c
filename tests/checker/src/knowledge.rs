//! Which writes each node has shown that it knows of, and since when.

use crate::history::{Answer, History, Key, Node, Read, Time, Version};

/// Sorted, and each version is the highest so far for its node and key.
pub struct Knowledge(Vec<((Node, Key), Time, Version)>);

impl Knowledge {
    pub fn new(history: &History) -> Self {
        let served = history.reads.iter().filter(|read| matches!(read.answer, Answer::Version(_)));
        let presented = served.filter_map(|read| Some((read.node, read.presented?, read.ended)));
        let mut facts: Vec<_> = presented
            .chain(history.reached.iter().copied())
            .map(|(node, write, since)| {
                let write = history.recorded(write).write;
                ((node, write.key), since, write.version)
            })
            .collect();
        facts.sort_unstable();

        for of_node_and_key in facts.chunk_by_mut(|a, b| a.0 == b.0) {
            let mut highest = 0;
            for (_, _, version) in of_node_and_key {
                highest = highest.max(*version);
                *version = highest;
            }
        }
        Self(facts)
    }

    /// The latest version of its key that the read's node knew of before the read started.
    pub fn before(&self, read: &Read) -> Version {
        let subject = (read.node, read.key);
        let end = self.0.partition_point(|&(of, since, _)| (of, since) < (subject, read.started));
        self.0[..end].last().filter(|(of, ..)| *of == subject).map_or(0, |&(.., version)| version)
    }
}
