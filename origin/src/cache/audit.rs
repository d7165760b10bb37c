//! The origin's side of the auditor: hits against the primary.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use freshet_shared::audit::{Audited, Verdict, audit};
use freshet_shared::cache_status::Outcome;
use freshet_shared::read::Served;
use freshet_shared::time::Moment;

use super::lookup::Lookup;
use super::{Cache, Cached, Source, in_time};
use crate::metrics;

impl Cache {
    pub fn is_due_for_audit(&self, served: &Served<Cached>, now: Moment) -> bool {
        matches!(served.outcome, Outcome::Hit(_)) && self.audits.picks(now)
    }

    /// Audits the entry in the background. `target` names it in the log.
    pub fn audit(self: &Arc<Self>, source: impl Source, entry: Cached, target: String) {
        let cache = Arc::clone(self);
        tokio::spawn(async move {
            let verdict = audit(&Lookup::new(&cache, source), &entry).await;
            metrics::count(|counts| counts.audit(verdict));
            if verdict == Verdict::Mismatch {
                tracing::error!(
                    target: "freshet::audit",
                    url = target,
                    "a cached answer differs from the database, and nothing purged it; run `freshet doctor`"
                );
            }
        });
    }
}

impl<S: Source> Audited for Lookup<'_, S> {
    type Content = (u16, Bytes);

    async fn content(&self, entry: &Cached) -> Option<Self::Content> {
        Some((entry.status, entry.body.clone()))
    }

    async fn reread(&self) -> Option<Self::Content> {
        if self.cache.is_busy() {
            return None;
        }
        let mut admitted = self.cache.admit().await.ok()?;
        let document = in_time(Source::load(&self.fetch, admitted.connection())).await.ok()?;
        Some((document.status, document.body))
    }

    async fn sleep(&self, time: Duration) {
        tokio::time::sleep(time).await;
    }
}
