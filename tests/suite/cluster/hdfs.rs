//! Permissions, quotas, safe mode, leases, tokens, proxy users and clocks, as a job meets them.

use mrsim::hadoop::{Content, CreateOptions, Path};

use super::{assert_scenario_passes, assert_toml_passes, build_scenario, secs};

#[test]
fn permissions_are_checked_by_whoever_touches_the_file() {
    assert_toml_passes(
        r#"files = [{ path = "/secret/a", size = 1 }, { path = "/secret", dir = true, owner = "bob", mode = "700" }]
        jobs = [{ name = "job", inputs = ["/secret"] }]
        expect.jobs = [{ accepted = false, error = "Permission denied: user=alice, access=READ_EXECUTE" }]"#,
    );
    assert_toml_passes(
        r#"files = [{ path = "/secret", size = 1, owner = "bob", mode = "600" }]
        jobs = [{ name = "job", inputs = ["/secret"] }]
        expect.jobs = [{ accepted = false, error = "Permission denied: user=alice, access=READ," }]"#,
    );
    assert_toml_passes(
        r#"files = [{ path = "/out", dir = true, owner = "bob" }]
        expect.log = ["Job setup failed : org.apache.hadoop.security.AccessControlException"]
        expect.jobs = [{ accepted = true, state = "FAILED" }]"#,
    );
}

#[test]
fn a_group_the_supergroup_or_the_setting_lets_a_user_in() {
    for way_in in [
        r#"users = [{ name = "alice", groups = ["etl"] }]"#,
        r#"users = [{ name = "alice", groups = ["supergroup"] }]"#,
        "conf.dfs.permissions.enabled = false",
    ] {
        assert_toml_passes(&format!(
            r#"{way_in}
            files = [{{ path = "/out", dir = true, owner = "bob", group = "etl", mode = "770" }}]
            expect.jobs = [{{ told = "success" }}]"#
        ));
    }
}

#[test]
fn quotas_fail_the_submission_or_the_tasks() {
    assert_toml_passes(
        r#"cluster.quotas = [{ path = "/tmp/hadoop-yarn/staging/alice", names = 5 }]
        expect.jobs = [{ accepted = false, error = "NSQuotaExceededException" }]"#,
    );
    let run = assert_toml_passes(
        r#"cluster.quotas = [{ path = "/out", space = "500MiB" }]
        expect.log = ["Error: org.apache.hadoop.hdfs.protocol.DSQuotaExceededException"]
        expect.jobs = [{ state = "FAILED", counters = { NUM_FAILED_REDUCES = 4 } }]"#,
    );
    assert_eq!(run.cluster().hdfs().audit_quotas(), Ok(()));
}

