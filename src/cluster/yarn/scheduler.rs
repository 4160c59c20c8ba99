//! The capacity scheduler: which application gets the next container, and on which node. It counts
//! memory only, like Hadoop's default resource calculator.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::heartbeat::ContainerRequest;
use super::node_manager::NodeManager;
use crate::cluster::setup::Setup;
use crate::cluster::timers::ApplicationIndex;
use crate::hadoop::{Map, Resource, Text};

/// Orders applications within a queue: by descending priority, then by submission.
type OrderKey = (Reverse<i32>, ApplicationIndex);

#[derive(Clone, Debug)]
pub(super) struct Scheduler {
    setup: Arc<Setup>,
    pub(super) nodes: Vec<Node>,
    pub(super) queues: Vec<Queue>,
    /// Every application that a queue has admitted.
    applications: Map<ApplicationIndex, ScheduledApplication>,
    /// The memory of the nodes that are not lost.
    pub(super) total_mb: i64,
    used_mb: i64,
    /// Where the round-robin search for a node starts.
    next_node: usize,
    /// Whether anything has changed since the current or last allocation pass began.
    dirty: bool,
    pass_in_progress: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub(super) used_mb: i64,
    /// Whether the node's heartbeat has expired.
    pub(super) lost: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Queue {
    pub(super) application_count: u32,
    pub(super) used_mb: i64,
    /// The memory of the masters of the activated applications.
    masters_mb: i64,
    /// The applications that wait for activation, by the size of their master.
    inactive: BTreeSet<(i64, OrderKey)>,
    /// The activated applications that may have a container request.
    requesting: BTreeSet<OrderKey>,
    /// Whether the current pass could allocate nothing to the queue.
    skipped: bool,
}

#[derive(Clone, Debug)]
pub(super) struct ScheduledApplication {
    pub(super) queue: usize,
    /// Whether the master counts towards the queue's limit for masters.
    pub(super) activated: bool,
    /// Whether the application has ended, and so no longer counts towards `max_applications`.
    removed: bool,
    order_key: OrderKey,
    master_mb: i64,
    used_mb: i64,
}

impl Queue {
    /// The first in order of the inactive applications whose master needs at most `headroom_mb`.
    fn find_next_to_activate(&self, headroom_mb: i64) -> Option<(i64, OrderKey)> {
        let first_of_next_size = |(size_mb, _): &(i64, OrderKey)| {
            self.inactive.range((size_mb + 1, (Reverse(i32::MAX), 0))..).next().copied()
        };
        std::iter::successors(self.inactive.first().copied(), first_of_next_size)
            .take_while(|(size_mb, _)| *size_mb <= headroom_mb)
            .min_by_key(|(_, order_key)| *order_key)
    }
}

impl Scheduler {
    pub(super) fn new(setup: Arc<Setup>) -> Self {
        Self {
            nodes: vec![Node::default(); setup.node_names.len()],
            queues: vec![Queue::default(); setup.queues.len()],
            applications: Map::default(),
            total_mb: setup.node_memory_mb * setup.node_names.len() as i64,
            used_mb: 0,
            next_node: 0,
            dirty: false,
            pass_in_progress: false,
            setup,
        }
    }

    pub(super) fn needs_pass(&self) -> bool {
        self.pass_in_progress || self.dirty
    }

    pub(super) fn mark_dirty(&mut self) {
        self.dirty = true;
    }

    /// `None` if no queue has admitted the application.
    pub(super) fn get_application(&self, index: ApplicationIndex) -> Option<&ScheduledApplication> {
        self.applications.get(&index)
    }

    pub(super) fn add_application(
        &mut self,
        index: ApplicationIndex,
        queue: usize,
        priority: i32,
        master_mb: i64,
    ) {
        let order_key = (Reverse(priority), index);
        let application = ScheduledApplication {
            queue,
            activated: false,
            removed: false,
            order_key,
            master_mb,
            used_mb: 0,
        };
        self.applications.insert(index, application);
        self.queues[queue].application_count += 1;
    }

    /// Stops counting an application towards its queue's `max_applications`.
    pub(super) fn remove_application(&mut self, index: ApplicationIndex) {
        if let Some(application) = self.applications.get_mut(&index)
            && !std::mem::replace(&mut application.removed, true)
        {
            self.queues[application.queue].application_count -= 1;
        }
    }

    /// Applies `update` to an admitted application and its queue, and requests an allocation pass.
    fn update_application(
        &mut self,
        index: ApplicationIndex,
        update: impl FnOnce(&mut ScheduledApplication, &mut Queue),
    ) {
        if let Some(application) = self.applications.get_mut(&index) {
            let queue = &mut self.queues[application.queue];
            update(application, queue);
            self.dirty = true;
        }
    }

