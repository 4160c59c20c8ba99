//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// Settings under which a property test tries the same cases every time.
pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
