//! The simulated cluster behind Hadoop's own protocols, for unmodified programs.
//!
//! ```
//! use mrsim::serve::Server;
//! use mrsim::{Scenario, Verdict};
//!
//! let server = Server::start(&Scenario::yarn().file("/data/in/part-0", 1024))?;
//! let mut driver = std::process::Command::new("true");
//! let succeeded = driver.envs(server.env()).status()?.success();
//!
//! let run = server.finish(Some(if succeeded { Verdict::Success } else { Verdict::Failure }));
//! assert!(run.passed());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod addresses;
mod backend;
mod control;
mod hdfs;
mod ipc;
mod nodes;
mod options;
mod outages;
mod plan;
mod poll_time;
mod port;
mod request_error;
mod server;
mod site;
mod time;
mod web;
mod yarn;

pub use addresses::Addresses;
pub(crate) use backend::{Answer, Backend};
pub use options::Options;
pub(crate) use request_error::{RequestError, RequestResult};
pub use server::{ServeError, Server};
pub use time::Time;
