//! A validated fault. Each kind is a variant that holds only the options that apply to it.

use std::time::Duration;

use super::pattern;
use super::spec::{ActorFilter, Fault, When};
use crate::hadoop::{Error, Text, class};
use crate::trace::{Actor, Call, CallRecord, FaultKind, Service};

const DEFAULT_RESTART_DOWNTIME: Duration = Duration::from_secs(10);
const DEFAULT_FAILOVER_DOWNTIME: Duration = Duration::from_secs(5);
const DEFAULT_CLOCK_JUMP_MS: i64 = 3_600_000;

/// When a fault fires, and what it does.
#[derive(Clone, Debug)]
pub(crate) enum Rule {
    /// A matching call fails or is held.
    Call(CallFilter, CallFault),
    /// A matching call triggers a fault of the cluster, before or after its effect.
    ClusterOnCall(CallFilter, When, ClusterFault),
    /// A fault of the cluster fires at this time from the start of the run.
    ClusterAtTime(Duration, ClusterFault),
}

/// Selects the calls that trigger a rule.
#[derive(Clone, Debug)]
pub(crate) struct CallFilter {
    pub(crate) call: Call,
    by: ActorFilter,
    path_glob: Option<Text>,
    pub(crate) occurrence: Occurrence,
}

/// Which of the matching calls trigger a rule, counted from 1.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Occurrence {
    Only(u32),
    From(u32),
}

/// What happens to one call.
#[derive(Clone, Debug)]
pub(crate) enum CallFault {
    Error { class: Option<Text>, message: Option<Text> },
    LoseReply,
    Drop,
    Delay { duration: Duration, when: When },
    Hang,
    Null,
    CrashClient { when: When },
}

/// What happens to the cluster. A `duration` of `None` lasts until the end of the run.
#[derive(Clone, Debug)]
pub(crate) enum ClusterFault {
    RmRestart { downtime: Duration },
    RmFailover { downtime: Duration },
    AmCrash,
    NodeLoss { node: Option<Text>, duration: Option<Duration> },
    TaskFail { message: Option<Text> },
    SafeMode { duration: Option<Duration> },
    HistoryDown { duration: Option<Duration> },
    ClockJump { node: Option<Text>, offset_ms: i64, duration: Option<Duration> },
    TokenCancel,
    CrashClients,
}

impl Fault {
    /// Returns an error that says why the fault is invalid, if it is.
    pub fn check(&self) -> Result<(), String> {
        Rule::parse(self).map(drop)
    }
}

impl Rule {
    /// Validates the file form of a fault.
    pub(crate) fn parse(fault: &Fault) -> Result<Self, String> {
        let mut options = fault.clone();
        let rule = Self::take_from(&mut options)?;
        let Fault { path, by, job, nth, from, when, class, message, lasts, node, offset, .. } =
            options;
        let unused = [
            ("path", path.is_some()),
            ("nth", nth.is_some()),
            ("from", from.is_some()),
            ("by", by != ActorFilter::Client),
            ("job", job.is_some() && !rule.selects_job()),
            ("when", when != When::Before),
            ("class", class.is_some()),
            ("message", message.is_some()),
            ("for", lasts.is_some()),
            ("node", node.is_some()),
            ("offset", offset.is_some()),
        ];
        match unused.iter().find(|(_, is_set)| *is_set) {
            Some((key, _)) => Err(format!("`{key}` does not apply to this `{}` fault", fault.kind)),
            None => Ok(rule),
        }
    }

