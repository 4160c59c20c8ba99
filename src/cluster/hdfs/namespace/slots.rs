//! A copy-on-write vector whose clones share the elements that it had when first cloned.

use std::sync::Arc;

use crate::hadoop::Map;

/// Aligned away from the reference count, which other threads write as they clone.
#[derive(Clone)]
#[repr(align(128))]
struct Base<T>(Vec<T>);

/// Changes go into `base` until it is shared, and into `changed` and `added` afterwards.
#[derive(Clone)]
pub(super) struct Slots<T> {
    base: Arc<Base<T>>,
    changed: Map<usize, T>,
    /// Bit `index % 64` is set for each key of `changed`, so that most reads skip the map.
    changed_bits: u64,
    added: Vec<T>,
}

impl<T: Clone> Slots<T> {
    pub(super) fn new(first: T) -> Self {
        let base = Arc::new(Base(vec![first]));
        Self { base, changed: Map::default(), changed_bits: 0, added: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.base.0.len() + self.added.len()
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> &T {
        match self.base.0.get(index) {
            None => &self.added[index - self.base.0.len()],
            Some(shared) if self.changed_bits & (1 << (index % 64)) == 0 => shared,
            Some(shared) => self.changed.get(&index).unwrap_or(shared),
        }
    }

    pub(super) fn get_mut(&mut self, index: usize) -> &mut T {
        match index.checked_sub(self.base.0.len()) {
            Some(index) => &mut self.added[index],
            None => self.base_mut(index),
        }
    }

    pub(super) fn push(&mut self, value: T) {
        if self.owns_base() {
            return Arc::make_mut(&mut self.base).0.push(value);
        }
        self.added.push(value);
    }

    fn base_mut(&mut self, index: usize) -> &mut T {
        if self.owns_base() {
            return &mut Arc::make_mut(&mut self.base).0[index];
        }
        self.changed_bits |= 1 << (index % 64);
        self.changed.entry(index).or_insert_with(|| self.base.0[index].clone())
    }

    fn owns_base(&self) -> bool {
        self.added.is_empty() && self.changed_bits == 0 && Arc::strong_count(&self.base) == 1
    }
}