#[test]
fn the_namenodes_limits_come_from_the_configuration() {
    let small_blocks = r#"conf.dfs.blocksize = "512k""#;
    assert_toml_passes(&format!(
        r#"{small_blocks}
        expect.jobs = [{{ error = "RemoteException(java.io.IOException): Specified block size 524288 is less than" }}]"#
    ));
    assert_toml_passes(&format!(
        r#"{small_blocks}
        conf.dfs.namenode.fs-limits.min-block-size = "1k"
        expect.jobs = [{{ told = "success" }}]"#
    ));
    assert_toml_passes(
        r#"conf.dfs.replication.max = 5
        expect.violations = ["closed-streams"]
        expect.jobs = [{ accepted = false, error = "exceeds maximum of 5" }]"#,
    );
    let error = build_scenario(r#"conf.dfs.replication.max = "many""#).plan().err().unwrap();
    assert!(error.to_string().contains("`dfs.replication.max`: "), "{error}");
}

#[test]
fn safe_mode_is_wrapped_on_the_calls_where_hadoops_client_leaves_it_wrapped() {
    for (call, wrapped) in [("fs.create", false), ("fs.close", true)] {
        let run = build_scenario(&format!(
            r#"faults = [{{ on = "{call}", nth = 1, do = "safe-mode" }}]"#
        ))
        .run(1)
        .unwrap();
        let error = run.trace().calls().find_map(|(.., record)| record.error()).unwrap();
        assert!(error.is(mrsim::hadoop::class::SAFE_MODE));
        assert_eq!(
            error.to_string().starts_with("org.apache.hadoop.ipc.RemoteException("),
            wrapped
        );
    }
}

#[test]
fn the_hardened_client_waits_for_safe_mode_to_end() {
    let run = assert_toml_passes(
        r#"client = "hardened"
        faults = [{ at = "0s", do = "safe-mode", for = "5m" }]
        expect.jobs = [{ told = "success" }]"#,
    );
    assert!(run.elapsed() > secs(300));
}

#[test]
fn a_crashed_clients_file_is_closed_at_the_hard_limit() {
    let crashing = build_scenario(
        r#"conf.dfs.namenode.lease-hard-limit-sec = 600
        faults = [{ on = "fs.close", path = "**/job.xml", do = "crash-client" }]"#,
    );
    let file =
        Path::parse("/tmp/hadoop-yarn/staging/alice/.staging/job_1700000000000_0001/job.xml")
            .unwrap();
    let mut simulation = crashing.start(1).unwrap();
    for (time, is_closed) in [(599, false), (603, true)] {
        simulation.run_to(secs(time));
        assert!(simulation.inspect(|it| it.hdfs().exists(&file)));
        assert_eq!(simulation.inspect(|it| it.hdfs().is_under_construction(&file)), !is_closed);
    }
}

#[test]
fn a_live_client_keeps_its_lease_however_long_it_writes() {
    let two_writers = build_scenario(
        r#"concurrent = true
        jobs = [{ name = "slow" }, { name = "rival", start = "1h" }]
        expect.jobs = [{ told = "success" }, { error = "AlreadyBeingCreatedException" }]"#,
    );
    assert_scenario_passes(&two_writers.launch_with(|launch| async move {
        let (session, path) = (launch.client().session(), Path::parse("/lock")?);
        let fs = session.file_system(&path, &launch.conf())?;
        let overwrite = launch.spec().start.0.is_zero();
        let stream = fs.create(&path, CreateOptions { overwrite, ..Default::default() }).await?;
        session.clock.sleep(secs(7200)).await;
        fs.close(&stream, Content::Sparse(1)).await.map(|()| true)
    }));
}

#[test]
fn the_resource_manager_renews_a_jobs_token() {
    assert_toml_passes(
        r#"cluster.tokens = true
        conf.dfs.namenode.delegation.token.renew-interval = 10000
        behavior.map_time = "1m"
        expect.trace = ["fs.get_token: ok"]
        expect.jobs = [{ told = "success" }]"#,
    );
}

#[test]
fn a_launchers_token_is_cancelled_with_its_first_job_unless_it_says_otherwise() {
    let two_jobs = r#"users = [{ name = "alice", token = true }]
        jobs = [{ name = "a" }, { name = "b" }]"#;
    assert_toml_passes(&format!(
        r#"{two_jobs}
        expect.jobs = [{{ told = "success" }}, {{ accepted = false, error = "can't be found in cache" }}]"#
    ));
    assert_toml_passes(&format!(
        r#"{two_jobs}
        conf.mapreduce.job.complete.cancel.delegation.tokens = false
        expect.jobs = [{{ told = "success" }}, {{ told = "success" }}]"#
    ));
}

#[test]
fn a_token_that_nobody_renews_expires() {
    assert_toml_passes(
        r#"users = [{ name = "alice", token = true }]
        conf.mapreduce.job.complete.cancel.delegation.tokens = false
        jobs = [{ name = "a" }, { name = "b", start = "25h" }]
        expect.jobs = [{ told = "success" }, { accepted = false, error = "has expired" }]"#,
    );
}

#[test]
fn a_token_cancelled_before_admission_fails_the_application() {
    assert_toml_passes(
        r#"faults = [{ on = "rm.submit", do = "token-cancel" }]
        expect.jobs = [{ state = "FAILED", error = "Failed to renew token: Kind: HDFS_DELEGATION_TOKEN" }]"#,
    );
}

#[test]
fn a_proxy_user_needs_both_the_user_and_the_host_allowed() {
    for (users, hosts, expectation) in [
        ("alice", "*", r#"told = "success""#),
        ("bob", "*", r#"error = "User: oozie is not allowed to impersonate alice""#),
        ("*", "gateway", r#"error = "Unauthorized connection for super-user: oozie""#),
    ] {
        assert_toml_passes(&format!(
            r#"conf.hadoop.proxyuser.oozie = {{ users = "{users}", hosts = "{hosts}" }}
            jobs = [{{ name = "job", real_user = "oozie" }}]
            expect.jobs = [{{ {expectation} }}]"#
        ));
    }
}

#[test]
fn only_a_clock_over_ten_minutes_ahead_refuses_containers() {
    for (offset, failures) in [("9m", None), ("-1h", None), ("11m", Some(1))] {
        let run = assert_toml_passes(&format!(
            r#"cluster.clocks.h2 = "{offset}"
            files = [{{ path = "/one", size = 10, hosts = [["h2"]] }}]
            jobs = [{{ name = "job", inputs = ["/one"], reduces = 0 }}]
            expect.jobs = [{{ told = "success" }}]"#
        ));
        assert_eq!(run.jobs()[0].counter("NUM_FAILED_MAPS"), failures);
        let refusal = "Container launch failed for container_1700000000000_0001_01_000002";
        assert_eq!(run.log().contains(refusal), failures.is_some());
    }
}

#[test]
fn the_namenodes_clock_decides_when_a_token_expires() {
    assert_toml_passes(
        r#"cluster.tokens = true
        behavior.map_time = "10s"
        faults = [{ at = "8s", do = "clock-jump", node = "namenode", offset = "8d" }]
        expect.violations = ["staging-cleanup"]
        expect.log = ["has expired"]
        expect.jobs = [{ state = "FAILED" }]"#,
    );
}
