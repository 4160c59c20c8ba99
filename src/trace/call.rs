//! The kinds of call and of fault, and the trace record of a call.

use serde::{Deserialize, Serialize};

use crate::hadoop::{Error, JobId, JobState, Mode, Path};

/// The server that receives a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// The NameNode, or the client's own disk.
    FileSystem,
    /// The runner that a provider created.
    Runner,
    /// The ResourceManager.
    ResourceManager,
    /// A job's application master.
    Master,
    /// The history server.
    History,
}

macro_rules! calls {
    ($($service:ident { $($call:ident = $name:literal,)* })*) => {
        /// A kind of call. Its name means the same on every protocol.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        pub enum Call {
            $($(
                #[doc = concat!("`", $name, "`")]
                #[serde(rename = $name)]
                #[strum(serialize = $name)]
                $call,
            )*)*
        }

        impl Call {
            /// The server that receives it.
            pub fn service(self) -> Service {
                match self {
                    $($(Self::$call)|* => Service::$service,)*
                }
            }
        }
    };
}

calls! {
    FileSystem {
        FsStatus = "fs.status",
        FsList = "fs.list",
        FsBlockLocations = "fs.block_locations",
        FsOpen = "fs.open",
        FsReadBlock = "fs.read_block",
        FsSummary = "fs.summary",
        FsMkdirs = "fs.mkdirs",
        FsCreate = "fs.create",
        FsAppend = "fs.append",
        FsAddBlock = "fs.add_block",
        FsWriteBlock = "fs.write_block",
        FsSync = "fs.sync",
        FsClose = "fs.close",
        FsRecoverLease = "fs.recover_lease",
        FsTruncate = "fs.truncate",
        FsConcat = "fs.concat",
        FsDelete = "fs.delete",
        FsRename = "fs.rename",
        FsSetPermission = "fs.set_permission",
        FsSetOwner = "fs.set_owner",
        FsSetTimes = "fs.set_times",
        FsSetQuota = "fs.set_quota",
        FsSetReplication = "fs.set_replication",
        FsGetToken = "fs.get_token",
        FsRenewToken = "fs.renew_token",
        FsCancelToken = "fs.cancel_token",
    }
    Runner {
        RunnerSystemDir = "runner.system_dir",
        RunnerStagingDir = "runner.staging_dir",
        RunnerNewJobId = "runner.new_job_id",
        RunnerQueueAdmins = "runner.queue_admins",
        RunnerSubmitJob = "runner.submit_job",
        RunnerJobStatus = "runner.job_status",
        RunnerTaskEvents = "runner.task_events",
        RunnerTaskDiagnostics = "runner.task_diagnostics",
        RunnerTaskReports = "runner.task_reports",
        RunnerCounters = "runner.counters",
        RunnerKillJob = "runner.kill_job",
        RunnerKillTask = "runner.kill_task",
    }
    ResourceManager {
        RmNewApplication = "rm.new_application",
        RmSubmit = "rm.submit",
        RmReport = "rm.report",
        RmKill = "rm.kill",
        RmMove = "rm.move",
        RmSetPriority = "rm.set_priority",
        RmList = "rm.list",
        RmAttempts = "rm.attempts",
        RmContainers = "rm.containers",
        RmFailAttempt = "rm.fail_attempt",
        RmMetrics = "rm.metrics",
        RmNodes = "rm.nodes",
        RmQueues = "rm.queues",
        RmInfo = "rm.info",
        RmToken = "rm.token",
    }
    Master {
        AmJobReport = "am.job_report",
        AmTaskEvents = "am.task_events",
        AmTaskDiagnostics = "am.task_diagnostics",
        AmTaskReports = "am.task_reports",
        AmCounters = "am.counters",
        AmJobConf = "am.job_conf",
        AmKillJob = "am.kill_job",
        AmKillTask = "am.kill_task",
    }
    History {
        HistoryJobReport = "history.job_report",
        HistoryTaskEvents = "history.task_events",
        HistoryTaskDiagnostics = "history.task_diagnostics",
        HistoryTaskReports = "history.task_reports",
        HistoryCounters = "history.counters",
        HistoryJobConf = "history.job_conf",
        HistoryList = "history.list",
        HistoryInfo = "history.info",
        HistoryKillJob = "history.kill_job",
        HistoryKillTask = "history.kill_task",
        HistoryToken = "history.token",
    }
}

impl Call {
    /// Whether it changes files.
    pub fn is_write(self) -> bool {
        (Self::FsMkdirs..=Self::FsSetReplication).contains(&self)
    }

    /// Whether it names a path.
    pub fn has_path(self) -> bool {
        self <= Self::FsSetReplication
    }

