//! The configuration type, with its untyped reads and writes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use super::layer::{Entry, Layer};
use super::tables::{DEFAULT_FILES, DEFAULTS, RENAMES};
use super::{ConfWarning, Environment, Key, SourceLocation};
use crate::hadoop::{Result, Text};

/// Properties as a Hadoop 3.5.0 client sees them.
///
/// A clone copies only what was set since the last [`freeze`](Self::freeze).
///
/// ```
/// use mrsim::hadoop::Configuration;
///
/// let mut conf = Configuration::new();
/// conf.set_system_property("user.name", "alice");
/// conf.set("mapred.reduce.tasks", "0x10");
/// assert_eq!(conf.get_int("mapreduce.job.reduces", 1)?, 16);
/// assert_eq!(conf.get_or("hadoop.tmp.dir", "")?, "/tmp/hadoop-alice");
/// # Ok::<(), mrsim::hadoop::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Configuration {
    pub(super) own: Layer,
    pub(super) frozen: Option<Arc<Layer>>,
    pub(super) context: Option<Arc<Context>>,
}

/// The state that rarely changes after the site files are loaded.
#[derive(Clone, Default)]
pub(super) struct Context {
    pub(super) environment: Environment,
    /// The final keys, and where each was locked.
    pub(super) finals: BTreeMap<Text, Arc<SourceLocation>>,
    /// The raw values that loaded files made final.
    pub(super) final_values: BTreeMap<Text, Text>,
    pub(super) warnings: Vec<ConfWarning>,
    pub(super) source_files: Vec<std::path::PathBuf>,
}

static DEFAULT_CONTEXT: LazyLock<Context> = LazyLock::new(|| {
    let finals = DEFAULT_FILES
        .iter()
        .flat_map(|file| file.finals.iter().map(|name| (Text::new_static(name), file.location())));
    Context { finals: finals.collect(), ..Context::default() }
});

impl Configuration {
    /// The values of `core-default.xml`, `mapred-default.xml` and `yarn-default.xml`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Moves what was set so far into a layer that clones share.
    pub fn freeze(&mut self) {
        if !self.own.is_empty() {
            Arc::make_mut(self.frozen.get_or_insert_default()).merge(std::mem::take(&mut self.own));
        }
    }

    /// The environment variables and system properties that `${...}` can name.
    pub fn environment(&self) -> &Environment {
        &self.context().environment
    }

    /// Replaces the [environment](Self::environment).
    pub fn set_environment(&mut self, environment: Environment) {
        self.context_mut().environment = environment;
    }

    /// Sets one system property of the [environment](Self::environment).
    pub fn set_system_property(&mut self, name: impl Into<Text>, value: impl Into<Text>) {
        let (name, value) = (name.into(), value.into());
        if self.environment().system_properties.get(&name) != Some(&value) {
            self.context_mut().environment.system_properties.insert(name, value);
        }
    }