    /// Makes a new attempt wait for activation.
    pub(super) fn add_attempt(&mut self, index: ApplicationIndex) {
        self.update_application(index, |application, queue| {
            queue.inactive.insert((application.master_mb, application.order_key));
        });
    }

    /// Cancels an attempt's requests, and frees its share of the queue's limit for masters.
    pub(super) fn remove_attempt(&mut self, index: ApplicationIndex) {
        self.update_application(index, |application, queue| {
            queue.inactive.remove(&(application.master_mb, application.order_key));
            queue.requesting.remove(&application.order_key);
            if std::mem::take(&mut application.activated) {
                queue.masters_mb -= application.master_mb;
            }
        });
    }

    /// Includes an activated application in allocation passes until it has no request.
    pub(super) fn request_containers(&mut self, index: ApplicationIndex) {
        self.update_application(index, |application, queue| {
            queue.requesting.insert(application.order_key);
        });
    }

    /// Moves an application, with its containers and requests, to `queue` at `priority`.
    pub(super) fn requeue_application(
        &mut self,
        index: ApplicationIndex,
        queue: Option<usize>,
        priority: i32,
    ) {
        let Some(application) = self.applications.get_mut(&index) else { return };
        let ScheduledApplication { master_mb, used_mb, order_key, .. } = *application;
        let activated_mb = if application.activated { master_mb } else { 0 };
        let source = &mut self.queues[application.queue];
        let was_inactive = source.inactive.remove(&(master_mb, order_key));
        let was_requesting = source.requesting.remove(&order_key);
        source.application_count -= 1;
        source.used_mb -= used_mb;
        source.masters_mb -= activated_mb;

        application.queue = queue.unwrap_or(application.queue);
        application.order_key = (Reverse(priority), index);
        let target = &mut self.queues[application.queue];
        target.inactive.extend(was_inactive.then_some((master_mb, application.order_key)));
        target.requesting.extend(was_requesting.then_some(application.order_key));
        target.application_count += 1;
        target.used_mb += used_mb;
        target.masters_mb += activated_mb;
        self.dirty = true;
    }

    pub(super) fn release_memory(&mut self, index: ApplicationIndex, node: usize, memory_mb: i64) {
        // In a full cluster this is the only node with capacity, so the next search starts here.
        if self.used_mb >= self.total_mb {
            self.next_node = node;
        }
        self.add_usage(index, node, -memory_mb);
        self.dirty = true;
    }

    fn add_usage(&mut self, index: ApplicationIndex, node: usize, memory_mb: i64) {
        let Some(application) = self.applications.get_mut(&index) else { return };
        application.used_mb += memory_mb;
        self.used_mb += memory_mb;
        self.nodes[node].used_mb += memory_mb;
        self.queues[application.queue].used_mb += memory_mb;
    }

    /// Removes a node's memory from the cluster's total, or adds it again.
    pub(super) fn set_node_lost(&mut self, node: usize, lost: bool) {
        if std::mem::replace(&mut self.nodes[node].lost, lost) != lost {
            self.total_mb += self.setup.node_memory_mb * if lost { -1 } else { 1 };
        }
        self.dirty = true;
    }

    /// Allocates the next container, and returns its application and node. The caller repeats the
    /// call until it returns `None`, and may change requests in between.
    pub(super) fn allocate_next<'a>(
        &mut self,
        nodes: &[NodeManager],
        get_request: impl Fn(ApplicationIndex) -> Option<ContainerRequest<'a>>,
    ) -> Option<(ApplicationIndex, usize)> {
        while self.needs_pass() {
            if !self.pass_in_progress {
                (self.pass_in_progress, self.dirty) = (true, false);
                for queue in 0..self.queues.len() {
                    self.queues[queue].skipped = false;
                    self.activate_applications(queue);
                }
            }
            while self.used_mb < self.total_mb
                && let Some(queue) = self.find_most_underserved_queue()
            {
                match self.allocate_in_queue(queue, nodes, &get_request) {
                    None => self.queues[queue].skipped = true,
                    allocation => return allocation,
                }
            }
            self.pass_in_progress = false;
        }
        None
    }

    fn activate_applications(&mut self, queue_index: usize) {
        while self.total_mb > 0 && !self.queues[queue_index].inactive.is_empty() {
            let limit_mb = self.get_masters_limit_mb(queue_index);
            let queue = &mut self.queues[queue_index];
            // A queue always activates one application, however small its limit.
            let headroom_mb =
                if queue.masters_mb == 0 { i64::MAX } else { limit_mb - queue.masters_mb };
            let Some((size_mb, order_key)) = queue.find_next_to_activate(headroom_mb) else {
                return;
            };
            queue.masters_mb += size_mb;
            queue.inactive.remove(&(size_mb, order_key));
            queue.requesting.insert(order_key);
            self.applications.entry(order_key.1).and_modify(|entry| entry.activated = true);
        }
    }

