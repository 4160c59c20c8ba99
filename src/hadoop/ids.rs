//! The ids of applications, jobs, tasks and reservations, in Hadoop's text formats.

use std::fmt;
use std::str::FromStr;

use parking_lot::Mutex;
use serde::{Serialize, Serializer};

use super::{Error, Text};

/// A YARN application: `application_1700000000000_0001`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApplicationId {
    /// When the ResourceManager that issued it started.
    pub cluster_timestamp: u64,
    /// Counts from 1.
    pub sequence: u32,
}

/// A job: `job_1700000000000_0001`, or `job_local1700000000_0001`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId {
    tracker: Tracker,
    sequence: u32,
}

/// The runner that issued a job id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Tracker {
    /// A ResourceManager, by its start time.
    Cluster(u64),
    /// The local runner, by its random number.
    Local(u64),
    /// Any other runner. The name is interned so that ids are `Copy`.
    Named(&'static Text),
}

impl JobId {
    /// An id as any runner may issue it: `job_<tracker>_<sequence>`.
    pub fn new(tracker: &str, sequence: u32) -> Self {
        let number = |digits: &str| digits.parse().ok().filter(|n: &u64| n.to_string() == digits);
        let tracker = match (number(tracker), tracker.strip_prefix("local").and_then(number)) {
            (Some(timestamp), _) => Tracker::Cluster(timestamp),
            (_, Some(random)) => Tracker::Local(random),
            _ => Tracker::Named(intern(tracker)),
        };
        Self { tracker, sequence }
    }

    /// An id of the local runner.
    pub fn local(random: u64, sequence: u32) -> Self {
        Self { tracker: Tracker::Local(random), sequence }
    }

    /// The number at the end.
    pub fn sequence(self) -> u32 {
        self.sequence
    }

    /// The YARN application of the same number, unless another kind of runner issued this id.
    pub fn application(self) -> Option<ApplicationId> {
        let Tracker::Cluster(cluster_timestamp) = self.tracker else { return None };
        Some(ApplicationId { cluster_timestamp, sequence: self.sequence })
    }

    /// The id as text, without the cost of `format!`.
    pub fn to_text(self) -> String {
        self.format_with_prefix("job_")
    }

    /// `<prefix><tracker>_<sequence>`, the start of every id that derives from a job's.
    pub(crate) fn format_with_prefix(self, prefix: &str) -> String {
        let mut text = String::with_capacity(48);
        let mut digits = itoa::Buffer::new();
        text.push_str(prefix);
        match self.tracker {
            Tracker::Cluster(timestamp) => text.push_str(digits.format(timestamp)),
            Tracker::Local(random) => text.extend(["local", digits.format(random)]),
            Tracker::Named(name) => text.push_str(name),
        }
        text.push('_');
        push_padded(&mut text, self.sequence(), 4);
        text
    }
}

/// Appends `number` with zeros in front, up to `width` digits.
pub(crate) fn push_padded(text: &mut String, number: u32, width: usize) {
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(number);
    text.extend(std::iter::repeat_n('0', width.saturating_sub(digits.len())));
    text.push_str(digits);
}

/// Leaks each distinct `name` once. A runner has one tracker name, so there are few.
fn intern(name: &str) -> &'static Text {
    static NAMES: Mutex<Vec<&Text>> = Mutex::new(Vec::new());
    let mut names = NAMES.lock();
    names.iter().copied().find(|known| *known == name).unwrap_or_else(|| {
        let interned = &*Box::leak(Box::new(Text::new(name)));
        names.push(interned);
        interned
    })
}

impl From<ApplicationId> for JobId {
    fn from(id: ApplicationId) -> Self {
        Self { tracker: Tracker::Cluster(id.cluster_timestamp), sequence: id.sequence }
    }
}

/// The two phases of a job.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum TaskKind {
    /// Reads one split.
    Map,
    /// Writes one part of the output.
    Reduce,
}

impl TaskKind {
    /// `m` or `r`, as in ids and the names of output files.
    pub(crate) fn letter(self) -> char {
        match self {
            Self::Map => 'm',
            Self::Reduce => 'r',
        }
    }
}

/// A task: `task_1700000000000_0001_m_000003`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId {
    /// The job that it belongs to.
    pub job: JobId,
    /// Map or reduce.
    pub kind: TaskKind,
    /// Counts from 0.
    pub index: u32,
}

/// One attempt of a task: `attempt_1700000000000_0001_m_000003_0`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskAttemptId {
    /// The task that it belongs to.
    pub task: TaskId,
    /// Counts from 0, and from 1000 under the second application master.
    pub number: u32,
}

