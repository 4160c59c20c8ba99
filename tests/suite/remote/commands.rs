//! `mrsim submit` and `mrsim job` against a served cluster, run as a user runs them.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use mrsim::serve::Time;
use mrsim::{Verdict, mib};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::served_cluster::{Cluster, CommandOutput};

const JOB: &str = "job_1700000000000_0001";
const SUBMIT: &str = "submit --jar wc.jar --input /data/in --output /data/out";
const STAGED: &str = "/tmp/hadoop-yarn/staging/alice/.staging/job_1700000000000_0001";

#[test]
fn the_report_shows_what_a_program_staged() {
    let cluster = Cluster::new("", Time::Polls);
    cluster.run(&format!("{SUBMIT} -D my.key=mine")).assert_exit(0, "completed successfully");
    let job = cluster.finish_first_job();

    let column = |rows: &str, name: &str| {
        Value::from_iter(job[rows].as_array().unwrap().iter().map(|row| row[name].clone()))
    };
    assert_eq!(column("splits", "length"), json!([mib(128), mib(72)]));
    assert_eq!(
        column("staged", "path"),
        json!(["job.jar", "job.split", "job.splitmetainfo", "job.xml"])
    );
    assert!(job["staged"][1]["hex"].as_str().unwrap().starts_with("53504c"), "SPL");
    assert_eq!(job["conf"]["my.key"], "mine");
    assert_eq!(job["conf"].get("io.file.buffer.size"), None);
}

#[test]
fn a_job_runs_to_its_counters_and_is_then_found_in_history() {
    let scenario = "behavior = { counters.Own.SEEN = 42, failures = [{ task = 'map', index = 1, \
                    attempts = 1, message = 'bad record' }] }";
    let cluster = Cluster::new(scenario, Time::Polls);
    let generic = "-D mapreduce.job.name=wc -files wc.jar#a -libjars=wc.jar --reduces 2";
    let output =
        cluster.run(&format!("{SUBMIT} {generic}")).assert_exit(0, " map 100% reduce 100%");
    assert!(
        output.stderr.contains("_m_000001_0, Status : FAILED\n")
            && output.stderr.contains("bad record")
    );
    assert!(
        output.stdout.contains("State:       SUCCEEDED\n") && output.stdout.contains("SEEN=42")
    );
    assert!(
        !output.stderr.contains("WARN") && cluster.path_exists("/data/out/part-r-00001"),
        "{}",
        output.stderr
    );

    let status = cluster.run(&format!("job status {JOB} --tasks --json")).assert_exit(0, "").json();
    assert!(status["name"] == "wc" && status["state"] == "SUCCEEDED", "{status}");
    assert_eq!(status["tasks"][1]["successful"], "attempt_1700000000000_0001_m_000001_1");
    let counters = cluster.run("job --json counters application_1700000000000_0001").json();
    assert_eq!(counters["counters"]["Own"]["SEEN"], 42);
    cluster.run(&format!("job kill {JOB}")).assert_exit(1, "had ended as SUCCEEDED");
    cluster
        .run("job kill-task attempt_1700000000000_0001_m_000000_0")
        .assert_exit(1, "is in state SUCC");
    cluster.run("job status job_1_0002").assert_exit(1, "nor history knows job_1_0002");
    cluster.run(SUBMIT).assert_exit(2, "/data/out already exists");
    cluster.assert_invariants_hold(Verdict::Success);
}

#[test]
fn submit_keeps_a_preserved_job_directory_without_a_violation() {
    for (setting, is_kept) in
        [("failedtasks=true", true), ("filepattern=_0001", true), ("filepattern=_0002", false)]
    {
        let cluster = Cluster::new("", Time::Polls);
        let line = format!("{SUBMIT} -D mapreduce.task.files.preserve.{setting}");
        cluster.run(&line).assert_exit(0, "completed successfully");
        assert_eq!(cluster.path_exists(STAGED), is_kept, "{setting}");
        cluster.assert_invariants_hold(Verdict::Success);
    }
}

#[test]
fn submit_names_the_malformed_key_or_the_missing_file() {
    let cluster = Cluster::new("", Time::Polls);
    std::fs::write(cluster.directory.path().join("a:b.jar"), "classes").unwrap();
    for (option, expected) in [
        (["-D", "mapreduce.job.reduces=abc"], "in the value of mapreduce.job.reduces"),
        (["-files", "no such.txt"], "no such.txt does not exist"),
        (["-libjars", "a:b.jar"], "a:b.jar: Hadoop does not allow ':' in a file name"),
    ] {
        let output = cluster.command(SUBMIT).args(option).output().unwrap();
        CommandOutput::from(output).assert_exit(2, expected);
    }
}

