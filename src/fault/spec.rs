//! The file form of a fault, and its builder.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::hadoop::Text;
use crate::trace::{Actor, Call, FaultKind};
use crate::units::{Offset, SimDuration};

/// The actor whose calls a fault matches.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum ActorFilter {
    /// The program that submits and monitors.
    #[default]
    Client,
    /// The application master, and the node that fetches its files.
    Master,
    /// Map and reduce tasks.
    Task,
}

impl ActorFilter {
    /// The value that matches `actor`.
    pub fn of(actor: Actor) -> Option<Self> {
        match actor {
            Actor::Client(_) => Some(Self::Client),
            Actor::Master(_) => Some(Self::Master),
            Actor::Task(_) => Some(Self::Task),
            Actor::Cluster => None,
        }
    }
}

/// Whether a fault fires before or after its call takes effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum When {
    /// Before the effect.
    #[default]
    Before,
    /// After the effect, and before the caller gets the reply.
    After,
}

/// A fault as the `[[faults]]` table of a scenario defines it.
///
/// ```
/// use mrsim::{Call, Fault};
///
/// let fault = Fault::on(Call::FsCreate).path("**/job.xml").nth(1).error();
/// assert_eq!(fault.to_string(), "error on fs.create **/job.xml #1");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields, remote = "Self", expecting = "a table that describes a fault")]
#[non_exhaustive]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(!remote))]
pub struct Fault {
    /// The call that triggers it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on: Option<Call>,
    /// The time that triggers it, from the start of the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<SimDuration>,
    /// Only calls whose path matches this glob.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<Text>,
    /// Only calls by this actor.
    #[serde(default, skip_serializing_if = "crate::serde_support::is_default")]
    pub by: ActorFilter,
    /// Only the job of this name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<Text>,
    /// Only this matching call, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nth: Option<u32>,
    /// This matching call and all later ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<u32>,
    /// What it does.
    #[serde(rename = "do")]
    pub kind: FaultKind,
    /// Whether a delay, a crash or a fault on the cluster comes before or after the call's effect.
    #[serde(default, skip_serializing_if = "crate::serde_support::is_default")]
    pub when: When,
    /// The Java class of an `error`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<Text>,
    /// The text of an `error` or a `task-fail`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<Text>,
    /// How long a delay or an outage lasts.
    #[serde(default, rename = "for", skip_serializing_if = "Option::is_none")]
    pub lasts: Option<SimDuration>,
    /// The machine of a `node-loss` or a `clock-jump`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<Text>,
    /// How far a `clock-jump` goes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<Offset>,
}

crate::serde_support::checked_serde!(Fault);

/// A fault builder that has its trigger and still needs its kind.
#[derive(Clone, Debug)]
#[must_use]
pub struct Trigger(Fault);

impl Fault {
    /// How long a `delay` lasts unless `for` says.
    pub const DEFAULT_DELAY: SimDuration = SimDuration::secs(10);

    /// Starts a fault that every `call` by a client triggers.
    pub fn on(call: Call) -> Trigger {
        Trigger(Self { on: Some(call), ..Self::new_untriggered() })
    }

    /// Starts a fault that fires at `time` from the start of the run.
    pub fn at(time: Duration) -> Trigger {
        Trigger(Self { at: Some(time.into()), ..Self::new_untriggered() })
    }

    fn new_untriggered() -> Self {
        Self {
            on: None,
            at: None,
            path: None,
            by: ActorFilter::Client,
            job: None,
            nth: None,
            from: None,
            kind: FaultKind::Error,
            when: When::Before,
            class: None,
            message: None,
            lasts: None,
            node: None,
            offset: None,
        }
    }

    /// Sets the Java class of an `error`.
    #[must_use]
    pub fn class(self, class: impl Into<Text>) -> Self {
        Self { class: Some(class.into()), ..self }
    }

    /// Sets the text of an `error` or a `task-fail`.
    #[must_use]
    pub fn message(self, message: impl Into<Text>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// Sets how long an outage lasts.
    #[must_use]
    pub fn lasting(self, duration: Duration) -> Self {
        Self { lasts: Some(duration.into()), ..self }
    }

    /// Names the machine of a `node-loss` or a `clock-jump`.
    #[must_use]
    pub fn node(self, node: impl Into<Text>) -> Self {
        Self { node: Some(node.into()), ..self }
    }

    /// Lets the call take effect first.
    #[must_use]
    pub fn after_effect(self) -> Self {
        Self { when: When::After, ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn write_option(
            f: &mut fmt::Formatter<'_>,
            prefix: &str,
            value: Option<impl fmt::Display>,
        ) -> fmt::Result {
            value.map_or(Ok(()), |value| write!(f, " {prefix}{value}"))
        }
        self.kind.fmt(f)?;
        write_option(f, "of ", self.node.as_ref())?;
        write_option(f, "by ", self.offset)?;
        write_option(f, "for ", self.lasts)?;
        write_option(f, "at ", self.at)?;
        write_option(f, if self.when == When::After { "after " } else { "on " }, self.on)?;
        write_option(f, "", self.path.as_ref())?;
        write_option(f, "#", self.nth)?;
        write_option(f, "from #", self.from)?;
        write_option(f, "by the ", Some(self.by).filter(|by| *by != ActorFilter::Client))?;
        write_option(f, "of job ", self.job.as_ref())
    }
}

impl Trigger {
    /// Only calls whose path matches `glob`: `**` crosses `/`, `*` and `?` do not.
    pub fn path(self, glob: impl Into<Text>) -> Self {
        Self(Fault { path: Some(glob.into()), ..self.0 })
    }

    /// Only this matching call, counted from 1.
    pub fn nth(self, nth: u32) -> Self {
        Self(Fault { nth: Some(nth), ..self.0 })
    }

    /// This matching call and all later ones.
    pub fn from(self, first: u32) -> Self {
        Self(Fault { from: Some(first), ..self.0 })
    }

    /// Only calls by this actor.
    pub fn by(self, by: ActorFilter) -> Self {
        Self(Fault { by, ..self.0 })
    }

    /// Only the job of this name.
    pub fn job(self, name: impl Into<Text>) -> Self {
        Self(Fault { job: Some(name.into()), ..self.0 })
    }

    /// Builds a fault of `kind` with default options.
    pub fn does(self, kind: FaultKind) -> Fault {
        Fault { kind, ..self.0 }
    }

    /// The call has no effect and throws.
    pub fn error(self) -> Fault {
        self.does(FaultKind::Error)
    }

    /// The call takes effect, but the caller sees a failure.
    pub fn lose_reply(self) -> Fault {
        self.does(FaultKind::LoseReply)
    }

    /// The call is delayed by `duration`.
    pub fn delay(self, duration: Duration) -> Fault {
        self.does(FaultKind::Delay).lasting(duration)
    }
}