    /// The value as it was set, with no variable expanded.
    pub fn raw<'k>(&self, key: impl Into<Key<'k>>) -> Option<&str> {
        self.value(resolve_deprecated_name(key.into())).map(Text::as_str)
    }

    /// The value with its variables [expanded](Self::expand).
    pub fn get<'k>(&self, key: impl Into<Key<'k>>) -> Result<Option<Text>> {
        let Some(raw) = self.value(resolve_deprecated_name(key.into())) else { return Ok(None) };
        Ok(Some(match self.expand(raw)? {
            Cow::Borrowed(_) => raw.clone(),
            Cow::Owned(expanded) => expanded.into(),
        }))
    }

    /// The expanded value, or if there is none the expanded default.
    pub fn get_or<'k>(&self, key: impl Into<Key<'k>>, default: &str) -> Result<Text> {
        self.get(key)?.map_or_else(|| self.expand(default).map(Text::from), Ok)
    }

    /// Where a file set the value. `None` if it is unset or a program set it.
    pub fn source<'k>(&self, key: impl Into<Key<'k>>) -> Option<&SourceLocation> {
        self.entry(resolve_deprecated_name(key.into()))?.location.as_deref()
    }

    /// Whether a file marked the key final. That binds later files, not [`set`](Self::set).
    pub fn is_final<'k>(&self, key: impl Into<Key<'k>>) -> bool {
        self.context().finals.contains_key(resolve_deprecated_name(key.into()).name())
    }

    /// Sets a value. A deprecated name, once set, stays listed beside its new name and follows it.
    pub fn set<'k>(&mut self, key: impl Into<Key<'k>>, value: impl Into<Text>) {
        self.assign(key.into(), value.into());
    }

    /// Sets `true` or `false`.
    pub fn set_bool<'k>(&mut self, key: impl Into<Key<'k>>, value: bool) {
        self.set(key, Text::new_static(if value { "true" } else { "false" }));
    }

    /// Sets an integer.
    pub fn set_long<'k>(&mut self, key: impl Into<Key<'k>>, value: i64) {
        self.set(key, itoa::Buffer::new().format(value));
    }

    /// Sets a value unless there is one, which may be a default.
    pub fn set_if_unset<'k>(&mut self, key: impl Into<Key<'k>>, value: impl Into<Text>) {
        let key = key.into();
        if self.raw(key).is_none() {
            self.set(key, value);
        }
    }

    /// Removes a value, a default included.
    ///
    /// As in Hadoop, a value that was set by its deprecated name goes only by its new name.
    pub fn unset<'k>(&mut self, key: impl Into<Key<'k>>) {
        let key = key.into();
        let current = resolve_deprecated_name(key);
        if let Some(old) = self.get_listed_old_name(current) {
            if key != current {
                return;
            }
            self.own.insert(Entry::new(old, None, None));
        }
        if self.value(current).is_some() {
            self.own.insert(Entry::new(current, None, None));
        }
    }

    /// Every key with its raw value, in key order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sorted().map(|(entry, value)| (entry.name.as_str(), value))
    }

    /// The raw values that differ from those in `before`; `None` for a key that is gone.
    pub fn changes_since(&self, before: &Self) -> BTreeMap<Text, Option<Text>> {
        let frozen = [&self.frozen, &before.frozen];
        let shared = matches!(frozen, [Some(ours), Some(theirs)] if Arc::ptr_eq(ours, theirs));
        let unshared = frozen.into_iter().flatten().filter(|_| !shared).map(Arc::as_ref);
        unshared
            .chain([&self.own, &before.own])
            .flat_map(Layer::entries)
            .filter_map(|entry| {
                let now = self.value(entry.key());
                (now != before.value(entry.key())).then(|| (entry.name.clone(), now.cloned()))
            })
            .collect()
    }

    fn assign(&mut self, key: Key, value: Text) {
        if let Some(alias) = RENAMES.new_by_old.get(key).or_else(|| self.get_listed_old_name(key)) {
            self.own.insert(Entry::new(alias, Some(value.clone()), None));
        }
        self.own.insert(Entry::new(key, Some(value), None));
    }

    fn get_listed_old_name(&self, key: Key) -> Option<Key<'static>> {
        RENAMES.old_by_new.get(key).filter(|old| self.value(*old).is_some())
    }

    pub(super) fn entry(&self, key: Key) -> Option<&Entry> {
        self.own
            .find(key)
            .or_else(|| self.frozen.as_ref()?.find(key))
            .or_else(|| DEFAULTS.find(key))
    }

    pub(super) fn value(&self, key: Key) -> Option<&Text> {
        self.entry(key)?.value.as_ref()
    }

    pub(super) fn sorted(&self) -> impl Iterator<Item = (&Entry, &str)> {
        let layers = [Some(&self.own), self.frozen.as_deref(), Some(&*DEFAULTS)];
        let mut entries: Vec<_> = layers.into_iter().flatten().flat_map(Layer::entries).collect();
        // The sort is stable, so the topmost entry of each name comes first and stays.
        entries.sort_by_key(|entry| entry.name.as_str());
        entries.dedup_by_key(|entry| &entry.name);
        entries.into_iter().filter_map(|entry| Some((entry, entry.value.as_deref()?)))
    }

    pub(super) fn context(&self) -> &Context {
        self.context.as_deref().unwrap_or(&DEFAULT_CONTEXT)
    }

    pub(super) fn context_mut(&mut self) -> &mut Context {
        Arc::make_mut(self.context.get_or_insert_with(|| Arc::new(DEFAULT_CONTEXT.clone())))
    }
}

#[inline]
pub(super) fn resolve_deprecated_name(key: Key) -> Key {
    RENAMES.new_by_old.get(key).unwrap_or(key)
}

/// Two configurations are equal when their raw values are.
impl PartialEq for Configuration {
    fn eq(&self, other: &Self) -> bool {
        self.changes_since(other).is_empty()
    }
}

impl Eq for Configuration {}

/// Shows only what differs from the defaults.
impl fmt::Debug for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Configuration").field(&self.changes_since(&Self::new())).finish()
    }
}
