//! The parts that only the scaled topology has, and their faults.

use std::mem;

use freshet_tests::{Cluster, Node, Stack, eventually};
use xtask::process::free_port;
use xtask::services::Postgres;

use crate::catalog;
use crate::fault::Fault;
use crate::ledger::{Deposed, Ledger};
use crate::schedule::Strike;

const SHARDS: usize = 3;
/// The fewest acknowledged writes that a promotion should come after, with the standby cut off.
const WRITES_TO_LOSE: usize = 20;

pub struct Scale {
    cluster: Cluster,
    /// The cluster's node that is down, while one is.
    halted: usize,
    replica: Node<Postgres>,
    deposed: Vec<Deposed>,
}

impl Scale {
    pub async fn start(stack: &Stack) -> Self {
        let (cluster, replica) = (stack.redis_cluster().await, stack.replica());
        Self { cluster, halted: 0, replica, deposed: Vec::new() }
    }

    pub fn seeds(&self) -> String {
        self.cluster.seeds()
    }

    pub fn replica(&self) -> String {
        self.replica.database_url()
    }

    pub fn deposed(&self) -> &[Deposed] {
        &self.deposed
    }

    pub async fn strike(&mut self, strike: Strike, stack: &mut Stack, ledger: &Ledger) {
        match strike.fault {
            Fault::Shard(halt) => {
                self.cluster.until_whole().await;
                self.halted = self.cluster.primary(strike.victim(SHARDS));
                halt.strike(&mut self.cluster.nodes[self.halted]);
            }
            Fault::Replica(halt) => halt.strike(&mut self.replica),
            Fault::ReplicaPaused => self.replica.pause_replay().await,
            Fault::Promotion => self.deposed.push(promote(stack, ledger).await),
            other => unreachable!("{other} is not a fault of these parts"),
        }
    }

    pub async fn mend(&mut self, strike: Strike, stack: &Stack) {
        match strike.fault {
            Fault::Shard(halt) => {
                self.cluster.until_replaced(self.halted).await;
                halt.mend(&mut self.cluster.nodes[self.halted]);
            }
            Fault::Replica(halt) => halt.mend(&mut self.replica),
            Fault::ReplicaPaused => self.replica.resume_replay(),
            // Until now it has gone on answering, with the commits that were lost.
            Fault::Promotion => {
                let port = self.replica.spec.port;
                let fresh = stack.postgres.spec.standby(&stack.scratch("replica"), port).unwrap();
                discard(&mut self.replica);
                self.replica.spec = fresh;
                self.replica.start();
            }
            other => unreachable!("{other} is not a fault of these parts"),
        }
    }
}

/// Puts a standby at the primary's address, and then reads what the primary had.
async fn promote(stack: &mut Stack, ledger: &Ledger) -> Deposed {
    let mut heir = stack.replica();
    heir.stop_streaming().await;
    let enough = ledger.acknowledged() + WRITES_TO_LOSE;
    eventually("there are commits to lose", async || ledger.acknowledged() >= enough).await;

    stack.postgres.crash();
    let at = ledger.now();
    heir.promote();
    heir.spec.port = mem::replace(&mut stack.postgres.spec.port, free_port());
    heir.restart();

    let mut old = mem::replace(&mut stack.postgres, heir);
    old.start();
    let had = catalog::journal(&old);
    discard(&mut old);
    Deposed { at, had }
}

fn discard(postgres: &mut Node<Postgres>) {
    postgres.crash();
    std::fs::remove_dir_all(&postgres.spec.folder).unwrap();
}
