//! Finds the servers' web addresses in a configuration.

use reqwest::Url;

use crate::hadoop::{Configuration, Error, Path, Result, Text, class};

pub(super) const DEFAULT_FS: &str = "fs.defaultFS";
pub(super) const NAME_NODE_RPC: &str = "dfs.namenode.rpc-address";
const NAME_NODE_RPC_PORT: u16 = 8020;
const RESOURCE_MANAGER_RPC: &str = "yarn.resourcemanager.address";

/// The key of a server's HTTP policy, and its address key and default port without and with TLS.
struct ServerKind {
    policy: &'static str,
    plain: (&'static str, u16),
    secure: (&'static str, u16),
}

const NAME_NODE: ServerKind = ServerKind {
    policy: "dfs.http.policy",
    plain: ("dfs.namenode.http-address", 9870),
    secure: ("dfs.namenode.https-address", 9871),
};

const RESOURCE_MANAGER: ServerKind = ServerKind {
    policy: "yarn.http.policy",
    plain: ("yarn.resourcemanager.webapp.address", 8088),
    secure: ("yarn.resourcemanager.webapp.https.address", 8090),
};

const HISTORY: ServerKind = ServerKind {
    policy: "mapreduce.jobhistory.http.policy",
    plain: ("mapreduce.jobhistory.webapp.address", 19888),
    secure: ("mapreduce.jobhistory.webapp.https.address", 19890),
};

/// The scheme, address key and default port that a server's HTTP policy selects.
#[derive(Clone, Copy)]
struct WebEndpoint {
    scheme: &'static str,
    key: &'static str,
    port: u16,
}

impl ServerKind {
    fn get_endpoint(&self, is_secure: bool) -> WebEndpoint {
        let (scheme, (key, port)) =
            if is_secure { ("https", self.secure) } else { ("http", self.plain) };
        WebEndpoint { scheme, key, port }
    }

    /// Prefers HTTP if both are served, as Hadoop's clients do.
    fn select_endpoint(&self, conf: &Configuration) -> Result<WebEndpoint> {
        let key = self.policy;
        match get_non_empty(conf, key)?.map(|policy| policy.to_uppercase()).as_deref() {
            None | Some("HTTP_ONLY" | "HTTP_AND_HTTPS") => Ok(self.get_endpoint(false)),
            Some("HTTPS_ONLY") => Ok(self.get_endpoint(true)),
            Some(other) => Err(Error::illegal_argument(format!(
                "{key} must be HTTP_ONLY, HTTPS_ONLY or HTTP_AND_HTTPS, not {other}"
            ))),
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Address {
    host: String,
    port: u16,
}

impl Address {
    /// Parses `host` or `host:port`, with or without a scheme. An error names `source`.
    fn parse(source: &str, text: &str, default_port: u16) -> Result<Self> {
        let bare = text.split_once("://").map_or(text, |(_, rest)| rest);
        // A scheme without a default port, so that 80 and 443 are kept.
        let url = Url::parse(&format!("any://{bare}")).ok();
        let url = url.filter(|url| url.username().is_empty() && url.path().len() <= 1);
        match url.as_ref().and_then(|url| Some((url.host_str()?, url.port()))) {
            Some((host, port)) if !host.contains(['%', '$']) => {
                Ok(Self { host: host.to_lowercase(), port: port.unwrap_or(default_port) })
            }
            _ => Err(Error::illegal_argument(format!("{source} is not a host:port: {text:?}"))),
        }
    }

    fn read(conf: &Configuration, key: &str, default_port: u16) -> Result<Option<Self>> {
        get_non_empty(conf, key)?.map(|text| Self::parse(key, &text, default_port)).transpose()
    }

    /// Whether this is a bind address that does not name the server's host.
    fn is_wildcard(&self) -> bool {
        matches!(self.host.as_str(), "0.0.0.0" | "[::]")
    }
}

impl WebEndpoint {
    /// The configured address, with `host` in place of a wildcard.
    fn build_url(self, configured: Option<Address>, host: Option<&Address>) -> Result<Url> {
        let named = configured.iter().chain(host).find(|it| !it.is_wildcard());
        let host = named.map_or("localhost", |it| &it.host);
        let port = configured.as_ref().map_or(self.port, |it| it.port);
        Url::parse(&format!("{}://{host}:{port}", self.scheme)).map_err(|cause| {
            Error::illegal_argument(format!("{}: {host}:{port}: {cause}", self.key))
        })
    }

    fn read(self, conf: &Configuration, suffix: &str) -> Result<Option<Address>> {
        Address::read(conf, &format!("{}{suffix}", self.key), self.port)
    }

    /// Whether `-fs`, `-jt` or `-D` has set the RPC address `key`, while the web address still
    /// comes from a file.
    fn is_overridden_by(self, key: &str, conf: &Configuration) -> bool {
        conf.raw(key).is_some() && conf.source(key).is_none() && conf.source(self.key).is_some()
    }

    /// The URL with the configured port on `host`.
    fn build_url_on_host(self, host: &Address, conf: &Configuration) -> Result<Url> {
        let port = self.read(conf, "")?.map_or(self.port, |it| it.port);
        self.build_url(Some(Address { port, ..host.clone() }), None)
    }

    /// The URL of the server whose RPC address is the value of `rpc_key`.
    fn find_url_by_rpc_key(self, rpc_key: &str, conf: &Configuration) -> Result<Url> {
        match Address::read(conf, rpc_key, 0)? {
            Some(rpc) if self.is_overridden_by(rpc_key, conf) => self.build_url_on_host(&rpc, conf),
            rpc => self.build_url(self.read(conf, "")?, rpc.as_ref()),
        }
    }

    /// The URL of the member of an HA group whose keys end in `suffix`.
    fn find_member_url(
        self,
        suffix: &str,
        host_keys: &[&str],
        conf: &Configuration,
    ) -> Result<Url> {
        let hosts = host_keys.iter().map(|key| Address::read(conf, &format!("{key}{suffix}"), 0));
        let hosts: Vec<_> = hosts.filter_map(Result::transpose).collect::<Result<_>>()?;
        let host = hosts.iter().find(|it| !it.is_wildcard());
        match self.read(conf, suffix)? {
            None if hosts.is_empty() => Err(Error::illegal_argument(format!(
                "Neither {}{suffix} nor {}{suffix} is set",
                self.key, host_keys[0]
            ))),
            configured => self.build_url(configured, host),
        }
    }
}

fn get_non_empty(conf: &Configuration, key: &str) -> Result<Option<Text>> {
    // HDFS registers these deprecated names itself, so `Configuration` does not know them.
    let deprecated = match key {
        "dfs.namenode.http-address" => conf.get_trimmed("dfs.http.address")?,
        "dfs.namenode.https-address" => conf.get_trimmed("dfs.https.address")?,
        _ => None,
    };
    Ok(conf.get_trimmed(key)?.or(deprecated).filter(|text| !text.is_empty()))
}

fn get_default_file_system(conf: &Configuration) -> Result<Path> {
    match get_non_empty(conf, DEFAULT_FS)?.as_deref() {
        None | Some("local") => Path::parse("file:/"),
        Some(name) if name.contains('/') => Path::parse(name),
        Some(name) => Path::parse(&format!("hdfs://{name}/")),
    }
}

/// The root of the filesystem that `path` is on.
pub(super) fn find_root(path: &Path, conf: &Configuration) -> Result<Path> {
    let named = match (path.scheme(), path.authority()) {
        (Some("file"), _) | (Some(_), Some(_)) => path.clone(),
        (scheme, _) => Some(get_default_file_system(conf)?)
            .filter(|default| scheme.is_none() || scheme == default.scheme())
            .unwrap_or_else(|| path.clone()),
    };
    match (named.scheme(), path.authority().or(named.authority())) {
        (Some("file"), _) => Path::parse("file:/"),
        (Some(scheme @ ("hdfs" | "webhdfs" | "swebhdfs")), Some(authority)) => {
            Path::parse(&format!("{scheme}://{authority}/"))
        }
        (Some("hdfs" | "webhdfs" | "swebhdfs"), None) => {
            Err(Error::illegal_argument(format!("Incomplete HDFS URI, no host: {named}")))
        }
        (None, _) => Err(Error::illegal_argument(format!("No scheme in default FS: {named}"))),
        (Some(scheme), _) => {
            let origin = if path.scheme().is_some() { path.as_str() } else { DEFAULT_FS };
            let message = format!(
                "No FileSystem for scheme \"{scheme}\" of {origin}: mrsim supports hdfs, webhdfs, \
                 swebhdfs and file"
            );
            Err(Error::new(class::UNSUPPORTED_FILE_SYSTEM, message))
        }
    }
}

/// Whether two qualified paths have the same scheme, host and port.
pub(super) fn is_same_file_system(first: &Path, second: &Path) -> bool {
    let get_authority = |path: &Path| {
        path.authority().map(|it| it.strip_suffix(":8020").unwrap_or(it).to_lowercase())
    };
    first.scheme() == second.scheme() && get_authority(first) == get_authority(second)
}

/// The NameNodes of the filesystem at `root`, in the order in which they are tried.
pub(super) fn find_name_nodes(root: &Path, conf: &Configuration) -> Result<Vec<Url>> {
    let authority = root.authority().unwrap_or_default();
    let web = match root.scheme() {
        Some("hdfs") => NAME_NODE.select_endpoint(conf)?,
        scheme => NAME_NODE.get_endpoint(scheme == Some("swebhdfs")),
    };
    // An hdfs URI with another port names a host, even if a nameservice has that name.
    let service = match root.scheme() {
        Some("hdfs") => authority.strip_suffix(":8020").unwrap_or(authority),
        _ => authority.split(':').next().unwrap_or_default(),
    };
    let suffixes = get_key_suffixes(service, conf)?;
    if !suffixes.is_empty() {
        return suffixes
            .iter()
            .map(|suffix| web.find_member_url(suffix, &[NAME_NODE_RPC], conf))
            .collect();
    }
    let url = match root.scheme() {
        Some("hdfs") => find_name_node_by_rpc_address(
            &Address::parse(root.as_str(), authority, NAME_NODE_RPC_PORT)?,
            web,
            conf,
        ),
        _ => web.build_url(Some(Address::parse(root.as_str(), authority, web.port)?), None),
    };
    Ok(vec![url?])
}

/// The key suffix of each NameNode of the nameservice `service`; empty if it is not a nameservice.
fn get_key_suffixes(service: &str, conf: &Configuration) -> Result<Vec<String>> {
    let ids = conf.get_trimmed_strings(&format!("dfs.ha.namenodes.{service}"))?;
    if ids.is_empty() && get_non_empty(conf, &format!("{NAME_NODE_RPC}.{service}"))?.is_some() {
        return Ok(vec![format!(".{service}")]);
    }
    Ok(ids.iter().map(|id| format!(".{service}.{id}")).collect())
}

/// The web address of the NameNode whose RPC address is `rpc`.
fn find_name_node_by_rpc_address(
    rpc: &Address,
    web: WebEndpoint,
    conf: &Configuration,
) -> Result<Url> {
    let read_rpc_address =
        |suffix: &str| Address::read(conf, &format!("{NAME_NODE_RPC}{suffix}"), NAME_NODE_RPC_PORT);
    for service in conf.get_trimmed_strings("dfs.nameservices")? {
        for suffix in get_key_suffixes(&service, conf)? {
            if read_rpc_address(&suffix)?.as_ref() == Some(rpc) {
                return web.find_member_url(&suffix, &[NAME_NODE_RPC], conf);
            }
        }
    }
    // The keys without a suffix describe only the default NameNode, so they do not apply to others.
    let default = get_default_file_system(conf)?;
    let is_default_configured =
        default.scheme() == Some("hdfs") && !web.is_overridden_by(DEFAULT_FS, conf);
    let default = (default.authority().filter(|_| is_default_configured))
        .map(|authority| Address::parse(DEFAULT_FS, authority, NAME_NODE_RPC_PORT));
    let configured_addresses =
        Vec::from_iter(read_rpc_address("")?.into_iter().chain(default.transpose()?));
    if configured_addresses.contains(rpc) {
        return web.build_url(web.read(conf, "")?, Some(rpc));
    }
    if configured_addresses.iter().any(|it| it.host == rpc.host) {
        let Address { host, port } = rpc;
        return Err(Error::illegal_argument(format!(
            "The web address of the NameNode at {host}:{port} is not configured; name its files as \
             webhdfs://HOST:PORT/PATH"
        )));
    }
    web.build_url_on_host(rpc, conf)
}

/// The ResourceManagers, in the order of their ids.
pub(super) fn find_resource_managers(conf: &Configuration) -> Result<Vec<Url>> {
    let web = RESOURCE_MANAGER.select_endpoint(conf)?;
    if !conf.get_bool("yarn.resourcemanager.ha.enabled", false)? {
        return Ok(vec![web.find_url_by_rpc_key(RESOURCE_MANAGER_RPC, conf)?]);
    }
    let host_keys = ["yarn.resourcemanager.hostname", RESOURCE_MANAGER_RPC];
    let ids = conf.get_strings("yarn.resourcemanager.ha.rm-ids")?;
    ids.iter().map(|id| web.find_member_url(&format!(".{}", id.trim()), &host_keys, conf)).collect()
}

/// The web proxy, if it is a separate server from the ResourceManager at `manager`.
pub(super) fn find_proxy(manager: &Url, conf: &Configuration) -> Result<Option<Url>> {
    let web = WebEndpoint {
        key: "yarn.web-proxy.address",
        port: 9099,
        ..RESOURCE_MANAGER.select_endpoint(conf)?
    };
    let host = Address::parse(web.key, manager.as_str(), 0)?;
    web.read(conf, "")?.map(|address| web.build_url(Some(address), Some(&host))).transpose()
}

pub(super) fn find_history_server(conf: &Configuration) -> Result<Url> {
    HISTORY.select_endpoint(conf)?.find_url_by_rpc_key("mapreduce.jobhistory.address", conf)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses whitespace-separated `key=value` pairs as if they were in a site file.
    fn parse_site_settings(settings: &str) -> Configuration {
        let pairs = settings.split_whitespace().filter_map(|pair| pair.split_once('='));
        let properties: String = pairs
            .map(|(key, value)| {
                format!("<property><name>{key}</name><value>{value}</value></property>")
            })
            .collect();
        let xml = format!("<configuration>{properties}</configuration>");
        Configuration::from_xml(xml.as_bytes()).unwrap()
    }

    fn format_urls(urls: Result<Vec<Url>>) -> String {
        match urls {
            Ok(urls) => Vec::from_iter(urls.iter().map(Url::as_str)).join(" "),
            Err(error) => error.message().into(),
        }
    }

    fn resolve_path(path: &str, conf: &Configuration) -> String {
        format_urls(
            find_root(&Path::parse(path).unwrap(), conf)
                .and_then(|root| find_name_nodes(&root, conf)),
        )
    }

    #[test]
    fn a_single_name_node_is_found_by_its_keys_or_its_host() {
        for (settings, expected) in [
            ("", "http://nn:9870/"),
            ("dfs.namenode.http-address=0.0.0.0:50070", "http://nn:50070/"),
            ("dfs.namenode.http-address=web:80", "http://web/"),
            ("dfs.http.address=web:50070", "http://web:50070/"),
            ("dfs.namenode.http-address=[::1]:1", "http://[::1]:1/"),
            ("dfs.http.policy=https_only", "https://nn:9871/"),
            ("dfs.http.policy=HTTP_AND_HTTPS", "http://nn:9870/"),
            (
                "dfs.namenode.http-address=web:port",
                "dfs.namenode.http-address is not a host:port: \"web:port\"",
            ),
        ] {
            let conf = parse_site_settings(&format!("fs.defaultFS=hdfs://nn:9000 {settings}"));
            assert_eq!(
                [resolve_path("in", &conf), resolve_path("hdfs:///in", &conf)],
                [expected; 2]
            );
        }
    }

    #[test]
    fn a_path_on_another_cluster_never_resolves_to_this_one() {
        let mut conf =
            parse_site_settings("fs.defaultFS=hdfs://nn dfs.namenode.http-address=web:1");
        assert_eq!(resolve_path("hdfs://NN:8020/", &conf), "http://web:1/");
        assert_eq!(resolve_path("hdfs://other/", &conf), "http://other:1/");
        assert_eq!(resolve_path("swebhdfs://other/", &conf), "https://other:9871/");
        assert!(resolve_path("hdfs://nn:9000/", &conf).contains("is not configured"));
        assert!(
            resolve_path("s3a://bucket/", &conf).starts_with("No FileSystem for scheme \"s3a\"")
        );
        conf.set(DEFAULT_FS, "hdfs://other");
        assert_eq!(resolve_path("/", &conf), "http://other:1/");
    }

    #[test]
    fn a_nameservice_has_all_its_name_nodes() {
        let conf = parse_site_settings(
            "fs.defaultFS=hdfs://main dfs.nameservices=main,solo,bare dfs.ha.namenodes.main=a,b
             dfs.namenode.rpc-address.main.a=a:8020 dfs.namenode.http-address.main.a=0.0.0.0:1
             dfs.namenode.rpc-address.main.b=b:8020 dfs.namenode.rpc-address.solo=s:8020
             dfs.ha.namenodes.bare=x",
        );
        assert_eq!(resolve_path("/", &conf), "http://a:1/ http://b:9870/");
        assert_eq!(resolve_path("webhdfs://main/", &conf), "http://a:1/ http://b:9870/");
        assert_eq!(resolve_path("hdfs://a/", &conf), "http://a:1/");
        assert_eq!(resolve_path("hdfs://solo:9000/", &conf), "http://solo:9870/");
        assert_eq!(resolve_path("hdfs://solo/", &conf), "http://s:9870/");
        assert!(
            resolve_path("hdfs://bare/", &conf).starts_with("Neither dfs.namenode.http-address.")
        );
    }

    #[test]
    fn resource_managers_follow_their_policy_and_ids() {
        let resolve =
            |settings: &str| format_urls(find_resource_managers(&parse_site_settings(settings)));
        assert_eq!(resolve(""), "http://localhost:8088/");
        assert_eq!(resolve("yarn.resourcemanager.address=rm:8032"), "http://rm:8088/");
        assert_eq!(
            resolve("yarn.resourcemanager.hostname=rm yarn.http.policy=HTTPS_ONLY"),
            "https://rm:8090/"
        );
        assert_eq!(
            resolve(
                "yarn.resourcemanager.ha.enabled=true yarn.resourcemanager.ha.rm-ids=a,b
                yarn.resourcemanager.hostname.a=a yarn.resourcemanager.webapp.address.b=b:1"
            ),
            "http://a:8088/ http://b:1/"
        );
        let mut overridden = parse_site_settings("yarn.resourcemanager.webapp.address=rm:1");
        overridden.set(RESOURCE_MANAGER_RPC, "other:8032");
        assert_eq!(format_urls(find_resource_managers(&overridden)), "http://other:1/");
    }

    #[test]
    fn history_and_proxy_take_a_host_in_place_of_a_wildcard() {
        let conf = parse_site_settings(
            "mapreduce.jobhistory.address=jh:10020 yarn.web-proxy.address=0.0.0.0:1",
        );
        assert_eq!(find_history_server(&conf).unwrap().as_str(), "http://jh:19888/");
        let manager = Url::parse("http://rm:8088").unwrap();
        assert_eq!(find_proxy(&manager, &conf).unwrap().unwrap().as_str(), "http://rm:1/");
        assert_eq!(find_proxy(&manager, &parse_site_settings("")), Ok(None));
    }
}