#[test]
fn submit_violates_no_invariant_under_exec() {
    let cluster = Cluster::new("", Time::Polls);
    let scenario = "files = [{ path = '/data/in/a', size = 9 }]
                    faults = [{ on = 'rm.submit', nth = 1, do = 'lose-reply' }]";
    std::fs::write(cluster.directory.path().join("s.toml"), scenario).unwrap();
    let mut exec = cluster.command("exec s.toml --");
    exec.arg(env!("CARGO_BIN_EXE_mrsim")).args(SUBMIT.split(' ')).args(["--json", "-q"]);
    let output = CommandOutput::from(exec.output().unwrap()).assert_exit(0, "");
    assert!(
        output.json()["verdict"] == "success" && !output.stderr.contains("INFO"),
        "{}",
        output.stderr
    );
}

#[test]
fn submit_survives_a_failover_and_a_master_crash() {
    let scenario = "conf.yarn.resourcemanager.ha = { enabled = true, rm-ids = 'a,b' }
                    faults = [{ on = 'rm.report', nth = 2, do = 'rm-failover' },
                              { on = 'am.job_report', nth = 3, do = 'am-crash' }]";
    let cluster = Cluster::new(scenario, Time::Polls);
    cluster.run(SUBMIT).assert_exit(0, "completed successfully");
    cluster.assert_invariants_hold(Verdict::Success);
}

#[test]
fn a_failed_job_exits_1_with_its_document() {
    let cluster = Cluster::new("behavior.ends = 'failed'", Time::Polls);
    let job =
        cluster.run(&format!("{SUBMIT} --json")).assert_exit(1, "failed with state FAILED").json();
    assert!(job["verdict"] == "failure" && job["id"] == JOB && job["diagnostics"].is_string());
    let job = cluster
        .run(&format!("{SUBMIT}2 --json --queue absent"))
        .assert_exit(1, "unknown queue")
        .json();
    assert!(job["verdict"] == "failure" && job["error"]["class"].is_string(), "{job}");
    cluster.assert_invariants_hold(Verdict::Failure);
}

#[test]
fn attempts_and_then_the_job_are_ended() {
    let cluster = Cluster::new("behavior.map_time = '5h'", Time::Wall(1.0));
    let job = cluster.run(&format!("{SUBMIT} --no-wait --json")).assert_exit(0, "").json();
    assert_eq!(job["verdict"], "submitted");
    let attempt = |number| format!("attempt_1700000000000_0001_m_000000_{number}");
    for (number, action, output) in [(0, "kill-task", "Killed"), (1, "fail-task", "Failed")] {
        cluster.server.advance(Duration::from_secs(60));
        let tasks = cluster.run(&format!("job status {JOB} --tasks")).stdout;
        assert!(tasks.contains(&attempt(number)), "{tasks}");
        cluster.run(&format!("job {action} {}", attempt(number))).assert_exit(0, output);
    }
    cluster.server.advance(Duration::from_secs(60));
    cluster.run(&format!("job fail-task {}", attempt(0))).assert_exit(1, "has ended as KILLED");
    cluster.run(&format!("job kill-task {}", attempt(9))).assert_exit(1, "Unknown TaskAttempt");
    let counters = cluster.run(&format!("job counters {JOB}")).assert_exit(0, "").stdout;
    assert!(counters.contains("Killed map tasks=1") && counters.contains("Failed map tasks=1"));

    assert_eq!(
        cluster.run(&format!("job kill {JOB} --json")).assert_exit(0, "").json()["state"],
        "KILLED"
    );
    assert!(cluster.server.verdict(None).trace_text().contains("am.kill_job"));
}

#[test]
fn fail_task_refuses_an_attempt_that_has_succeeded() {
    let cluster =
        Cluster::new("behavior = { map_time = '1s', reduce_time = '5h' }", Time::Wall(1.0));
    cluster.run(&format!("{SUBMIT} --no-wait")).assert_exit(0, "");
    cluster.server.advance(Duration::from_secs(600));
    let attempt = "attempt_1700000000000_0001_m_000000_0";
    cluster.run(&format!("job fail-task {attempt}")).assert_exit(1, "has ended as SUCCEEDED");
    cluster.run(&format!("job kill-task {attempt}")).assert_exit(0, "Killed");
}

#[test]
fn inputs_are_comma_lists_that_replace_the_configured_ones() {
    let files = ["a", "b", "c", "d,e"].map(|it| format!("{{ path = '/{it}', size = 1 }}"));
    let cluster = Cluster::new(&format!("files = [{}]", files.join(",")), Time::Polls);
    let old = "-D mapred.input.dir=/data/in";
    cluster
        .run(&format!(r"submit --output /o {old} --input /a,/{{b,c}},/d\,e,"))
        .assert_exit(0, "");
    let job = &cluster.finish_first_job();
    let splits = job["splits"].as_array().unwrap().iter();
    let mut names =
        Vec::from_iter(splits.map(|it| it["path"].as_str().unwrap().rsplit('/').next().unwrap()));
    names.sort_unstable();
    assert_eq!(names, ["a", "b", "c", "d,e"]);
    assert_eq!(job["conf"]["mrsim.client.stall-timeout"], "3650d");
}

