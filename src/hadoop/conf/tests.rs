use std::fs;

use super::*;

const REDUCES: Key = Key::new("mapreduce.job.reduces");
const OLD_REDUCES: &str = "mapred.reduce.tasks";

fn site(body: &str) -> String {
    format!("<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>\n{body}</configuration>")
}

fn property(name: &str, value: &str) -> String {
    format!("<property><name>{name}</name><value>{value}</value></property>\n")
}

fn include(href: &str) -> String {
    format!("<xi:include href='{href}'/>\n")
}

/// Loads a directory of these files. An error is returned as text, without the directory's path.
fn load(files: &[(impl AsRef<str>, String)]) -> Result<Configuration, String> {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(dir.path().join(name.as_ref()), text).unwrap();
    }
    Configuration::from_dir(dir.path(), Environment::default())
        .map_err(|error| error.to_string().replace(&format!("{}/", dir.path().display()), ""))
}

fn get_load_error(core_site: String) -> String {
    load(&[("core-site.xml", core_site)]).unwrap_err()
}

fn changes(conf: &Configuration, before: &Configuration) -> Vec<String> {
    let changes = conf.changes_since(before).into_iter();
    changes.map(|(key, value)| format!("{key}={}", value.as_deref().unwrap_or("gone"))).collect()
}

#[test]
fn the_defaults_are_complete() {
    let conf = Configuration::new();
    assert_eq!(conf.iter().count(), 1100);
    assert!(conf.iter().is_sorted());
    assert_eq!(conf.raw("mapreduce.job.acl-view-job"), Some(" "));
    assert_eq!(conf.get_trimmed_strings("fs.s3a.aws.credentials.provider").unwrap().len(), 4);
    assert!(conf.is_final("mapreduce.job.end-notification.max.attempts"));
    assert_eq!(load(&[("core-site.xml", site(""))]).unwrap(), conf);
}

#[test]
fn clones_do_not_see_each_others_changes() {
    let mut base = Configuration::new();
    base.set("a", "1");
    base.set("b", "1");
    base.freeze();
    let mut job = base.clone();
    job.set(" a ", "2");
    job.unset("b");
    job.unset(REDUCES);
    job.set("c", "3");
    job.set_if_unset("c", "4");
    job.set("mapreduce.job.maps", "2");

    let own_values =
        |conf: &Configuration| conf.own.entries().filter(|it| it.value.is_some()).count();
    let expected = ["a=2", "b=gone", "c=3", "mapreduce.job.reduces=gone"];
    assert_eq!(changes(&job, &base), expected);
    assert_eq!(own_values(&job), 3);
    job.freeze();
    assert_eq!(changes(&job, &base), expected);
    assert_eq!(own_values(&job), 0);
    assert_eq!(changes(&base, &Configuration::new()), ["a=1", "b=1"]);
}

#[test]
fn a_deprecated_name_is_listed_once_it_is_set() {
    let mut conf = Configuration::new();
    conf.set_long(REDUCES, 2);
    assert_eq!(conf.raw(OLD_REDUCES), Some("2"));
    assert_eq!(changes(&conf, &Configuration::new()), ["mapreduce.job.reduces=2"]);

    conf.set_long(OLD_REDUCES, 3);
    conf.set_long(REDUCES, 4);
    conf.unset(OLD_REDUCES);
    let both = ["mapred.reduce.tasks=4", "mapreduce.job.reduces=4"];
    assert_eq!(changes(&conf, &Configuration::new()), both);
    conf.unset(REDUCES);
    assert_eq!(changes(&conf, &Configuration::new()), ["mapreduce.job.reduces=gone"]);
}

