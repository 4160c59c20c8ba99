//! `mrsim run`, run as a user runs it.

use std::process::Command;

use serde_json::{Value, json};

use crate::fixtures::{FIXTURES, assert_snapshot};

const RUNS: &str = "conf.mapreduce.framework.name = 'yarn'
files = [{ path = '/in', size = 1 }]
jobs = [{ name = 'count', inputs = ['/in'], output = '/out' }]
";

/// The exit status, standard output and standard error of a run among `files`.
fn run(files: &[(&str, &str)], args: &[&str], env: &[(&str, &str)]) -> (i32, String, String) {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let file = dir.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_mrsim"));
    let output =
        command.current_dir(&dir).envs(env.iter().copied()).arg("run").args(args).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap().replace(dir.path().to_str().unwrap(), ".");
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

/// The input, and what is said of it. The first file is the scenario.
fn describe_rejection(files: &[(&str, &str)]) -> String {
    let (status, stdout, stderr) = run(files, &[files[0].0], &[]);
    assert_eq!((status, stdout.as_str()), (2, ""), "{files:?}: {stderr}");
    let quoted = files.iter().flat_map(|(_, text)| text.lines()).map(|line| format!("> {line}\n"));
    quoted.chain([stderr, "\n".into()]).collect()
}

#[test]
fn bad_toml_is_refused_with_its_line() {
    let rejections = [
        "",
        "name = 'x\n",
        "name = “x”",
        "name ＝ 'x'",
        "```toml\nname = 'x'\n```",
        "jobs:\n  - name: a",
        "<configuration/>",
        "remarks = 'checked'",
        "name = 'x'\nclinet = 'hardened'",
        "[conf]\na.b = 1\na.b.c = 2",
        "[conf]\na.b = [1, 2]",
        "[[jobs]]\nname = 'a'\n[[jobs]]\ninput = ['/in']",
        "[[jobs]]\nreduces = 'many'",
        "[[jobs]]\nreduces = -1",
        "[[jobs]]\nreduces = 1\n[[jobs]]\nreduces = 2000000000",
        "jobs = [{}]\nconf.mapreduce.job.reduces = 2000000000",
        "files = [{ path = '/a', size = '1GB' }]\n[[jobs]]\nname = 'a'\ninputs = 'hdfs:/a'\noutput = '/o'\nconf.mapreduce.input.fileinputformat.split.maxsize = 1",
        "[[jobs]]\nargs = '-D a=b'",
        "[[jobs]]\nlauncher.retries = 4000000000",
        "[[jobs]]\nuser = 'a/b'",
        "[[jobs]]\nname = 'load'\n[[jobs]]\nafter = ['load']\n[[jobs]]\nafter = ['laod']",
        "[[jobs]]\nname = 'a'\nafter = ['b']\n[[jobs]]\nname = 'b'\nafter = ['a']",
        "[[jobs]]\nname = 'a'\n[[jobs]]\nname = 'b'\nafter = ['a']\nstart = '1s'",
        "[[files]]\nsize = 1",
        "[[files]]\npath = '/a'\nsize = '300M'",
        "[[files]]\npath = '/a'\nsize = '9999 PiB'",
        "[[files]]\npath = '/a'\nsize = '1TiB'\nblock_size = 1",
        "[[files]]\npath = '/{n}'\ncount = 4000000000",
        "[[files]]\npath = '/a'\nhosts = ['h1', 'h2']",
        "[[files]]\npath = '/a'\nmode = 0o644",
        "[[jobs]]\n[[files]]\npath = '/a'\n[[files]]\npath = '/a/b'",
        "[[faults]]\non = 'fs.craete'\ndo = 'error'",
        "[[faults]]\non = 'fs.create'\ndo = 'lose_reply'",
        "[[faults]]\nat = 30\ndo = 'am-crash'",
        "[[faults]]\non = 'fs.create'\ndo = 'null'",
        "[[faults]]\non = 'fs.create'\npath = 'job.xml'\ndo = 'error'",
        "submit_only = true\n[[jobs]]\n[[faults]]\non = 'fs.list'\ndo = 'error'\n[[faults]]\non = 'rm.submit'\ndo = 'error'",
        "[[jobs]]\n[[faults]]\nat = '1s'\ndo = 'node-loss'\nnode = 'h9'",
        "[[jobs]]\n[cluster]\nnodes = 1000000",
        "[[jobs]]\n[conf]\nyarn.scheduler.minimum-allocation-mb = '1g'",
        "providers = ['yran']\n[[jobs]]",
        "[[jobs]]\n[expect]\nviolations = [\n  'no-orphan',\n  'live-stagin',\n]",
    ];
    assert_snapshot(
        "errors_in_toml",
        &rejections.map(|text| describe_rejection(&[("s.toml", text)])).concat(),
    );
}

#[test]
fn bad_json_is_refused_with_its_line() {
    let rejections = [
        "[]",
        "// nightly\n{}",
        "{\n\"jobs\": [{},]\n}",
        "{\n\"jobs\": [],\n\"fualts\": []\n}",
        "{\"jobs\": [\n{\"reduces\": 1},\n{\"reduces\": 1.5}\n]}",
        "{\"jobs\": [\n{\"inputs\": [\"/in\",\nnull]}]}",
        "{\"faults\": [\n{\"on\": \"rm.sumbit\",\n\"do\": \"error\"}]}",
        "{\"faults\": [\n{\"on\": \"rm.submit\",\n\"do\": \"hangs\"\n}]}",
        "{\"faults\": [\n{\"on\": \"rm.submit\", \"do\": \"error\", \"for\": \"1s\"}\n]}",
        "{\"jobs\": [\n{\"name\": \"a\",\n\"after\": [\"a\"]}]}",
    ];
    assert_snapshot(
        "errors_in_json",
        &rejections.map(|text| describe_rejection(&[("s.json", text)])).concat(),
    );
}

#[test]
fn bad_site_files_are_refused_with_their_own_line() {
    let scenario = ("s.toml", "jobs = [{}]\nconf_dir = 'etc'");
    let includes_itself = "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>
<xi:include href='core-site.xml'/>
</configuration>";
    let unfilled = "<configuration>
<property name='yarn.nodemanager.resource.memory-mb' value='{{ memory }}'/>
</configuration>";
    let rejections = [
        describe_rejection(&[scenario]),
        describe_rejection(&[
            scenario,
            ("etc/core-site.xml", "<configuration>\n<property>\n</configuration>"),
        ]),
        describe_rejection(&[scenario, ("etc/core-site.xml", includes_itself)]),
        describe_rejection(&[scenario, ("etc/yarn-site.xml", unfilled)]),
    ];
    assert_snapshot("errors_in_site_files", &rejections.concat());
}

#[test]
fn site_files_are_found_beside_the_scenario() {
    let site = "<configuration><property name='fs.defaultFS' value='hdfs://prod'/></configuration>";
    let files =
        [("a b/s.toml", &*format!("conf_dir = 'etc'\n{RUNS}")), ("a b/etc/core-site.xml", site)];
    let (status, stdout, _) = run(&files, &["a b/s.toml", "--json"], &[]);
    let result: Value = serde_json::from_str(&stdout).unwrap();
    assert_eq!((status, &result["jobs"][0]["splits"][0]["path"]), (0, &json!("hdfs://prod/in")));
}

#[test]
fn a_violation_an_unmet_expectation_or_an_unfired_fault_exits_1() {
    let lost = format!("{RUNS}faults = [{{ on = 'runner.submit_job', do = 'lose-reply' }}]\n");
    let unmet = "[expect]
violations = ['no-orphan']
log = ['never logged']
files = ['/absent']
no_files = ['/out']
within = '1s'
jobs = [{ accepted = false, state = 'KILLED', told = 'failure', error = 'x', counters.ABSENT = 1 }]";
    let files = [
        ("passes.toml", RUNS),
        ("violates.toml", &lost),
        ("unmet.toml", &format!("{RUNS}{unmet}")),
        ("unfired.toml", &format!("{RUNS}faults = [{{ on = 'rm.kill', do = 'error' }}]")),
    ];
    for ((name, _), expected) in files.iter().zip([0, 1, 1, 1]) {
        let (status, stdout, _) = run(&files, &[name, "--json"], &[]);
        let result: Value = serde_json::from_str(&stdout).unwrap();
        assert_eq!((status, &result["passed"]), (expected, &json!(expected == 0)), "{name}");
    }
    let (status, stdout, _) =
        run(&files, &[&["--quiet"][..], &files.map(|(name, _)| name)].concat(), &[]);
    assert_eq!(status, 1);
    assert_snapshot("verdicts", &stdout);
    assert_eq!(run(&files, &["passes.toml", "absent.toml"], &[]).0, 2);
}

#[test]
fn processes_time_zones_and_locales_give_the_same_bytes() {
    let scenario = format!("{FIXTURES}/every-key.toml");
    let elsewhere = [
        ("TZ", "Asia/Kathmandu"),
        ("LC_ALL", "tr_TR.UTF-8"),
        ("HADOOP_USER_NAME", "x"),
        ("ZONE", "y"),
    ];
    for form in ["--json", "--debug"] {
        let here = run(&[], &[&scenario, form], &[("TZ", "UTC"), ("LC_ALL", "C")]);
        assert_eq!(here.0, 0, "{here:?}");
        assert_eq!(run(&[], &[&scenario, form, "--seed", "3"], &elsewhere), here);
        assert_ne!(run(&[], &[&scenario, form, "--seed", "4"], &[]).1, here.1);
    }
}

#[test]
fn control_characters_from_a_scenario_are_escaped() {
    let project = crate::project::Project::new();
    let text = r"\u001b]0;a\u0007\r\u009b\u007f";
    let job = format!(r#"{{"name": "{text}", "inputs": "/{text}", "output": "/out"}}"#);
    project.write("s.json", format!(r#"{{"name": "{text}", "jobs": {job}}}"#));
    project.write("bad.json", format!(r#"{{"{text}": 1}}"#));
    for arguments in
        ["run s.json job.toml", "run s.json --trace", "run s.json --json", "run bad.json"]
    {
        let result = project.run(arguments);
        let output = result.stdout + &result.stderr;
        assert!(output.contains(r"\u001b]0;a") && output.contains(r"\u009b"), "{output}");
        assert!(
            !output.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')),
            "{output:?}"
        );
    }
    assert_eq!(project.run_json("run s.json --json").1["name"], "\x1b]0;a\x07\r\u{9b}\x7f");
}
