//! Has `cargo test` run the Rust blocks of the manual.

macro_rules! pages {
    ($($name:ident $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme "README.md",
    guide_faults "docs/guide-faults.md",
    guide_launcher "docs/guide-launcher.md",
    guide_runner "docs/guide-runner.md",
    configuration "docs/configuration.md",
    invariants "docs/invariants.md",
    scenarios "docs/scenarios.md",
}