#[test]
fn the_alternate_format_of_a_parse_error_names_the_key() {
    let mut conf = Configuration::new();
    conf.set(REDUCES, "abc");
    let error = conf.get_int(REDUCES, 1).unwrap_err();
    assert_eq!(error.to_string(), "java.lang.NumberFormatException: For input string: \"abc\"");
    for error in [
        error,
        conf.get_float(REDUCES, 1.0).unwrap_err(),
        conf.get_bytes(REDUCES, 1).unwrap_err(),
        conf.get_duration(REDUCES, 1, TimeUnit::Seconds).unwrap_err(),
    ] {
        assert!(format!("{error:#}").ends_with(" (in the value of mapreduce.job.reduces)"));
    }
}

#[test]
fn job_xml_reads_back() {
    let mut conf = Configuration::new();
    conf.set("<a&b>", " </value>]]>&amp;\"'\r\n\t\u{85}é😀${x} ");
    let read = Configuration::from_xml(&conf.to_xml()).unwrap();
    assert_eq!(read, conf);
    assert_eq!(read.warnings(), []);
    let error = Configuration::from_xml(site(&include("x.xml")).as_bytes()).unwrap_err();
    assert_eq!(error.to_string(), "job.xml: including x.xml is not supported");
}

#[test]
fn a_resource_does_not_override_a_programmatic_value() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, site(&(property("a", "file") + &property("b", "file")))).unwrap();
    let mut conf = Configuration::new();
    conf.set("a", "program");
    conf.freeze();
    conf.add_resource(&file).unwrap();
    assert_eq!(changes(&conf, &Configuration::new()), ["a=program", "b=file"]);
    assert_eq!(conf.source("a"), None);
    assert_eq!(conf.source("b").unwrap().line, Some(3));
}

#[test]
fn hdfs_site_loads_last() {
    let files = ["hdfs-site.xml", "yarn-site.xml"].map(|name| (name, site(&property("a", name))));
    assert_eq!(load(&files).unwrap().raw("a"), Some("hdfs-site.xml"));
}

#[test]
fn ineffective_content_produces_warnings() {
    let core = [
        &property("mapreduce.framework.name", "yarn"),
        "<proprety><name>a</name></proprety>\n",
        "<property name='b' value='1' final='TRUE'/>\n",
        "<property name='c' value='1' final='true'/>\n",
        &property("c", "2"),
        &property("b", ""),
        "<property><name>d</name><name>e</name><description>x</description></property>\n",
        "<property value='1'/><property name='f ' value='1'/>\n",
    ];
    let conf = load(&[("core-site.xml", site(&core.concat()))]).unwrap();
    let warnings: Vec<_> = conf.warnings().iter().map(ToString::to_string).collect();
    assert_eq!(
        warnings,
        [
            "core-site.xml:3: <proprety> is ignored; did you mean <property>?",
            "core-site.xml:3: a is ignored: it is in no <property>",
            "core-site.xml:4: \"TRUE\" does not make a key final; only \"true\" does",
            "core-site.xml:6: c is ignored: core-site.xml:5 made it final",
            "core-site.xml:7: b keeps its earlier value: this one is empty",
            "core-site.xml:8: d is ignored: its <property> also names e",
            "core-site.xml:9: a <property> without a <name> is ignored",
            "core-site.xml:9: the name \"f \" keeps the blanks around it",
            "core-site.xml:2: mapreduce.framework.name is reset by mapred-default.xml; \
             set it in mapred-site.xml instead",
        ]
    );
}

#[test]
fn errors_name_the_file_and_line() {
    let looped = [("core-site.xml", site(&include("a"))), ("a", site(&include("./core-site.xml")))];
    assert_eq!(
        load(&looped).unwrap_err(),
        "a:2: include loop: core-site.xml -> a -> core-site.xml"
    );
    assert!(
        get_load_error(site("\r\n\r<a>"))
            .starts_with("core-site.xml:4: malformed XML: expected 'a'")
    );
    assert!(
        get_load_error(site(&include("b")))
            .starts_with("core-site.xml:2: Fetch fail on include for 'b'")
    );
    let error = Configuration::from_dir("no/such/directory", Environment::default()).unwrap_err();
    assert!(error.to_string().starts_with("no/such/directory: cannot read it: "));
}

