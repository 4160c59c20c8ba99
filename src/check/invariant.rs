//! The names and rules of the built-in invariants.

macro_rules! invariants {
    ($($variant:ident = $name:literal: $rule:literal,)*) => {
        /// The built-in invariants.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::VariantArray)]
        pub enum Invariant {
            $(#[doc = $rule] $variant,)*
        }

        impl Invariant {
            /// Its name in scenarios and reports.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// When it holds, in one sentence.
            pub fn rule(self) -> &'static str {
                [$($rule),*][self as usize]
            }
        }
    };
}

invariants! {
    StagingCleanup = "staging-cleanup":
        "No job directory remains once its submission has failed or its job has ended.",
    LiveStaging = "live-staging":
        "A job directory is neither deleted nor changed while its application is alive.",
    OutputRejection = "output-rejection":
        "An existing or unset output is refused before any id or write.",
    ProviderOrder = "provider-order":
        "Providers are tried in order until one accepts; if none does, every cause is reported.",
    CausePreserved = "cause-preserved":
        "The caller's error includes the failure that ended the attempt.",
    NoOrphan = "no-orphan":
        "No application is alive when its caller is told failure.",
    SingleRun = "single-run":
        "One logical job never has two applications alive or succeeded.",
    TrueVerdict = "true-verdict":
        "After a successful submit, the caller is told what the cluster knows.",
    BoundedWait = "bounded-wait":
        "The run ends before its deadline.",
    StateOrder = "state-order":
        "Job and application states move only along legal edges.",
    DependencyOrder = "dependency-order":
        "A job starts only after all that it depends on succeeded.",
    ClosedStreams = "closed-streams":
        "Close is attempted on every stream whose create returned.",
    PrivateStaging = "private-staging":
        "Files go only into a job directory that is 700 and the submitter's, and no secret leaks.",
}