#[test]
fn local_files_are_found_whatever_they_and_the_working_directory_are_called() {
    for directory_name in ["p#x", "my dir,100%"] {
        let cluster = Cluster::new("", Time::Polls);
        let directory = cluster.directory.path().join(directory_name);
        let names = ["../p/private", "a b", "50%", "c#", "d e", "log", "my lib/l 1.jar"];
        for file in names.map(|name| directory.join(name)) {
            std::fs::create_dir_all(&directory).unwrap();
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "x").unwrap();
        }
        let line = "submit --input /data/in --output /o -Dmapreduce.job.log4j-properties-file=log";
        let mut command = cluster.command(line);
        command.current_dir(&directory).args([
            "-files",
            "a b#link,50%,c#,d%20e",
            "-libjars",
            "my lib/*",
        ]);
        CommandOutput::from(command.output().unwrap()).assert_exit(0, "");
        let job = cluster.finish_first_job();
        let staged =
            job["staged"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap());
        assert_eq!(
            Vec::from_iter(staged.filter(|path| path.contains('/'))),
            ["files/50%", "files/a b", "files/c#", "files/d e", "libjars/l 1.jar", "log4j/log"]
        );
        assert!(
            job["conf"]["mapreduce.job.cache.files"].as_str().unwrap().contains("/a%20b#link,")
        );
    }
}

#[test]
fn ctrl_c_reports_the_running_job_and_its_kill_command() {
    let cluster = Cluster::new("behavior.map_time = '5h'", Time::Wall(1.0));
    let conf = cluster.directory.path().canonicalize().unwrap().join("c.xml");
    std::fs::write(&conf, "<configuration/>").unwrap();
    let generic = "-Dsecret=x -Dyarn.resourcemanager.x=$y -conf c.xml";
    let line = format!("{SUBMIT} --json --user alice {generic}");
    let output = cluster
        .run_and_interrupt(&line, "Running job")
        .assert_exit(130, &format!("{JOB} is still running"));
    let kill = format!(
        "mrsim job kill {JOB} --user alice -conf {} -D 'yarn.resourcemanager.x=$y'",
        conf.display()
    );
    assert!(
        output.stderr.ends_with(&kill) && output.json()["verdict"] == "submitted",
        "{}",
        output.stderr
    );
    assert!(cluster.path_exists(STAGED));
    let killed = cluster.run(&format!("job kill {JOB}")).assert_exit(0, "");
    assert!(killed.stdout.contains("State:       KILLED\n"), "{}", killed.stdout);
}

#[test]
fn ctrl_c_before_the_job_is_sent_leaves_nothing() {
    let scenario = "faults = [{ on = 'fs.create', path = '**/job.xml', do = 'hang' }]";
    let cluster = Cluster::new(scenario, Time::Polls);
    cluster.run_and_interrupt(SUBMIT, "number of splits").assert_exit(130, "Nothing was submitted");
    assert!(!cluster.path_exists(STAGED));
}

#[test]
fn ctrl_c_while_the_job_is_being_sent_leaves_its_files() {
    let cluster = Cluster::new("faults = [{ on = 'rm.report', do = 'drop' }]", Time::Polls);
    let output = cluster.run_and_interrupt(&format!("{SUBMIT} --json"), "runner.submit_job failed");
    assert_eq!(output.assert_exit(130, "may have been accepted").json()["verdict"], "unknown");
    assert!(cluster.path_exists(STAGED));
    cluster.run(&format!("job status {JOB} --timeout 1ms")).assert_exit(1, "Timed out after 1ms");
}

#[test]
fn a_pipe_is_read_unless_nothing_writes_to_it() {
    let cluster = Cluster::new("", Time::Polls);
    let made = Command::new("mkfifo").arg(cluster.directory.path().join("pipe")).status();
    assert!(made.unwrap().success());
    cluster.run(&format!("{SUBMIT} -files pipe")).assert_exit(2, "nothing is writing to this pipe");
    assert!(!cluster.path_exists(STAGED));

    let mut command = cluster.command("submit --jar /dev/stdin --input /data/in --output /o");
    let writer = Command::new("echo").arg("classes").stdout(Stdio::piped()).spawn();
    let mut writer = writer.unwrap();
    CommandOutput::from(command.stdin(writer.stdout.take().unwrap()).output().unwrap())
        .assert_exit(0, "");
    writer.wait().unwrap();
    assert_eq!(cluster.finish_first_job()["staged"][0]["size"], 8);
}

