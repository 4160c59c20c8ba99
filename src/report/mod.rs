//! A run as text, JSON, JUnit XML and HTML.

pub(crate) mod html;
mod json;
mod junit;
mod search;
mod suite;
mod text;

pub use html::runs_page;
pub use json::RunReport;
pub(crate) use json::to_counter_map;
pub use junit::junit;
pub use suite::Suite;
pub(crate) use suite::{Case, Status};
