//! The runner's process: start, restart, and one request at a time.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::wire::{self, Hello};
use crate::hadoop::{Error, Result};
use crate::ports::async_trait;
use crate::units::SimDuration;
use crate::verify::KitError;
use crate::verify::call_log::{is_fatal, new_fatal_error, to_single_line};

/// The longest line that a runner may write.
const MAX_LINE_BYTES: u64 = 4 << 20;
/// How many of the last lines of its standard error explain a crash.
const STDERR_TAIL_LINES: usize = 10;
/// How long a process that has closed its output, or has had its input closed, gets to exit.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// A child's standard input, output and error.
pub(crate) type Pipes = (ChildStdin, ChildStdout, ChildStderr);

/// Starts a command with these variables added to its environment.
pub(crate) type Spawn =
    fn(&[OsString], &BTreeMap<String, String>) -> io::Result<(Box<dyn Process>, Pipes)>;

/// A child process, together with all that it starts.
#[async_trait]
pub(crate) trait Process: Send {
    /// Its exit status, or why it could not be started.
    async fn wait(&mut self) -> io::Result<u8>;

    /// Ends it, and waits until it is gone.
    async fn kill(&mut self);
}

/// How to start the runner.
pub(super) struct LaunchSpec {
    pub(super) spawn: Spawn,
    pub(super) command: Vec<OsString>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) verbose: bool,
    /// The timeout for the reply to `hello`.
    pub(super) start_timeout: Duration,
    pub(super) hello: Value,
}

/// A running program.
pub(super) struct RunningProcess {
    process: Box<dyn Process>,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    stderr_tail: Arc<parking_lot::Mutex<VecDeque<String>>>,
    stderr_reader: JoinHandle<()>,
}

async fn read_line(from: &mut BufReader<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    from.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await.map(|_| line)
}

impl RunningProcess {
    pub(super) fn start(launch: &LaunchSpec, command: &[OsString]) -> io::Result<Self> {
        let (process, (input, output, errors)) = (launch.spawn)(command, &launch.env)?;
        let stderr_tail = Arc::new(parking_lot::Mutex::new(VecDeque::new()));
        let (kept, verbose, mut errors) =
            (stderr_tail.clone(), launch.verbose, BufReader::new(errors));
        let stderr_reader = tokio::spawn(async move {
            while let Some(line) = read_line(&mut errors).await.ok().filter(|it| !it.is_empty()) {
                if verbose {
                    // There is nowhere to report that standard error is closed.
                    let mut stderr = tokio::io::stderr();
                    let _ = stderr.write_all(&line).await.and(stderr.flush().await);
                }
                let mut kept = kept.lock();
                kept.truncate(STDERR_TAIL_LINES - 1);
                kept.push_front(to_single_line(&String::from_utf8_lossy(&line)));
            }
        });
        Ok(Self { process, input, output: BufReader::new(output), stderr_tail, stderr_reader })
    }

    /// Its exit status, unless it has to be killed after `limit`, and the end of its standard error.
    pub(super) async fn finish(&mut self, limit: Duration) -> io::Result<(Option<u8>, String)> {
        let status = timeout(limit, self.process.wait()).await.ok().transpose()?;
        self.process.kill().await;
        if !self.stderr_reader.is_finished() {
            // After the timeout, the lines that were read so far are used.
            let _ = timeout(EXIT_TIMEOUT, &mut self.stderr_reader).await;
        }
        let lines = self.stderr_tail.lock();
        Ok((status, lines.iter().rev().map(|line| format!("\nstandard error: {line}")).collect()))
    }

    /// Builds the error for a program that has closed its input or output.
    async fn describe_exit(&mut self) -> Error {
        match self.finish(EXIT_TIMEOUT).await {
            Ok((Some(status), stderr_tail)) => {
                new_fatal_error(format!("the runner exited with status {status}{stderr_tail}"))
            }
            Ok((None, stderr_tail)) => {
                new_fatal_error(format!("the runner closed its input or output{stderr_tail}"))
            }
            Err(reason) => Error::new(NOT_STARTED, reason.to_string()),
        }
    }

    async fn exchange<T: DeserializeOwned>(
        &mut self,
        id: u64,
        method: &str,
        params: Value,
    ) -> Result<T> {
        let request = format!("{}\n", json!({ "id": id, "method": method, "params": params }));
        // If the program has stopped reading, the read below returns its reply or detects its exit.
        let _ = self.input.write_all(request.as_bytes()).await;
        let line = read_line(&mut self.output).await.unwrap_or_default();
        if line.is_empty() {
            return Err(self.describe_exit().await);
        }
        let to_protocol_error = |reason: &str, text: &[u8]| {
            let text = to_single_line(&String::from_utf8_lossy(text));
            new_fatal_error(format!(
                "the runner printed invalid output: {reason}\nstandard output: {text}"
            ))
        };
        if line.len() as u64 == MAX_LINE_BYTES {
            return Err(to_protocol_error("a line of 4 MiB or more", &line));
        }
        let reply =
            wire::parse_reply(&line, id).map_err(|reason| to_protocol_error(&reason, &line))?;
        match self.output.buffer() {
            [] => reply,
            more => Err(to_protocol_error("more than the one line of its reply", more)),
        }
    }
}