#[test]
fn nothing_is_fetched() {
    let url = "http://example.invalid/x";
    for (text, what) in [
        (site(&include(url)), "including the URL"),
        (format!("<!DOCTYPE a SYSTEM '{url}'><a/>"), "the external DTD"),
        (format!("<!DOCTYPE a [<!ENTITY e SYSTEM '{url}'>]><a>&e;</a>"), "the external entity &e;"),
    ] {
        let error = get_load_error(text);
        assert!(error.contains(what) && error.contains(url), "{error}");
    }
}

#[test]
fn files_past_a_limit_are_refused() {
    let with_entities = |dtd: String, body: String| format!("<!DOCTYPE a [{dtd}]><a>{body}</a>");
    let large = |bytes| format!("<!ENTITY e '{}'>", "x".repeat(bytes));
    for (text, limit) in [
        (" ".repeat((16 << 20) + 1), "16777216 bytes"),
        (with_entities(large(100_000), "&e;".repeat(1000)), "16777216 bytes"),
        (with_entities(large(1).repeat(1001), String::new()), "1000 entities"),
        ("<a>".repeat(50_000) + &"</a>".repeat(50_000), "1000 nested elements"),
        (format!("<a{}/>", " b='>'".repeat(1001)), "1000 attributes"),
        ((0..65).map(|n| format!("<a xmlns:p{n}='u'>")).collect(), "64 namespace prefixes"),
        (site(&"<xi:include href='x'><xi:fallback/></xi:include>".repeat(1001)), "1000 includes"),
    ] {
        let error = get_load_error(text);
        assert!(error.contains(&format!("more than the limit of {limit}")), "{error}");
    }
    let mut chain: Vec<_> =
        (0..40).map(|n| (n.to_string(), site(&include(&(n + 1).to_string())))).collect();
    chain[0].0 = "core-site.xml".into();
    assert_eq!(load(&chain).unwrap_err(), "32:2: more than the limit of 32 nested includes");
}

#[test]
fn a_repeated_key_and_a_misnamed_file_produce_warnings() {
    let twice = site(&[property("a", "1"), property("a", "1"), property("a", "2")].concat());
    let files = [("core-site.xml", twice), ("Yarn_site.xml", site("")), ("kms-site.xml", site(""))];
    assert_eq!(
        Vec::from_iter(load(&files).unwrap().warnings().iter().map(ToString::to_string)),
        [
            "core-site.xml:3: a is set again at core-site.xml:4, which wins",
            "Yarn_site.xml: Hadoop does not read it; did you mean yarn-site.xml?",
        ]
    );
}

#[test]
fn lint_reports_only_probable_mistakes() {
    let lint =
        |key, value| Vec::from_iter(Configuration::lint_settings([(key, value); 2].into_iter()));
    for (key, value, warning) in [
        ("fs.defaultfs", "hdfs://a", "did you mean fs.defaultFS?"),
        ("mapreduce.job.reduce", "2", "did you mean mapreduce.job.reduces?"),
        ("yarn.log.aggregation.enable", "true", "did you mean yarn.log-aggregation-enable?"),
        ("fs.defaultFS\u{200b}", "hdfs://a", "does not show"),
        ("yarn.acl.enable", "yes", "neither true nor false"),
        ("mapreduce.framework.name", "yarn\n", "keeps the blanks"),
    ] {
        assert!(matches!(&lint(key, value)[..], [(_, only)] if only.contains(warning)), "{key}");
    }
    for (key, value) in [
        ("fs.s3n.impl", "a"),
        ("mapred.reduce.tasks", "2"),
        ("yarn.resourcemanager.hostname.rm1", "a"),
        ("yarn.acl.enable", " TRUE\n"),
        ("yarn.acl.enable", "${secure}"),
        ("my.own.key", " a "),
    ] {
        assert_eq!(lint(key, value), []);
    }
}