#[test]
fn a_stalled_input_pipe_does_not_block_signals() {
    let cluster = Cluster::new("", Time::Polls);
    let mut command = cluster.command("submit --jar /dev/stdin --input /data/in --output /o");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut writer = child.stdin.take().unwrap();
    // More than a pipe holds, so the write returns only once the command is reading.
    writer.write_all(&vec![0; 2 << 20]).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    CommandOutput::from(child.wait_with_output().unwrap())
        .assert_exit(143, "Nothing was submitted");
    assert!(!cluster.path_exists(STAGED));
}

#[test]
fn a_stalled_output_pipe_does_not_block_signals() {
    let cluster = Cluster::new("", Time::Polls);
    // The status has the name, which is longer than a pipe holds.
    let mut command = cluster.command(&format!("{SUBMIT} --no-wait -q --name"));
    let mut child = command.arg("n".repeat(120_000)).stdout(Stdio::piped()).spawn().unwrap();
    let mut reader = child.stdout.take().unwrap();
    reader.read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(143));
}

#[test]
fn a_hangup_is_ignored_under_nohup() {
    let cluster = Cluster::new("", Time::Polls);
    let mut command = Command::new("nohup");
    command.arg(env!("CARGO_BIN_EXE_mrsim")).envs(cluster.server.env());
    command.args("submit --jar /dev/stdin --input /data/in --output /o".split(' '));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(&vec![0; 2 << 20]).unwrap();
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    CommandOutput::from(child.wait_with_output().unwrap()).assert_exit(0, "completed successfully");
}

#[test]
fn usage_errors_exit_2_and_submit_nothing() {
    let cluster = Cluster::new("", Time::Polls);
    std::os::unix::fs::symlink("loop", cluster.directory.path().join("loop")).unwrap();
    for (line, message) in [
        ("submit --jar loop --input /data/in --output /o", "levels of symbolic links"),
        ("submit --jar absent.jar --input /data/in --output /o", "absent.jar does not exist"),
        ("submit --jar . --input /data/in --output /o", "is a directory"),
        ("submit --output /o", "give --input"),
        ("submit --input /data/in", "Output directory not set"),
        ("submit --input /absent --output /o", "Input path does not exist"),
        ("submit --input s3a://bucket/in --output /o", "No FileSystem for scheme"),
        ("submit --input /data/in --output /o --input-format my.Format", "my.Format"),
        ("submit -files absent", "absent does not exist"),
        ("submit -conf absent.xml", "-conf absent.xml"),
        ("submit --reduces 4000000000", "--reduces"),
        ("submit -D novalue", "expected KEY=VALUE"),
        ("submit -jt local", "only on \"yarn\""),
        ("submit --conf-dir absent", "absent"),
        ("submit --ca-cert wc.jar", "Cannot trust wc.jar"),
        ("job status job_1_0001 -Dhadoop.security.authentication=kerberos", "needs Kerberos"),
        ("job status wordcount", "expected an id"),
        ("job fail-task job_1_0001", "expected an id"),
    ] {
        assert_eq!(cluster.run(line).assert_exit(2, message).stdout, "", "{line}");
    }
    assert!(cluster.server.finish(None).jobs().is_empty());
}

#[test]
fn a_listing_may_have_non_ascii_names_and_unreadable_files() {
    let scenario = "files = [
        { path = '/in/_a{n}', count = 998 },
        { path = '/in/.incoming', size = 3, owner = 'flume', mode = '600' },
        { path = '/in/café', size = 3 },
        { path = '/in/cafe', size = 3 },
        { path = '/in/private', size = 3, owner = 'flume', mode = '600' },
    ]";
    let cluster = Cluster::new(scenario, Time::Polls);
    cluster.run("submit --input /in --output /o --no-wait").assert_exit(0, "files to process : 3");
}

#[test]
fn a_limit_of_the_name_node_fails_the_submission_without_a_retry() {
    let cluster = Cluster::new("conf.dfs.replication.max = 5", Time::Polls);
    for (setting, message) in [
        ("", "exceeds maximum of 5"),
        ("-Ddfs.replication=6", "factor of 6 exceeds"),
        ("-Ddfs.blocksize=512", "less than configured minimum"),
    ] {
        let output =
            cluster.run(&format!("{SUBMIT} --timeout 1m {setting}")).assert_exit(1, message);
        assert!(!output.stderr.contains("trying again"), "{}", output.stderr);
    }
}

#[test]
fn job_commands_work_with_any_default_file_system() {
    let cluster = Cluster::new("behavior.map_time = '5h'", Time::Wall(1.0));
    cluster.run(&format!("{SUBMIT} --no-wait")).assert_exit(0, "");
    cluster.run(&format!("job status {JOB} -Dfs.hdfs.impl=my.FileSystem")).assert_exit(0, "");
    cluster.run(&format!("job kill {JOB} -fs viewfs://table/")).assert_exit(0, "");
}