    /// Whether its reply can be Java's null.
    pub fn is_nullable(self) -> bool {
        matches!(
            self,
            Self::RunnerSubmitJob
                | Self::RunnerJobStatus
                | Self::RunnerCounters
                | Self::AmJobReport
                | Self::HistoryJobReport
        )
    }

    /// Whether it polls a job's status.
    pub(crate) fn is_status_poll(self) -> bool {
        matches!(
            self,
            Self::RunnerJobStatus | Self::RmReport | Self::AmJobReport | Self::HistoryJobReport
        )
    }
}

/// What a fault does: the values of `do`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum FaultKind {
    /// The call has no effect and throws.
    Error,
    /// The call takes effect, but the caller sees a failure.
    LoseReply,
    /// The connection is lost; the call has no effect.
    Drop,
    /// The call or its reply is delayed.
    Delay,
    /// The call has no effect and is never answered.
    Hang,
    /// The call has no effect and answers null.
    Null,
    /// The calling program dies.
    CrashClient,
    /// The ResourceManager goes down and comes back.
    RmRestart,
    /// The standby ResourceManager takes over.
    RmFailover,
    /// An application master dies.
    AmCrash,
    /// A worker node stops sending heartbeats.
    NodeLoss,
    /// A running task attempt fails.
    TaskFail,
    /// The NameNode refuses writes.
    SafeMode,
    /// The history server refuses connections.
    HistoryDown,
    /// A machine's clock shifts.
    ClockJump,
    /// Every delegation token is cancelled.
    TokenCancel,
}

impl FaultKind {
    /// Whether it affects the cluster rather than one call.
    pub fn is_cluster_fault(self) -> bool {
        use FaultKind::*;
        match self {
            Error | LoseReply | Drop | Delay | Hang | Null | CrashClient => false,
            RmRestart | RmFailover | AmCrash | NodeLoss | TaskFail | SafeMode | HistoryDown
            | ClockJump | TokenCancel => true,
        }
    }
}

/// How a call ended for its caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It was answered.
    Ok,
    /// The answer was that there is no such file or job.
    Missing,
    /// It threw.
    Error(Error),
    /// No answer came while the caller waited.
    NoReply,
}

/// What an invariant needs to know about a call's effect.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[repr(u64)]
pub enum Effect {
    /// It changed nothing.
    #[default]
    None,
    /// It made the directory at its path, with this mode.
    MadeDirectory(Mode),
    /// It made the file at its path, in a directory with this mode and maybe the caller as owner.
    MadeFile {
        /// The mode of the file's directory.
        parent_mode: Mode,
        /// Whether the caller owns that directory.
        parent_owned: bool,
    },
    /// It set this mode.
    SetMode(Mode),
    /// It changed the file at its path in some other way.
    Changed,
    /// It removed its path.
    Deleted,
    /// It moved its path to this one.
    Moved(Box<Path>),
    /// It reported this state.
    Reported(JobState),
}

/// The trace record of one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallRecord {
    /// Its kind.
    pub call: Call,
    /// The file that it names, absolute.
    pub path: Option<Path>,
    /// Whether that file is on the client's own disk.
    pub local: bool,
    /// The job that it names or is made for.
    pub job: Option<JobId>,
    /// What the caller saw.
    pub outcome: Outcome,
    /// What it did, whatever the caller saw.
    pub effect: Effect,
    /// The fault that was injected into it.
    pub fault: Option<FaultKind>,
    /// Whether a retry would fail too, because of a lasting fault or the server's state.
    pub lasting: bool,
}

impl CallRecord {
    /// A call that has not been answered yet.
    pub fn new(call: Call) -> Self {
        Self {
            call,
            path: None,
            local: false,
            job: None,
            outcome: Outcome::NoReply,
            effect: Effect::None,
            fault: None,
            lasting: false,
        }
    }

    /// A call about a job.
    pub fn about(call: Call, job: impl Into<JobId>) -> Self {
        Self { job: Some(job.into()), ..Self::new(call) }
    }

    /// A call on a file.
    pub fn on_path(call: Call, path: Path, local: bool) -> Self {
        Self { path: Some(path), local, ..Self::new(call) }
    }

    /// The error that the caller saw.
    pub fn error(&self) -> Option<&Error> {
        match &self.outcome {
            Outcome::Error(error) => Some(error),
            _ => None,
        }
    }
}

/// `fs.create /data/out/part-0`, or just the name for a call without a path.
impl std::fmt::Display for CallRecord {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.call.fmt(f)?;
        self.path.as_ref().map_or(Ok(()), |path| write!(f, " {}", path.path()))
    }
}