/// The class of the error for a program that the system could not start.
const NOT_STARTED: &str = "mrsim.RunnerNotStarted";

pub(super) struct Connection {
    launch: LaunchSpec,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    running: Option<RunningProcess>,
    /// The error that every further call returns. It is set during a call, in case that is
    /// cancelled.
    error: Option<Error>,
    /// The number of consecutive failed starts.
    failed_starts: u32,
    requests: u64,
}

impl State {
    async fn call<T: DeserializeOwned>(&mut self, method: &str, params: Value) -> Result<T> {
        let (Some(running), None) = (&mut self.running, &self.error) else {
            let not_running = || new_fatal_error("the runner is not running");
            return Err(self.error.clone().unwrap_or_else(not_running));
        };
        self.requests += 1;
        self.error = Some(new_fatal_error(format!("the runner has not answered {method}")));
        let result = running.exchange(self.requests, method, params).await;
        self.error = result.as_ref().err().filter(|error| is_fatal(error)).cloned();
        result
    }

    async fn start(&mut self, launch: &LaunchSpec) -> Result<Hello> {
        if let Some(running) = &mut self.running {
            running.process.kill().await;
        }
        let hello = async {
            let running = RunningProcess::start(launch, &launch.command);
            self.running =
                Some(running.map_err(|reason| Error::new(NOT_STARTED, reason.to_string()))?);
            self.error = None;
            let hang = || {
                new_fatal_error(format!("no answer within {}", SimDuration(launch.start_timeout)))
            };
            let hello =
                timeout(launch.start_timeout, self.call("hello", launch.hello.clone())).await;
            hello.unwrap_or_else(|_| Err(hang()))
        };
        let hello = hello.await;
        self.failed_starts = if hello.is_ok() { 0 } else { self.failed_starts + 1 };
        let to_fatal = |it: &Error| new_fatal_error(format!("at its start, {}", it.message()));
        self.error = hello.as_ref().err().map(to_fatal);
        hello
    }
}

impl Connection {
    pub(super) fn new(launch: LaunchSpec) -> Self {
        Self { launch, state: Mutex::default() }
    }

    /// Starts the program. A hang or crash is not an error here; it fails every check.
    pub(super) async fn handshake(&self) -> Result<Hello, KitError> {
        let program = || self.launch.command[0].to_string_lossy().into();
        let mut state = self.state.lock().await;
        match state.start(&self.launch).await {
            Ok(hello) if hello.protocol != wire::VERSION => Err(KitError(format!(
                "the runner speaks version {} of the protocol, and mrsim speaks version {}",
                hello.protocol,
                wire::VERSION
            ))),
            Ok(hello) if hello.framework.is_empty() && self.launch.hello["framework"].is_null() => {
                Err(KitError::new("the runner names no framework in its hello; give --framework"))
            }
            Ok(hello) if hello.name.is_empty() => Ok(Hello { name: program(), ..hello }),
            Ok(hello) => Ok(hello),
            Err(error) if is_fatal(&error) => {
                // Without the first `hello`, the framework name is unknown, so a restart would be
                // useless.
                state.failed_starts = u32::MAX;
                Ok(Hello { name: program(), framework: "unknown".into(), ..Hello::default() })
            }
            Err(error) if error.is(NOT_STARTED) => Err(KitError::new(error.message())),
            Err(error) => Err(KitError(format!(
                "the runner refuses to start: {}",
                to_single_line(error.message())
            ))),
        }
    }

    /// Restarts the program after a fatal error, unless two consecutive starts have failed.
    pub(super) async fn restart_if_failed(&self) {
        let mut state = self.state.lock().await;
        if state.error.is_some() && state.failed_starts < 2 {
            // The next call reports a failure.
            let _ = state.start(&self.launch).await;
        }
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T> {
        self.state.lock().await.call(method, params).await
    }

    /// Closes the program's input so that it exits, and kills it if it does not.
    pub(super) async fn close(&self) {
        let mut state = self.state.lock().await;
        let limit = if state.error.is_some() { Duration::ZERO } else { EXIT_TIMEOUT };
        if let Some(RunningProcess { mut process, input, .. }) = state.running.take() {
            drop(input);
            // Grading is complete, so the exit status does not matter.
            let _ = timeout(limit, process.wait()).await;
            process.kill().await;
        }
    }
}
