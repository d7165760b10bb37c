//! Metrics, logs and the auditor.
