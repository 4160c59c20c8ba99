//! Decides whether the blocked threads wait only for each other and the cluster.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::time::{Duration, Instant};
use std::{fs, io};

use super::procfs::{describe_process, list_ids};
use super::runtimes::ThreadRole;
use super::sockets::{ESTABLISHED, LISTEN, SYN_SENT, SocketTable, TcpSocket};
use super::syscalls::Target;
use super::tree::{Process, ThreadState, Tree};
use super::waits::Wait;
use crate::process::timeline::Timeline;

/// How long a new listening socket is expected to get a connection from outside the tree.
const LISTENER_GRACE: Duration = Duration::from_secs(2);
/// How long written bytes may take to arrive. Beyond that, the receiver's buffer is full.
const TRANSIT_LIMIT: Duration = Duration::from_millis(500);
/// How long a descriptor counts as external before its peer is looked for again.
const EXTERNAL_TTL: Duration = Duration::from_millis(100);
const MAX_CACHE_SIZE: usize = 4096;

/// Why time may not jump although every thread is blocked.
pub(super) enum Obstacle {
    /// A thread has woken, or is about to.
    Activity,
    /// Something that runs in real time can wake a thread. The text says who waits for what.
    External(String),
}

/// What is at the other end of a descriptor.
#[derive(Clone, Copy)]
enum Peer {
    Internal,
    /// The cluster or the tree, over TCP. `transit` is the last count of bytes received while
    /// others were under way, and since when.
    Connection {
        local: SocketAddr,
        remote: SocketAddr,
        transit: Option<(u64, Instant)>,
    },
    Listener {
        since: Instant,
    },
    External {
        since: Instant,
    },
}

/// A descriptor on which a thread is blocked.
#[derive(Clone)]
struct Descriptor {
    fd: i32,
    /// The target of its link in `/proc/PID/fd`, such as `pipe:[4711]`.
    link: String,
}

pub(super) struct Descriptors {
    sockets: Option<SocketTable>,
    /// By pid: the CPU time at which the list was made, and the list.
    lists: BTreeMap<i32, (u64, Vec<Descriptor>)>,
    /// By link.
    peers: BTreeMap<String, Peer>,
}

impl Descriptors {
    pub(super) fn new() -> Self {
        // Without the table every socket counts as external, which is slow but safe.
        Self { sockets: SocketTable::open().ok(), lists: BTreeMap::new(), peers: BTreeMap::new() }
    }

    /// Examines a tree that has just been scanned.
    pub(super) fn check(
        &mut self,
        tree: &mut Tree,
        waits: &[Wait],
        timeline: &dyn Timeline,
    ) -> Result<(), Obstacle> {
        self.lists.retain(|pid, (cpu_ns, _)| {
            tree.processes.get(pid).is_some_and(|it| it.cpu_ns == *cpu_ns)
        });
        if self.peers.len() > MAX_CACHE_SIZE {
            self.peers.retain(|_, peer| matches!(peer, Peer::Listener { .. }));
        }
        let pids: Vec<i32> = tree.iter_programs().map(|(pid, _)| pid).collect();
        for (pid, process) in tree.iter_programs() {
            let descriptors = match self.lists.get(&pid) {
                Some((_, descriptors)) => descriptors.clone(),
                None => list_descriptors(pid, process, waits)?,
            };
            for descriptor in &descriptors {
                let peer = match self.peers.get(&descriptor.link) {
                    Some(Peer::External { since }) if since.elapsed() > EXTERNAL_TTL => None,
                    peer => peer.copied(),
                };
                let mut peer = peer.unwrap_or_else(|| {
                    self.find_peer(pid, process.is_jvm, descriptor, &pids, timeline)
                        .unwrap_or(Peer::External { since: Instant::now() })
                });
                let result = self.check_peer(pid, &descriptor.link, &mut peer);
                self.peers.insert(descriptor.link.clone(), peer);
                result?;
            }
            self.lists.insert(pid, (process.cpu_ns, descriptors));
        }
        Ok(())
    }

    fn check_peer(&mut self, pid: i32, link: &str, peer: &mut Peer) -> Result<(), Obstacle> {
        match peer {
            Peer::Internal => Ok(()),
            Peer::Listener { since } if since.elapsed() > LISTENER_GRACE => Ok(()),
            Peer::Listener { .. } => Err(describe(pid, "a connection")),
            Peer::External { .. } if link.starts_with("socket:") => {
                Err(describe(pid, "a socket whose peer is another program"))
            }
            Peer::External { .. } => Err(describe(pid, link)),
            // Nagle's algorithm and a busy kernel hold bytes back with no thread running.
            Peer::Connection { local, remote, transit } => {
                let Some(sockets) = &mut self.sockets else { return Ok(()) };
                let (Some(near), Some(far)) =
                    (sockets.find_tcp(*local, *remote), sockets.find_tcp(*remote, *local))
                else {
                    return Ok(());
                };
                let is_in_transit = |from: TcpSocket, to: TcpSocket| {
                    to.state == ESTABLISHED && from.written_count > to.received_count
                };
                if !(is_in_transit(near, far) || is_in_transit(far, near)) {
                    return Ok(());
                }
                let count = near.received_count + far.received_count;
                transit.take_if(|(previous_count, _)| *previous_count != count);
                let (_, since) = transit.get_or_insert((count, Instant::now()));
                if since.elapsed() < TRANSIT_LIMIT { Err(Obstacle::Activity) } else { Ok(()) }
            }
        }
    }

