//! The invariants, one in each file. Each is a function of the trace and the final cluster state.
//!
//! To add one, declare it in `invariant.rs` and add its file to the `match` in `checker.rs`.

mod bounded_wait;
mod cause_preserved;
mod checker;
mod closed_streams;
mod dependency_order;
mod evidence;
mod findings;
mod invariant;
mod live_staging;
mod no_orphan;
mod output_rejection;
mod private_staging;
mod provider_order;
mod single_run;
mod staging_cleanup;
mod state_order;
mod trace_index;
mod true_verdict;
mod wire_submissions;

pub use checker::{CustomInvariant, check};
pub use evidence::Evidence;
pub use findings::{Findings, InvariantResult, Violation};
pub use invariant::Invariant;
