//! The MapReduce API, which a master and the history server share but for a few fields.

use serde_json::{Value, json};

use super::error::{RestError, RestResult};
use super::json::{encode_master_location, get_elapsed_ms, merge_objects, to_percent};
use super::request::RestRequest;
use crate::cluster::operations::envelope::Request;
use crate::cluster::operations::job::{
    ForKnownJob, GetCountersByPhase, GetJobConf, GetJobStatus, GetJobSummary, JobReply,
};
use crate::cluster::{JobEndpoint, JobSummary, PhaseSummary};
use crate::hadoop::{
    ApplicationId, CounterGroup, Counters, Error, JobId, JobStatus, Timestamp, counter_group,
};

/// A request to a master or to the history server.
pub(super) struct JobApi<'a> {
    pub(super) http: &'a RestRequest,
    pub(super) server: JobEndpoint,
}

pub(super) fn parse_job_id(text: &str) -> RestResult<JobId> {
    text.parse().map_err(reject_id)
}

pub(super) fn reject_id(error: Error) -> RestError {
    RestError::not_found(error.message())
}

impl JobApi<'_> {
    pub(super) fn is_history(&self) -> bool {
        self.server == JobEndpoint::History
    }

    pub(super) async fn route_master(
        &self,
        application: ApplicationId,
        path: &[&str],
    ) -> RestResult<Value> {
        self.http.check_accepts_json()?;
        match (self.http.method.as_str(), path) {
            ("GET", [] | ["info"]) => {
                let id = application.into();
                let JobReply { status, now, .. } = self.dispatch(id, GetJobStatus { id }).await?;
                Ok(json!({ "info": {
                    "appId": application, "name": status.about.name, "user": status.about.user,
                    "startedOn": status.start_time,
                    "elapsedTime": get_elapsed_ms(status.start_time, Timestamp(0), now),
                } }))
            }
            ("GET", ["jobs"]) => {
                Ok(json!({ "jobs": { "job": [self.get_job(application.into()).await?] } }))
            }
            (_, ["jobs", id, rest @ ..]) => self.route_job(parse_job_id(id)?, rest).await,
            _ => Err(self.http.to_unsupported_error()),
        }
    }

    pub(super) async fn route_job(&self, id: JobId, path: &[&str]) -> RestResult<Value> {
        match (self.http.method.as_str(), path) {
            ("GET", []) => Ok(json!({ "job": self.get_job(id).await? })),
            ("GET", ["jobattempts"]) => self.get_masters(id).await,
            ("GET", ["counters"]) => self.get_counters(id).await,
            ("GET", ["conf"]) => self.get_conf(id).await,
            (method, ["tasks", rest @ ..]) => self.route_tasks(method, id, rest).await,
            _ => Err(self.http.to_unsupported_error()),
        }
    }

    /// Dispatches a request about the job `id`, with status 404 if that is unknown.
    pub(super) async fn dispatch<R: Request<JobEndpoint>>(
        &self,
        id: JobId,
        request: R,
    ) -> RestResult<JobReply<R::Reply>> {
        let reply = self.http.dispatch(self.server, ForKnownJob { id, request }).await?;
        reply.ok_or_else(|| RestError::not_found(format!("job, {id}, is not found")))
    }

    async fn get_job(&self, id: JobId) -> RestResult<Value> {
        let JobReply { value: summary, status, now } =
            self.dispatch(id, GetJobSummary { id }).await?;
        let has_ended = status.state.is_final();
        let mut parts = vec![
            encode_summary(&status, &summary),
            json!({
                "uberized": status.uber,
                "diagnostics": if has_ended { status.failure_info.trim_end() } else { "" },
            }),
            match self.is_history() {
                true => json!({
                    "submitTime": summary.submit_time, "avgShuffleTime": 0, "avgMergeTime": 0,
                }),
                false => json!({
                    "elapsedTime": get_elapsed_ms(status.start_time, status.finish_time, now),
                }),
            },
        ];
        let phases = summary.phases.iter().zip(["Map", "Reduce"]);
        parts.extend(phases.map(|(phase, kind)| self.encode_phase(phase, kind)));
        Ok(merge_objects(parts))
    }

    fn encode_phase(&self, phase: &PhaseSummary, kind: &str) -> Value {
        let attempts = json!({
            format!("failed{kind}Attempts"): phase.failed_attempts,
            format!("killed{kind}Attempts"): phase.killed_attempts,
            format!("successful{kind}Attempts"): phase.succeeded,
        });
        let lower = kind.to_lowercase();
        let specific = match self.is_history() {
            true => json!({ format!("avg{kind}Time"): phase.average_ms }),
            false => json!({
                format!("{lower}Progress"): to_percent(phase.progress),
                format!("{lower}sPending"): phase.pending,
                format!("{lower}sRunning"): phase.running,
                format!("new{kind}Attempts"): phase.pending,
                format!("running{kind}Attempts"): phase.running,
            }),
        };
        merge_objects([attempts, specific])
    }

    async fn get_masters(&self, id: JobId) -> RestResult<Value> {
        let JobReply { value: summary, status, .. } =
            self.dispatch(id, GetJobSummary { id }).await?;
        let masters = summary.masters.iter().filter_map(|it| {
            let (node, user) = (it.node.as_deref(), &status.about.user);
            let location = encode_master_location(id.application()?, it.number, node, user);
            Some(merge_objects([json!({ "id": it.number, "startTime": it.start_time }), location]))
        });
        Ok(json!({ "jobAttempts": { "jobAttempt": masters.collect::<Value>() } }))
    }

    async fn get_counters(&self, id: JobId) -> RestResult<Value> {
        let (groups, map_counters) = self.dispatch(id, GetCountersByPhase { id }).await?.value;
        let groups: Value =
            groups.iter().map(|it| encode_counter_group(it, &map_counters)).collect();
        Ok(json!({ "jobCounters": { "id": id, "counterGroup": groups } }))
    }

    async fn get_conf(&self, id: JobId) -> RestResult<Value> {
        let (path, conf) = self.dispatch(id, GetJobConf { id }).await?.value;
        let is_staged = |key: &str| conf.source(key).is_none_or(|source| source.file == "job.xml");
        let mut properties: Vec<_> = conf.iter().filter(|(key, _)| is_staged(key)).collect();
        properties.sort_unstable();
        let property = |(name, value)| json!({ "name": name, "value": value, "source": ["job.xml", path.as_str()] });
        let properties: Value = properties.into_iter().map(property).collect();
        Ok(json!({ "conf": { "path": path.as_str(), "property": properties } }))
    }
}

/// The fields that every description of a job has.
pub(super) fn encode_summary(status: &JobStatus, JobSummary { phases, .. }: &JobSummary) -> Value {
    let (about, [maps, reduces]) = (&status.about, phases);
    json!({
        "id": status.id, "name": about.name, "user": about.user, "queue": about.queue,
        "state": status.state, "startTime": status.start_time, "finishTime": status.finish_time,
        "mapsTotal": maps.tasks, "mapsCompleted": maps.succeeded,
        "reducesTotal": reduces.tasks, "reducesCompleted": reduces.succeeded,
    })
}

fn encode_counter_group(group: &CounterGroup, map_counters: &Counters) -> Value {
    let is_task_counter = group.name != counter_group::JOB;
    let counters = group.counters.iter().map(|counter| {
        let maps = map_counters.get(&group.name, &counter.name).unwrap_or(0);
        json!({
            "name": counter.name, "totalCounterValue": counter.value, "mapCounterValue": maps,
            "reduceCounterValue": if is_task_counter { counter.value.wrapping_sub(maps) } else { 0 },
        })
    });
    json!({ "counterGroupName": group.name, "counter": counters.collect::<Value>() })
}
