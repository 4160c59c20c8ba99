//! Stages a job and submits it to a runner. `steps.rs` has the sequence.

mod budget;
mod cache;
mod copy;
mod files;
mod formats;
mod glob;
mod inputs;
mod limits;
mod output;
mod resources;
mod splitter;
mod staging;
mod steps;
mod submitter;

pub(crate) use budget::TaskBudget;
pub(super) use cache::{ARCHIVES, CacheKeys, FILES};
pub(crate) use inputs::{add_input_path, add_input_paths, input_paths};
pub(crate) use output::{read_output_settings, set_output_path};
pub(super) use steps::{Draft, get_job_directory, submit};
