//! The virtual clock of a tree of processes, and the supervisor that moves it.
//!
//! The shim (`process/shim`) makes each process read the time from shared memory and publish its
//! timed waits there. The supervisor watches the tree through `/proc`. When every thread is blocked
//! on the tree itself or on the cluster, it jumps to the earliest deadline.

#![expect(clippy::disallowed_methods, reason = "the supervisor relates virtual time to real time")]

mod descriptors;
mod handle;
#[path = "../shim/layout.rs"]
mod layout;
mod memory;
mod procfs;
mod runtimes;
mod sockets;
mod stall;
mod supervisor;
mod syscalls;
mod tree;
mod waits;

pub(crate) use handle::VirtualClock;
