//! `mrsim conf`, run as a user runs it.

use std::process::{Command, Output};

use serde_json::{Value, json};

const CORE_SITE: &str = r#"<configuration>
  <property name="mapreduce.framework.name" value="yarn"/>
  <property name="home" value="${env.ROOT}/${zone}/${user.name}" final="true"/>
  <property name="padded" value=" ${nope} "/>
  <property name="a" value="${b}"/><property name="b" value="${a}"/>
</configuration>"#;

fn run_conf(core_site: &str, args: &str) -> Output {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("core-site.xml"), core_site).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mrsim"));
    command.current_dir(&dir).env_clear().envs([("HADOOP_USER_NAME", "alice"), ("ROOT", "/r")]);
    command.args(["conf", "--conf-dir", "."]).args(args.split(' ')).output().unwrap()
}

fn record_transcript(core_site: &str, args: &str) -> String {
    let Output { status, stdout, stderr } = run_conf(core_site, args);
    let text = String::from_utf8([stderr, stdout].concat()).unwrap();
    format!("$ mrsim conf --conf-dir . {args}\n{text}exit {}\n", status.code().unwrap())
}

#[test]
fn prints_sources_and_warnings() {
    let runs = [
        record_transcript(CORE_SITE, "mapreduce.framework.name home padded fs.defaultfs"),
        record_transcript(CORE_SITE, "a"),
        record_transcript("<configuration>\n<value>a&b</value>", "a"),
    ];
    insta::with_settings!({ snapshot_path => "../../snapshots" }, {
        insta::assert_snapshot!("transcripts", runs.join("\n"));
    });
}

#[test]
fn json_has_an_entry_for_every_key() {
    let output = run_conf(CORE_SITE, "--json --system-property zone=z home absent");
    let raw = "${env.ROOT}/${zone}/${user.name}";
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap(),
        json!({
            "home": { "value": "/r/z/alice", "source": "core-site.xml", "line": 3, "raw": raw, "final": true },
            "absent": { "value": null, "source": null, "line": null, "raw": null, "final": false },
        })
    );
}

#[test]
fn without_keys_it_shows_what_the_site_files_set() {
    let site = "<c><property name='z' value='1'/><property name='fs.defaultfs' value='a'/></c>";
    let Output { stdout, stderr, .. } = run_conf(site, "--json");
    let answers: serde_json::Map<_, _> = serde_json::from_slice(&stdout).unwrap();
    assert_eq!(Vec::from_iter(answers.keys()), ["fs.defaultfs", "z"]);
    assert!(
        String::from_utf8(stderr).unwrap().contains("core-site.xml:1: fs.defaultfs is not one")
    );
}

#[test]
fn without_a_hadoop_user_the_name_is_the_accounts_as_in_java() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("core-site.xml"), "<configuration/>").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mrsim"));
    command.current_dir(&dir).env_clear().env("USER", "somebody-else");
    let output = command.args(["conf", "--conf-dir", ".", "--json", "hadoop.tmp.dir"]).output();
    let answer: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();

    let account = String::from_utf8(Command::new("id").arg("-un").output().unwrap().stdout);
    let expected = format!("/tmp/hadoop-{}", account.unwrap().trim());
    assert_eq!(answer["hadoop.tmp.dir"]["value"], expected);
}