    /// The memory that `queue` may use for masters: its `master_share` of the larger of its
    /// guaranteed capacity and the memory currently available to it.
    pub(super) fn get_masters_limit_mb(&self, queue: usize) -> i64 {
        let (limits, total) = (&self.setup.queues[queue], self.total_mb as f64);
        let available = (self.total_mb - self.used_mb + self.queues[queue].used_mb) as f64;
        let base = (total * limits.capacity).max(available.min(total * limits.max_capacity));
        self.setup.round_up_memory((base * limits.master_share) as i64)
    }

    /// Of the queues with requests, the one with the lowest ratio of usage to capacity.
    fn find_most_underserved_queue(&self) -> Option<usize> {
        let utilization = |queue: &usize| {
            self.queues[*queue].used_mb as f64 / self.setup.queues[*queue].capacity.max(1e-9)
        };
        (0..self.queues.len())
            .filter(|&queue| {
                !self.queues[queue].skipped && !self.queues[queue].requesting.is_empty()
            })
            .min_by(|a, b| utilization(a).total_cmp(&utilization(b)))
    }

    /// Allocates a container to the first application of `queue` whose request fits.
    fn allocate_in_queue<'a>(
        &mut self,
        queue: usize,
        nodes: &[NodeManager],
        get_request: impl Fn(ApplicationIndex) -> Option<ContainerRequest<'a>>,
    ) -> Option<(ApplicationIndex, usize)> {
        let mut next = self.queues[queue].requesting.first().copied();
        let mut smallest_rejected_mb = i64::MAX;
        while let Some(order_key @ (priority, index)) = next {
            match get_request(index) {
                None => drop(self.queues[queue].requesting.remove(&order_key)),
                Some(request) if request.memory_mb >= smallest_rejected_mb => {}
                Some(request) => {
                    if let Some(node) = self.select_node(queue, &request, nodes) {
                        self.add_usage(index, node, request.memory_mb);
                        self.next_node = (node + 1) % self.nodes.len();
                        return Some((index, node));
                    }
                    if request.memory_mb <= self.setup.normalize_container_memory(1) {
                        return None;
                    }
                    smallest_rejected_mb = request.memory_mb;
                }
            }
            next = self.queues[queue].requesting.range((priority, index + 1)..).next().copied();
        }
        None
    }

    fn select_node(
        &self,
        queue: usize,
        request: &ContainerRequest<'_>,
        nodes: &[NodeManager],
    ) -> Option<usize> {
        let queue_limit_mb = self.total_mb as f64 * self.setup.queues[queue].max_capacity;
        if (self.queues[queue].used_mb + request.memory_mb) as f64 > queue_limit_mb {
            return None;
        }
        let has_capacity = |node: &usize| {
            nodes[*node].is_responsive()
                && self.nodes[*node].used_mb + request.memory_mb <= self.setup.node_memory_mb
        };
        let preferred =
            request.preferred_hosts.iter().filter_map(|host| self.setup.find_node(host));
        let round_robin = (self.next_node..self.nodes.len()).chain(0..self.next_node);
        let candidates =
            preferred.chain(round_robin).filter(|node| Some(*node) != request.avoided_node);
        candidates.chain(request.avoided_node).find(has_capacity)
    }

    /// The diagnostics of an application whose master has no container yet.
    pub(super) fn describe_pending_master(&self, application: &ScheduledApplication) -> Text {
        if application.activated {
            return Text::new_static(
                "Application is Activated, waiting for resources to be assigned for AM. ",
            );
        }
        let queue = application.queue;
        let (reason, limit_mb) = match self.total_mb {
            0 => ("Skipping AM assignment as cluster resource is empty.", 0),
            _ => ("Queue's AM resource limit exceeded.", self.get_masters_limit_mb(queue)),
        };
        let [requested, limit, used] =
            [application.master_mb, limit_mb, self.queues[queue].masters_mb]
                .map(|memory_mb| Resource { memory_mb, vcores: (memory_mb > 0).into() });
        smol_str::format_smolstr!(
            "Application is added to the scheduler and is not yet activated. {reason}  Details : \
             AM Partition = <DEFAULT_PARTITION>; AM Resource Request = {requested}; Queue Resource \
             Limit for AM = {limit}; User AM Resource Limit of the queue = {limit}; Queue AM \
             Resource Usage = {used}; "
        )
    }
}
