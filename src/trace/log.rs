//! Hadoop's log lines, rendered only when read.

use std::fmt;
use std::sync::Arc;

/// The severity of a log line.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::IntoStaticStr,
)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Level {
    /// Hidden unless asked for.
    Debug,
    /// Ordinary progress.
    Info,
    /// Something the user should look at.
    Warn,
    /// Something failed.
    Error,
    /// Text that Hadoop prints straight to standard error.
    Stderr,
}

type Render = dyn Fn(&mut fmt::Formatter<'_>) -> fmt::Result + Send + Sync;

/// One message of the client's log. Its `Display` is the message.
#[derive(Clone)]
pub struct LogLine {
    /// Its severity.
    pub level: Level,
    /// The last two parts of the Java logger's name, such as `mapreduce.Job`.
    pub logger: &'static str,
    message: Message,
}

#[derive(Clone)]
enum Message {
    Fixed(&'static str),
    Lazy(Arc<Render>),
}

impl LogLine {
    /// A line whose text never varies.
    pub fn fixed(level: Level, logger: &'static str, message: &'static str) -> Self {
        Self { level, logger, message: Message::Fixed(message) }
    }

    /// A line that `render` writes when it is read. [`log!`](crate::log) is the short form.
    pub fn lazy(
        level: Level,
        logger: &'static str,
        render: impl Fn(&mut fmt::Formatter<'_>) -> fmt::Result + Send + Sync + 'static,
    ) -> Self {
        Self { level, logger, message: Message::Lazy(Arc::new(render)) }
    }
}

impl fmt::Display for LogLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.message {
            Message::Fixed(text) => f.write_str(text),
            Message::Lazy(render) => render(f),
        }
    }
}

impl fmt::Debug for LogLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {self}", self.level, self.logger)
    }
}

/// Logs a line through a [`Session`](crate::ports::Session). The line captures the values, and
/// formats them only when it is read.
///
/// ```
/// # fn example(session: &mrsim::ports::Session, count: usize) {
/// mrsim::log!(session, Info, "my.Launcher", "{count} jobs to go");
/// # }
/// ```
#[macro_export]
macro_rules! log {
    ($session:expr, $level:ident, $logger:expr, $($format:tt)+) => {
        $session.events.log($crate::trace::LogLine::lazy(
            $crate::trace::Level::$level,
            $logger,
            move |f| write!(f, $($format)+),
        ))
    };
}
