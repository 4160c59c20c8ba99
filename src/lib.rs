//! A deterministic simulated Hadoop cluster for testing how jobs are submitted and monitored.
//!
//! Describe a [`Scenario`], run it with a seed, and look at the [`Run`]:
//!
//! ```
//! use mrsim::{Call, Fault, JobSpec, Scenario, mib};
//!
//! let run = Scenario::yarn()
//!     .file("/data/in/part-0", mib(300))
//!     .job(JobSpec::new("wordcount").input("/data/in").output("/data/out"))
//!     .fault(Fault::on(Call::FsCreate).path("**/job.xml").error())
//!     .run(7)?;
//!
//! assert!(run.violations().is_empty());
//! assert!(run.log().contains("Cleaning up the staging area"));
//! # Ok::<(), mrsim::ScenarioError>(())
//! ```
//!
//! [`client`] is Hadoop's client over the [`ports`]; [`cluster`] holds the fakes behind them.

#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, unused_imports, reason = "some code serves only the command line")
)]

pub mod check;
#[cfg(feature = "cli")]
pub mod cli;
pub mod client;
pub mod cluster;
mod engine;
pub mod explore;
pub mod fault;
pub mod hadoop;
mod html;
pub mod ports;
#[cfg(feature = "serve")]
mod process;
#[cfg(any(feature = "remote", feature = "serve"))]
mod protocol;
#[cfg(feature = "remote")]
pub mod remote;
pub mod report;
pub mod scenario;
mod serde_support;
#[cfg(feature = "serve")]
pub mod serve;
mod sim;
#[cfg(feature = "proptest")]
pub mod strategy;
pub mod trace;
pub mod units;
pub mod verify;

#[cfg(doctest)]
mod manual;
#[cfg(test)]
mod testing;

pub use check::{Invariant, Violation};
pub use engine::{JobOutcome, Plan, Run, Staging};
pub use fault::Fault;
pub use ports::ClientMode;
pub use scenario::{FileSpec, JobSpec, Scenario, ScenarioError};
pub use sim::Simulation;
pub use trace::{Call, FaultKind, Verdict};
pub use units::{gib, kib, mib};
