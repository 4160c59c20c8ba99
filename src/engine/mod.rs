//! One run: its state, the dispatch of an operation with its fault, and the verdict.

mod dispatch;
mod expectations;
mod plan;
mod run;
mod staging;
mod state;
mod text;

pub(crate) use dispatch::CallOrigin;
pub use plan::Plan;
#[cfg(feature = "serve")]
pub(crate) use plan::{EXTERNAL_CLIENT, Endpoints, create_files};
pub(crate) use plan::{JobPlan, ProgramPlan, ProviderChoice};
pub use run::{JobOutcome, Run};
pub use staging::Staging;
pub(crate) use state::{Engine, Halted, State, StateGuard};
pub(crate) use text::format_seconds;
