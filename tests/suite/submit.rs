//! What the recordings cannot show of a submission: credentials, refusals and the hardened client.

use mrsim::check::InvariantResult;
use mrsim::cluster::ClusterSpec;
use mrsim::hadoop::Error;
use mrsim::trace::Level;
use mrsim::{Call, Fault, FileSpec, Invariant, JobSpec, Run, Scenario, gib, kib};

use crate::fixtures::{JOB_DIR, count_calls};

fn scenario() -> Scenario {
    let job = JobSpec::new("wordcount").input("/data/in").output("/data/out");
    Scenario::yarn().submit_only().file("/data/in/part-0", 1000).job(job)
}

fn error(run: &Run) -> &Error {
    run.jobs()[0].error.as_ref().expect("the submission fails")
}

#[test]
fn one_token_covers_every_use_of_a_filesystem() {
    let run = scenario()
        .cluster(ClusterSpec { tokens: Some(true), ..ClusterSpec::default() })
        .conf("mapreduce.job.token.tracking.ids.enabled", true)
        .run(0)
        .unwrap();
    assert_eq!(count_calls(&run, Call::FsGetToken), 1);
    assert!(
        run.log().contains("Executing with tokens: [Kind: HDFS_DELEGATION_TOKEN"),
        "{}",
        run.log()
    );
    let changes = &run.jobs()[0].staging.as_ref().unwrap().conf_changes;
    assert_eq!(changes["mapreduce.job.token.tracking.ids"].as_ref().unwrap().len(), 32);
}

#[test]
fn the_token_of_an_excluded_namenode_has_no_renewer() {
    for (excluded, renewer) in [("other,sim", "renewer=,"), ("other", "renewer=yarn,")] {
        let run = scenario()
            .cluster(ClusterSpec { tokens: Some(true), ..ClusterSpec::default() })
            .conf("mapreduce.job.hdfs-servers.token-renewal.exclude", excluded)
            .run(0)
            .unwrap();
        assert!(run.log().contains(renewer), "{run:?}");
    }
}

#[test]
fn a_secrets_file_that_cannot_be_read_fails_the_submission_with_the_reason() {
    let scenario = scenario().conf("mapreduce.job.credentials.json", "/s");
    assert_eq!(error(&scenario.run(0).unwrap()).message(), "/s (No such file or directory)");
    let unreadable = scenario.fault(Fault::on(Call::FsOpen).error().message("bad sector"));
    assert_eq!(error(&unreadable.run(0).unwrap()).message(), "bad sector");
}

#[test]
fn a_token_file_is_read_and_its_name_is_not_passed_on() {
    let key = "mapreduce.job.credentials.binary";
    let stored = "HDTS\0\x01\x01t\x01i\x06hidden\x04mine\x04here\0";
    let run = scenario().local_entry(FileSpec::text("/t", stored)).conf(key, "/t").run(0).unwrap();
    assert!(run.log().contains("Executing with tokens: [Kind: mine, Service: here, Ident: 69]"));
    assert_eq!(run.jobs()[0].staging.as_ref().unwrap().conf_changes[key], None);
}

