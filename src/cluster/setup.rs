//! The servers' settings, which are parsed once and shared by all runs of a scenario.

use std::sync::Arc;
use std::time::Duration;

use super::addresses::SIMULATED_RM_URL;
use super::queue_tree::QueueTree;
use super::security::{Caller, HDFS_TOKEN, Identity, TokenLifetime};
use super::spec::{ClusterSpec, Latency, UserSpec};
use crate::hadoop::{Configuration, Credentials, Error, Map, Resource, Result, Text};

/// The default limit on the steps of a run, which ends a run that would never become idle.
pub(crate) const STEP_BUDGET: usize = 10_000_000;

/// The maximum number of worker nodes.
const MAX_NODES: u32 = 10_000;

impl ClusterSpec {
    /// The default node count for `job_count` jobs. On a small cluster many jobs would queue, and
    /// the number of their clients' polls would be quadratic in `job_count`.
    pub(crate) fn default_nodes(job_count: usize) -> u32 {
        if job_count > 100 { job_count.min(MAX_NODES as usize) as u32 } else { 4 }
    }
}

/// The cluster's settings, from `[cluster]`, `[[users]]` and Hadoop's own keys.
#[derive(Debug)]
pub(crate) struct Setup {
    pub(crate) latency: Latency,
    pub(crate) ha: bool,
    pub(crate) tokens: bool,
    pub(crate) step_budget: usize,
    /// The web address of each ResourceManager.
    pub(crate) rm_web_urls: Vec<Text>,
    pub(super) node_names: Arc<[Text]>,
    pub(super) node_clocks: Vec<i64>,
    pub(super) namenode_clock: i64,
    pub(super) node_memory_mb: i64,
    pub(super) node_vcores: i32,
    pub(super) queues: QueueTree,
    pub(super) history_delay: Duration,
    pub(super) min_allocation_mb: i64,
    pub(super) max_allocation: Resource,
    pub(super) configured_max_allocation: Resource,
    pub(super) max_priority: i32,
    pub(super) max_tags: usize,
    pub(super) max_tag_length: usize,
    pub(super) max_master_attempts: u32,
    pub(super) global_max_master_attempts: u32,
    pub(super) max_completed_applications: usize,
    pub(super) recovery: bool,
    pub(super) application_acls: bool,
    pub(super) admin_acl: Text,
    pub(super) node_expiry: Duration,
    pub(super) container_token_lifetime: Duration,
    /// Indexed by `Issuer`.
    pub(super) token_lifetimes: [TokenLifetime; 3],
    groups: Map<Text, Arc<[Text]>>,
    no_groups: Arc<[Text]>,
    supergroup: Text,
    check_permissions: bool,
}

impl Setup {
    /// The host name of the NameNode in faults and in `clocks`.
    pub(super) const NAMENODE: &str = "namenode";

