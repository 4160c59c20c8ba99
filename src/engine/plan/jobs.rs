//! The scenario's jobs: their definitions, their dependencies, and the programs that launch them.

use std::sync::Arc;

use crate::client::find_cycle;
use crate::cluster::{Behavior, MAX_REDUCES};
use crate::hadoop::{Configuration, Map, Text, User};
use crate::scenario::{JobSpec, Launcher, Scenario, ScenarioError};
use crate::trace::ClientId;

/// The limit on a launcher's `retries`.
const MAX_RETRIES: u32 = 10_000;

const REDUCES: &str = "mapreduce.job.reduces";

pub(crate) struct JobPlan {
    pub(crate) spec: Arc<JobSpec>,
    pub(crate) user: User,
    /// Whether that user reaches HDFS by a delegation token.
    pub(crate) uses_token: bool,
    /// The scenario's configuration, as this user sees it.
    pub(crate) conf: Configuration,
    pub(crate) launcher: Arc<Launcher>,
    pub(crate) behavior: Arc<Behavior>,
}

/// One process on the client's machine.
pub(crate) struct ProgramPlan {
    /// In the scenario's order.
    pub(crate) jobs: Vec<ClientId>,
    /// Whether `JobControl` runs them, because some depend on others.
    pub(crate) controlled: bool,
}

/// The clients of a run. The first three lists are indexed by client id.
pub(super) struct Clients {
    pub(super) job_names: Arc<[Text]>,
    /// The process that each client is part of.
    pub(super) program_indices: Arc<[u32]>,
    /// The clients whose jobs must succeed first. Empty if no job has a dependency.
    pub(super) dependencies: Vec<Vec<ClientId>>,
    /// The programs that run in this process.
    pub(super) programs: Vec<ProgramPlan>,
}

/// One client in this process for each of the scenario's jobs.
pub(super) fn plan_clients(scenario: &Scenario) -> Result<Clients, ScenarioError> {
    let dependencies = resolve_dependencies(scenario)?;
    let programs = group_into_programs(scenario, &dependencies)?;
    let mut program_indices = vec![0; scenario.jobs.len()];
    for (index, program) in (0..).zip(&programs) {
        program.jobs.iter().for_each(|client| program_indices[*client as usize] = index);
    }
    let job_names = scenario.jobs.iter().map(|job| job.name.clone().unwrap_or_default()).collect();
    Ok(Clients { job_names, program_indices: program_indices.into(), dependencies, programs })
}

pub(super) fn plan_jobs(
    scenario: &Scenario,
    conf: &Configuration,
    behavior: &Arc<Behavior>,
) -> Result<Vec<JobPlan>, ScenarioError> {
    let launcher = Arc::new(scenario.launcher.clone());
    check_launcher(&launcher)?;
    check_reduces(conf.get_long(REDUCES, 0).ok(), REDUCES)?;
    check_user(&scenario.default_user()).map_err(|error| error.at_keys(["user"]))?;
    let plan = |spec: &JobSpec| {
        check_job(spec)?;
        let name = spec.user.clone().unwrap_or_else(|| scenario.default_user());
        let mut conf = conf.clone();
        conf.set_system_property("user.name", spec.real_user.as_ref().unwrap_or(&name).clone());
        Ok(JobPlan {
            uses_token: scenario.users.iter().any(|user| user.token && user.name == name),
            user: User { real_user: spec.real_user.clone(), ..User::new(name) },
            conf,
            launcher: spec.launcher.clone().map_or_else(|| launcher.clone(), Arc::new),
            behavior: spec.behavior.clone().map_or_else(|| behavior.clone(), Arc::new),
            spec: Arc::new(spec.clone()),
        })
    };
    let jobs = scenario.jobs.iter().enumerate();
    jobs.map(|(index, spec)| plan(spec).map_err(|error| locate_in_job(index, error))).collect()
}

fn locate_in_job(index: usize, error: ScenarioError) -> ScenarioError {
    error.at_index(index).at_keys(["jobs"])
}

fn check_job(spec: &JobSpec) -> Result<(), ScenarioError> {
    check_reduces(spec.reduces.map(i64::from), "reduces")?;
    check_reduces(spec.conf.get(REDUCES).and_then(|count| count.parse().ok()), REDUCES)?;
    if let Some([line]) = spec.args.as_deref()
        && line.split_once(' ').is_some_and(|(option, _)| !option.contains('='))
    {
        let message = "`args` is a list with one string for each word, such as [\"-D\", \"a=b\"]";
        return Err(ScenarioError::new(message).at_keys(["args"]));
    }
    spec.user.iter().chain(&spec.real_user).try_for_each(|name| check_user(name))?;
    spec.launcher.iter().try_for_each(check_launcher)
}

fn check_reduces(count: Option<i64>, key: &str) -> Result<(), ScenarioError> {
    if let Some(count) = count.filter(|count| *count > MAX_REDUCES.into()) {
        let message = format!("{count} reduces are over the limit of {MAX_REDUCES}");
        return Err(ScenarioError::new(message).at_keys([key]));
    }
    Ok(())
}

fn check_user(name: &str) -> Result<(), ScenarioError> {
    if name.is_empty() || name.contains(['/', ':']) {
        return Err(ScenarioError::new(format!("`{name}` is no valid user name")).at_keys([name]));
    }
    Ok(())
}