#[test]
fn a_damaged_secrets_file_is_only_a_warning() {
    for (json, warns) in [(r#"{"db": "hunter2"}"#, false), (r#"{"db": hunter2"#, true)] {
        let scenario = scenario().local_entry(FileSpec::text("/s", json));
        let run = scenario.conf("mapreduce.job.credentials.json", "/s").run(0).unwrap();
        assert!(run.jobs()[0].submitted && !run.log().contains("hunter2"));
        assert_eq!(run.log().contains("couldn't parse Token Cache JSON file"), warns);
    }
}

#[test]
fn what_is_not_simulated_is_refused_by_name() {
    for (key, value) in [
        (
            "mapreduce.job.inputformat.class",
            "org.apache.hadoop.mapreduce.lib.input.NLineInputFormat",
        ),
        ("mapreduce.job.outputformat.class", "my.OutputFormat"),
        ("mapreduce.input.pathFilter.class", "my.Filter"),
        ("mapreduce.job.sharedcache.mode", "libjars"),
    ] {
        let scenario = scenario().conf("yarn.sharedcache.enabled", true).conf(key, value);
        assert!(scenario.run(0).unwrap_err().message().contains(value), "{key}");
    }
}

/// The file and length of each split.
fn splits(scenario: Scenario) -> Vec<String> {
    let run = scenario.run(0).unwrap();
    let splits = run.jobs()[0].staging.as_ref().unwrap().splits().unwrap();
    splits.iter().map(|split| format!("{} {}", split.path.path(), split.length)).collect()
}

#[test]
fn a_directory_among_sequence_files_is_replaced_by_its_data_file() {
    let read_as = |format: &str| {
        let class = format!("org.apache.hadoop.mapreduce.lib.input.{format}");
        let scenario = scenario().file("/data/in/map/data", 70).file("/data/in/map/index", 7);
        splits(scenario.conf("mapreduce.job.inputformat.class", class))
    };
    assert_eq!(
        read_as("SequenceFileInputFormat"),
        ["/data/in/part-0 1000", "/data/in/map/data 70"]
    );
    assert_eq!(read_as("TextInputFormat"), ["/data/in/part-0 1000", "/data/in/map 0"]);
}

#[test]
fn a_sequence_file_split_is_at_least_the_sync_interval() {
    let class = "org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat";
    let scenario = (scenario().file("/data/in/large", kib(200)))
        .conf("mapreduce.job.inputformat.class", class)
        .conf("mapreduce.input.fileinputformat.split.maxsize", 500);
    assert_eq!(splits(scenario)[..2], ["/data/in/large 102400"; 2]);
}

#[test]
fn a_conf_file_that_is_too_large_is_refused_unread() {
    let mut scenario = scenario().local_file("/huge.xml", gib(1024));
    scenario.jobs[0].args = Some(vec!["-conf".into(), "/huge.xml".into()]);
    let run = scenario.plan().unwrap().run(0, &[]);
    assert!(error(&run).mentions("/huge.xml") && count_calls(&run, Call::FsOpen) == 0, "{run:?}");
}

#[test]
fn a_glob_fails_on_a_name_with_a_colon_as_hadoops_does() {
    let job = JobSpec::new("job").input("file:///logs/*").output("/out");
    let run = Scenario::yarn().local_file("/logs/at-12:00", 1).job(job).run(0).unwrap();
    assert!(error(&run).mentions("Relative path in absolute URI: at-12:00"), "{run:?}");
}

#[test]
fn the_hardened_client_expands_a_glob_over_names_with_a_colon() {
    for (glob, expected) in [("at-*", "/logs/at-12:00 1"), ("plain*", "/logs/plain 2")] {
        let job = JobSpec::new("job").input(format!("file:///logs/{glob}")).output("/out");
        let scenario =
            Scenario::yarn().local_file("/logs/at-12:00", 1).local_file("/logs/plain", 2);
        assert_eq!(splits(scenario.job(job).hardened()), [expected]);
    }
}

fn with_libjars(list: &str) -> Scenario {
    let files = ["/lib/a:b.jar", "/a:b/c.jar"];
    let mut scenario =
        files.iter().fold(scenario(), |scenario, file| scenario.local_file(*file, 1));
    scenario.jobs[0].args = Some(vec!["-libjars".into(), list.into()]);
    scenario
}

#[test]
fn a_colon_in_a_libjars_item_gives_hadoops_error() {
    let no_file_system =
        "org.apache.hadoop.fs.UnsupportedFileSystemException: No FileSystem for scheme \"a\"";
    let uri_error =
        |text| format!("java.lang.IllegalArgumentException: java.net.URISyntaxException: {text}");
    for (list, expected) in [
        ("a:b.jar", no_file_system.to_owned()),
        ("a:b/*", no_file_system.to_owned()),
        ("a:b.jar#link", no_file_system.to_owned()),
        ("a:*", uri_error("Expected scheme-specific part at index 2: a:")),
        ("a_b:c.jar", uri_error("Illegal character in scheme name at index 1: a_b:c.jar")),
        ("/a:b/*", uri_error("Relative path in absolute URI: a:b")),
        ("/lib/*", uri_error("Relative path in absolute URI: a:b.jar")),
    ] {
        assert_eq!(error(&with_libjars(list).run(0).unwrap()).to_string(), expected, "{list}");
    }
}

#[test]
fn the_hardened_client_names_a_file_that_it_cannot_upload_for_its_colon() {
    let run = with_libjars("/lib/*").hardened().run(0).unwrap();
    assert!(error(&run).mentions("Cannot upload file:/lib/a:b.jar"), "{run:?}");
    let run = with_libjars("/a:b/*").hardened().run(0).unwrap();
    assert_eq!(run.jobs()[0].error, None);
}

#[test]
fn the_old_api_targets_the_requested_number_of_maps() {
    let scenario =
        scenario().conf("mapred.mapper.class", "my.Mapper").conf("mapreduce.job.maps", 4);
    assert_eq!(splits(scenario), ["/data/in/part-0 250"; 4]);
}

#[test]
fn only_a_map_only_job_of_the_old_api_may_have_no_output() {
    let old_api =
        |job: JobSpec| job.conf("mapred.mapper.class", "M").conf("mapred.reducer.class", "R");
    let job = || JobSpec::new("job").input("/data/in");
    let discarding = job().output("/data").conf(
        "mapreduce.job.outputformat.class",
        "org.apache.hadoop.mapreduce.lib.output.NullOutputFormat",
    );
    for (job, expected_error, expected_result) in [
        (job().reduces(0), Some("Output directory not set."), InvariantResult::Held),
        (old_api(job()), Some("Output directory not set in JobConf."), InvariantResult::Held),
        (old_api(job()).reduces(0), None, InvariantResult::NotApplicable),
        (old_api(job()).reduces(0).output("/out"), None, InvariantResult::Held),
        (discarding, None, InvariantResult::NotApplicable),
    ] {
        let run = Scenario::yarn().submit_only().file("/data/in", 1).job(job).run(0).unwrap();
        assert_eq!(run.jobs()[0].error.as_ref().map(Error::message), expected_error);
        assert_eq!(
            run.get_invariant_result(Invariant::OutputRejection),
            expected_result,
            "{expected_error:?}"
        );
    }
}

#[test]
fn a_glob_without_matches_and_a_missing_path_give_different_errors() {
    for (input, problem) in [
        ("/{a/b,c/d}", "Input Pattern hdfs://sim:8020/{a/b,c/d} matches 0 files"),
        (r"/a\*", r"Input path does not exist: hdfs://sim:8020/a\*"),
    ] {
        let job = JobSpec::new("job").input(input).output("/out");
        assert_eq!(error(&Scenario::yarn().job(job).run(0).unwrap()).message(), problem);
    }
}

#[test]
fn a_log4j_file_is_uploaded_and_put_on_the_class_path() {
    let class_path = |file: &str| {
        let scenario = scenario().local_file("/etc/log4j.properties", 9);
        let run = scenario.conf("mapreduce.job.log4j-properties-file", file).run(0).unwrap();
        let changes = &run.jobs()[0].staging.as_ref().unwrap().conf_changes;
        changes.get("mapreduce.job.classpath.files").cloned().flatten()
    };
    assert_eq!(
        class_path("/etc/log4j.properties").unwrap(),
        format!("{JOB_DIR}/log4j/log4j.properties")
    );
    assert_eq!(class_path(""), None);
}

#[test]
fn a_local_directory_may_have_the_name_of_an_ancestor_of_the_staging_area() {
    let mut scenario = scenario().local_file("/tmp/words.txt", 9);
    scenario.jobs[0].files.push("/tmp".into());
    assert_eq!(scenario.run(0).unwrap().jobs()[0].error, None);
}

#[test]
fn the_staging_area_may_be_the_users_or_the_impersonators_in_any_case() {
    let owned_by = |owner: &str| {
        let area = FileSpec::directory("/tmp/hadoop-yarn/staging/alice/.staging");
        let mut scenario = scenario().entry(area.owner(owner).mode(0o700));
        scenario.jobs[0].real_user = Some("oozie".into());
        let error = scenario.run(0).unwrap().jobs()[0].error.clone();
        error.is_some_and(|it| it.message().ends_with("submitter alice or alice or oozie or oozie"))
    };
    assert_eq!(["Alice", "oozie", "bob"].map(owned_by), [false, false, true]);
}

#[test]
fn providers_are_logged_by_hadoops_class_names() {
    let run = scenario().conf("mapreduce.framework.name", "local").run(0).unwrap();
    let log = run.log_from(Level::Debug);
    assert!(log.contains("Cannot pick org.apache.hadoop.mapred.YarnClientProtocolProvider as"));
    assert!(log.contains("Picked org.apache.hadoop.mapred.LocalClientProtocolProvider as"));
}

#[test]
fn only_hadoop_deletes_a_job_directory_that_it_did_not_make() {
    let taken = || scenario().entry(FileSpec::directory(JOB_DIR));
    assert_eq!(count_calls(&taken().run(0).unwrap(), Call::FsDelete), 1);
    let run = taken().hardened().run(0).unwrap();
    assert!(error(&run).mentions("already exists"));
    assert_eq!(count_calls(&run, Call::FsDelete), 0);
}

#[test]
fn the_hardened_client_closes_its_stream_and_keeps_the_first_error() {
    let run = (scenario().hardened())
        .fault(Fault::on(Call::FsSetPermission).path("**/job.split").error().message("first"))
        .fault(Fault::on(Call::FsDelete).error().message("second"))
        .run(0)
        .unwrap();
    assert_eq!((count_calls(&run, Call::FsCreate), count_calls(&run, Call::FsClose)), (1, 1));
    assert_eq!(error(&run).message(), "first");
    let cleanup_error = error(&run).suppressed().last().unwrap();
    assert!(cleanup_error.message().contains(JOB_DIR) && cleanup_error.mentions("second"));
    assert!(run.violations().is_empty());
}