    /// Builds the rule, and resets each option in `options` that it uses.
    fn take_from(options: &mut Fault) -> Result<Self, String> {
        use std::mem::take;
        let take_duration = |options: &mut Fault| options.lasts.take().map(|span| span.0);
        let on_call = |options: &mut Fault, fault| match take_trigger(options)? {
            Trigger::Call(filter) => Ok(Self::Call(filter, fault)),
            Trigger::Time(_) => Err(format!(
                "fault kind `{}` requires a call trigger: give `on`, not `at`",
                options.kind
            )),
        };
        let cluster_fault = match options.kind {
            FaultKind::Error => {
                let (class, message) = (options.class.take(), options.message.take());
                return on_call(options, CallFault::Error { class, message });
            }
            FaultKind::LoseReply => return on_call(options, CallFault::LoseReply),
            FaultKind::Drop => return on_call(options, CallFault::Drop),
            FaultKind::Delay => {
                let duration = take_duration(options).unwrap_or(Fault::DEFAULT_DELAY.0);
                let when = take(&mut options.when);
                return on_call(options, CallFault::Delay { duration, when });
            }
            FaultKind::Hang => return on_call(options, CallFault::Hang),
            FaultKind::Null => return on_call(options, CallFault::Null),
            FaultKind::CrashClient if options.on.is_some() => {
                let when = take(&mut options.when);
                return on_call(options, CallFault::CrashClient { when });
            }
            FaultKind::CrashClient => ClusterFault::CrashClients,
            FaultKind::RmRestart => ClusterFault::RmRestart {
                downtime: take_duration(options).unwrap_or(DEFAULT_RESTART_DOWNTIME),
            },
            FaultKind::RmFailover => ClusterFault::RmFailover {
                downtime: take_duration(options).unwrap_or(DEFAULT_FAILOVER_DOWNTIME),
            },
            FaultKind::AmCrash => ClusterFault::AmCrash,
            FaultKind::NodeLoss => ClusterFault::NodeLoss {
                node: options.node.take(),
                duration: take_duration(options),
            },
            FaultKind::TaskFail => ClusterFault::TaskFail { message: options.message.take() },
            FaultKind::SafeMode => ClusterFault::SafeMode { duration: take_duration(options) },
            FaultKind::HistoryDown => {
                ClusterFault::HistoryDown { duration: take_duration(options) }
            }
            FaultKind::ClockJump => ClusterFault::ClockJump {
                node: options.node.take(),
                offset_ms: options.offset.take().map_or(DEFAULT_CLOCK_JUMP_MS, |it| it.millis),
                duration: take_duration(options),
            },
            FaultKind::TokenCancel => ClusterFault::TokenCancel,
        };
        Ok(match take_trigger(options)? {
            Trigger::Call(filter) => {
                Self::ClusterOnCall(filter, take(&mut options.when), cluster_fault)
            }
            Trigger::Time(time) => Self::ClusterAtTime(time, cluster_fault),
        })
    }

    /// Whether the `job` option narrows the rule: to that job's calls, or to it as the target.
    fn selects_job(&self) -> bool {
        use ClusterFault::{AmCrash, CrashClients, NodeLoss, TaskFail};
        match self {
            Self::Call(..) | Self::ClusterOnCall(..) => true,
            Self::ClusterAtTime(_, fault) => {
                matches!(fault, AmCrash | TaskFail { .. } | NodeLoss { .. } | CrashClients)
            }
        }
    }

    pub(crate) fn get_call_filter(&self) -> Option<&CallFilter> {
        match self {
            Self::Call(filter, _) | Self::ClusterOnCall(filter, ..) => Some(filter),
            Self::ClusterAtTime(..) => None,
        }
    }

    pub(crate) fn get_cluster_fault(&self) -> Option<&ClusterFault> {
        match self {
            Self::Call(..) => None,
            Self::ClusterOnCall(.., fault) | Self::ClusterAtTime(_, fault) => Some(fault),
        }
    }
}

enum Trigger {
    Call(CallFilter),
    Time(Duration),
}

