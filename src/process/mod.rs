//! Child processes: their supervision, and the virtual clock that they share with a cluster.

#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, reason = "only commands spawn"))]

mod child;
#[cfg_attr(not(virtual_clock), path = "unsupported_clock.rs")]
mod clock;
mod guard;
#[cfg_attr(not(virtual_clock), expect(dead_code, reason = "only the virtual clock uses it"))]
mod timeline;

pub(crate) use child::{Child, Output};
pub(crate) use clock::VirtualClock;
pub(crate) use guard::Guard;
pub(crate) use timeline::{Timeline, TimelineStatus};
