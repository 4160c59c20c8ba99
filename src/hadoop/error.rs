//! Errors that carry Hadoop's exception class and text.

use std::fmt;
use std::sync::Arc;

use super::Text;

/// The result of anything that can throw in Hadoop.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What Java would have thrown: a class, a message, a cause and suppressed errors.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Arc<Parts>);

#[derive(Clone, Default, PartialEq, Eq)]
struct Parts {
    class: Text,
    message: String,
    cause: Option<Error>,
    suppressed: Vec<Error>,
    remote: bool,
    is_definite: bool,
    /// The configuration key whose value could not be parsed. Hadoop's message omits it.
    conf_key: Option<Text>,
    reason: Option<Reason>,
}

/// Why a server failed a call, where the Java class does not tell. Codecs match on it, never on the
/// message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// The ResourceManager is down.
    Stopped,
    /// The ResourceManager is on standby, and `active` is the index of the active one.
    Standby { active: Option<usize> },
    /// The application's state does not allow a move to another queue.
    NotMovable,
    /// The job has no such task.
    UnknownTask,
    /// The task has no such attempt.
    UnknownTaskAttempt,
    /// mrsim lacks a feature or has reached a limit; real Hadoop would not have failed.
    Unsimulated,
}

impl Error {
    /// An error of the given Java class; see [`class`].
    pub fn new(class: impl Into<Text>, message: impl Into<String>) -> Self {
        let (class, message) = (class.into(), message.into());
        Self(Arc::new(Parts { class, message, ..Parts::default() }))
    }

    /// A `java.io.IOException`.
    pub fn io(message: impl Into<String>) -> Self {
        Self::new(class::IO, message)
    }

    /// A `java.lang.IllegalArgumentException`.
    pub fn illegal_argument(message: impl Into<String>) -> Self {
        Self::new(class::ILLEGAL_ARGUMENT, message)
    }

    /// A refusal to go past one of mrsim's own limits. Hadoop would not have thrown it.
    pub(crate) fn over_limit(message: impl Into<String>) -> Self {
        Self::new(class::OVER_LIMIT, message).mark_unsimulated()
    }

    /// A refusal of `feature`, which Hadoop has and mrsim lacks.
    pub(crate) fn not_simulated(feature: impl fmt::Display) -> Self {
        Self::new(class::UNSUPPORTED, format!("mrsim does not simulate {feature}"))
            .mark_unsimulated()
    }

    /// Marks an error that real Hadoop would not have thrown. A run that meets one has no verdict.
    pub(crate) fn mark_unsimulated(self) -> Self {
        self.with_reason(Reason::Unsimulated)
    }

    /// The first error in the [chain](Self::chain) that has that mark.
    pub(crate) fn find_unsimulated(&self) -> Option<&Error> {
        self.chain().find(|error| error.reason() == Some(Reason::Unsimulated))
    }

    /// Wraps `cause` as Java's `new Exception(cause)` does: its class and text become the message.
    pub(crate) fn wrapping(class: impl Into<Text>, cause: Error) -> Self {
        Self::new(class, cause.to_string()).caused_by(cause)
    }

    /// Sets the cause.
    #[must_use]
    pub fn caused_by(mut self, cause: Error) -> Self {
        Arc::make_mut(&mut self.0).cause = Some(cause);
        self
    }

    /// Adds an error that happened beside this one.
    #[must_use]
    pub fn suppressing(mut self, other: Error) -> Self {
        Arc::make_mut(&mut self.0).suppressed.push(other);
        self
    }

    /// Marks a server's error that Hadoop's client leaves wrapped in a `RemoteException`.
    /// [`class`](Self::class) stays the server's.
    #[must_use]
    pub fn remote(mut self) -> Self {
        Arc::make_mut(&mut self.0).remote = true;
        self
    }

    /// Makes it [definite](Self::is_definite) whatever its class, as an HTTP status can.
    #[must_use]
    pub fn definite(mut self) -> Self {
        Arc::make_mut(&mut self.0).is_definite = true;
        self
    }

    #[must_use]
    pub(crate) fn with_reason(mut self, reason: Reason) -> Self {
        Arc::make_mut(&mut self.0).reason = Some(reason);
        self
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        self.0.reason
    }

    /// Records that the value of configuration key `key` caused this error.
    pub(crate) fn with_conf_key(mut self, key: &str) -> Self {
        Arc::make_mut(&mut self.0).conf_key = Some(key.into());
        self
    }

    /// Whether Java would have thrown it inside a `RemoteException`.
    pub fn is_remote(&self) -> bool {
        self.0.remote
    }

    /// The full name of the Java class.
    pub fn class(&self) -> &str {
        &self.0.class
    }

