//! The ports over a real cluster's REST APIs, and the commands that use them.

#[cfg(feature = "cli")]
mod commands;
mod fixtures;
mod https;
#[cfg(feature = "cli")]
mod job_paths;
mod jobs;
mod launch;
#[cfg(feature = "cli")]
mod served_cluster;
mod submitting;
mod webhdfs;
