//! Waiting for conditions.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use xtask::services::Workerd;

use crate::Node;

pub const MAX_LAG: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(30);
const SETTLING: Duration = Duration::from_millis(500);

/// Asks again and again until the condition holds.
pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition().await {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// The one wait that is a time, because the promise is: after this, the very next read must see
/// every commit made before the call.
pub async fn past_the_bound() {
    tokio::time::sleep(MAX_LAG).await;
}

/// Waits until an edge's Cache API holds this many entries, since it stores them in the background.
pub async fn until_stored(edge: &Node<Workerd>, entries: usize) {
    until_stored_since(edge, entries, UNIX_EPOCH).await;
}

pub async fn until_stored_since(edge: &Node<Workerd>, entries: usize, since: SystemTime) {
    let stored = || {
        let files = xtask::worker::files_under(&edge.spec.folder).unwrap_or_default();
        // Miniflare writes a file, and then the row that points to it.
        let is_settled = |file: &&PathBuf| {
            file.metadata()
                .and_then(|data| data.modified())
                .is_ok_and(|at| at >= since && at.elapsed().is_ok_and(|age| age > SETTLING))
        };
        // The shared segment of the log is there too.
        let is_entry =
            |file: &&PathBuf| std::fs::read(file).is_ok_and(|bytes| !bytes.starts_with(b"{"));
        files
            .iter()
            .filter(|file| file.parent().is_some_and(|folder| folder.ends_with("blobs")))
            .filter(is_settled)
            .filter(is_entry)
            .count()
    };
    eventually("the Cache API has the entries", async || stored() >= entries).await;
}
