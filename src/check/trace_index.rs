//! Groups the events of a trace by submission attempt and by job, in one pass.

use super::Evidence;
use super::wire_submissions::{WireSubmissions, is_job_directory_name};
use crate::hadoop::{Error, JobId, JobState, Map, Path, class};
use crate::trace::{
    Accepted, Actor, Call, CallRecord, ClientEvent, ClientId, Effect, Event, EventKind, FaultKind,
    Outcome, ProviderAttempt, ReportedOutcome, Service, Verdict,
};

/// A value from the trace, with the index of its event.
pub(super) type Indexed<T> = (usize, T);

pub(super) struct TraceIndex<'a> {
    pub(super) evidence: &'a Evidence<'a>,
    pub(super) attempts: Vec<Attempt<'a>>,
    pub(super) jobs: Vec<Job<'a>>,
    /// Every call, by anyone, that changed a file.
    pub(super) changes: Vec<Indexed<&'a CallRecord>>,
    /// Every job or application state that was reached or reported, with the job's index in `jobs`.
    pub(super) states: Vec<Indexed<usize>>,
    pub(super) overdue: Vec<usize>,
    /// For each client, the indices of its attempts that have no verdict yet, in order.
    open_attempts: Vec<Vec<usize>>,
    by_id: Map<JobId, usize>,
}

/// One submission attempt by one client.
#[derive(Default)]
pub(super) struct Attempt<'a> {
    pub(super) client: ClientId,
    /// The `Submitting` event, which a client that only uses the ports does not emit.
    pub(super) start: Option<Indexed<&'a ClientEvent>>,
    pub(super) output_exists: bool,
    pub(super) providers: Vec<Indexed<&'a ProviderAttempt>>,
    /// Its filesystem calls, id requests and submit calls.
    pub(super) calls: Vec<Indexed<&'a CallRecord>>,
    /// The call that made its job directory.
    pub(super) mkdirs_call: Option<Indexed<&'a CallRecord>>,
    /// The error that the client reported as ending the attempt.
    pub(super) failure: Option<Indexed<&'a Error>>,
    /// The error that the client reported for a failed clean-up after the job ended.
    pub(super) cleanup_error: Option<&'a Error>,
    /// The trace index of its last call that failed or had a fault injected.
    pub(super) last_failed_call: Option<usize>,
    /// The job's index in `jobs`, if a runner accepted it.
    pub(super) job: Option<usize>,
    /// Whether the client learned that the job was accepted.
    pub(super) submitted: bool,
    /// Trace index of a status call that failed persistently; cleared by the next successful status
    /// call.
    pub(super) persistent_status_failure: Option<usize>,
    /// Trace index of a kill that failed persistently. The outcome stays unknown until a final
    /// status is reported.
    persistent_kill_failure: Option<usize>,
    pub(super) told: Option<Indexed<&'a ReportedOutcome>>,
    /// Whether an external program killed its job and then exited with 0, as an operator's tool does.
    pub(super) asked_to_kill: bool,
    /// Whether an external program ever received its job's status; `None` before the first reply.
    found: Option<bool>,
    /// Whether the client began another attempt before it reported a verdict.
    pub(super) superseded: bool,
}

/// A job that a runner accepted.
pub(super) struct Job<'a> {
    pub(super) accepted: Indexed<&'a Accepted>,
    pub(super) client: Option<ClientId>,
    /// The trace index of the call that submitted it.
    pub(super) submit_call: Option<usize>,
    pub(super) end: Option<Indexed<JobState>>,
    pub(super) forgotten: Option<usize>,
    last_reported: Option<JobState>,
}

impl Job<'_> {
    pub(super) fn id(&self) -> JobId {
        self.accepted.1.id
    }

    pub(super) fn is_alive_at(&self, index: usize) -> bool {
        self.accepted.0 <= index && self.end.is_none_or(|(end, _)| end > index)
    }

    pub(super) fn succeeded_before(&self, index: usize) -> bool {
        self.end.is_some_and(|(end, state)| end < index && state == JobState::Succeeded)
    }

    /// The trace indices of its submit call and its acceptance.
    pub(super) fn evidence_indices(&self) -> impl Iterator<Item = usize> + use<> {
        self.submit_call.into_iter().chain([self.accepted.0])
    }
}