    pub(crate) fn new(
        spec: &ClusterSpec,
        users: &[UserSpec],
        conf: &Configuration,
        tokens: bool,
    ) -> Result<Self> {
        const AM_SHARE: &str = "yarn.scheduler.capacity.maximum-am-resource-percent";
        let invalid = |key: &str, reason: &dyn std::fmt::Display| {
            let location = conf.source(key).filter(|location| location.line.is_some());
            let location =
                location.map_or(String::new(), |location| format!(", set at {location}"));
            Error::illegal_argument(format!("`{key}`{location}: {reason}"))
        };
        let read_i64 = |key: &str, default: i64| {
            let number = conf.get_long(key, default).map_err(|reason| invalid(key, &reason));
            number.map(|number| number.clamp(0, 1 << 40))
        };
        let am_share =
            conf.get_float(AM_SHARE, 0.1).map_err(|reason| invalid(AM_SHARE, &reason))?;
        if !(0.0..=1.0).contains(&am_share) {
            return Err(invalid(AM_SHARE, &"it must be from 0 to 1"));
        }
        let read_u32 = |key, default| read_i64(key, default).map(|n| n.min(i32::MAX.into()) as u32);
        let read_duration =
            |key, default| read_i64(key, default).map(|ms| Duration::from_millis(ms as u64));

        let nodes = spec.nodes.unwrap_or(ClusterSpec::default_nodes(0));
        if nodes > MAX_NODES {
            return Err(Error::illegal_argument(format!(
                "`nodes` is over the limit of {MAX_NODES}"
            )));
        }
        let node_names: Arc<[Text]> =
            (1..=nodes).map(|n| smol_str::format_smolstr!("h{n}")).collect();
        let node_memory_mb =
            match (spec.node_memory, read_i64("yarn.nodemanager.resource.memory-mb", 0)?) {
                (Some(size), _) => (size.0 >> 20) as i64,
                (None, 0) => 8192,
                (None, configured) => configured,
            };
        let configured_max_allocation = Resource {
            memory_mb: read_i64("yarn.scheduler.maximum-allocation-mb", 8192)?,
            vcores: read_u32("yarn.scheduler.maximum-allocation-vcores", 4)? as i32,
        };
        let max_master_attempts = read_u32("yarn.resourcemanager.am.max-attempts", 2)?.max(1);
        let clock = |name: &str| spec.clocks.get(name).map_or(0, |offset| offset.millis);
        let lifetime = |renew_interval, max| -> Result<_> {
            let renew_interval = read_duration(renew_interval, 86_400_000)?;
            Ok(TokenLifetime { renew_interval, max: read_duration(max, 604_800_000)? })
        };
        let setup = Self {
            latency: spec.latency,
            ha: conf.get_bool("yarn.resourcemanager.ha.enabled", false)?,
            tokens,
            step_budget: STEP_BUDGET,
            rm_web_urls: vec![Text::new_static(SIMULATED_RM_URL); 2],
            node_clocks: node_names.iter().map(|name| clock(name)).collect(),
            namenode_clock: clock(Self::NAMENODE),
            node_names,
            node_memory_mb,
            node_vcores: match read_u32("yarn.nodemanager.resource.cpu-vcores", 0)? {
                0 => 8,
                configured => configured as i32,
            },
            queues: QueueTree::new(
                &spec.queues,
                read_u32("yarn.scheduler.capacity.maximum-applications", 10_000)?,
                am_share.into(),
            )?,
            history_delay: spec.history_delay.0,
            min_allocation_mb: read_i64("yarn.scheduler.minimum-allocation-mb", 1024)?.max(1),
            max_allocation: Resource {
                memory_mb: configured_max_allocation.memory_mb.min(node_memory_mb),
                ..configured_max_allocation
            },
            configured_max_allocation,
            max_priority: conf.get_int("yarn.cluster.max-application-priority", 0)?,
            max_tags: read_u32("yarn.resourcemanager.application.max-tags", 10)? as usize,
            max_tag_length: read_u32("yarn.resourcemanager.application.max-tag.length", 100)?
                as usize,
            max_master_attempts,
            global_max_master_attempts: match conf
                .get_trimmed("yarn.resourcemanager.am.global.max-attempts")?
            {
                Some(value) if !value.is_empty() => {
                    read_u32("yarn.resourcemanager.am.global.max-attempts", 2)?.max(1)
                }
                _ => max_master_attempts,
            },
            max_completed_applications: read_u32(
                "yarn.resourcemanager.max-completed-applications",
                1000,
            )? as usize,
            recovery: conf.get_bool("yarn.resourcemanager.recovery.enabled", false)?,
            application_acls: conf.get_bool("yarn.acl.enable", false)?,
            admin_acl: conf.get_or("yarn.admin.acl", "*")?,
            node_expiry: read_duration("yarn.nm.liveness-monitor.expiry-interval-ms", 600_000)?,
            container_token_lifetime: read_duration(
                "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms",
                600_000,
            )?,
            token_lifetimes: [
                lifetime(
                    "dfs.namenode.delegation.token.renew-interval",
                    "dfs.namenode.delegation.token.max-lifetime",
                )?,
                lifetime(
                    "yarn.resourcemanager.delegation.token.renew-interval",
                    "yarn.resourcemanager.delegation.token.max-lifetime",
                )?,
                lifetime(
                    "mapreduce.cluster.delegation.token.renew-interval",
                    "mapreduce.cluster.delegation.token.max-lifetime",
                )?,
            ],
            groups: users.iter().map(|user| (user.name.clone(), user.groups[..].into())).collect(),
            no_groups: Arc::default(),
            supergroup: conf.get_or("dfs.permissions.superusergroup", "supergroup")?,
            check_permissions: conf.get_bool("dfs.permissions.enabled", true)?,
        };
        spec.clocks.keys().try_for_each(|name| setup.check_machine(name, true))?;
        Ok(setup)
    }

