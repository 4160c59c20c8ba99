//! Searching for violations: every short schedule of faults, or many random ones.
//!
//! ```
//! use mrsim::explore::Search;
//! use mrsim::{FaultKind, JobSpec, Scenario};
//!
//! let job = JobSpec::new("wordcount").input("/in").output("/out");
//! let scenario = Scenario::yarn().submit_only().file("/in", 100).job(job);
//! let search = Search::depth(1).faults([FaultKind::LoseReply]);
//!
//! let found = search.run(&scenario)?;
//! assert_eq!(found.violated(), ["closed-streams", "live-staging", "no-orphan"]);
//! assert_eq!(found.findings[2].faults[0].to_string(), "lose-reply on runner.submit_job #1");
//!
//! assert!(search.run(&scenario.hardened())?.passed);
//! # Ok::<(), mrsim::explore::Error>(())
//! ```
//!
//! The launchers, providers and invariants that a scenario holds are searched with it:
//!
//! ```
//! use mrsim::explore::Search;
//! use mrsim::{JobSpec, Scenario};
//!
//! let scenario = Scenario::yarn()
//!     .hardened()
//!     .file("/in", 100)
//!     .job(JobSpec::new("report").input("/in").output("/out"))
//!     .launch_with(|launch| async move {
//!         // A mistake: the verdict is thrown away.
//!         launch.define().await?.wait_for_completion(false).await.map(|_| true)
//!     })
//!     .invariant("one-job", |evidence| match evidence.cluster.hdfs().paths().len() {
//!         ..100 => Ok(()),
//!         count => Err(format!("{count} paths are left")),
//!     });
//!
//! let found = Search::seeds(200).run(&scenario)?;
//! assert_eq!(found.violated(), ["true-verdict"]);
//!
//! let replay = found.scenario_of(&found.findings[0]);
//! assert_eq!(replay.run(replay.seed)?.violated(), ["true-verdict"]);
//! # Ok::<(), mrsim::explore::Error>(())
//! ```

mod cause;
mod coverage;
mod depth;
mod error;
mod fault_matrix;
mod finding;
mod merge;
mod result;
mod save;
mod search;
mod seeds;
mod settings;
mod shard;
mod shrink;
mod sites;
mod statistics;
mod subject;
mod text;
mod worker_pool;

pub(crate) use coverage::Counts;
pub use error::Error;
pub use finding::Finding;
pub use result::Exploration;
pub use search::Search;
#[cfg(feature = "proptest")]
pub(crate) use seeds::generate_schedule;
pub(crate) use settings::Method;
pub use shard::Shard;
pub use subject::{Simulated, Subject};
pub(crate) use text::pluralize;
pub use worker_pool::{ProgressObserver, Stage};
