//! The site files that a served cluster writes.

use mrsim::Scenario;
use mrsim::hadoop::{Configuration, Environment};
use mrsim::serve::Server;

/// What a client of `server` sees.
fn load_client_conf(server: &Server) -> Configuration {
    Configuration::from_dir(&server.env()["HADOOP_CONF_DIR"], Environment::default()).unwrap()
}

fn serve_with_site_file(properties: &[(&str, &str)]) -> Server {
    let property = |(key, value): &(&str, &str)| {
        format!("<property><name>{key}</name><value>{value}</value></property>")
    };
    let (dir, xml) =
        (tempfile::tempdir().unwrap(), String::from_iter(properties.iter().map(property)));
    std::fs::write(
        dir.path().join("yarn-site.xml"),
        format!("<configuration>{xml}</configuration>"),
    )
    .unwrap();
    Server::start(&Scenario::yarn().conf_dir(dir.path())).unwrap()
}

#[test]
fn poll_intervals_are_short_unless_the_scenario_sets_them() {
    const POLL: &str = "mapreduce.client.completion.pollinterval";
    let poll = |server: Server| load_client_conf(&server).raw(POLL).unwrap().to_owned();
    assert_eq!(poll(Server::start(&Scenario::yarn()).unwrap()), "10");
    // This is Hadoop's default too.
    assert_eq!(poll(Server::start(&Scenario::yarn().conf(POLL, 5000)).unwrap()), "5000");
    assert_eq!(poll(serve_with_site_file(&[(POLL, "5000")])), "5000");
}

#[test]
fn values_stay_text() {
    let server = Server::start(&Scenario::yarn().conf("my.key", "<a> & \"b\"\r\n")).unwrap();
    assert_eq!(load_client_conf(&server).raw("my.key"), Some("<a> & \"b\"\r\n"));
}

#[test]
fn no_address_of_a_site_file_reaches_a_client() {
    let server = serve_with_site_file(&[
        ("fs.defaultFS", "hdfs://prod"),
        ("dfs.nameservices", "prod"),
        ("dfs.ha.namenodes.prod", "a,b"),
        ("dfs.namenode.rpc-address.prod.a", "a.invalid:8020"),
        ("yarn.resourcemanager.ha.enabled", "true"),
        ("yarn.resourcemanager.ha.rm-ids", "east,west"),
        ("yarn.resourcemanager.hostname.east", "east.invalid"),
        ("yarn.resourcemanager.address.west", "west.invalid:8032"),
        ("yarn.timeline-service.hostname", "timeline.invalid"),
        ("mapreduce.jobhistory.address", "history.invalid:10020"),
        ("hadoop.security.key.provider.path", "kms://http@keys.invalid/kms"),
        ("ha.zookeeper.quorum", "zk.invalid"),
        ("my.host", "broker.invalid"),
        ("my.brokers", "${my.host}:9092"),
        ("yarn.app.mapreduce.am.staging-dir", "hdfs://a.invalid:8020/staging"),
        ("mapreduce.job.queuename", "etl"),
    ]);
    let (conf, at) = (load_client_conf(&server), server.addresses());
    let get = |key: &str| conf.get(key).unwrap().unwrap_or_default().to_string();

    let leaked: Vec<_> = conf.iter().filter(|(_, value)| value.contains(".invalid")).collect();
    assert_eq!(leaked, []);
    assert_eq!(get("my.brokers"), "");
    assert_eq!(get("fs.defaultFS"), at.hdfs_url());
    assert_eq!(get("yarn.app.mapreduce.am.staging-dir"), at.hdfs_url() + "/staging");
    assert_eq!(get("dfs.namenode.rpc-address.prod.nn1"), at.namenode.to_string());
    assert_eq!(get("yarn.resourcemanager.address.west"), at.resource_managers[1].to_string());
    assert_eq!(get("mapreduce.job.queuename"), "etl");
}

#[test]
fn keys_that_name_no_machine_reach_a_client() {
    let kept = [
        ("app.run.at", "02:30"),
        ("app.since", "2024-01-01T02:30:00"),
        ("app.jdbc.url", "jdbc:h2:mem:test"),
        ("app.output.uri", "/data/out"),
        ("app.host.count", "3"),
        ("app.server.mode", "batch"),
        ("app.use.server", "true"),
    ];
    let dropped = [
        ("app.db.host", "db7"),
        ("app.host.primary", "db.invalid"),
        ("app.db", "jdbc:oracle:thin:@db7:1521:orcl"),
        ("app.peers", "192.0.2.1:80,[2001:db8::1]:80"),
        ("app.api.url", "api.invalid/v1"),
    ];
    let web = [("app.input", "webhdfs://nn.invalid:9870/a,swebhdfs://nn.invalid/b")];
    let server = serve_with_site_file(&[&kept[..], &dropped, &web].concat());
    let conf = load_client_conf(&server);

    assert_eq!(kept.map(|(key, _)| (key, conf.raw(key).unwrap_or_default())), kept);
    assert_eq!(dropped.map(|(key, _)| conf.raw(key)), [None; 5]);
    let http = server.addresses().webhdfs;
    assert_eq!(conf.raw("app.input").unwrap(), format!("webhdfs://{http}/a,webhdfs://{http}/b"));
}

#[test]
fn short_intervals_keep_the_retry_and_failover_counts() {
    const MAX_WAIT: &str = "yarn.resourcemanager.connect.max-wait.ms";
    const INTERVAL: &str = "yarn.resourcemanager.connect.retry-interval.ms";
    const FAILOVER_BASE: &str = "yarn.client.failover-sleep-base-ms";
    let get_counts = |properties: &[(&str, &str)]| {
        let conf = load_client_conf(&serve_with_site_file(properties));
        let get = |key: &str| conf.get_long(key, -1).unwrap();
        assert!(get(INTERVAL) <= 20 && get(FAILOVER_BASE) <= 20);
        assert_eq!(get("ipc.client.connect.max.retries"), 10);
        (get(MAX_WAIT).div_euclid(get(INTERVAL)), get("yarn.client.failover-max-attempts"))
    };
    assert_eq!(get_counts(&[]), (30, 30));
    assert_eq!(get_counts(&[(INTERVAL, "30000")]), (30, 30));
    assert_eq!(get_counts(&[(MAX_WAIT, "70000"), (FAILOVER_BASE, "1000")]), (2, 70));
    assert_eq!(get_counts(&[(MAX_WAIT, "1000")]), (0, 0));
    assert_eq!(get_counts(&[(MAX_WAIT, "-1")]), (-1, -1));
    assert_eq!(get_counts(&[("yarn.client.failover-max-attempts", "3")]), (30, 3));
}