    /// The message; empty where Java's would be null.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The error that led to this one.
    pub fn cause(&self) -> Option<&Error> {
        self.0.cause.as_ref()
    }

    /// The errors that happened beside this one.
    pub fn suppressed(&self) -> &[Error] {
        &self.0.suppressed
    }

    /// Whether the class is exactly `class`.
    pub fn is(&self, class: &str) -> bool {
        self.class() == class
    }

    /// Whether Java's `catch (IOException e)` would catch it. Unknown classes count as I/O errors.
    pub fn is_io(&self) -> bool {
        self.is_remote() || class::flags(self.class()).is_none_or(|flags| flags.io)
    }

    /// Whether the call certainly had no effect and a retry would fail in the same way.
    ///
    /// Any other error is indefinite: the call may have taken effect, and a retry may succeed.
    pub fn is_definite(&self) -> bool {
        self.0.is_definite
            || class::flags(self.class()).is_some_and(|flags| flags.definite)
            || self.cause().is_some_and(Error::is_definite)
    }

    /// This error, then its causes and suppressed errors, depth first.
    pub fn chain(&self) -> impl Iterator<Item = &Error> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let next = stack.pop()?;
            stack.extend(next.suppressed().iter().rev().chain(next.cause()));
            Some(next)
        })
    }

    /// Whether `text` appears in any message of the [chain](Self::chain).
    pub fn mentions(&self, text: &str) -> bool {
        self.chain().any(|error| error.message().contains(text))
    }
}

