//! The library that is preloaded into a program to put it on the virtual clock.
//!
//! It answers clock reads from shared memory, and publishes each timed wait there. It never moves
//! the clock or ends a wait: the supervisor (`process/clock`) does. Its functions may run in signal
//! handlers, in `malloc` and after `vfork`, so they do not allocate, lock or use thread-locals.
//!
//! `build.rs` compiles it without `std`. Cargo also knows it as an example, so that rustfmt and
//! Clippy check it. Each exported function has the contract of the C function of its name.

#![cfg_attr(panic = "abort", no_std)]
#![cfg(virtual_clock)]
#![allow(unsafe_code, unsafe_op_in_unsafe_fn, reason = "the whole crate implements a C interface")]

mod attach;
mod clocks;
mod exec;
mod layout;
mod locks;
mod polls;
mod sleeps;
mod sys;
mod timers;
mod wait;

#[cfg(panic = "abort")]
#[panic_handler]
fn handle_panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { sys::abort() }
}