fn take_trigger(options: &mut Fault) -> Result<Trigger, String> {
    let call = match (options.on, options.at) {
        (Some(call), None) => call,
        (None, Some(time)) => return Ok(Trigger::Time(time.0)),
        (None, None) => return Err("a fault needs `on` (a call) or `at` (a time)".into()),
        (Some(_), Some(_)) => return Err("a fault takes `on` or `at`, not both".into()),
    };
    let occurrence = match (options.nth.take(), options.from.take()) {
        (Some(_), Some(_)) => return Err("a fault takes `nth` or `from`, not both".into()),
        (Some(0), _) | (_, Some(0)) => return Err("`nth` and `from` count from 1".into()),
        (Some(nth), None) => Occurrence::Only(nth),
        (None, from) => Occurrence::From(from.unwrap_or(1)),
    };
    let (kind, by, path_glob) =
        (options.kind, std::mem::take(&mut options.by), options.path.take());
    let blocks_caller = matches!(kind, FaultKind::Delay | FaultKind::Hang | FaultKind::CrashClient);
    if path_glob.is_some() && !call.has_path() {
        Err(format!("`{call}` has no path to match"))
    } else if let Some(glob) = path_glob.as_ref().filter(|glob| !glob.starts_with(['/', '*'])) {
        Err(format!("`{glob}` can never match: a path starts with `/`, or a glob with `**/`"))
    } else if kind == FaultKind::Null && !call.is_nullable() {
        Err(format!("`null` cannot apply: the reply to `{call}` is never null"))
    } else if by != ActorFilter::Client && !call.has_path() {
        Err(format!("a {by} never calls `{call}`; it makes only calls on files"))
    } else if by != ActorFilter::Client && blocks_caller {
        Err(format!("`{kind}` is not simulated on the calls of a {by}"))
    } else {
        Ok(Trigger::Call(CallFilter { call, by, path_glob, occurrence }))
    }
}

impl CallFilter {
    /// Whether the call has the filter's kind, actor and path.
    pub(super) fn matches(&self, actor: Actor, record: &CallRecord) -> bool {
        let matches_path = |glob: &Text| {
            record.path.as_ref().is_some_and(|path| pattern::matches(glob, path.path()))
        };
        self.call == record.call
            && ActorFilter::of(actor) == Some(self.by)
            && self.path_glob.as_ref().is_none_or(matches_path)
    }
}

impl Occurrence {
    pub(super) fn includes(self, match_count: u32) -> bool {
        match self {
            Self::Only(nth) => match_count == nth,
            Self::From(first) => match_count >= first,
        }
    }
}

impl CallFault {
    /// Whether the server performs the call in spite of the fault.
    pub(crate) fn lets_effect_happen(&self) -> bool {
        match self {
            Self::LoseReply | Self::Delay { .. } => true,
            Self::CrashClient { when } => *when == When::After,
            Self::Error { .. } | Self::Drop | Self::Hang | Self::Null => false,
        }
    }

    /// The error that the caller of `record` gets in place of the server's reply.
    pub(super) fn make_error(&self, record: &CallRecord) -> Error {
        let is_rpc = !matches!(record.call.service(), Service::FileSystem | Service::Runner);
        let class = match self {
            Self::Error { class: Some(name), .. } => expand_class_name(name),
            Self::Drop => Text::new_static(class::EOF),
            Self::LoseReply if is_rpc => Text::new_static(class::EOF),
            _ => Text::new_static(class::IO),
        };
        if let Self::Error { message: Some(message), .. } = self {
            return Error::new(class, message.as_str());
        }
        let kind = record.fault.unwrap_or(FaultKind::Error);
        Error::new(class, format!("injected {kind}: {record}"))
    }
}

impl ClusterFault {
    /// Whether the fault stays pending while there is no master, task or token to apply it to.
    pub(crate) fn waits_for_target(&self) -> bool {
        matches!(self, Self::AmCrash | Self::TaskFail { .. } | Self::TokenCancel)
    }
}

/// Expands a simple name such as `SafeModeException` to the known class of that name.
fn expand_class_name(name: &Text) -> Text {
    let known = class::ALL.iter().find(|full| full.rsplit(['.', '$']).next() == Some(name));
    known.map_or_else(|| name.clone(), |full| Text::new_static(full))
}