/// `class: message`, as Java's `toString` gives it. `{:#}` adds causes, suppressed errors and the
/// configuration key of a malformed value.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_remote() {
            true => write!(f, "org.apache.hadoop.ipc.RemoteException({})", self.class())?,
            false => f.write_str(self.class())?,
        }
        if !self.message().is_empty() {
            write!(f, ": {}", self.message())?;
        }
        if f.alternate() {
            if let Some(key) = &self.0.conf_key {
                write!(f, " (in the value of {key})")?;
            }
            for other in self.suppressed() {
                write!(f, "\nSuppressed: {other:#}")?;
            }
            if let Some(cause) = self.cause() {
                write!(f, "\nCaused by: {cause:#}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause().map(|cause| cause as _)
    }
}

/// The Java exception classes that mrsim raises.
pub mod class {
    pub(super) struct ExceptionFlags {
        pub(super) io: bool,
        pub(super) definite: bool,
    }

    macro_rules! classes {
        ($($name:ident = $class:literal, io: $io:literal, definite: $definite:literal;)*) => {
            $(#[doc = concat!("`", $class, "`")] pub const $name: &str = $class;)*

            /// Every class above.
            pub const ALL: &[&str] = &[$($class),*];

            pub(super) fn flags(class: &str) -> Option<ExceptionFlags> {
                match class {
                    $($class => Some(ExceptionFlags { io: $io, definite: $definite }),)*
                    _ => None,
                }
            }
        };
    }

    classes! {
        IO = "java.io.IOException", io: true, definite: false;
        EOF = "java.io.EOFException", io: true, definite: false;
        CONNECT = "java.net.ConnectException", io: true, definite: false;
        SOCKET_TIMEOUT = "java.net.SocketTimeoutException", io: true, definite: false;
        RETRIABLE = "org.apache.hadoop.ipc.RetriableException", io: true, definite: false;
        STANDBY = "org.apache.hadoop.ipc.StandbyException", io: true, definite: false;
        SAFE_MODE = "org.apache.hadoop.hdfs.server.namenode.SafeModeException", io: true, definite: false;
        NOT_REPLICATED_YET = "org.apache.hadoop.hdfs.server.namenode.NotReplicatedYetException", io: true, definite: false;
        OUTCOME_UNKNOWN = "mrsim.OutcomeUnknownException", io: true, definite: false;

        FILE_NOT_FOUND = "java.io.FileNotFoundException", io: true, definite: true;
        FILE_ALREADY_EXISTS = "org.apache.hadoop.fs.FileAlreadyExistsException", io: true, definite: true;
        PARENT_NOT_DIRECTORY = "org.apache.hadoop.fs.ParentNotDirectoryException", io: true, definite: true;
        ACCESS_CONTROL = "org.apache.hadoop.security.AccessControlException", io: true, definite: true;
        INVALID_TOKEN = "org.apache.hadoop.security.token.SecretManager$InvalidToken", io: true, definite: true;

        PATH_NOT_EMPTY = "org.apache.hadoop.fs.PathIsNotEmptyDirectoryException", io: true, definite: true;
        PATH_NOT_DIRECTORY = "org.apache.hadoop.fs.PathIsNotDirectoryException", io: true, definite: true;
        INVALID_PATH = "org.apache.hadoop.fs.InvalidPathException", io: false, definite: true;
        HADOOP_ILLEGAL_ARGUMENT = "org.apache.hadoop.HadoopIllegalArgumentException", io: false, definite: true;
        NAME_QUOTA = "org.apache.hadoop.hdfs.protocol.NSQuotaExceededException", io: true, definite: true;
        SPACE_QUOTA = "org.apache.hadoop.hdfs.protocol.DSQuotaExceededException", io: true, definite: true;
        COMPONENT_TOO_LONG = "org.apache.hadoop.hdfs.protocol.FSLimitException$PathComponentTooLongException", io: true, definite: true;
        TOO_MANY_ITEMS = "org.apache.hadoop.hdfs.protocol.FSLimitException$MaxDirectoryItemsExceededException", io: true, definite: true;
        ALREADY_BEING_CREATED = "org.apache.hadoop.hdfs.protocol.AlreadyBeingCreatedException", io: true, definite: true;
        RECOVERY_IN_PROGRESS = "org.apache.hadoop.hdfs.protocol.RecoveryInProgressException", io: true, definite: false;
        LEASE_EXPIRED = "org.apache.hadoop.hdfs.server.namenode.LeaseExpiredException", io: true, definite: true;
        ACL = "org.apache.hadoop.hdfs.protocol.AclException", io: true, definite: true;
        REPLICA_NOT_FOUND = "org.apache.hadoop.hdfs.server.datanode.ReplicaNotFoundException", io: true, definite: true;

        AUTHORIZATION = "org.apache.hadoop.security.authorize.AuthorizationException", io: true, definite: true;
        UNSUPPORTED_FILE_SYSTEM = "org.apache.hadoop.fs.UnsupportedFileSystemException", io: true, definite: true;
        OUTPUT_EXISTS = "org.apache.hadoop.mapred.FileAlreadyExistsException", io: true, definite: true;
        INVALID_INPUT = "org.apache.hadoop.mapreduce.lib.input.InvalidInputException", io: true, definite: true;
        OLD_API_INVALID_INPUT = "org.apache.hadoop.mapred.InvalidInputException", io: true, definite: true;
        INVALID_JOB_CONF = "org.apache.hadoop.mapred.InvalidJobConfException", io: true, definite: true;

        IPC = "org.apache.hadoop.ipc.IpcException", io: true, definite: true;
        FATAL_RPC = "org.apache.hadoop.ipc.Server$FatalRpcServerException", io: true, definite: true;
        VERSION_MISMATCH = "org.apache.hadoop.ipc.RPC$VersionMismatch", io: true, definite: true;
        NO_SUCH_METHOD = "org.apache.hadoop.ipc.RpcNoSuchMethodException", io: true, definite: true;
        NO_SUCH_PROTOCOL = "org.apache.hadoop.ipc.RpcNoSuchProtocolException", io: true, definite: true;
        INVALID_PROTOBUF = "org.apache.hadoop.thirdparty.protobuf.InvalidProtocolBufferException", io: true, definite: true;

        YARN = "org.apache.hadoop.yarn.exceptions.YarnException", io: false, definite: false;
        YARN_RUNTIME = "org.apache.hadoop.yarn.exceptions.YarnRuntimeException", io: false, definite: false;
        APPLICATION_NOT_FOUND = "org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException", io: false, definite: true;
        ATTEMPT_NOT_FOUND = "org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException", io: false, definite: true;
        CONTAINER_NOT_FOUND = "org.apache.hadoop.yarn.exceptions.ContainerNotFoundException", io: false, definite: true;
        FEATURE_NOT_ENABLED = "org.apache.hadoop.yarn.exceptions.YARNFeatureNotEnabledException", io: false, definite: true;
        INVALID_RESOURCE_REQUEST = "org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException", io: false, definite: true;

        RUNTIME = "java.lang.RuntimeException", io: false, definite: false;
        LIMIT_EXCEEDED = "org.apache.hadoop.mapreduce.counters.LimitExceededException", io: false, definite: true;
        ILLEGAL_ARGUMENT = "java.lang.IllegalArgumentException", io: false, definite: true;
        ILLEGAL_STATE = "java.lang.IllegalStateException", io: false, definite: true;
        URI_SYNTAX = "java.net.URISyntaxException", io: false, definite: true;
        NUMBER_FORMAT = "java.lang.NumberFormatException", io: false, definite: true;
        STRING_INDEX = "java.lang.StringIndexOutOfBoundsException", io: false, definite: true;
        SECURITY = "java.lang.SecurityException", io: false, definite: true;
        OVER_LIMIT = "mrsim.OverLimitException", io: false, definite: true;
        UNSUPPORTED = "java.lang.UnsupportedOperationException", io: false, definite: true;
    }
}
