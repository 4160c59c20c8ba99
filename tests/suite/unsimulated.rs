//! A run that needs something that mrsim does not simulate has no verdict.

use mrsim::Scenario;
use mrsim::explore::Search;
use mrsim::serve::Server;

use crate::fixtures::{cluster, job, one_job};
use crate::project::{ONE_JOB, Project};

const KEY: &str = "mapreduce.job.inputformat.class";
const FORMAT: &str = "org.apache.hadoop.mapreduce.lib.input.CombineTextInputFormat";

#[test]
fn run_and_explore_exit_2() {
    let project = Project::new();
    project.write("combined.toml", format!("conf.{KEY} = '{FORMAT}'\n{ONE_JOB}"));
    let reason = format!("mrsim does not simulate {KEY} = {FORMAT}");
    project.assert_rejects("run job.toml combined.toml", &reason);
    project.assert_rejects("explore combined.toml --depth 1", &reason);
}

#[test]
fn exec_and_explore_exit_2_although_the_program_ignores_the_error() {
    let project = Project::new();
    let script = r#"address=${MRSIM_WEBHDFS_URL#http://}
        exec 3<> "/dev/tcp/${address%:*}/${address#*:}"
        printf 'PUT /webhdfs/v1/?op=CREATESNAPSHOT HTTP/1.1\r\nHost: localhost\r\n\r\n' >&3
        read status <&3"#;
    project.write("snapshot.sh", script);
    for command in ["exec", "explore job.toml --depth 1"] {
        project.assert_rejects(
            &format!("{command} -- bash snapshot.sh"),
            "does not simulate snapshots",
        );
    }
}

#[test]
fn the_library_returns_an_error_although_the_launcher_ignores_it() {
    let scenario = one_job()
        .conf(KEY, FORMAT)
        .launch_with(|launch| async move { Ok(launch.define().await?.submit().await.is_ok()) });
    for scenario in [scenario.clone(), scenario.hardened()] {
        assert!(scenario.run(0).unwrap_err().message().contains(FORMAT));
        assert!(Search::seeds(1).run(&scenario).unwrap_err().to_string().contains(FORMAT));
        assert!(!scenario.plan().unwrap().run(0, &[]).passed());
    }
    let archived = cluster().job(job().input("har:///logs.har"));
    assert!(archived.run(0).unwrap_err().message().contains("the har filesystem"));
}

#[test]
fn a_missing_rest_api_fails_the_run_but_a_wrong_path_does_not() {
    let server = Server::start(&Scenario::yarn()).unwrap();
    let address = server.addresses().resource_managers_http[0];
    for (path, passes) in
        [("/ws/v1/cluster/typo", true), ("/ws/v1/cluster/reservation/list", false)]
    {
        assert_eq!(crate::http::request(address, "GET", path, &[], b"").unwrap().status, 404);
        assert_eq!(server.verdict(None).passed(), passes, "{path}");
    }
}

#[test]
fn a_missing_rpc_method_fails_the_run() {
    let server = Server::start(&Scenario::yarn()).unwrap();
    let protocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol";
    let mut connection =
        crate::rpc::Connection::open(server.addresses().namenode, protocol, "alice");
    assert!(connection.try_call("rollEdits", crate::rpc::pb()).is_err());
    assert!(server.verdict(None).check_limits().unwrap_err().message().contains("rollEdits"));
}
