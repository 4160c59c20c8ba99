//! A job's counters.

mod built_in;
mod limits;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use smol_str::{StrExt, format_smolstr};
use strum::{EnumCount, VariantArray};

pub use built_in::{FileSystemCounter, JobCounter, ShuffleError, TaskCounter, counter_group};
pub(crate) use limits::CounterLimits;

use super::{Error, Result, Text, class};
use built_in::{current_group_name, group_display_name};
use limits::truncate_name;

const BYTES_READ: &str = "BYTES_READ";
const BYTES_WRITTEN: &str = "BYTES_WRITTEN";

/// A job's counters, in groups. `Display` gives the text of Hadoop's log.
///
/// ```
/// use mrsim::hadoop::{Counters, TaskCounter};
///
/// let mut counters = Counters::default();
/// counters.add_task(TaskCounter::MapInputRecords, 7);
/// counters.add("words", "skipped", 2)?;
/// assert_eq!(
///     counters.to_string(),
///     "Counters: 2\n\tMap-Reduce Framework\n\t\tMap input records=7\n\twords\n\t\tskipped=2"
/// );
/// # Ok::<(), mrsim::hadoop::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Sorted by scheme, which is in upper case.
    file_systems: Vec<(Text, Slots<{ FileSystemCounter::COUNT }>)>,
    job: Slots<{ JobCounter::COUNT }>,
    task: Slots<{ TaskCounter::COUNT }>,
    shuffle_errors: Slots<{ ShuffleError::COUNT }>,
    input_bytes: Slots<1>,
    output_bytes: Slots<1>,
    /// The user-defined counters, by group and name.
    named: BTreeMap<Text, BTreeMap<Text, i64>>,
    named_count: usize,
    limits: CounterLimits,
}

/// One group of counters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CounterGroup {
    /// The name that programs use.
    pub name: Text,
    /// The name that Hadoop prints.
    pub display_name: Text,
    /// Its counters, in the order in which Hadoop prints them.
    pub counters: Vec<Counter>,
}

/// One counter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    /// The name that programs use.
    pub name: Text,
    /// The name that Hadoop prints.
    pub display_name: Text,
    /// Its value.
    pub value: i64,
}

/// The values of a fixed list of counters. One that was never touched is absent, not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Slots<const N: usize> {
    present: u32,
    values: [i64; N],
}

impl<const N: usize> Default for Slots<N> {
    fn default() -> Self {
        Self { present: 0, values: [0; N] }
    }
}

impl<const N: usize> Slots<N> {
    fn get_or_insert(&mut self, index: usize) -> &mut i64 {
        self.present |= 1 << index;
        &mut self.values[index]
    }

    fn add(&mut self, index: usize, amount: i64) {
        increase(self.get_or_insert(index), amount);
    }

    fn get(&self, index: usize) -> Option<i64> {
        (self.present & 1 << index != 0).then(|| self.values[index])
    }

    fn len(&self) -> usize {
        self.present.count_ones() as usize
    }

    fn entries<K: VariantArray + Copy>(&self) -> impl Iterator<Item = (K, i64)> {
        K::VARIANTS.iter().enumerate().filter_map(|(index, key)| Some((*key, self.get(index)?)))
    }
}

/// Wraps around, as Java's `long` does.
fn increase(value: &mut i64, amount: i64) {
    *value = value.wrapping_add(amount);
}

