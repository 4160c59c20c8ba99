//! Self-contained pages: no script, and nothing to fetch. maud keeps users' text as text.

mod page;
mod rows;
mod run;
mod timeline;

pub(crate) use page::{render_badge, suite_page};
pub use run::runs_page;
