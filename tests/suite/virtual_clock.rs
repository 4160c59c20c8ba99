//! Shell programs on the cluster's virtual clock. `tests/interop/virtual-clock` has other runtimes.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use mrsim::Scenario;
use mrsim::serve::{Options, Server, Time};
use serde_json::Value;

use crate::project::{CommandResult, Project};

/// Bash functions for YARN's REST API. `request` fails if no reply comes within `$TIMEOUT` seconds.
const REST_CLIENT: &str = r#"
request() {
  local address=${MRSIM_RM_URL#http://} body=${3-} reply
  exec 3<>"/dev/tcp/${address/:/\/}" || return
  printf '%s\r\n' "$1 /ws/v1/cluster/apps$2?user.name=alice HTTP/1.0" "Host: $address" \
    'Content-Type: application/json' "Content-Length: ${#body}" '' >&3
  printf %s "$body" >&3
  read -r -d '' ${TIMEOUT:+-t $TIMEOUT} reply <&3
  [ -n "$reply" ] && echo "$reply"
}
submit() {
  [[ $(request POST /new-application) =~ application_[0-9_]+ ]] && id=$BASH_REMATCH || return
  request POST '' '{"application-id": "'$id'", "resource": {"memory": 1024, "vCores": 1},
    "am-container-spec": {"commands": {"command": "true"}}}' >/dev/null
}
follow() { until [[ $(request GET /$id) == *'"SUCCEEDED"'* ]]; do sleep "$1"; done; }
"#;
const TWO_HOUR_JOB: &str = "behavior.run_time = '2h'\n";

fn create_project(scenario: &str, script: &str) -> Project {
    let project = Project::new();
    project.write("s.toml", scenario);
    project.write("program.sh", [REST_CLIENT, script].concat());
    project
}

/// `--timeout` only keeps a broken clock from blocking the suite.
fn exec_in(project: &Project) -> CommandResult {
    project.run("exec s.toml --timeout 2m --report r.json -- bash program.sh")
}

fn exec(scenario: &str, script: &str) -> CommandResult {
    exec_in(&create_project(scenario, script))
}

#[track_caller]
fn assert_prints(scenario: &str, script: &str, expected: &str) {
    let result = exec(scenario, script);
    assert_eq!((result.status, result.stdout.trim()), (0, expected), "{result:?}");
}

#[track_caller]
fn assert_overdue(scenario: &str, script: &str, expected: &str) {
    let result = exec(scenario, script);
    let is_reported = result.stderr.contains("bounded-wait") && result.stderr.contains(expected);
    assert!(result.status == 1 && is_reported, "{result:?}");
}

#[test]
fn the_wall_time_is_the_clusters_across_fork_and_exec() {
    let script = "date +%s; (sleep 100) & sleep 50; wait; env -i /bin/sleep 20; date +%s";
    assert_prints("", script, "1700000000\n1700000120");
}

#[test]
fn a_launcher_follows_a_two_hour_job_and_gives_the_same_trace_each_time() {
    let project = create_project(TWO_HOUR_JOB, "submit; follow 300; echo $((SECONDS / 300))");
    let run_launcher = || {
        let result = exec_in(&project);
        assert_eq!((result.status, &*result.stdout), (0, "25\n"), "{result:?}");
        serde_json::from_str::<Value>(&project.read("r.json")).unwrap()["hash"].take()
    };
    let hash = run_launcher();
    assert!(hash.is_string());
    assert_eq!([run_launcher(), run_launcher()], [hash.clone(), hash]);
}

#[test]
fn timeouts_fire_at_their_deadlines() {
    assert_prints("", "timeout 1h sleep 2h; echo $? $SECONDS", "124 3600");
    assert_prints("", "timeout 1h sleep 59m; echo $? $SECONDS", "0 3540");
    assert_prints("", "read -t 600 < <(sleep 1h); echo $? $SECONDS", "142 600");
}

#[test]
fn time_stands_still_while_a_child_computes() {
    let script = "timeout 0.01 bash -c 'for ((i = 0; i < 100000; i++)); do :; done'; echo $?";
    assert_prints("", script, "0");
}

#[test]
fn a_loop_that_spins_on_the_clock_ends() {
    let script = "end=$((${EPOCHREALTIME/[.,]} + 50000))
        while ((${EPOCHREALTIME/[.,]} < end)); do :; done; echo ended";
    assert_prints("", script, "ended");
}

#[test]
#[expect(clippy::disallowed_methods, reason = "the peers take real time")]
fn a_slow_peer_outside_the_tree_beats_a_timeout() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        std::thread::sleep(Duration::from_millis(500));
        writeln!(stream, "row").unwrap();
    });
    assert_prints("", &format!("read -t 60 line </dev/tcp/127.0.0.1/{port}; echo $line"), "row");

    let script = "(sleep 1; echo typed) | mrsim exec -- timeout 60 head -n 1";
    assert_eq!(Project::new().build_shell(script).output().unwrap().stdout, b"typed\n");
}

