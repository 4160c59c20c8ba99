//! The client's error handling, over the simulator or over scripted servers.

mod hardened_files;
mod hardened_jobs;
mod hardened_yarn;
mod job_control;
mod preserved_directories;
mod script;
mod yarn;
