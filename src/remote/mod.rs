//! The ports over a real cluster's REST APIs, so that the hardened client needs no JVM.
//!
//! ```no_run
//! # use std::sync::Arc;
//! use mrsim::client::Client;
//! use mrsim::hadoop::{Configuration, Environment, Path, User};
//! use mrsim::remote::{Options, Remote};
//!
//! # async fn example(log: Arc<dyn mrsim::ports::Events>) -> mrsim::hadoop::Result<bool> {
//! let conf = Configuration::from_dir("/etc/hadoop/conf", Environment::default())?;
//! let remote = Remote::new(Options::default())?;
//! let mut job = Client::new(remote.session(User::new("alice"), log)).job(conf);
//! job.set_jar("wc.jar");
//! job.add_input(&Path::parse("/data/in")?)?;
//! job.set_output(&Path::parse("/data/out")?)?;
//! job.wait_for_completion(true).await
//! # }
//! ```

mod addresses;
mod connect_timeout;
mod connector;
mod http;
mod job_paths;
mod jobs;
mod json;
mod launch;
mod resource_manager;
mod response;
mod submission;
mod tls;
mod webhdfs;

pub use connector::{Options, Remote};
pub(crate) use resource_manager::PendingSubmission;
