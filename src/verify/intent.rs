//! The jobs that the kit submits: word counts over the same small input.

use serde::Serialize;

use crate::cluster::{Behavior, Ending};
use crate::hadoop::{Configuration, Text};
use crate::units::{DurationRange, SimDuration};

/// The content of each input file. A job has one map for each, and one reduce.
pub(super) const INPUTS: [&str; 3] = ["a b a\nb c\n", "c a\nd\n", "a\nd b\n"];
pub(super) const INPUT_LINES: i64 = 6;
pub(super) const WORD_COUNTS: &str = "a\t4\nb\t3\nc\t2\nd\t2\n";

/// How a job of the kit is meant to end.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Intent {
    /// It counts the words of its input and succeeds.
    Succeed,
    /// A map throws on every attempt.
    Fail,
    /// Its maps run until it is killed.
    Wait,
}

impl Intent {
    /// The key in a job's configuration that holds `succeed`, `fail` or `wait`.
    pub(crate) const KEY: &str = "mrsim.verify.intent";

    /// What the job with this configuration is meant to do; `None` if it is not one of the kit's.
    pub fn of(conf: &Configuration) -> Option<Self> {
        conf.raw(Self::KEY)?.parse().ok()
    }

    pub(super) fn job_name(self) -> Text {
        format!("mrsim-verify-{self}").into()
    }

    /// How the job behaves if the runner hands it to the simulated cluster.
    pub(super) fn behavior(self) -> Behavior {
        const A_YEAR_MS: u64 = SimDuration::secs(365 * 86_400).0.as_millis() as u64;
        match self {
            Self::Succeed => {
                Behavior { output_text: Some(WORD_COUNTS.into()), ..Behavior::default() }
            }
            Self::Fail => Behavior { ends: Ending::Failed, ..Behavior::default() },
            Self::Wait => Behavior {
                map_time: Some(DurationRange::millis(A_YEAR_MS, A_YEAR_MS)),
                ..Behavior::default()
            },
        }
    }
}
