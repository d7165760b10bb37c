//! Metrics, logs and the auditor.

mod auditor;
mod metrics;
mod rollout;
mod tracing;