    /// `None` if the peer is outside the tree, or unknown.
    fn find_peer(
        &mut self,
        pid: i32,
        is_jvm: bool,
        Descriptor { fd, link }: &Descriptor,
        pids: &[i32],
        timeline: &dyn Timeline,
    ) -> Option<Peer> {
        if let Some(kind) = link.strip_prefix("anon_inode:") {
            // Armed timers are published in slots.
            let kinds = ["[eventfd]", "[signalfd]", "[pidfd]", "[timerfd]"];
            return kinds.contains(&kind).then_some(Peer::Internal);
        }
        let Some(inode) = link.strip_prefix("socket:[") else {
            let path = format!("/proc/{pid}/fd/{fd}");
            let is_pipe = fs::metadata(&path).ok()?.file_type().is_fifo();
            // A link's permissions are the descriptor's access mode.
            let get_mode = |path: &str| fs::symlink_metadata(path).map(|link| link.mode()).ok();
            let is_other_end = |other: &str| get_mode(other) != get_mode(&path);
            return (is_pipe && is_held(pids, link, is_other_end)).then_some(Peer::Internal);
        };
        let (inode, sockets) = (inode.strip_suffix(']')?.parse().ok()?, self.sockets.as_mut()?);
        let is_in_tree = |inode: u32| is_held(pids, &format!("socket:[{inode}]"), |_| true);
        let listener = Peer::Listener { since: Instant::now() };
        if let Some(socket) = sockets.find_unix(inode) {
            let is_internal = || socket.is_shut_down || is_in_tree(socket.peer_inode);
            return if socket.state == LISTEN {
                Some(listener)
            } else {
                is_internal().then_some(Peer::Internal)
            };
        }
        let TcpSocket { state, local, remote, .. } = sockets.find_tcp_by_inode(inode, is_jvm)?;
        match state {
            LISTEN => Some(listener),
            SYN_SENT => None,
            _ => (timeline.is_served(remote) || is_in_tree(sockets.find_tcp(remote, local)?.inode))
                .then_some(Peer::Connection { local, remote, transit: None }),
        }
    }
}

fn describe(pid: i32, target: &str) -> Obstacle {
    Obstacle::External(format!("{} waits for {target}", describe_process(pid)))
}

/// Whether one of `pids` has a descriptor with `link` whose path in `/proc` passes `accept`.
fn is_held(pids: &[i32], link: &str, accept: impl Fn(&str) -> bool) -> bool {
    pids.iter().any(|pid| {
        list_ids(&format!("/proc/{pid}/fd")).unwrap_or_default().iter().any(|fd| {
            let path = format!("/proc/{pid}/fd/{fd}");
            fs::read_link(&path).is_ok_and(|target| target.to_string_lossy() == link)
                && accept(&path)
        })
    })
}

fn list_descriptors(
    pid: i32,
    process: &mut Process,
    waits: &[Wait],
) -> Result<Vec<Descriptor>, Obstacle> {
    let mut descriptors = Vec::new();
    for (tid, thread) in &mut process.threads {
        let state = thread.state;
        let (target, has_timeout) = match state {
            _ if thread.role == ThreadRole::Compiler => continue,
            ThreadState::Blocked(call) if let Some(class) = call.classify() => class,
            _ => return Err(describe(pid, "a lock, a signal or a device")),
        };
        if has_timeout && !waits.iter().any(|wait| wait.is_of_thread(*tid)) {
            return Err(describe(pid, "a timeout that is not on the virtual clock"));
        }
        if target == Target::Tree {
            continue;
        }
        let first_index = descriptors.len();
        let result = add_descriptors(pid, target, &mut descriptors);
        // If the thread has gone on, its descriptors may be others by now.
        if thread.read_state() != state {
            return Err(Obstacle::Activity);
        }
        result.map_err(|_| describe(pid, "a descriptor that cannot be read"))?;
        if let (Target::Descriptor(fd), Some(Descriptor { link, .. })) =
            (target, descriptors.get(first_index))
        {
            if link.starts_with("socket:") && process.has_socket_timeouts {
                return Err(describe(pid, "a socket that may have a timeout in the kernel"));
            }
            let is_file =
                || fs::metadata(format!("/proc/{pid}/fd/{fd}")).is_ok_and(|it| it.is_file());
            if link.starts_with('/') && is_file() {
                return Err(Obstacle::Activity);
            }
        }
    }
    Ok(descriptors)
}

fn add_descriptors(pid: i32, target: Target, descriptors: &mut Vec<Descriptor>) -> io::Result<()> {
    for fd in target.list_descriptors(pid)? {
        let link = fs::read_link(format!("/proc/{pid}/fd/{fd}"))?.to_string_lossy().into_owned();
        match link.as_str() {
            "anon_inode:[eventpoll]" => add_descriptors(pid, Target::Epoll(fd), descriptors)?,
            _ => descriptors.push(Descriptor { fd, link }),
        }
    }
    Ok(())
}
