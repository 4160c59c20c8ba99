//! The launch context of the master.

use std::collections::BTreeMap;

use mrsim::hadoop::{Environment, Error, Secret, Token};

use super::fixtures::*;

/// The body of the submission that `change` leads to.
async fn submit_job(change: impl FnOnce(&TestClient, &mut DraftJob)) -> Result<Value, Error> {
    let mut client = TestClient::new();
    let manager = client.start_resource_manager().await;
    let (recorder, mut job) = (SubmissionRecorder::mount_on(&manager).await, client.define_job());
    let unknown = not_found(&format!("app with id: {APP} not found"));
    mock_request("PUT", &format!("{APPS}/{APP}/state")).respond_with(unknown).mount(&manager).await;
    change(&client, &mut job);
    job.submit().await?;
    Ok(recorder.0.lock().unwrap().remove(0))
}

async fn submit_with_settings(settings: &[(&str, &str)]) -> Result<Value, Error> {
    submit_job(|_, job| {
        let variables = [("MINE".into(), "mine".into())].into();
        job.conf_mut().set_environment(Environment { variables, ..Environment::default() });
        settings.iter().for_each(|(key, value)| job.conf_mut().set(*key, *value));
    })
    .await
}

fn decode_map(encoded: &Value) -> BTreeMap<&str, &Value> {
    let entries = encoded["entry"].as_array().unwrap().iter();
    entries.map(|entry| (entry["key"].as_str().unwrap(), &entry["value"])).collect()
}

#[tokio::test]
async fn by_default_the_master_starts_as_hadoops_client_starts_it() {
    let body = submit_with_settings(&[]).await.unwrap();
    let container = &body["am-container-spec"];
    assert_eq!(
        container["commands"]["command"][0],
        "$JAVA_HOME/bin/java -Djava.io.tmpdir=$PWD/tmp \
         -Dlog4j.configuration=container-log4j.properties -Dyarn.app.container.log.dir=<LOG_DIR> \
         -Dyarn.app.container.log.filesize=0 -Dhadoop.root.logger=INFO,CLA \
         -Dhadoop.root.logfile=syslog -Xmx1024m org.apache.hadoop.mapreduce.v2.app.MRAppMaster \
         1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"
    );
    assert_eq!(
        json!(decode_map(&container["environment"])),
        json!({
            "CLASSPATH": "$PWD:$HADOOP_CONF_DIR:$HADOOP_COMMON_HOME/share/hadoop/common/*:\
                $HADOOP_COMMON_HOME/share/hadoop/common/lib/*:$HADOOP_HDFS_HOME/share/hadoop/hdfs/*:\
                $HADOOP_HDFS_HOME/share/hadoop/hdfs/lib/*:$HADOOP_YARN_HOME/share/hadoop/yarn/*:\
                $HADOOP_YARN_HOME/share/hadoop/yarn/lib/*:$HADOOP_MAPRED_HOME/share/hadoop/mapreduce/*:\
                $HADOOP_MAPRED_HOME/share/hadoop/mapreduce/lib/*:job.jar/*:job.jar/classes/:\
                job.jar/lib/*:$PWD/*",
            "LD_LIBRARY_PATH": "$PWD:{{HADOOP_COMMON_HOME}}/lib/native",
            "SHELL": "/bin/bash",
        })
    );
    assert_eq!(body["resource"], json!({ "memory": 1536, "vCores": 1 }));
}

#[tokio::test]
async fn settings_change_the_command_and_the_environment() {
    let body = submit_with_settings(&[
        ("mapreduce.app-submission.cross-platform", "true"),
        ("mapreduce.job.user.classpath.first", "true"),
        ("yarn.application.classpath", "/y"),
        ("mapreduce.application.classpath", "/a,\n /b"),
        ("yarn.app.mapreduce.am.env", "A=1,A=2,B=$MINE/$ABSENT/${LATER},C=old,junk"),
        ("yarn.app.mapreduce.am.env.C", "x,$SHELL"),
        ("yarn.app.mapreduce.am.admin-command-opts", "-Dadmin"),
        ("yarn.app.mapreduce.am.container.log.limit.kb", "2"),
        ("yarn.app.mapreduce.am.container.log.backups", "3"),
        ("mapreduce.jvm.add-opens-as-default", "true"),
        ("mapreduce.job.am.node-label-expression", " gpu "),
        ("mapreduce.job.acl-view-job", "bob"),
    ]);
    let body = body.await.unwrap();
    let container = &body["am-container-spec"];
    let environment = decode_map(&container["environment"]);
    assert_eq!(
        environment["CLASSPATH"].as_str().unwrap().replace("<CPS>", " "),
        "{{PWD}} job.jar/* job.jar/classes/ job.jar/lib/* {{PWD}}/* /y /a /b"
    );
    assert_eq!(
        ["A", "B", "C"].map(|it| environment[it]),
        ["1<CPS>2", "mine/{{ABSENT}}/${LATER}", "x,/bin/bash"]
    );
    let command = container["commands"]["command"][0].as_str().unwrap();
    for part in
        ["{{JAVA_HOME}}/", "=2048 ", "backups=3 ", ",CRLA ", "-Dadmin -Xmx1024m <ADD_OPENS> "]
    {
        assert!(command.contains(part), "{part} in {command}");
    }
    assert_eq!(body["am-container-node-label-expression"], "gpu");
    assert_eq!(decode_map(&container["application-acls"])["VIEW_APP"], "bob");
}

