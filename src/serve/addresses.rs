//! The ports of a served cluster.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use super::port::Port;
use crate::engine::Endpoints;
use crate::trace::AddressAliases;

/// The rack of every node.
pub(super) const RACK: &str = "/default-rack";

/// Where each server listens.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Addresses {
    /// The NameNode's RPC.
    pub namenode: SocketAddr,
    /// DataTransfer, for every block.
    pub datanode: SocketAddr,
    /// The RPC of the ResourceManager, or of each of the HA pair.
    pub resource_managers: Vec<SocketAddr>,
    /// The RPC of every application master.
    pub master: SocketAddr,
    /// The history server's RPC.
    pub history: SocketAddr,
    /// WebHDFS.
    pub webhdfs: SocketAddr,
    /// The HTTP port of each ResourceManager.
    pub resource_managers_http: Vec<SocketAddr>,
    /// The history server's HTTP port.
    pub history_http: SocketAddr,
    /// The control API.
    pub control: SocketAddr,
}

impl Addresses {
    /// `hdfs://127.0.0.1:PORT`
    pub fn hdfs_url(&self) -> String {
        format!("hdfs://{}", self.namenode)
    }

    pub(super) fn contains(&self, address: SocketAddr) -> bool {
        let Self { namenode, datanode, master, history, webhdfs, history_http, control, .. } =
            *self;
        [namenode, datanode, master, history, webhdfs, history_http, control].contains(&address)
            || self.resource_managers.contains(&address)
            || self.resource_managers_http.contains(&address)
    }

    pub(super) fn to_endpoints(&self) -> Endpoints {
        let single = [
            (&self.namenode, "sim:8020"),
            (&self.datanode, "sim:9866"),
            (&self.webhdfs, "sim:9870"),
            (&self.master, "master.sim:40000"),
            (&self.history, "history.sim:10020"),
            (&self.history_http, "history.sim:19888"),
        ];
        let rpc = self.resource_managers.iter().map(|address| (address, "rm.sim:8032"));
        let web = self.resource_managers_http.iter().map(|address| (address, "rm.sim:8088"));
        let all = single.into_iter().chain(rpc).chain(web);
        Endpoints {
            rm_web_urls: self
                .resource_managers_http
                .iter()
                .map(|it| http_url(*it).into())
                .collect(),
            aliases: AddressAliases(
                all.map(|(address, alias)| (address.to_string(), alias)).collect(),
            ),
        }
    }
}

/// `http://127.0.0.1:PORT`
pub(super) fn http_url(address: SocketAddr) -> String {
    format!("http://{address}")
}

/// The sockets behind [`Addresses`]. The standby's come last, to be dropped if there is none.
pub(super) struct Listeners {
    pub(super) control: Port,
    pub(super) namenode: Port,
    pub(super) datanode: Port,
    pub(super) webhdfs: Port,
    pub(super) master: Port,
    pub(super) history: Port,
    pub(super) history_http: Port,
    /// For each ResourceManager: RPC and HTTP.
    pub(super) resource_managers: Vec<(Port, Port)>,
}

impl Listeners {
    /// Binds free ports, or consecutive ones from `first_port`.
    pub(super) fn bind(host: Ipv4Addr, first_port: Option<u16>) -> io::Result<Self> {
        let mut offsets = 0..;
        let mut next = || {
            let port = match first_port.zip(offsets.next()) {
                Some((first, offset)) => (first.checked_add(offset))
                    .ok_or_else(|| io::Error::other("the ports would go past 65535"))?,
                None => 0,
            };
            Port::listen(SocketAddr::from((host, port))).map_err(|why| {
                io::Error::new(why.kind(), format!("cannot listen on {host}:{port}: {why}"))
            })
        };
        Ok(Self {
            control: next()?,
            namenode: next()?,
            datanode: next()?,
            webhdfs: next()?,
            master: next()?,
            history: next()?,
            history_http: next()?,
            resource_managers: vec![(next()?, next()?), (next()?, next()?)],
        })
    }

    pub(super) fn addresses(&self) -> Addresses {
        let managers = || self.resource_managers.iter();
        Addresses {
            namenode: self.namenode.address(),
            datanode: self.datanode.address(),
            resource_managers: managers().map(|(rpc, _)| rpc.address()).collect(),
            master: self.master.address(),
            history: self.history.address(),
            webhdfs: self.webhdfs.address(),
            resource_managers_http: managers().map(|(_, http)| http.address()).collect(),
            history_http: self.history_http.address(),
            control: self.control.address(),
        }
    }
}
