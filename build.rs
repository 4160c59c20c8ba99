//! Compiles the shim (`src/process/shim`), which the crate embeds, for the targets that support it.

#![expect(clippy::disallowed_methods, reason = "Cargo configures build scripts by environment")]

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src/process/shim");
    println!("cargo::rustc-check-cfg=cfg(virtual_clock)");
    let get_variable = |name: &str| env::var(name).expect("Cargo sets the variable");
    let target = get_variable("TARGET");
    let is_supported =
        ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&&*target);
    if !is_supported || env::var_os("CARGO_FEATURE_SERVE").is_none() {
        return;
    }
    let mut rustc = Command::new(get_variable("RUSTC"));
    rustc.args(["src/process/shim/lib.rs", "--crate-name=shim", "--crate-type=cdylib"]);
    rustc.args(["--edition=2024", "--cfg=virtual_clock", "--target", &target]);
    rustc.args(["-Cpanic=abort", "-Copt-level=s", "-Clto", "-Ccodegen-units=1", "-Cstrip=symbols"]);
    // pthread_cancel unwinds through the shim's frames.
    rustc.arg("-Cforce-unwind-tables");
    // Each of these shortens the start of every process.
    rustc.args(["-Clink-args=-nostartfiles -Wl,-Bsymbolic", "-Crelro-level=off"]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(["--out-dir", &get_variable("OUT_DIR")]);
    let status = rustc.status().expect("rustc starts");
    assert!(status.success(), "rustc failed to compile the shim: {status}");
    println!("cargo::rustc-cfg=virtual_clock");
}