/// The storage location of a counter.
enum Address<'a> {
    FileSystem(&'a str, FileSystemCounter),
    Job(JobCounter),
    Task(TaskCounter),
    Shuffle(ShuffleError),
    Input,
    Output,
    Named(&'a str),
}

impl Counters {
    /// No counters, under other limits than Hadoop's defaults.
    pub(crate) fn with_limits(limits: CounterLimits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Adds to a Map-Reduce Framework counter; a peak keeps the larger value.
    pub fn add_task(&mut self, counter: TaskCounter, amount: i64) {
        let value = self.task.get_or_insert(counter as usize);
        if counter.is_peak() { *value = amount.max(*value) } else { increase(value, amount) }
    }

    /// Adds to one of the Job Counters.
    pub fn add_job(&mut self, counter: JobCounter, amount: i64) {
        self.job.add(counter as usize, amount);
    }

    /// Adds to one of the File System Counters. The scheme's case does not matter.
    pub(crate) fn add_file_system(
        &mut self,
        scheme: &str,
        counter: FileSystemCounter,
        amount: i64,
    ) {
        let index = self.find_scheme(scheme).unwrap_or_else(|| {
            let scheme = scheme.to_ascii_uppercase_smolstr();
            let index = self.file_systems.partition_point(|(other, _)| *other < scheme);
            self.file_systems.insert(index, (scheme, Slots::default()));
            index
        });
        self.file_systems[index].1.add(counter as usize, amount);
    }

    /// Adds to one of the Shuffle Errors.
    pub(crate) fn add_shuffle_error(&mut self, error: ShuffleError, amount: i64) {
        self.shuffle_errors.add(error as usize, amount);
    }

    /// Adds to Bytes Read of the File Input Format Counters.
    pub(crate) fn add_input_bytes(&mut self, amount: i64) {
        self.input_bytes.add(0, amount);
    }

    /// Adds to Bytes Written of the File Output Format Counters.
    pub(crate) fn add_output_bytes(&mut self, amount: i64) {
        self.output_bytes.add(0, amount);
    }

    /// Adds to any counter by name. Long names are truncated, and Hadoop 1's group names still work.
    ///
    /// Only this method checks the counter limits, but what the others added counts too.
    pub fn add(&mut self, group: &str, name: &str, amount: i64) -> Result<()> {
        let group = self.group_name(group);
        let address = self.address(group, name).ok_or_else(|| {
            Error::illegal_argument(format!("{name} is not a recognized counter of {group}."))
        })?;
        let is_limited =
            !matches!(address, Address::FileSystem(..) | Address::Job(_) | Address::Task(_));
        if is_limited && self.get(group, name).is_none() {
            self.check_limits(group)?;
        }
        match address {
            Address::FileSystem(scheme, counter) => self.add_file_system(scheme, counter, amount),
            Address::Job(counter) => self.add_job(counter, amount),
            Address::Task(counter) => self.add_task(counter, amount),
            Address::Shuffle(error) => self.add_shuffle_error(error, amount),
            Address::Input => self.add_input_bytes(amount),
            Address::Output => self.add_output_bytes(amount),
            Address::Named(name) => {
                let value = self.named.entry(group.into()).or_default().entry(name.into());
                increase(
                    value.or_insert_with(|| {
                        self.named_count += 1;
                        0
                    }),
                    amount,
                );
            }
        }
        Ok(())
    }

    /// A counter's value, by the names that [`add`](Self::add) takes.
    pub fn get(&self, group: &str, name: &str) -> Option<i64> {
        let group = self.group_name(group);
        match self.address(group, name)? {
            Address::FileSystem(scheme, counter) => {
                self.file_systems[self.find_scheme(scheme)?].1.get(counter as usize)
            }
            Address::Job(counter) => self.job(counter),
            Address::Task(counter) => self.task(counter),
            Address::Shuffle(error) => self.shuffle_errors.get(error as usize),
            Address::Input => self.input_bytes.get(0),
            Address::Output => self.output_bytes.get(0),
            Address::Named(name) => self.named.get(group)?.get(name).copied(),
        }
    }

    /// The value of a Map-Reduce Framework counter.
    pub fn task(&self, counter: TaskCounter) -> Option<i64> {
        self.task.get(counter as usize)
    }

    /// The value of one of the Job Counters.
    pub fn job(&self, counter: JobCounter) -> Option<i64> {
        self.job.get(counter as usize)
    }

    /// How many counters there are.
    pub fn len(&self) -> usize {
        let file_systems: usize = self.file_systems.iter().map(|(_, slots)| slots.len()).sum();
        file_systems + self.job.len() + self.task.len() + self.limited_len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The groups, in the order in which Hadoop prints them.
    pub fn groups(&self) -> Vec<CounterGroup> {
        let file_systems = self.file_systems.iter().flat_map(|(scheme, slots)| {
            slots.entries().map(move |(counter, value): (FileSystemCounter, _)| Counter {
                name: format_smolstr!("{scheme}_{}", counter.name()),
                display_name: format_smolstr!("{scheme}: {}", counter.display_name()),
                value,
            })
        });
        let job = (self.job.entries()).map(|(key, value): (JobCounter, _)| {
            built_in_counter(key.name(), key.display_name(), value)
        });
        let task = (self.task.entries()).map(|(key, value): (TaskCounter, _)| {
            built_in_counter(key.name(), key.display_name(), value)
        });
        let framework = [
            (Text::new_static(counter_group::FILE_SYSTEM), file_systems.collect()),
            (Text::new_static(counter_group::JOB), job.collect()),
            (Text::new_static(counter_group::TASK), task.collect()),
        ];
        (framework.into_iter().chain(self.limited_groups()))
            .filter(|(_, counters)| !counters.is_empty())
            .map(|(name, counters)| CounterGroup {
                display_name: group_display_name(&name).map_or(name.clone(), Text::new_static),
                name,
                counters,
            })
            .collect()
    }

    /// The groups that limits apply to. They and their counters sort as Java's strings do.
    fn limited_groups(&self) -> Vec<(Text, Vec<Counter>)> {
        let mut groups: BTreeMap<Text, Vec<Counter>> = BTreeMap::new();
        let mut put = |group: Text, counter| groups.entry(group).or_default().push(counter);
        for (error, value) in self.shuffle_errors.entries::<ShuffleError>() {
            put(
                counter_group::SHUFFLE_ERRORS.into(),
                built_in_counter(error.name(), error.name(), value),
            );
        }
        if let Some(value) = self.input_bytes.get(0) {
            put(
                counter_group::FILE_INPUT.into(),
                built_in_counter(BYTES_READ, "Bytes Read", value),
            );
        }
        if let Some(value) = self.output_bytes.get(0) {
            put(
                counter_group::FILE_OUTPUT.into(),
                built_in_counter(BYTES_WRITTEN, "Bytes Written", value),
            );
        }
        for (group, counters) in &self.named {
            for (name, &value) in counters {
                put(
                    group.clone(),
                    Counter { name: name.clone(), display_name: name.clone(), value },
                );
            }
        }
        let java_order = |a: &str, b: &str| a.encode_utf16().cmp(b.encode_utf16());
        let mut groups = Vec::from_iter(groups);
        groups.sort_by(|a, b| java_order(&a.0, &b.0));
        for (_, counters) in &mut groups {
            counters.sort_by(|a, b| java_order(&a.name, &b.name));
        }
        groups
    }

    fn limited_len(&self) -> usize {
        self.shuffle_errors.len()
            + self.input_bytes.len()
            + self.output_bytes.len()
            + self.named_count
    }

    /// Checks that the limits allow one more counter in `group`.
    fn check_limits(&self, group: &str) -> Result<()> {
        let exceeded = |what: &str, count: usize, limit: u32| {
            Error::new(class::LIMIT_EXCEEDED, format!("Too many {what}: {count} max={limit}"))
        };
        let slotted = [
            (counter_group::SHUFFLE_ERRORS, self.shuffle_errors.len()),
            (counter_group::FILE_INPUT, self.input_bytes.len()),
            (counter_group::FILE_OUTPUT, self.output_bytes.len()),
        ];
        let others = (slotted.iter())
            .filter(|(name, len)| *len > 0 && *name != group && !self.named.contains_key(*name));
        let groups =
            others.count() + self.named.len() + usize::from(!self.named.contains_key(group));
        if groups > self.limits.groups as usize {
            // Hadoop notes this violation when it makes the group, and throws at its first counter.
            let violation = exceeded("counter groups", groups, self.limits.groups);
            return Err(Error::wrapping(class::LIMIT_EXCEEDED, violation));
        }
        match self.limited_len() + 1 {
            count if count > self.limits.counters as usize => {
                Err(exceeded("counters", count, self.limits.counters))
            }
            _ => Ok(()),
        }
    }

    fn find_scheme(&self, scheme: &str) -> Option<usize> {
        self.file_systems.iter().position(|(other, _)| other.eq_ignore_ascii_case(scheme))
    }

    fn group_name<'a>(&self, group: &'a str) -> &'a str {
        truncate_name(current_group_name(group), self.limits.group_name)
    }

    /// `None` for a name that one of the three framework groups does not know.
    fn address<'a>(&self, group: &str, name: &'a str) -> Option<Address<'a>> {
        Some(match (group, truncate_name(name, self.limits.counter_name)) {
            (counter_group::FILE_SYSTEM, _) => {
                let (scheme, counter) = name.split_once('_')?;
                Address::FileSystem(scheme, counter.parse().ok()?)
            }
            (counter_group::JOB, _) => Address::Job(name.parse().ok()?),
            (counter_group::TASK, _) => Address::Task(name.parse().ok()?),
            (counter_group::FILE_INPUT, BYTES_READ) => Address::Input,
            (counter_group::FILE_OUTPUT, BYTES_WRITTEN) => Address::Output,
            (counter_group::SHUFFLE_ERRORS, name) => {
                ShuffleError::from_str(name).map_or(Address::Named(name), Address::Shuffle)
            }
            (_, name) => Address::Named(name),
        })
    }
}

fn built_in_counter(name: &'static str, display_name: &'static str, value: i64) -> Counter {
    Counter { name: Text::new_static(name), display_name: Text::new_static(display_name), value }
}

impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Counters: {}", self.len())?;
        for group in self.groups() {
            write!(f, "\n\t{}", group.display_name)?;
            for counter in group.counters {
                write!(f, "\n\t\t{}={}", counter.display_name, counter.value)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
