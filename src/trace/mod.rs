//! Typed events. Invariants, reports and the run's hash read these, never log text.

mod aliases;
mod call;
mod client;
mod event;
mod log;
mod text;

pub(crate) use aliases::AddressAliases;
pub use call::{Call, CallRecord, Effect, FaultKind, Outcome, Service};
pub use client::{ClientEvent, ProviderAnswer, ProviderAttempt, ReportedOutcome, Verdict};
pub use event::{Accepted, Actor, ClientId, Event, EventKind, Trace};
pub use log::{Level, LogLine};
