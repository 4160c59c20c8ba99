//! What a client needs from outside, as object-safe traits.
//!
//! The simulator implements all of them. With the `mocks` feature each has a mockall mock.

mod clock;
mod events;
mod file_system;
#[cfg(any(feature = "remote", feature = "serve"))]
mod local_disk;
mod provider;
mod runner;
mod session;
mod yarn;

pub use async_trait::async_trait;
pub use clock::*;
pub use events::*;
pub use file_system::*;
#[cfg(any(feature = "remote", feature = "serve"))]
pub(crate) use local_disk::LocalDisk;
pub use provider::*;
pub use runner::*;
pub use session::*;
pub use yarn::*;
