//! Hadoop's plain data: ids, paths, statuses, counters, configuration, errors and file formats.

mod aliases;
mod conf;
mod counters;
mod credentials;
mod error;
mod file;
mod file_defaults;
pub(crate) mod glob;
mod ids;
pub(crate) mod java;
mod path;
mod split;
mod staging;
mod status;
mod time;
mod uri;
mod user;
pub(crate) mod writable;
mod yarn;

pub use aliases::Text;
pub(crate) use aliases::{IndexMap, Map, Set};
pub(crate) use conf::ResourceReader;
pub use conf::{
    ConfError, ConfErrorKind, ConfWarning, Configuration, Environment, Key, SourceLocation,
    TimeUnit,
};
pub(crate) use counters::CounterLimits;
pub use counters::{
    Counter, CounterGroup, Counters, FileSystemCounter, JobCounter, ShuffleError, TaskCounter,
    counter_group,
};
pub use credentials::{Credentials, Secret, Token, TokenFormat};
pub(crate) use error::Reason;
pub use error::{Error, Result, class};
pub use file::{BlockHosts, Content, CreateOptions, DiskFile, FileStatus, Mode, Stream};
pub(crate) use file_defaults::{DEFAULT_BLOCK_SIZE, FileDefaults, NewFile};
pub(crate) use ids::push_padded;
pub use ids::{ApplicationId, JobId, ReservationId, TaskAttemptId, TaskId, TaskKind};
pub use path::Path;
pub use split::{Split, Splits};
pub(crate) use staging::preserves_job_directory;
pub use status::{
    JobMetadata, JobState, JobStatus, TaskEvent, TaskEventStatus, TaskReport, TaskState,
};
pub use time::Timestamp;
pub(crate) use time::millis;
pub use uri::Uri;
pub use user::User;
pub use yarn::{
    ApplicationReport, ApplicationState, FinalStatus, LocalResource, Resource, SubmissionContext,
};
