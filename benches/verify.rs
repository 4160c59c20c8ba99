//! Times the conformance kit on mrsim's own runners. See docs/performance.md.

use std::time::Instant;

use mrsim::client::{LocalProvider, YarnProvider};
use mrsim::verify::assert_conforms;

const ROUND_COUNT: usize = 21;

#[expect(clippy::disallowed_methods, reason = "a benchmark reads the wall clock")]
fn print_timing(name: &str, run_checks: impl Fn()) {
    let mut times = [(); ROUND_COUNT].map(|()| {
        let start = Instant::now();
        run_checks();
        start.elapsed()
    });
    let first = times[0];
    times.sort();
    println!("{name}: {first:.1?} at first, median {:.1?}", times[ROUND_COUNT / 2]);
}

fn main() {
    print_timing("yarn", || assert_conforms(YarnProvider, "yarn"));
    print_timing("local", || assert_conforms(LocalProvider, "local"));
}
