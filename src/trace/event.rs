//! The list of everything that happened in a run.

use std::sync::Arc;

use super::{Call, CallRecord, ClientEvent, FaultKind, LogLine};
use crate::hadoop::{
    ApplicationState, Configuration, Credentials, JobId, JobMetadata, JobState, Path, Text,
    Timestamp,
};

/// One launch of one job by a client program, numbered as the scenario lists its jobs.
pub type ClientId = u32;

/// The originator of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Actor {
    /// A client.
    Client(ClientId),
    /// The master of a job that this client submitted, or the node that starts it.
    Master(ClientId),
    /// A task of a job that this client submitted.
    Task(ClientId),
    /// The ResourceManager, and the cluster as a whole.
    Cluster,
}

impl Actor {
    /// The client that it is, or works for.
    pub fn client(self) -> Option<ClientId> {
        match self {
            Self::Client(client) | Self::Master(client) | Self::Task(client) => Some(client),
            Self::Cluster => None,
        }
    }
}

/// An event with its time and actor.
#[derive(Clone, Debug)]
pub struct Event {
    /// Virtual time.
    pub at: Timestamp,
    /// Who did it.
    pub actor: Actor,
    /// What happened.
    pub kind: EventKind,
}

/// The kinds of event.
#[derive(Clone, Debug)]
pub enum EventKind {
    /// A call to a server, a runner or a disk.
    Call(CallRecord),
    /// A call arrived and was delayed. Its record follows at the time of its effect.
    Held(Call),
    /// An event that a client reported.
    Client(ClientEvent),
    /// The client's program died.
    Crashed,
    /// The output of the job that the client starts to submit exists.
    OutputExists,
    /// The run ended with the client still waiting; the text says for what.
    Overdue(Text),
    /// A runner accepted a job from the client.
    Accepted(Box<Accepted>),
    /// An application reached a state.
    Application(JobId, ApplicationState),
    /// A job reached a state. Every accepted job that ends has a final one.
    Job(JobId, JobState),
    /// The ResourceManager no longer knows an application.
    Forgotten(JobId),
    /// A fault of the cluster fired; the text names its target.
    ClusterFaultInjected(FaultKind, Text),
    /// A server refused a request for something that is not simulated.
    Unsimulated(crate::hadoop::Error),
}

/// A job as its runner accepted it.
#[derive(Clone, Debug)]
pub struct Accepted {
    /// Its id.
    pub id: JobId,
    /// Its name and user.
    pub about: Arc<JobMetadata>,
    /// Its job directory, qualified, if it has one.
    pub dir: Option<Path>,
    /// What its `job.xml` held, if that could be read.
    pub conf: Option<Arc<Configuration>>,
    /// Its tokens and secrets.
    pub credentials: Credentials,
}

/// Events in the order in which they happened.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The events. A violation refers to its proof by indices into this list.
    pub events: Vec<Event>,
}

impl Trace {
    /// Appends an event, and returns its index.
    #[inline]
    pub(crate) fn record(&mut self, at: Timestamp, actor: Actor, kind: EventKind) -> usize {
        self.events.push(Event { at, actor, kind });
        self.events.len() - 1
    }

    /// The record of the call at `index`.
    pub(crate) fn get_call(&mut self, index: usize) -> &mut CallRecord {
        match &mut self.events[index].kind {
            EventKind::Call(record) => record,
            _ => unreachable!("event {index} was recorded as a call"),
        }
    }

    /// Replaces the call at `index` by [`EventKind::Held`], appends it again, and returns its index.
    pub(crate) fn move_call_to_end(&mut self, index: usize, now: Timestamp) -> usize {
        let held = EventKind::Held(self.get_call(index).call);
        let call = std::mem::replace(&mut self.events[index].kind, held);
        self.record(now, self.events[index].actor, call)
    }

    /// The first refusal of something that is not simulated or is over a limit, with its actor.
    pub(crate) fn find_unsimulated(&self) -> Option<(Actor, &crate::hadoop::Error)> {
        use super::{ProviderAnswer, ProviderAttempt, ReportedOutcome};
        self.events.iter().find_map(|event| match &event.kind {
            EventKind::Unsimulated(error)
            | EventKind::Client(
                ClientEvent::AttemptFailed(error)
                | ClientEvent::Reported(ReportedOutcome { error: Some(error), .. })
                | ClientEvent::Provider(ProviderAttempt {
                    answer: ProviderAnswer::Failed(error),
                    ..
                }),
            ) => Some((event.actor, error.find_unsimulated()?)),
            _ => None,
        })
    }

    /// Every call, with its index and event.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (usize, &Event, &CallRecord)> {
        self.events
            .iter()
            .enumerate()
            .filter_map(|(index, event)| Some((index, event, event.call()?)))
    }

    /// Every log line, DEBUG included, with its event.
    pub fn log(&self) -> impl Iterator<Item = (&Event, &LogLine)> {
        self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Client(ClientEvent::Log(line)) => Some((event, line)),
            _ => None,
        })
    }
}

impl Event {
    /// The call, if this is one.
    pub fn call(&self) -> Option<&CallRecord> {
        match &self.kind {
            EventKind::Call(record) => Some(record),
            _ => None,
        }
    }
}