impl<'a> Attempt<'a> {
    /// The job directory that it made.
    pub(super) fn dir(&self) -> Option<&'a Path> {
        self.mkdirs_call?.1.path.as_ref()
    }

    /// Its calls that delete the job directory or an ancestor.
    pub(super) fn deletes(&self) -> impl DoubleEndedIterator<Item = Indexed<&'a CallRecord>> {
        let dir = self.dir();
        self.calls.iter().copied().filter(move |(_, record)| {
            record.call == Call::FsDelete
                && dir.zip(record.path.as_ref()).is_some_and(|(dir, path)| dir.is_within(path))
        })
    }
}

/// Whether a retry of the call would fail too. A delay does not change a call's reply, so an error
/// other than a timeout that follows one comes from the cluster's state.
pub(super) fn is_persistent_failure(record: &CallRecord) -> bool {
    record.lasting
        || record.fault == Some(FaultKind::Delay)
            && record.call.service() != Service::Runner
            && record.error().is_some_and(|error| !error.is(class::SOCKET_TIMEOUT))
}

/// Whether the error `seen` contains the message of `cause`, or its class if it has no message.
pub(super) fn includes_cause(seen: &Error, cause: &Error) -> bool {
    match cause.message() {
        "" => seen
            .chain()
            .any(|error| error.is(cause.class()) || error.message().contains(cause.class())),
        text => seen.mentions(text),
    }
}

impl<'a> TraceIndex<'a> {
    pub(super) fn new(evidence: &'a Evidence<'a>) -> Self {
        let mut trace_index = Self {
            evidence,
            attempts: Vec::with_capacity(1),
            jobs: Vec::with_capacity(1),
            changes: Vec::with_capacity(48),
            states: Vec::with_capacity(16),
            overdue: Vec::new(),
            open_attempts: Vec::new(),
            by_id: Map::default(),
        };
        let submissions =
            evidence.has_external_client.then(|| WireSubmissions::new(evidence.trace));
        for (index, event) in evidence.trace.events.iter().enumerate() {
            match (&submissions, event.actor) {
                (Some(submissions), Actor::Client(_)) => {
                    trace_index.index_wire_event(submissions, index, event)
                }
                (_, actor) => trace_index.index_event(index, event, actor),
            }
        }
        trace_index
    }

