//! Tests of the public API and the command, one module for each topic.

mod architecture;
mod client;
mod cluster;
#[cfg(feature = "cli")]
mod command_line;
#[cfg(feature = "cli")]
mod conf_command;
#[cfg(feature = "cli")]
mod exec_command;
mod explore;
#[cfg(feature = "cli")]
mod explore_command;
#[cfg(feature = "cli")]
mod external_programs;
mod false_positives;
mod field;
mod fixtures;
mod generated;
mod hardened_properties;
#[cfg(feature = "serve")]
mod hdfs;
#[cfg(feature = "serve")]
#[path = "../support/http.rs"]
mod http;
mod invariants;
#[cfg(feature = "serve")]
mod ipc;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod limits;
mod logs;
#[path = "../support/mock_session.rs"]
mod mock_session;
mod mocks;
#[cfg(feature = "cli")]
mod project;
mod released_files;
#[cfg(feature = "remote")]
mod remote;
#[cfg(feature = "cli")]
mod report_files;
mod reports;
#[cfg(feature = "serve")]
mod rest;
#[cfg(feature = "serve")]
#[path = "../support/rpc.rs"]
mod rpc;
#[cfg(feature = "cli")]
mod run_command;
mod scenario_files;
#[cfg(feature = "schema")]
mod schema;
mod seeded_bugs;
#[cfg(feature = "serve")]
mod served_conf;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod signals;
mod staged_files;
mod submission_properties;
mod submit;
#[cfg(feature = "cli")]
mod unsimulated;
mod verify;
#[cfg(feature = "cli")]
mod verify_command;
mod verify_model;
#[cfg(all(feature = "cli", virtual_clock))]
mod virtual_clock;
mod virtual_time;
mod wire_faults;
#[cfg(feature = "serve")]
mod yarn_rpc;
