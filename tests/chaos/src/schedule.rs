//! Which faults strike when. They are dealt from a shuffled deck, so each comes equally often.

use std::time::Duration;

use fastrand::Rng;

use crate::fault::{Fault, Topology, faults_of};

pub struct Round {
    pub strikes: Vec<Strike>,
    /// Always longer than `max_lag`.
    pub hold: Duration,
    /// The calm before the faults.
    pub rest: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Strike {
    pub fault: Fault,
    lot: u32,
}

impl Strike {
    /// Which of `count` like parts it falls on.
    pub fn victim(self, count: usize) -> usize {
        self.lot as usize % count
    }
}

pub struct Schedule {
    topology: Topology,
    rng: Rng,
    deck: Vec<Fault>,
    decks_opened: u32,
}

impl Schedule {
    pub fn new(topology: Topology, seed: u64) -> Self {
        Self { topology, rng: Rng::with_seed(seed), deck: Vec::new(), decks_opened: 0 }
    }

    pub fn has_dealt_all(&self) -> bool {
        self.decks_opened > u32::from(!self.deck.is_empty())
    }

    /// Decks are dealt in pairs and singly by turns. The first is quick; later rounds can outlast
    /// the servers' own timeouts.
    pub fn next_round(&mut self) -> Round {
        if self.deck.is_empty() {
            self.deck = faults_of(self.topology);
            self.rng.shuffle(&mut self.deck);
            self.decks_opened += 1;
        }
        let first = self.deck.remove(0);
        let partner = self.deck.iter().position(|&other| first.can_overlap(other));
        let second = partner.filter(|_| self.decks_opened % 2 == 1).map(|at| self.deck.remove(at));
        let strike = |fault| Strike { fault, lot: self.rng.u32(..) };
        let strikes = [first].into_iter().chain(second).map(strike).collect();

        let (hold, rest) =
            if self.decks_opened == 1 { (1300..1500, 600..800) } else { (1300..6000, 300..3000) };
        let [hold, rest] = [hold, rest].map(|millis| Duration::from_millis(self.rng.u64(millis)));
        Round { strikes, hold, rest }
    }
}