impl TaskId {
    fn format_with_prefix(self, prefix: &str) -> String {
        let mut text = self.job.format_with_prefix(prefix);
        text.extend(['_', self.kind.letter(), '_']);
        push_padded(&mut text, self.index, 6);
        text
    }

    fn from_parts(parts: &[&str]) -> Option<Self> {
        let [tracker, sequence, kind, index] = parts else { return None };
        let kind = match *kind {
            "m" => TaskKind::Map,
            "r" => TaskKind::Reduce,
            _ => return None,
        };
        let (sequence, index) = (sequence.parse().ok()?, index.parse().ok()?);
        Some(Self { job: JobId::new(tracker, sequence), kind, index })
    }
}

impl TaskAttemptId {
    /// The id as text, without the cost of `format!`.
    pub fn to_text(self) -> String {
        let mut text = self.task.format_with_prefix("attempt_");
        text.push('_');
        push_padded(&mut text, self.number, 1);
        text
    }
}

/// A YARN reservation: `reservation_1700000000000_0007`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ReservationId {
    /// When the ResourceManager that issued it started.
    pub cluster_timestamp: i64,
    /// Counts from 1.
    pub sequence: i64,
}

/// Implements formatting, serialization and parsing for an id type.
macro_rules! impl_text_format {
    ($id:ty, |$this:ident| $text:expr, |$parts:ident| $parse:expr, |$bad:ident| $error:expr) => {
        impl fmt::Display for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $this = *self;
                f.write_str(&$text)
            }
        }

        impl fmt::Debug for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Serialize for $id {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl FromStr for $id {
            type Err = Error;

            fn from_str($bad: &str) -> Result<Self, Error> {
                let parse = |$parts: &[&str]| $parse;
                parse(&$bad.split('_').collect::<Vec<_>>()).ok_or_else(|| $error)
            }
        }
    };
}

impl_text_format!(
    ApplicationId,
    |id| JobId::from(id).format_with_prefix("application_"),
    |parts| match parts {
        ["application", timestamp, sequence] => Some(Self {
            cluster_timestamp: timestamp.parse().ok()?,
            sequence: sequence.parse().ok()?
        }),
        _ => None,
    },
    |text| Error::illegal_argument(format!("Invalid ApplicationId: {text}"))
);

impl_text_format!(
    JobId,
    |id| id.to_text(),
    |parts| match parts {
        ["job", tracker, sequence] => Some(Self::new(tracker, sequence.parse().ok()?)),
        _ => None,
    },
    |text| Error::illegal_argument(format!("JobId string : {text} is not properly formed"))
);

impl_text_format!(
    TaskId,
    |id| id.format_with_prefix("task_"),
    |parts| Self::from_parts(parts.strip_prefix(&["task"])?),
    |text| Error::illegal_argument(format!("TaskId string : {text} is not properly formed"))
);

impl_text_format!(
    TaskAttemptId,
    |id| id.to_text(),
    |parts| {
        let (number, task) = parts.strip_prefix(&["attempt"])?.split_last()?;
        Some(Self { task: TaskId::from_parts(task)?, number: number.parse().ok()? })
    },
    |text| Error::illegal_argument(format!("TaskAttemptId string : {text} is not properly formed"))
);

impl_text_format!(
    ReservationId,
    |id| format!("reservation_{}_{:04}", id.cluster_timestamp, id.sequence),
    |parts| match parts {
        ["reservation", timestamp, sequence] => Some(Self {
            cluster_timestamp: timestamp.parse().ok()?,
            sequence: sequence.parse().ok()?
        }),
        _ => None,
    },
    |text| Error::io(format!("Invalid reservation id: {text}"))
);

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip<T: FromStr<Err = Error> + fmt::Display>(text: &str) {
        assert_eq!(text.parse::<T>().unwrap().to_string(), text);
    }

    #[test]
    fn ids_round_trip_through_text() {
        round_trip::<ApplicationId>("application_1700000000000_12345");
        for text in ["job_1700000000000_0001", "job_local42_0007", "job_007_0001", "job_a-b_0002"] {
            round_trip::<JobId>(text);
        }
        round_trip::<TaskId>("task_local42_0007_r_000003");
        round_trip::<TaskAttemptId>("attempt_1700000000000_0001_m_000003_1000");
        round_trip::<ReservationId>("reservation_1700000000000_0007");
    }

    #[test]
    fn a_malformed_id_is_named() {
        let error = "job_1".parse::<JobId>().unwrap_err();
        assert_eq!(error.message(), "JobId string : job_1 is not properly formed");
        assert!("attempt_1_1_x_0_0".parse::<TaskAttemptId>().is_err());
    }
}
