//! The configuration and the disks that a run starts with.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::external::Endpoints;
use super::jobs::Clients;
use crate::cluster::hdfs::namespace::Limits;
use crate::cluster::{ClusterSpec, InitialState, Namespace, Rules, Setup};
use crate::hadoop::{Configuration, Environment, Path, Text};
use crate::scenario::{FileSpec, Scenario, ScenarioError};
use crate::trace::FaultKind;

const DEFAULT_FS: &str = "fs.defaultFS";
const HDFS: &str = "hdfs://sim:8020";
const HA: &str = "yarn.resourcemanager.ha.enabled";

/// Whether neither a site file nor the scenario has set `key`.
fn is_default(conf: &Configuration, key: &str) -> bool {
    conf.source(key).map_or(conf.raw(key).is_none(), |source| source.line.is_none())
}

fn has_fault(scenario: &Scenario, kind: FaultKind) -> bool {
    scenario.faults.iter().any(|fault| fault.kind == kind)
}

/// Hadoop's defaults, the site files, `[conf]`, and the simulated addresses where those name none.
pub(super) fn load_configuration(scenario: &Scenario) -> Result<Configuration, ScenarioError> {
    let environment = Environment {
        variables: scenario.env.clone(),
        system_properties: [("user.name".into(), scenario.default_user())].into(),
    };
    let mut conf = Configuration::new();
    match &scenario.conf_dir {
        Some(dir) => {
            conf = Configuration::from_dir(dir, environment)
                .map_err(|error| ScenarioError::new(error).at_keys(["conf_dir"]))?;
        }
        None => conf.set_environment(environment),
    }
    scenario.conf.apply_to(&mut conf);

    let mut defaults = vec![(DEFAULT_FS, HDFS)];
    if !scenario.submit_only {
        defaults.extend([
            ("yarn.resourcemanager.hostname", "rm.sim"),
            ("mapreduce.jobhistory.address", "history.sim:10020"),
        ]);
    }
    let mut queues = scenario.cluster.queues.iter();
    if queues.any(|queue| queue.submit_acl.is_some() || queue.admin_acl.is_some()) {
        defaults.extend([("yarn.acl.enable", "true"), ("yarn.admin.acl", "yarn")]);
    }
    match scenario.cluster.ha {
        Some(ha) => conf.set_bool(HA, ha),
        None if has_fault(scenario, FaultKind::RmFailover) => defaults.push((HA, "true")),
        None => {}
    }
    set_defaults(&mut conf, &defaults);
    if conf.get_bool(HA, false)? && is_default(&conf, "yarn.resourcemanager.ha.rm-ids") {
        let pair = [
            ("yarn.resourcemanager.ha.rm-ids", "rm1,rm2"),
            ("yarn.resourcemanager.hostname.rm1", "rm1.sim"),
            ("yarn.resourcemanager.hostname.rm2", "rm2.sim"),
            ("yarn.resourcemanager.recovery.enabled", "true"),
        ];
        set_defaults(&mut conf, &pair);
    }
    conf.freeze();
    Ok(conf)
}

