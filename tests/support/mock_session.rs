//! A minimal session made of the ports' mocks.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use mrsim::client::{Client, DraftJob};
use mrsim::hadoop::{Configuration, FileStatus, Mode, Path, Stream, Timestamp, User};
use mrsim::ports::{Events, FileSystem, MockConnector, MockFileSystem, Session, TokioClock};
use mrsim::trace::{ClientEvent, LogLine};

/// Records every event.
#[derive(Default)]
pub(crate) struct EventLog(pub(crate) Mutex<Vec<ClientEvent>>);

impl Events for EventLog {
    fn emit(&self, event: ClientEvent) {
        self.0.lock().unwrap().push(event);
    }
}

impl EventLog {
    pub(crate) fn lines(&self) -> Vec<LogLine> {
        let line = |event: &ClientEvent| match event {
            ClientEvent::Log(line) => Some(line.clone()),
            _ => None,
        };
        self.0.lock().unwrap().iter().filter_map(line).collect()
    }
}

/// A filesystem that starts with the empty directory `/in`, and allows everything.
fn file_system() -> MockFileSystem {
    let root = Path::parse("hdfs://sim:8020/").unwrap();
    let is_dir = Arc::new(Mutex::new(BTreeMap::from([("/in".to_owned(), true)])));
    let mut fs = MockFileSystem::new();
    fs.expect_root().return_const(root.clone());
    fs.expect_working_dir().return_const(root.clone());
    fs.expect_issues_tokens().return_const(false);
    let known = is_dir.clone();
    fs.expect_status().returning(move |path| {
        Ok(known.lock().unwrap().get(path.path()).map(|&is_dir| FileStatus {
            path: path.qualified(&root, &root),
            is_dir,
            size: if is_dir { 0 } else { 42 },
            block_size: 0,
            replication: 0,
            mode: Mode(0o700),
            owner: "alice".into(),
            group: "users".into(),
            mtime: Timestamp::START,
            hosts: None,
        }))
    });
    let known = is_dir.clone();
    fs.expect_mkdirs().returning(move |path, _| {
        known.lock().unwrap().insert(path.path().to_owned(), true);
        Ok(())
    });
    fs.expect_create().returning(move |path, _| {
        is_dir.lock().unwrap().insert(path.path().to_owned(), false);
        Ok(Stream { path: path.clone(), file_id: 0 })
    });
    fs.expect_list().returning(|_, _| Ok(Vec::new()));
    fs.expect_close().returning(|_, _| Ok(()));
    fs.expect_delete().returning(|_, _| Ok(true));
    fs.expect_set_permission().returning(|_, _| Ok(()));
    fs.expect_set_replication().returning(|_, _| Ok(true));
    fs
}

/// Alice's session on tokio's clock. `connector` gains a filesystem.
pub(crate) fn session(mut connector: MockConnector) -> (Session, Arc<EventLog>) {
    let fs: Arc<dyn FileSystem> = Arc::new(file_system());
    connector.expect_file_system().returning(move |_, _, _| Ok(fs.clone()));
    connector.expect_random_bytes().returning(|bytes| bytes.fill(7));
    let event_log = Arc::new(EventLog::default());
    let clock = Arc::new(TokioClock::starting_at(Timestamp::START));
    (Session::new(User::new("alice"), clock, event_log.clone(), Arc::new(connector)), event_log)
}

/// A job that reads `/in` and would write `/out`.
pub(crate) fn job(client: &Client, name: &str, conf: Configuration) -> DraftJob {
    let mut job = client.job(conf);
    job.set_name(name);
    job.add_input(&Path::parse("/in").unwrap()).unwrap();
    job.set_output(&Path::parse("/out").unwrap()).unwrap();
    job
}