#[test]
fn a_timeout_on_a_silent_peer_outside_the_tree_fires_in_real_time() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    assert_prints("", &format!("read -t 0.2 </dev/tcp/127.0.0.1/{port}; echo $?"), "142");
}

#[test]
fn delays_hangs_latencies_and_outages_are_virtual() {
    let script = "TIMEOUT=3600 request POST /new-application >/dev/null; echo $? $SECONDS";
    let fault = |keys: &str| format!("faults = [{{ on = 'rm.new_application', {keys} }}]");
    assert_prints(&fault("do = 'delay', for = '50m'"), script, "0 3000");
    assert_prints(&fault("do = 'delay', for = '70m'"), script, "1 3600");
    assert_prints(&fault("do = 'hang'"), script, "1 3600");
    assert_prints("cluster.latency.call = '10m'", script, "0 600");

    let script = "sleep 2; until request GET '' &>/dev/null; do sleep 600; done; echo $SECONDS";
    assert_prints("faults = [{ at = '1s', do = 'rm-restart', for = '2h' }]", script, "7202");
}

#[test]
fn bounded_wait_is_judged_in_virtual_time() {
    let hang = "faults = [{ on = 'rm.submit', do = 'hang' }]";
    assert_overdue(hang, "submit", "at the deadline, after 8h");
    let scenario = format!("deadline = '1h'\n{TWO_HOUR_JOB}");
    assert_overdue(&scenario, "submit; follow 600", "at the deadline, after 1h");
    assert_overdue("", "while :; do sleep 30m; done", "at the deadline, after 8h");
    assert_overdue("", "while :; do sleep 1d; done", "at the deadline, after 30");
    assert_prints("", "sleep 2d; echo $SECONDS", "172800");
    assert_prints("behavior.run_time = '20h'", "submit; follow 3000; echo ended", "ended");
}

#[test]
fn the_watchdog_ends_a_program_that_spins() {
    assert_overdue("watchdog = '200ms'", "while :; do :; done", "after 200ms of real time");
}

#[test]
fn the_deadline_of_a_finding_without_a_watchdog_is_real_time() {
    let finding = format!("name = 'single-run: it ran twice'\ndeadline = '100s'\n{TWO_HOUR_JOB}");
    assert_prints(&finding, "submit; follow 0; echo ended", "ended");
    assert_overdue(&format!("watchdog = '1m'\n{finding}"), "submit; follow 60", "at the deadline");
}

#[test]
fn site_files_keep_hadoops_intervals() {
    let script = "! grep -E 'interval|timeout|retries|max-wait' $HADOOP_CONF_DIR/*";
    assert_prints("", script, "");
}

#[test]
fn a_static_program_runs_in_real_time_and_its_polls_move_the_cluster() {
    let script = "timeout 60 ./sleeper 300; echo $?
        ./sleeper 600000 & sleep 0.01; submit; follow 0; kill $!; wait
        start=$SECONDS; sleep 1h; echo $((start >= 7200)) $(((SECONDS - start) / 60))";
    let project = create_project(TWO_HOUR_JOB, script);
    let source = "fn main() {
        let length_ms = std::env::args().nth(1).unwrap().parse().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(length_ms));
    }";
    project.write("sleeper.rs", source);
    let mut rustc = project.build_shell("rustc -C target-feature=+crt-static sleeper.rs");
    assert!(rustc.status().unwrap().success());

    let result = exec_in(&project);
    assert_eq!((result.status, &*result.stdout), (0, "0\n1 60\n"), "{result:?}");
    assert_eq!(result.stderr.matches("sleeper cannot use the virtual clock").count(), 1);
}

fn start_virtual_server() -> Server {
    let scenario = Scenario::from_toml(TWO_HOUR_JOB).unwrap();
    Server::with_options(&scenario, Options { time: Time::Virtual, ..Options::default() }).unwrap()
}

fn build_bash(server: &Server, script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", &[REST_CLIENT, script].concat()]).envs(server.env());
    command
}

#[test]
fn a_fixture_starts_programs_on_the_clock_of_a_running_server() {
    let server = start_virtual_server();
    let run_script = |script| build_bash(&server, script).output().unwrap().stdout;
    assert_eq!(run_script("submit; follow 600; echo $((SECONDS / 600))"), b"13\n");
    server.reset();
    server.advance(Duration::from_secs(5));
    assert_eq!(run_script("sleep 1h; date +%s"), b"1700003605\n");
}

#[test]
fn a_program_that_outlives_its_server_continues_in_real_time() {
    let server = start_virtual_server();
    // Waiting for the test's pipe keeps the clock from jumping.
    let mut command = build_bash(&server, "echo ready; read -t 1; echo $?");
    let pipe = std::process::Stdio::piped;
    let mut child = command.stdin(pipe()).stdout(pipe()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "ready");
    drop(server);
    assert_eq!(lines.next().unwrap(), "142");
    assert!(child.wait().unwrap().success());
}