fn set_defaults(conf: &mut Configuration, defaults: &[(&str, &'static str)]) {
    for (key, value) in defaults {
        if is_default(conf, key) {
            conf.set(*key, Text::new_static(value));
        }
    }
}

pub(super) fn build_initial_state(
    scenario: &Scenario,
    conf: &Configuration,
    clients: &Clients,
    endpoints: Option<&Endpoints>,
) -> Result<InitialState, ScenarioError> {
    let needs_tokens =
        has_fault(scenario, FaultKind::TokenCancel) || scenario.users.iter().any(|user| user.token);
    let tokens = scenario.cluster.tokens.unwrap_or(needs_tokens);
    let nodes =
        scenario.cluster.nodes.or(Some(ClusterSpec::default_nodes(clients.job_names.len())));
    let mut setup = Setup::new(
        &ClusterSpec { nodes, ..scenario.cluster.clone() },
        &scenario.users,
        conf,
        tokens,
    )?;
    setup.step_budget = scenario.max_steps.map_or(setup.step_budget, |steps| steps as usize);
    if let Some(endpoints) = endpoints {
        setup.rm_web_urls.clone_from(&endpoints.rm_web_urls);
    }

    let rules = |full| if scenario.submit_only { Rules::Bare } else { full };
    let user = scenario.default_user();
    let mut hdfs = Namespace::new(get_hdfs_root(conf)?, rules(Rules::Hdfs), user.clone());
    let mut local = Namespace::new(Path::parse("file:/")?, rules(Rules::Local), user.clone());
    if !scenario.submit_only {
        *hdfs.limits_mut() = Limits::from_conf(conf)?;
        hdfs.set_default_hosts(setup.node_names().iter().take(3).cloned().collect());
        create_files(&mut hdfs, &list_shared_directories(scenario, conf)?, &user)?;
    }
    create_files(&mut hdfs, &scenario.files, &user).map_err(|error| error.at_keys(["files"]))?;
    create_files(&mut local, &scenario.local_files, &user)
        .map_err(|error| error.at_keys(["local_files"]))?;
    for quota in &scenario.cluster.quotas {
        let locate = |error: ScenarioError| error.at_keys(["quotas", &quota.path]);
        let path = Path::parse(&quota.path).map_err(|error| locate(error.into()))?;
        if !path.is_absolute() || !hdfs.exists(&path) {
            create_files(&mut hdfs, &[FileSpec::directory(quota.path.clone())], &user)
                .map_err(locate)?;
        }
        hdfs.set_quota(&path, quota.names, quota.space.map(|size| size.0))
            .map_err(|error| locate(error.into()))?;
    }

    Ok(InitialState {
        setup: Arc::new(setup),
        hdfs,
        local,
        job_names: clients.job_names.clone(),
        programs: clients.program_indices.clone(),
    })
}

/// The root of HDFS, with the authority of `fs.defaultFS` if that is an `hdfs://` URI.
fn get_hdfs_root(conf: &Configuration) -> Result<Path, ScenarioError> {
    let named = conf.get_trimmed(DEFAULT_FS).ok().flatten().and_then(|uri| Path::parse(&uri).ok());
    Ok(match named.as_ref().filter(|uri| uri.scheme() == Some("hdfs")).and_then(Path::authority) {
        Some(authority) => Path::parse(&format!("hdfs://{authority}/"))?,
        None => Path::parse(&format!("{HDFS}/"))?,
    })
}

/// The directories that an administrator creates for additional users: a shared staging root, and
/// their home directories.
fn list_shared_directories(
    scenario: &Scenario,
    conf: &Configuration,
) -> Result<Vec<FileSpec>, ScenarioError> {
    let named = scenario.jobs.iter().filter_map(|job| job.user.as_ref());
    let mut others: BTreeSet<_> =
        named.chain(scenario.users.iter().map(|user| &user.name)).collect();
    others.remove(&scenario.default_user());
    if others.is_empty() {
        return Ok(Vec::new());
    }
    let staging = Path::parse(
        &conf.get_or("yarn.app.mapreduce.am.staging-dir", "/tmp/hadoop-yarn/staging")?,
    )?;
    let staging = staging.is_absolute().then(|| FileSpec::directory(staging.path()).mode(0o1777));
    let homes = others
        .into_iter()
        .map(|user| FileSpec::directory(format!("/user/{user}")).owner(user.clone()));
    Ok(staging.into_iter().chain(homes).collect())
}

pub(crate) fn create_files(
    disk: &mut Namespace,
    files: &[FileSpec],
    user: &Text,
) -> Result<(), ScenarioError> {
    FileSpec::check_total(files).map_err(|error| ScenarioError::new(error).at_keys(["count"]))?;
    files.iter().try_for_each(|file| {
        let describe_error = |error: crate::hadoop::Error| {
            format!("`{}` cannot be made: {}", file.path, error.message())
        };
        (file.check().and_then(|()| file.create_on(disk, user).map_err(describe_error)))
            .map_err(|error| ScenarioError::new(error).at_keys([file.path.as_str()]))
    })
}
