//! The string and collection types that the whole crate uses.

/// An immutable string that is cheap to clone.
pub type Text = smol_str::SmolStr;

/// A hash map whose order is the same in every process.
pub(crate) type Map<K, V> = hashbrown::HashMap<K, V, foldhash::fast::FixedState>;

/// A hash set whose order is the same in every process.
pub(crate) type Set<K> = hashbrown::HashSet<K, foldhash::fast::FixedState>;

/// A hash map that iterates in insertion order.
pub(crate) type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::FixedState>;
