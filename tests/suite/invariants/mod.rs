//! Each invariant is violated by a broken client or an edited trace, and holds in a similar valid run.

mod ordering;
mod staging;
pub(crate) mod support;
mod verdicts;
