//! Attributes the calls of external programs, which carry no client id, to submissions.

use crate::hadoop::{JobId, Map, Path, Set, Timestamp};
use crate::trace::{Actor, CallRecord, ClientId, Effect, EventKind, Trace};

/// Assigns each submission a client id, which is looked up by job directory or job id.
#[derive(Default)]
pub(super) struct WireSubmissions<'a> {
    by_dir: Map<&'a str, ClientId>,
    by_id: Map<JobId, ClientId>,
    count: ClientId,
}

impl<'a> WireSubmissions<'a> {
    pub(super) fn new(trace: &'a Trace) -> Self {
        let mut all = Self::default();
        let events = || trace.events.iter().filter(|event| matches!(event.actor, Actor::Client(_)));
        let mut accepted = Set::default();
        for event in events() {
            if let EventKind::Accepted(job) = &event.kind {
                all.add(job.id, job.dir.as_ref().map(Path::path));
                accepted.insert(job.id);
            }
        }
        // A job that was never accepted is identified only by the name of its directory.
        for event in events() {
            if let Some(CallRecord { effect: Effect::MadeDirectory(_), path: Some(path), .. }) =
                event.call()
                && let Some(id) =
                    parse_directory_id(path.name(), event.at).filter(|id| !accepted.contains(id))
            {
                all.add(id, Some(path.path()));
            }
        }
        all
    }

    fn add(&mut self, id: JobId, dir: Option<&'a str>) {
        let known = dir.and_then(|dir| self.by_dir.get(dir)).copied();
        let client = known.unwrap_or(self.count);
        self.count += ClientId::from(known.is_none());
        self.by_id.insert(id, client);
        self.by_dir.extend(dir.map(|dir| (dir, client)));
    }

    pub(super) fn get_client_of_job(&self, id: JobId) -> Option<ClientId> {
        self.by_id.get(&id).copied()
    }

    /// `None` for a call that is part of no submission, such as one by `hadoop fs`.
    pub(super) fn get_client_of_call(&self, record: &CallRecord) -> Option<ClientId> {
        let Some(path) = &record.path else { return self.get_client_of_job(record.job?) };
        let mut ancestors =
            std::iter::successors(Some(path.path()), |path| Some(path.rsplit_once('/')?.0));
        ancestors.find_map(|dir| self.by_dir.get(dir).copied())
    }
}

/// Parses a directory's `name` as a job id, if this cluster can have issued that id by `now`.
fn parse_directory_id(name: &str, now: Timestamp) -> Option<JobId> {
    let id: JobId = Some(name)
        .filter(|name| is_job_directory_name(name))?
        .replacen("application", "job", 1)
        .parse()
        .ok()?;
    (Timestamp::START.0..=now.0).contains(&id.application()?.cluster_timestamp).then_some(id)
}

/// Whether `name` has the form of a job id or an application id.
pub(super) fn is_job_directory_name(name: &str) -> bool {
    let id = name.strip_prefix("job_").or_else(|| name.strip_prefix("application_"));
    id.and_then(|id| id.split_once('_')).is_some_and(|(_, number)| {
        number.len() >= 4 && number.bytes().all(|byte| byte.is_ascii_digit())
    })
}
