//! Faults and guards.
