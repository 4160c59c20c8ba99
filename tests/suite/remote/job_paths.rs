//! `mrsim submit` honours or refuses each setting that changes where a job writes.

use mrsim::serve::Time;

use super::served_cluster::{Cluster, CommandOutput};

const OUTPUT_DIR: &str = "mapreduce.output.fileoutputformat.outputdir";
const VIEW_HDFS: &str = "-Dfs.hdfs.impl=org.apache.hadoop.hdfs.ViewDistributedFileSystem";
const OLD_API: &str = "-Dmapred.mapper.class=M -Dmapred.reducer.class=R";
const OLD_NULL_FORMAT: &str =
    "-Dmapred.output.format.class=org.apache.hadoop.mapred.lib.NullOutputFormat";
const NAMED_FACTORY: &str = "-Dmapreduce.outputcommitter.factory.class=\
                             org.apache.hadoop.mapreduce.lib.output.NamedCommitterFactory";

/// Runs `mrsim submit` with `arguments`, and with `DAY=monday` in its environment.
fn submit(cluster: &Cluster, arguments: &str) -> CommandOutput {
    let mut command = cluster.command(&format!("submit --input /data/in {arguments}"));
    command.env("DAY", "monday").output().unwrap().into()
}

/// Writes `final.xml`, in which `key` is final.
fn write_final_setting(cluster: &Cluster, key: &str, value: &str) {
    let property = format!("<name>{key}</name><value>{value}</value><final>true</final>");
    let xml = format!("<configuration><property>{property}</property></configuration>");
    std::fs::write(cluster.directory.path().join("final.xml"), xml).unwrap();
}

#[track_caller]
fn assert_nothing_is_written(cluster: Cluster) {
    assert!(!cluster.path_exists("/tmp/hadoop-yarn/staging/alice"));
    assert!(cluster.server.finish(None).jobs().is_empty());
}

#[test]
fn settings_that_redirect_the_output_are_refused_by_name() {
    let cluster = Cluster::new("", Time::Polls);
    let mount = "-Dfs.viewfs.mounttable.127.0.0.1.link./o=hdfs:///data/in";
    for (context, setting) in [
        (VIEW_HDFS, mount),
        (VIEW_HDFS, "-Dfs.viewfs.mounttable.path=hdfs:///mounts"),
        (mount, "-Dfs.hdfs.impl=org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme"),
        ("", "-Dfs.hdfs.impl="),
        ("", "-Dfs.file.impl=my.FileSystem"),
        ("", "-Dfs.AbstractFileSystem.hdfs.impl=org.apache.hadoop.fs.viewfs.ViewFs"),
        ("", "-Ddfs.client.failover.proxy.provider.127.0.0.1=my.Provider"),
        ("", "-Dfs.defaultFS=viewfs://table/"),
        ("", "-Dyarn.app.mapreduce.am.staging-dir=file:/staging"),
        ("", "-Dmapreduce.output.basename=/data/in/part"),
        ("", "-Dmapreduce.output.basename=a/../../part"),
        ("", "-Dmapreduce.output.basename=file:/part"),
        ("", "-Dmapreduce.output.basename=${env.ONLY_ON_NODES}"),
        ("", "-Dio.compress.passthrough.extension=/../x"),
        ("", "-Dmapreduce.outputcommitter.factory.class=my.Factory"),
        ("", "-Dmapreduce.outputcommitter.factory.scheme.hdfs=my.Factory"),
        (NAMED_FACTORY, "-Dmapreduce.outputcommitter.named.classname=my.Committer"),
        (OLD_API, "-Dmapred.output.committer.class=my.Committer"),
    ] {
        let key = setting[2..].split('=').next().unwrap();
        submit(&cluster, &format!("--output /o {context} {setting}")).assert_exit(2, key);
    }
    for (arguments, key) in [
        ("--output /data/${env.ONLY_ON_NODES}", OUTPUT_DIR),
        ("-Dmapred.output.dir=in -Dmapred.working.dir=/data", "mapreduce.job.working.dir"),
        (&format!("--output /data/in {OLD_API} {OLD_NULL_FORMAT}"), "mapred.output.format.class"),
    ] {
        submit(&cluster, arguments).assert_exit(2, key);
    }
    assert_nothing_is_written(cluster);
}

#[test]
fn a_final_value_that_the_nodes_would_resolve_differently_is_refused() {
    let cluster = Cluster::new("", Time::Polls);
    for (final_key, value, arguments, refused_key) in [
        ("mapred.output.dir", "/data/in", "--output /o", OUTPUT_DIR),
        (OUTPUT_DIR, "/data/${user.name}", "", OUTPUT_DIR),
        ("fs.hdfs.impl", "my.FileSystem", &format!("--output /o {VIEW_HDFS}"), "fs.hdfs.impl"),
        ("mapreduce.job.dir", "/data/in", "--output /o", "mapreduce.job.dir"),
    ] {
        write_final_setting(&cluster, final_key, value);
        let result = submit(&cluster, &format!("-conf final.xml {arguments}"));
        result.assert_exit(2, refused_key).assert_exit(2, "it is final");
    }
    assert_nothing_is_written(cluster);
}

#[test]
fn the_nodes_get_the_output_directory_that_the_client_checked() {
    for (arguments, expected) in [
        ("--output /data/${env.DAY}", "/data/monday"),
        ("-Dmapred.output.dir=/data/${user.name}", "/data/alice"),
        ("-Dmapred.output.dir=out", "/user/alice/out"),
        ("-conf final.xml -Dbase=/other --output /data/${base}", "/data//other"),
    ] {
        let cluster = Cluster::new("", Time::Polls);
        write_final_setting(&cluster, "base", "in");
        submit(&cluster, arguments).assert_exit(0, "");
        let job = cluster.finish_first_job();
        let output = job["conf"][OUTPUT_DIR].as_str().unwrap();
        assert!(output.ends_with(expected), "{arguments}: {output}");
    }
}

#[test]
fn settings_that_do_not_affect_the_job_are_accepted() {
    let cluster = Cluster::new("", Time::Polls);
    let default_fs = cluster.server.env()["MRSIM_HDFS_URL"].clone();
    write_final_setting(&cluster, "fs.default.name", &default_fs);
    let settings = [
        &format!("-conf final.xml -Dfs.defaultFS={default_fs}/"),
        VIEW_HDFS,
        "-Dfs.viewfs.mounttable.other.link./o=hdfs:///data/in",
        "-Dfs.s3a.impl=my.FileSystem",
        "-Dfs.file.impl=org.apache.hadoop.fs.LocalFileSystem",
        "-Dmapreduce.outputcommitter.factory.scheme.s3a=my.Factory",
        "-Dmapred.output.committer.class=my.Committer",
        "-Dmapreduce.output.basename=day/part",
        "-Dmapreduce.task.tmp.dir=/tmp/${user.name}/${env.ONLY_ON_NODES}",
    ];
    submit(&cluster, &format!("--output /o {}", settings.join(" "))).assert_exit(0, "");
}