    pub(crate) fn node_names(&self) -> &Arc<[Text]> {
        &self.node_names
    }

    /// Fails unless `name` is a worker node or, if `allow_namenode`, the NameNode.
    pub(crate) fn check_machine(&self, name: &str, allow_namenode: bool) -> Result<()> {
        if self.find_node(name).is_some() || allow_namenode && name == Self::NAMENODE {
            return Ok(());
        }
        let namenode = if allow_namenode { ", and there is `namenode`" } else { "" };
        Err(Error::illegal_argument(match self.node_names.last() {
            Some(last) => {
                format!("unknown node `{name}`: the nodes are `h1` to `{last}`{namenode}")
            }
            None => format!("unknown node `{name}`: the cluster has no nodes{namenode}"),
        }))
    }

    pub(super) fn find_node(&self, name: &str) -> Option<usize> {
        let index = name.strip_prefix('h')?.parse::<usize>().ok()?.checked_sub(1)?;
        (self.node_names.get(index)? == name).then_some(index)
    }

    /// Rounds up to a positive multiple of the minimum allocation.
    pub(super) fn round_up_memory(&self, memory_mb: i64) -> i64 {
        let step = self.min_allocation_mb;
        (memory_mb.max(1) + step - 1) / step * step
    }

    /// The size of the container that a request for `memory_mb` is allocated.
    pub(super) fn normalize_container_memory(&self, memory_mb: i64) -> i64 {
        self.round_up_memory(memory_mb).min(self.max_allocation.memory_mb)
    }

    /// `user` as the NameNode sees it; `client` is the lease holder id.
    pub(crate) fn caller(&self, user: &Text, client: u64) -> Caller {
        let groups = self.groups.get(user).unwrap_or(&self.no_groups).clone();
        let superuser =
            !self.check_permissions || user == "hdfs" || groups.contains(&self.supergroup);
        Caller { user: user.clone(), groups, superuser, client }
    }

    /// The user `name`, authenticated by the HDFS token in `credentials` if there is one.
    pub(crate) fn identity(
        &self,
        name: &Text,
        credentials: &Credentials,
        lease_holder: u64,
    ) -> Identity {
        let mut tokens = credentials.tokens().filter(|_| self.tokens);
        let token = tokens.find(|(_, token)| token.kind == HDFS_TOKEN);
        Identity {
            caller: self.caller(name, lease_holder),
            token: token.map(|(_, token)| token.identifier.clone()),
            authorization_error: None,
        }
    }
}

/// Whether an ACL in Hadoop's form, `*` or `user1,user2 group1,group2`, allows `caller`.
pub(crate) fn acl_allows(acl: &str, caller: &Caller) -> bool {
    let (users, groups) = acl.split_once(' ').unwrap_or((acl, ""));
    let contains = |list: &str, name: &str| list.split(',').any(|entry| entry.trim() == name);
    [users, groups].iter().any(|list| list.trim() == "*")
        || contains(users, &caller.user)
        || caller.groups.iter().any(|group| contains(groups, group))
}
