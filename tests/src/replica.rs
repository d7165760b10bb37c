//! Streaming replicas of the stack's Postgres.

use xtask::process::free_port;
use xtask::services::Postgres;

use crate::{Node, Stack, eventually};

impl Stack {
    /// A standby that starts as a copy of the primary as it is now.
    pub fn replica(&self) -> Node<Postgres> {
        let spec = self.postgres.spec.standby(&self.scratch("replica"), free_port()).unwrap();
        Node::launch(spec, Postgres::start, String::new(), self.scratch("replica.log"))
    }

    /// Waits until a replica has replayed all that the primary had written before this call.
    pub async fn until_replayed(&self, replica: &Node<Postgres>) {
        let written = self.psql("SELECT pg_current_wal_flush_lsn()");
        let has_it = format!("SELECT pg_last_wal_replay_lsn() >= '{written}'");
        eventually("the replica has caught up", async || replica.psql(&has_it) == "t").await;
    }
}

impl Node<Postgres> {
    pub fn database_url(&self) -> String {
        self.spec.url("shop")
    }

    #[track_caller]
    pub fn psql(&self, sql: &str) -> String {
        self.spec.psql("shop", sql).unwrap()
    }

    /// It goes on answering and receiving, but applies nothing.
    pub async fn pause_replay(&self) {
        self.psql("SELECT pg_wal_replay_pause()");
        let state = "SELECT pg_get_wal_replay_pause_state()";
        eventually("replay has paused", async || self.psql(state) == "paused").await;
    }

    pub fn resume_replay(&self) {
        self.psql("SELECT pg_wal_replay_resume()");
    }

    /// Cuts it off from the primary, so that a promotion loses every commit made after this.
    pub async fn stop_streaming(&self) {
        self.psql("ALTER SYSTEM SET primary_conninfo = ''");
        self.psql("SELECT pg_reload_conf()");
        let receivers = "SELECT count(*) FROM pg_stat_wal_receiver";
        eventually("streaming has stopped", async || self.psql(receivers) == "0").await;
    }

    /// Makes it a primary. It first applies all that it has received, even if paused.
    pub fn promote(&self) {
        assert_eq!(self.psql("SELECT pg_promote()"), "t");
    }
}