fn check_launcher(launcher: &Launcher) -> Result<(), ScenarioError> {
    if launcher.retries > MAX_RETRIES {
        let message = format!("{} retries are over the limit of {MAX_RETRIES}", launcher.retries);
        return Err(ScenarioError::new(message).at_keys(["launcher", "retries"]));
    }
    Ok(())
}

/// For each job, the jobs that it names in `after`. Empty under `submit_only`, where no job runs.
pub(super) fn resolve_dependencies(
    scenario: &Scenario,
) -> Result<Vec<Vec<ClientId>>, ScenarioError> {
    if scenario.jobs.iter().all(|job| job.after.is_empty()) {
        return Ok(Vec::new());
    }
    // `None` marks a name that several jobs have.
    let mut by_name: Map<&str, Option<ClientId>> = Map::default();
    for (index, name) in
        (0..).zip(&scenario.jobs).filter_map(|(n, job)| Some((n, job.name.as_ref()?)))
    {
        by_name.entry(name).and_modify(|known| *known = None).or_insert(Some(index));
    }
    let find = |name: &Text| {
        let error = match by_name.get(name.as_str()) {
            Some(Some(index)) => return Ok(*index),
            Some(None) => ScenarioError::new(format!("several jobs are named `{name}`"))
                .at_keys([name.as_str()]),
            None => ScenarioError::unknown(
                "job",
                name,
                scenario.jobs.iter().filter_map(|job| job.name.as_deref()),
            ),
        };
        Err(error.at_keys(["after"]))
    };
    let after = |(index, job): (usize, &JobSpec)| {
        job.after
            .iter()
            .map(find)
            .collect::<Result<_, _>>()
            .map_err(|error| locate_in_job(index, error))
    };
    let dependencies: Vec<Vec<ClientId>> =
        scenario.jobs.iter().enumerate().map(after).collect::<Result<_, _>>()?;
    let after = |job: usize| dependencies[job].iter().map(|other| *other as usize);
    match find_cycle(dependencies.len(), 0..dependencies.len(), after) {
        Some(cycle) => Err(make_cycle_error(scenario, &cycle)),
        None if scenario.submit_only => Ok(Vec::new()),
        None => Ok(dependencies),
    }
}

fn make_cycle_error(scenario: &Scenario, cycle: &[usize]) -> ScenarioError {
    const MAX_NAMES: usize = 10;
    let name = |job: &usize| scenario.jobs[*job].name.as_deref().unwrap_or_default();
    let mut names: Vec<_> = cycle.iter().take(MAX_NAMES).map(name).collect();
    names.extend((cycle.len() > MAX_NAMES).then_some("...").into_iter().chain([name(&cycle[0])]));
    let message = format!("circular dependency: {}", names.join(" after "));
    locate_in_job(cycle[0], ScenarioError::new(message).at_keys(["after"]))
}

/// Groups jobs into programs: by `program`, else by user, and always with their dependencies.
fn group_into_programs(
    scenario: &Scenario,
    dependencies: &[Vec<ClientId>],
) -> Result<Vec<ProgramPlan>, ScenarioError> {
    let mut groups = DisjointSets((0..scenario.jobs.len()).collect());
    let default_user = scenario.default_user();
    let mut first_of = Map::default();
    for (index, job) in scenario.jobs.iter().enumerate() {
        let key = match &job.program {
            _ if scenario.submit_only => Some(("", "")),
            Some(program) => Some(("program", program.as_str())),
            None if scenario.concurrent => None,
            None => Some(("user", job.user.as_ref().unwrap_or(&default_user).as_str())),
        };
        let sibling = key.map(|key| *first_of.entry(key).or_insert(index));
        let after = dependencies.get(index).into_iter().flatten().map(|other| *other as usize);
        sibling.into_iter().chain(after).for_each(|other| groups.join(index, other));
    }

    let (mut programs, mut index_of) = (Vec::<ProgramPlan>::new(), Map::default());
    for index in 0..scenario.jobs.len() {
        let program = *index_of.entry(groups.find_root(index)).or_insert_with(|| {
            programs.push(ProgramPlan { jobs: Vec::new(), controlled: false });
            programs.len() - 1
        });
        programs[program].jobs.push(index as ClientId);
        programs[program].controlled |=
            dependencies.get(index).is_some_and(|after| !after.is_empty());
    }
    let controlled =
        programs.iter().filter(|program| program.controlled).flat_map(|program| &program.jobs);
    for index in controlled.map(|job| *job as usize) {
        check_controlled(scenario, &scenario.jobs[index])
            .map_err(|error| locate_in_job(index, error))?;
    }
    Ok(programs)
}

/// Refuses `launcher` and `start` for a job that `JobControl` launches.
fn check_controlled(scenario: &Scenario, job: &JobSpec) -> Result<(), ScenarioError> {
    let has_launcher = *job.launcher.as_ref().unwrap_or(&scenario.launcher) != Launcher::default();
    let key = match (has_launcher || scenario.extensions.launcher.is_some(), job.start.0.is_zero())
    {
        (true, _) => "launcher",
        (_, false) => "start",
        _ => return Ok(()),
    };
    let name = job.name.as_deref().unwrap_or_default();
    let message = format!(
        "`{key}` cannot apply to the job `{name}`: its program has jobs with `after`, so JobControl \
         launches it; give it a `program` of its own"
    );
    Err(ScenarioError::new(message).at_keys([key]))
}

/// A union-find structure: the parent index of each member.
struct DisjointSets(Vec<usize>);

impl DisjointSets {
    fn find_root(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.find_root(one), self.find_root(other));
        self.0[one.max(other)] = one.min(other);
    }
}
