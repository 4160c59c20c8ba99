//! What to simulate: files, jobs, cluster, faults and expectations. TOML, JSON and Rust share it.

mod builder;
mod definition;
mod document;
mod error;
mod expect;
mod files;
mod hint;
mod job;
mod launch;
mod limits;
mod parse;
mod properties;
mod reader;
#[cfg(feature = "schema")]
mod schema;
mod source;

pub use definition::Scenario;
pub(crate) use definition::{BoxFuture, Extensions};
pub use error::ScenarioError;
pub use expect::{Expect, JobExpectation};
pub use files::FileSpec;
pub use job::{Action, ActionKind, JobSpec, Launcher, Wait};
pub use launch::Launch;
#[cfg(feature = "serve")]
pub(crate) use parse::read_json;
pub use properties::Properties;
