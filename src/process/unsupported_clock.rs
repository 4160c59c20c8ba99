//! Replaces the virtual clock on targets for which the shim is not built.

use std::io;

use super::timeline::Timeline;

pub(crate) enum VirtualClock {}

impl VirtualClock {
    pub(crate) fn check_support() -> io::Result<()> {
        Err(io::Error::other("it needs Linux with glibc, on x86-64 or AArch64"))
    }

    pub(crate) fn start(_: impl Timeline) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn get_shim_path(&self) -> String {
        match *self {}
    }

    pub(crate) fn add_guard<T>(&self, _: impl FnOnce() -> io::Result<(T, i32)>) -> io::Result<T> {
        match *self {}
    }

    pub(crate) fn admit_processes(&self) {}

    pub(crate) fn notify(&self) {}

    pub(crate) fn change_time<T>(&self, _: impl FnOnce() -> T) -> T {
        match *self {}
    }

    pub(crate) fn stop(&self) {}
}