#[tokio::test]
async fn variables_that_the_client_lacks_are_left_for_the_node() {
    let body = submit_with_settings(&[
        ("yarn.app.mapreduce.am.env", "A=$HADOOP_HOME/a,B=${HADOOP_HOME},C=${env.HADOOP_HOME}c"),
        ("yarn.app.mapreduce.am.command-opts", "-Dhome=${env.HADOOP_HOME}"),
    ]);
    let container = &body.await.unwrap()["am-container-spec"];
    assert_eq!(
        ["A", "B", "C"].map(|name| decode_map(&container["environment"])[name]),
        ["$HADOOP_HOME/a", "${HADOOP_HOME}", "${HADOOP_HOME}c"]
    );
    let command = container["commands"]["command"][0].as_str().unwrap();
    assert!(command.contains(" -Dhome=${HADOOP_HOME} "), "{command}");
}

#[tokio::test]
async fn each_resource_has_its_type_and_credentials_are_included() {
    let token = Token {
        kind: "KIND".into(),
        service: "service".into(),
        identifier: "id".into(),
        password: Secret::supplied(b"password"),
    };
    let body = submit_job(|client, job| {
        for name in ["wc.jar", "a b.txt", "mr.tgz", "lib.zip"] {
            std::fs::write(client.local_path(name), "content").unwrap();
        }
        job.set_jar(client.local_path("wc.jar"));
        job.credentials_mut().add_token("alias", token.clone());
        for (key, value) in [
            ("tmpfiles", client.local_path("a%20b.txt")),
            ("tmpjars", client.local_path("lib.zip#classes")),
            ("mapreduce.application.framework.path", client.local_path("mr.tgz#mr")),
            ("mapreduce.application.classpath", "$PWD/mr/*".into()),
            ("mapreduce.job.classloader", "true".into()),
        ] {
            job.conf_mut().set(key, value);
        }
    });
    let body = body.await.unwrap();
    let container = &body["am-container-spec"];
    let resources = decode_map(&container["local-resources"]);
    let kinds = resources.iter().map(|(name, it)| {
        format!("{name} {} {}", it["type"].as_str().unwrap(), it["visibility"].as_str().unwrap())
    });
    assert_eq!(
        Vec::from_iter(kinds.map(|line| line.replace("PUBLIC", "PRIVATE"))),
        [
            "a b.txt FILE PRIVATE",
            "classes FILE PRIVATE",
            "job.jar PATTERN APPLICATION",
            "job.xml FILE APPLICATION",
            "jobSubmitDir/job.split FILE APPLICATION",
            "jobSubmitDir/job.splitmetainfo FILE APPLICATION",
            "mr ARCHIVE PRIVATE",
        ]
    );
    assert!(resources["a b.txt"]["resource"].as_str().unwrap().ends_with("/a%20b.txt"));
    let environment = decode_map(&container["environment"]);
    assert_eq!(environment["CLASSPATH"], "$PWD/mr/*");
    assert!(environment["APP_CLASSPATH"].as_str().unwrap().ends_with(":$PWD/*:$PWD/classes"));

    let credentials = &container["credentials"];
    assert_eq!(
        Token::from_url_string(decode_map(&credentials["tokens"])["alias"].as_str().unwrap()),
        Ok(token)
    );
    assert_eq!(
        decode_map(&credentials["secrets"])["MapReduceShuffleToken"].as_str().unwrap().len(),
        12
    );
}

#[tokio::test]
async fn what_the_api_cannot_express_is_refused() {
    let error =
        submit_with_settings(&[("mapreduce.job.am.strict-locality", "/rack")]).await.unwrap_err();
    assert_eq!(error.message(), "YARN's REST API cannot express mapreduce.job.am.strict-locality");
}
