//! Every metric that a node reports.

use freshet_shared::audit::Verdict;
use freshet_shared::counts::{Counts, Ending, LATENCY_BOUNDS_MICROS};
use freshet_shared::view::View;

use super::exposition::Exposition;
use super::exposition::Value::{Counter, Gauge, Histogram};
use super::{EVENTS, Events, origin_counts};
use crate::clock;
use crate::http::App;

pub fn render(app: &App) -> String {
    let (mut out, events) = (Exposition::default(), EVENTS.lock().clone());
    let (mut origin, (entries, bytes)) = (origin_counts(), app.cache.memory_use());
    origin.set_memory(entries, bytes);
    tier(&mut out, "origin", &origin);
    tier(&mut out, "edge", &events.edge);
    servers(&mut out, app, &events);
    replicas(&mut out, &events);
    log(&mut out, app, &events);
    out.into_text()
}

fn tier(out: &mut Exposition, tier: &str, counts: &Counts) {
    let tier = ("tier", tier);
    for (outcome, count) in Ending::LABELS.into_iter().zip(counts.reads) {
        out.metric("reads", "Reads, by how they ended")
            .add(&[tier, ("outcome", outcome)], Counter(count));
    }
    for (result, count) in Verdict::LABELS.into_iter().zip(counts.audits) {
        out.metric("audits", "Hits that were compared with the tier behind")
            .add(&[tier, ("result", result)], Counter(count));
    }
    let seconds = |micros: u64| micros as f64 / 1e6;
    let bounds = LATENCY_BOUNDS_MICROS.map(seconds).into_iter().chain([f64::MAX]);
    let buckets = bounds.zip(counts.latency_buckets).collect();
    out.metric("read_seconds", "Time from a read's arrival to the head of its answer")
        .add(&[tier], Histogram { sum: seconds(counts.latency_micros), buckets });

    let mean = |sum: u64| Gauge((sum / counts.memories.max(1)) as f64);
    out.metric("entries", "Entries in memory: this node's, or a typical isolate's")
        .add(&[tier], mean(counts.entries));
    out.metric("bytes", "The size of those entries").add(&[tier], mean(counts.bytes));
    out.metric("evictions", "Entries dropped from memory to make room")
        .add(&[tier], Counter(counts.evictions));
}

fn servers(out: &mut Exposition, app: &App, events: &Events) {
    out.metric("redis_errors", "Calls to Redis that failed or timed out")
        .add(&[], Counter(events.redis_errors));
    out.metric("redis_breaker_open", "Whether Redis is configured but not being used")
        .add(&[], Gauge(app.cache.is_redis_down().into()));
    for (name, pool) in [("loads", app.cache.loads().pool()), ("writes", &app.writers)] {
        let (busy, idle) = pool.busy_and_idle();
        out.metric("pool_connections", "Connections to the primary")
            .add(&[("pool", name), ("state", "busy")], Gauge(busy as f64))
            .add(&[("pool", name), ("state", "idle")], Gauge(idle as f64));
    }
    out.metric("loads_queued", "Misses that are waiting for a connection")
        .add(&[], Gauge(app.cache.loads().queued() as f64));
    out.metric("loads", "Misses that Postgres answered, by the server that did")
        .add(&[("server", "primary")], Counter(events.primary_loads))
        .add(&[("server", "replica")], Counter(events.replica_loads));
}

fn replicas(out: &mut Exposition, events: &Events) {
    for (reason, count) in &events.replica_fallbacks {
        out.metric("replica_fallbacks", "Misses that tried a replica and went on to the primary")
            .add(&[("reason", reason)], Counter(*count));
    }
    for (address, replica) in &events.replicas {
        let labels = [("replica", address.as_str())];
        out.metric("replica_up", "Whether the replica answers, as a standby on the current epoch")
            .add(&labels, Gauge(replica.is_up.into()));
        out.metric("replica_lag_positions", "Positions of the log that the replica has not shown")
            .add(&labels, Gauge(replica.lag_positions as f64));
        out.metric("replica_lag_seconds", "How long this node has known the oldest of those")
            .add(&labels, Gauge(replica.lag.as_secs_f64()));
    }
}

fn log(out: &mut Exposition, app: &App, events: &Events) {
    let stamp = app.log.view(View::stamp);
    out.metric("log_position", "The position of this node's view")
        .add(&[], Gauge(stamp.position.seq as f64));
    out.metric("log_lag_seconds", "How long ago this node's view was known to be complete")
        .add(&[], Gauge(clock::now().since(stamp.complete_at).as_secs_f64()));
    out.metric("log_pending", "Committed changes that have no position yet")
        .add(&[], Gauge(events.pending_purges as f64));
    out.metric("watch_faults", "Watched tables whose trigger is missing, disabled or broken")
        .add(&[], Gauge(events.watch_faults as f64));
    out.metric("edge_polls", "Polls of the log by edges and relays")
        .add(&[], Counter(events.edge_polls));
}
