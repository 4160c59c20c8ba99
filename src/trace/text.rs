//! The text of each event.

use std::fmt::{self, Display};

use super::{Actor, CallRecord, ClientEvent, EventKind, Outcome, ProviderAnswer};

/// What happened, without the time and the actor.
impl Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(record) => describe_call(record, f),
            Self::Held(call) => write!(f, "{call} is held up"),
            Self::Client(client_event) => describe_client(client_event, f),
            Self::Crashed => f.write_str("the program crashes"),
            Self::OutputExists => f.write_str("the output exists"),
            Self::Overdue(why) => f.write_str(why),
            Self::Accepted(accepted) => write!(f, "{} is accepted", accepted.id),
            Self::Application(id, state) => {
                write!(f, "{} is {state}", id.format_with_prefix("application_"))
            }
            Self::Job(id, state) => write!(f, "{id} is {state}"),
            Self::Forgotten(id) => {
                write!(f, "{} is forgotten", id.format_with_prefix("application_"))
            }
            Self::ClusterFaultInjected(kind, target) => write!(f, "{kind} strikes {target}"),
            Self::Unsimulated(error) => f.write_str(error.message()),
        }
    }
}

fn describe_call(record: &CallRecord, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match &record.outcome {
        Outcome::Ok => write!(f, "{record}: ok"),
        Outcome::Missing => write!(f, "{record}: missing"),
        Outcome::Error(error) => write!(f, "{record}: {error}"),
        Outcome::NoReply => write!(f, "{record}: no reply"),
    }?;
    record.fault.map_or(Ok(()), |fault| write!(f, " [{fault}]"))
}

fn describe_client(client_event: &ClientEvent, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match client_event {
        ClientEvent::Log(line) => write!(f, "{line:?}"),
        ClientEvent::Submitting { .. } => f.write_str("the submission starts"),
        ClientEvent::Provider(attempt) => {
            write!(f, "provider {} of {} ", attempt.position + 1, attempt.of)?;
            match &attempt.answer {
                ProviderAnswer::Picked => f.write_str("accepts"),
                ProviderAnswer::Declined => f.write_str("declines"),
                ProviderAnswer::Failed(error) => write!(f, "fails: {error}"),
            }
        }
        ClientEvent::Submitted(id) => write!(f, "{id} is submitted"),
        ClientEvent::LeftBehind(error) => write!(f, "the clean-up fails: {error}"),
        ClientEvent::AttemptFailed(error) => write!(f, "the attempt fails: {error}"),
        ClientEvent::Reported(told) => {
            write!(f, "the caller is told {}", told.verdict)?;
            told.error.iter().chain(&told.leftover).try_for_each(|error| write!(f, ": {error}"))
        }
    }
}

impl Actor {
    /// `client`, `master`, `task` or `cluster`.
    pub(crate) fn role(self) -> &'static str {
        match self {
            Self::Client(_) => "client",
            Self::Master(_) => "master",
            Self::Task(_) => "task",
            Self::Cluster => "cluster",
        }
    }
}