    pub(super) fn event(&self, index: usize) -> &'a Event {
        &self.evidence.trace.events[index]
    }

    pub(super) fn get_job(&self, attempt: &Attempt<'_>) -> Option<&Job<'a>> {
        attempt.job.map(|job| &self.jobs[job])
    }

    /// Whether `path` exists at the end of the run.
    pub(super) fn path_exists(&self, path: &Path, local: bool) -> bool {
        self.evidence.cluster.disk(local).exists(path)
    }

    /// Attributes an external program's event to the submission that it belongs to.
    fn index_wire_event(
        &mut self,
        submissions: &WireSubmissions<'_>,
        index: usize,
        event: &'a Event,
    ) {
        let client = match &event.kind {
            EventKind::Call(record) => submissions.get_client_of_call(record),
            EventKind::Accepted(accepted) => submissions.get_client_of_job(accepted.id),
            EventKind::Client(ClientEvent::Reported(told)) => {
                return self.index_exit_status((index, told));
            }
            _ => None,
        };
        self.index_event(index, event, client.map_or(Actor::Cluster, Actor::Client));
        let (Some(client), Some(record)) = (client, event.call()) else { return };
        match record.call {
            Call::RmReport | Call::RmSubmit if record.outcome == Outcome::Ok => {
                self.get_current_attempt(client).submitted = true
            }
            Call::RmKill | Call::AmKillJob => self.get_current_attempt(client).asked_to_kill = true,
            Call::AmJobReport | Call::HistoryJobReport if record.error().is_none() => {
                *self.get_current_attempt(client).found.get_or_insert(false) |=
                    record.outcome == Outcome::Ok
            }
            // Hadoop's submit ends with the job's first status, and cleans up if there is none.
            Call::FsDelete if self.get_current_attempt(client).found == Some(false) => {
                self.get_current_attempt(client).submitted = false
            }
            _ => {}
        }
    }

    /// An exit status is the verdict on all of a program's submissions. For a job that is still
    /// running, or that the program itself killed, status 0 means only that it was submitted.
    fn index_exit_status(&mut self, (index, told): Indexed<&'a ReportedOutcome>) {
        static SUBMITTED: ReportedOutcome = ReportedOutcome::new(Verdict::Submitted);
        let count = self.attempts.len();
        for (position, attempt) in self.attempts.iter_mut().enumerate() {
            let end = attempt.job.map(|job| self.jobs[job].end.map(|(_, state)| state));
            attempt.asked_to_kill &=
                end == Some(Some(JobState::Killed)) && told.verdict == Verdict::Success;
            let only_submitted =
                told.verdict == Verdict::Success && end == Some(None) || attempt.asked_to_kill;
            attempt.told = Some((index, if only_submitted { &SUBMITTED } else { told }));
            attempt.superseded = position + 1 < count;
        }
    }

    fn index_event(&mut self, index: usize, event: &'a Event, actor: Actor) {
        let Some(record) = event.call() else {
            return self.index_non_call_event(index, event, actor);
        };
        if !matches!(record.effect, Effect::None | Effect::Reported(_)) {
            self.changes.push((index, record));
        }
        if let Actor::Client(client) = actor {
            self.index_call(client, (index, record));
        }
    }

    /// Indexes an event that is not a call.
    fn index_non_call_event(&mut self, index: usize, event: &'a Event, actor: Actor) {
        match (&event.kind, actor) {
            (EventKind::Client(ClientEvent::Log(_)), _) => {}
            (EventKind::Client(client_event), Actor::Client(client)) => {
                self.index_client_event(client, (index, client_event))
            }
            (EventKind::OutputExists, Actor::Client(client)) => {
                self.get_current_attempt(client).output_exists = true
            }
            (EventKind::Accepted(accepted), actor) => {
                self.index_acceptance(actor.client(), (index, accepted))
            }
            (EventKind::Job(id, _) | EventKind::Application(id, _), _) => {
                let Some(&job) = self.by_id.get(id) else { return };
                self.states.push((index, job));
                let end = match event.kind {
                    EventKind::Job(_, state) => state.is_final().then_some((index, state)),
                    _ => None,
                };
                self.jobs[job].end = self.jobs[job].end.or(end);
            }
            (EventKind::Forgotten(id), _) => {
                self.by_id
                    .get(id)
                    .into_iter()
                    .for_each(|job| self.jobs[*job].forgotten = Some(index));
            }
            (EventKind::Overdue(_), _) => self.overdue.push(index),
            _ => {}
        }
    }

    fn open_attempts(&mut self, client: ClientId) -> &mut Vec<usize> {
        if self.open_attempts.len() <= client as usize {
            self.open_attempts.resize_with(client as usize + 1, Vec::new);
        }
        &mut self.open_attempts[client as usize]
    }

    fn begin_attempt(&mut self, client: ClientId) -> usize {
        let new = self.attempts.len();
        if let Some(&last) = self.open_attempts(client).last() {
            self.attempts[last].superseded = true;
        }
        self.open_attempts(client).push(new);
        self.attempts.push(Attempt { client, calls: Vec::with_capacity(64), ..Attempt::default() });
        new
    }

    fn get_current_attempt(&mut self, client: ClientId) -> &mut Attempt<'a> {
        let latest = self
            .open_attempts
            .get(client as usize)
            .and_then(|open_attempts| open_attempts.last().copied());
        let attempt = latest.unwrap_or_else(|| self.begin_attempt(client));
        &mut self.attempts[attempt]
    }

    fn index_client_event(
        &mut self,
        client: ClientId,
        (index, client_event): Indexed<&'a ClientEvent>,
    ) {
        match client_event {
            ClientEvent::Submitting { .. } => {
                let attempt = self.begin_attempt(client);
                self.attempts[attempt].start = Some((index, client_event));
            }
            ClientEvent::Provider(provider) => {
                self.get_current_attempt(client).providers.push((index, provider))
            }
            ClientEvent::Submitted(_) => self.get_current_attempt(client).submitted = true,
            ClientEvent::LeftBehind(error) => {
                self.get_current_attempt(client).cleanup_error = Some(error)
            }
            ClientEvent::AttemptFailed(error) => {
                self.get_current_attempt(client).failure = Some((index, error))
            }
            ClientEvent::Reported(told) => {
                self.get_current_attempt(client);
                for attempt in std::mem::take(self.open_attempts(client)) {
                    self.attempts[attempt].told = Some((index, told));
                }
            }
            ClientEvent::Log(_) => {}
        }
    }

    fn index_call(&mut self, client: ClientId, (index, record): Indexed<&'a CallRecord>) {
        let makes_job_dir = matches!(record.effect, Effect::MadeDirectory(_))
            && record.path.as_ref().is_some_and(|path| is_job_directory_name(path.name()));
        if makes_job_dir
            && self
                .get_current_attempt(client)
                .dir()
                .is_some_and(|dir| Some(dir) != record.path.as_ref())
        {
            self.begin_attempt(client);
        }
        let attempt = self.get_current_attempt(client);
        let succeeded = matches!(record.outcome, Outcome::Ok);
        if makes_job_dir {
            attempt.mkdirs_call = Some((index, record));
        }
        if record.fault.is_some() || matches!(record.outcome, Outcome::Error(_) | Outcome::NoReply)
        {
            attempt.last_failed_call = Some(index);
        }
        match record.call {
            call if call.service() == Service::FileSystem => attempt.calls.push((index, record)),
            Call::RunnerNewJobId | Call::RmNewApplication | Call::RmSubmit => {
                attempt.calls.push((index, record))
            }
            Call::RunnerSubmitJob => {
                attempt.calls.push((index, record));
                attempt.submitted |= succeeded;
            }
            Call::RunnerJobStatus if succeeded => {
                let has_ended =
                    matches!(record.effect, Effect::Reported(state) if state.is_final());
                attempt.persistent_status_failure =
                    attempt.persistent_kill_failure.filter(|_| !has_ended);
            }
            call if is_persistent_failure(record) && (!succeeded || record.fault.is_some()) => {
                attempt.persistent_status_failure = Some(index);
                if matches!(call, Call::RunnerKillJob | Call::RmKill) {
                    attempt.persistent_kill_failure = Some(index);
                }
            }
            _ => {}
        }
        let own = attempt.job;
        if let (Effect::Reported(state), Some(id)) = (&record.effect, record.job) {
            let own = own.filter(|job| self.jobs[*job].id() == id);
            if let Some(job) = own.or_else(|| self.by_id.get(&id).copied())
                && self.jobs[job].last_reported.replace(*state) != Some(*state)
            {
                self.states.push((index, job));
            }
        }
    }

    fn index_acceptance(
        &mut self,
        client: Option<ClientId>,
        (index, accepted): Indexed<&'a Accepted>,
    ) {
        let (job, mut submit_call) = (self.jobs.len(), None);
        if let Some(client) = client {
            let earlier = self.get_current_attempt(client).job;
            if earlier.is_some_and(|earlier| self.jobs[earlier].id() != accepted.id) {
                self.begin_attempt(client);
            }
            let attempt = self.get_current_attempt(client);
            attempt.job = Some(job);
            let last = |call| {
                attempt
                    .calls
                    .iter()
                    .rfind(|(_, record)| record.call == call)
                    .map(|(index, _)| *index)
            };
            submit_call = last(Call::RunnerSubmitJob).or_else(|| last(Call::RmSubmit));
            let created_directory = |(_, record): &&Indexed<&CallRecord>| {
                matches!(record.effect, Effect::MadeDirectory(_))
                    && record.path.as_ref().map(Path::path) == accepted.dir.as_ref().map(Path::path)
            };
            attempt.mkdirs_call = attempt
                .mkdirs_call
                .or_else(|| attempt.calls.iter().rfind(created_directory).copied());
        }
        self.by_id.insert(accepted.id, job);
        let accepted = (index, accepted);
        self.jobs.push(Job {
            accepted,
            client: self.event(index).actor.client(),
            submit_call,
            end: None,
            forgotten: None,
            last_reported: None,
        });
    }
}
