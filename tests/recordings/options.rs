//! Command lines through `ToolRunner`.

use std::collections::BTreeMap;
use std::sync::Arc;

use mrsim::client::{Tool, ToolRunner};
use mrsim::hadoop::{
    Configuration, Content, Credentials, Error, FileStatus, Mode, Path, Result, Secret, Timestamp,
    TokenFormat, User,
};
use mrsim::ports::{MockClock, MockConnector, MockEvents, MockFileSystem, Session, async_trait};
use mrsim::trace::{ClientEvent, Level, LogLine};
use parking_lot::Mutex;
use serde_json::{Value, from_value, json};

use crate::{check_all, read_json, same};

/// File contents by absolute path; `None` for a directory.
type Files = BTreeMap<String, Option<Vec<u8>>>;

/// A tool that records its user, configuration and arguments.
struct RecordingTool(Option<(User, Configuration, Vec<String>)>);

#[async_trait]
impl Tool for RecordingTool {
    async fn run(
        &mut self,
        session: &Session,
        conf: Configuration,
        args: Vec<String>,
    ) -> Result<i32> {
        self.0 = Some((session.user.clone(), conf, args));
        Ok(3)
    }
}

#[test]
fn options_apply_as_in_hadoop() {
    check_all("options", |file| check(&read_json(file)));
}

#[test]
fn the_tools_user_holds_what_the_token_file_held() {
    let mut stored = Credentials::default();
    stored.add_secret_key("shared", Secret::supplied(b"new"));
    let mut user = User::new("alice");
    user.credentials.add_secret_key("shared", Secret::supplied(b"old"));
    user.credentials.add_secret_key("own", Secret::supplied(b"kept"));
    let files = [("tokens".into(), stored.encode(TokenFormat::Writable))];

    let (status, tool, _) = run(user, files, &["-tokenCacheFile".into(), "tokens".into()]);

    let (user, ..) = tool.0.unwrap();
    assert_eq!(status, Ok(3));
    assert_eq!(user.credentials.secret_key("shared").unwrap().expose(), b"new");
    assert_eq!(user.credentials.secret_key("own").unwrap().expose(), b"kept");
}

fn check(case: &Value) -> Result<(), String> {
    let files: BTreeMap<String, String> = from_value(case["files"].clone()).unwrap();
    let files = files.into_iter().map(|(name, text)| (name, text.into_bytes()));
    let args: Vec<String> = from_value(case["args"].clone()).unwrap();
    let (status, RecordingTool(seen), log) = run(User::new("alice"), files, &args);

    let expected = &case["expected"];
    let error = status.err();
    match expected["error"].as_str() {
        // The wording of an XML error is the parser's own.
        Some(recorded) if recorded.contains(".wstx.") => {
            let class = error.as_ref().map(Error::class);
            same("error", &json!(recorded.split(':').next()), &json!(class))?;
        }
        _ => same("error", &expected["error"], &json!(error.map(|error| error.to_string())))?,
    }
    let changes = seen.as_ref().map(|(_, conf, _)| conf.changes_since(&Configuration::new()));
    same("conf", &expected["conf"], &json!(changes.unwrap_or_default()))?;
    same("remaining", &expected["remaining"], &json!(seen.map(|(_, _, args)| args)))?;
    let usage_printed = log.iter().any(|line| line.level == Level::Stderr);
    same("usage_printed", &expected["usage_printed"], &json!(usage_printed))?;
    let warnings = log.iter().filter(|line| line.level == Level::Warn);
    let as_json = |line: &LogLine| json!({ "level": "WARN", "logger": line.logger, "message": line.to_string() });
    same("log", &expected["log"], &warnings.map(as_json).collect())
}

fn run(
    user: User,
    files_in_cwd: impl IntoIterator<Item = (String, Vec<u8>)>,
    args: &[String],
) -> (Result<i32>, RecordingTool, Vec<LogLine>) {
    let mut files = Files::from([("/".into(), None), ("/cwd".into(), None)]);
    for (name, bytes) in files_in_cwd {
        files.extend(
            name.match_indices('/').map(|(end, _)| (format!("/cwd/{}", &name[..end]), None)),
        );
        files.insert(format!("/cwd/{name}"), Some(bytes));
    }
    let disk = Arc::new(local_disk(Arc::new(files)));
    let mut connector = MockConnector::new();
    connector.expect_file_system().returning(move |_, _, _| Ok(disk.clone()));
    let log = Arc::new(Mutex::new(Vec::new()));
    let (mut events, lines) = (MockEvents::new(), log.clone());
    events.expect_emit().returning(move |event| {
        if let ClientEvent::Log(line) = event {
            lines.lock().push(line);
        }
    });
    let session =
        Session::new(user, Arc::new(MockClock::new()), Arc::new(events), Arc::new(connector));

    let mut tool = RecordingTool(None);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let status =
        runtime.block_on(ToolRunner::new(&session, Configuration::new()).run(&mut tool, args));
    (status, tool, log.lock().clone())
}

fn local_disk(files: Arc<Files>) -> MockFileSystem {
    let cwd = || Path::parse("file:/cwd").unwrap();
    let absolute = move |path: &Path| Path::parse(cwd().join(path).path()).unwrap().to_string();
    let mut disk = MockFileSystem::new();
    disk.expect_root().return_const(Path::parse("file:/").unwrap());
    disk.expect_working_dir().return_const(cwd());
    let all = files.clone();
    disk.expect_status().returning(move |path| Ok(all.get_key_value(&absolute(path)).map(status)));
    let all = files.clone();
    disk.expect_list().returning(move |path, _| {
        let is_child = |name: &str| name.rsplit_once('/').unwrap().0 == absolute(path);
        Ok(all.iter().filter(|(name, _)| is_child(name)).map(status).collect())
    });
    disk.expect_open().returning(move |path| {
        let bytes = files[&absolute(path)].clone().ok_or_else(|| Error::io("Is a directory"))?;
        Ok(Content::Bytes(bytes.into()))
    });
    disk
}

fn status((name, bytes): (&String, &Option<Vec<u8>>)) -> FileStatus {
    FileStatus {
        path: Path::parse(&format!("file:{name}")).unwrap(),
        is_dir: bytes.is_none(),
        size: bytes.as_ref().map_or(0, |bytes| bytes.len() as u64),
        block_size: 0,
        replication: 1,
        mode: Mode(0o755),
        owner: "alice".into(),
        group: "alice".into(),
        mtime: Timestamp::default(),
        hosts: None,
    }
}
