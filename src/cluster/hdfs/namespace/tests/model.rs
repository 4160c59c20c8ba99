//! Random changes, applied both to a namespace and to a plain map from paths to bytes.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const BLOCK_SIZE: u64 = 4;

/// Every path but the root; a directory has no bytes.
#[derive(Clone, Debug, Default, PartialEq)]
struct Model(BTreeMap<String, Option<Vec<u8>>>);

#[derive(Clone, Debug)]
enum Change {
    Mkdirs,
    Write(Vec<u8>),
    PutSparse(usize),
    Append(Vec<u8>, bool),
    Truncate(usize),
    Delete,
    Rename(String),
    SetReplication(u16),
    /// Too large to be exceeded, so that only the usage accounting is tested.
    SetQuota,
    /// Keeps a clone, to check that later changes do not affect it.
    Fork,
}

fn get_parent(path: &str) -> &str {
    &path[..path.rfind('/').unwrap()]
}

impl Model {
    fn is_dir(&self, path: &str) -> bool {
        path.is_empty() || self.0.get(path) == Some(&None)
    }

    fn get_file(&mut self, path: &str) -> Option<&mut Vec<u8>> {
        self.0.get_mut(path)?.as_mut()
    }

    fn mkdirs(&mut self, path: &str) -> Option<()> {
        if !self.0.contains_key(path) && !path.is_empty() {
            self.mkdirs(get_parent(path))?;
            self.0.insert(path.into(), None);
        }
        self.is_dir(path).then_some(())
    }

    fn remove(&mut self, top: &str) -> Option<Self> {
        let is_taken = |path: &String| path == top || path.starts_with(&format!("{top}/"));
        let taken;
        (taken, self.0) =
            std::mem::take(&mut self.0).into_iter().partition(|(position, _)| is_taken(position));
        Some(Self(taken)).filter(|taken| !taken.0.is_empty())
    }

    fn rename(&mut self, from: &str, to: &str) -> Option<()> {
        self.0.get(from)?;
        let to =
            if self.is_dir(to) { &format!("{to}{}", &from[get_parent(from).len()..]) } else { to };
        let is_free = !self.0.contains_key(to) && self.is_dir(get_parent(to));
        (from == to || (is_free && !to.starts_with(&format!("{from}/")))).then_some(())?;
        for (path, bytes) in self.remove(from)?.0 {
            self.0.insert(path.replacen(from, to, 1), bytes);
        }
        Some(())
    }

    /// `None` if the change must fail.
    fn apply(&mut self, path: &str, change: &Change) -> Option<()> {
        match change {
            Change::Mkdirs => self.mkdirs(path)?,
            Change::Write(_) if self.is_dir(path) => return None,
            Change::Write(bytes) => {
                self.mkdirs(get_parent(path))?;
                self.0.insert(path.into(), Some(bytes.clone()));
            }
            Change::PutSparse(size) => {
                self.remove(path);
                self.apply(path, &Change::Write(vec![0; *size]))?;
            }
            Change::Append(bytes, _) => self.get_file(path)?.extend(bytes),
            Change::Truncate(size) => {
                self.get_file(path).filter(|bytes| bytes.len() >= *size)?.truncate(*size);
            }
            Change::Delete => drop(self.remove(path)?),
            Change::Rename(to) => self.rename(path, to)?,
            Change::SetReplication(_) => drop(self.get_file(path)?),
            Change::SetQuota => self.is_dir(path).then_some(())?,
            Change::Fork => {}
        }
        Some(())
    }

    /// Reads every file block by block, and checks that against reading it whole.
    fn from_namespace(fs: &Namespace) -> Self {
        let read = |path: &Path| {
            let located = fs.get_inode(&alice(), path, true).unwrap().unwrap().located?;
            let blocks = located.blocks.iter().map(|block| fs.read_block(block.id, 0, block.len));
            let bytes: Vec<u8> = blocks.flat_map(collect_bytes).collect();
            assert!(located.blocks.iter().all(|block| (1..=BLOCK_SIZE).contains(&block.len)));
            assert_eq!(fs.read_content(&alice(), path).unwrap().to_bytes().unwrap(), bytes);
            Some(bytes)
        };
        Self(
            fs.walk(&parse_path("/"))
                .map(|found| (found.path.path().into(), read(&found.path)))
                .collect(),
        )
    }
}

fn apply(fs: &mut Namespace, position: &str, change: &Change) -> Result<bool> {
    let (caller, path) = (&alice(), &parse_path(position));
    match change.clone() {
        Change::Mkdirs => drop(fs.mkdir(caller, path, Mode(0o755), true, NOW)?),
        Change::Write(bytes) => {
            let id =
                fs.create(caller, path, NewFile { block_size: BLOCK_SIZE, ..OVERWRITE }, NOW)?;
            fs.close(caller, path, id, Content::Bytes(bytes.into()), NOW)?;
        }
        Change::PutSparse(size) => {
            fs.put(Entry { block_size: BLOCK_SIZE, ..create_sparse_entry(position, size as u64) })?;
        }
        Change::Append(bytes, new_block) => {
            let id = fs.append(caller, path, new_block, NOW)?.file_id;
            fs.write(caller, path, id, bytes.into())?;
            fs.audit_quotas().unwrap();
            fs.complete(caller, path, id, NOW)?;
        }
        Change::Truncate(size) => drop(fs.truncate(caller, path, size as u64, NOW)?),
        Change::Delete => return fs.delete(caller, path, true, NOW),
        Change::Rename(to) => return fs.rename(caller, path, &parse_path(&to), NOW),
        Change::SetReplication(replication) => {
            return fs.set_replication(caller, path, replication);
        }
        Change::SetQuota => fs.set_quota(path, Some(MIB), Some(MIB))?,
        Change::Fork => {}
    }
    Ok(true)
}

/// Few deep paths, so that changes collide, or enough siblings to exceed the inline children.
fn arb_path() -> impl Strategy<Value = String> {
    prop_oneof![3 => "(/ab?){1,3}", 1 => "/[c-z]"]
}

fn arb_change() -> impl Strategy<Value = Change> {
    let bytes = || prop::collection::vec(1..=u8::MAX, 0..11);
    prop_oneof![
        2 => Just(Change::Mkdirs),
        3 => bytes().prop_map(Change::Write),
        1 => (0..11_usize).prop_map(Change::PutSparse),
        4 => (bytes(), any::<bool>()).prop_map(|(bytes, new)| Change::Append(bytes, new)),
        2 => (0..14_usize).prop_map(Change::Truncate),
        1 => Just(Change::Delete),
        2 => arb_path().prop_map(Change::Rename),
        1 => (1..5_u16).prop_map(Change::SetReplication),
        1 => Just(Change::SetQuota),
        1 => Just(Change::Fork),
    ]
}

proptest! {
    #![proptest_config(Config {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn the_namespace_matches_the_model(changes in prop::collection::vec((arb_path(), arb_change()), 0..300)) {
        let (mut fs, mut model, mut snapshots) = (create_hdfs(), Model::default(), Vec::new());
        fs.limits_mut().min_block_size = 1;
        for (path, change) in &changes {
            if let Change::Fork = change {
                snapshots.push((fs.clone(), model.clone()));
            }
            let done = apply(&mut fs, path, change);
            prop_assert_eq!(done == Ok(true), model.apply(path, change).is_some(), "{:?}", done);
            prop_assert_eq!(fs.audit_quotas(), Ok(()));
        }
        snapshots.push((fs, model));
        for (fs, model) in snapshots {
            prop_assert_eq!(&Model::from_namespace(&fs), &model);
            prop_assert_eq!(fs.audit_quotas(), Ok(()));
            // Written bytes are never zero, and sparse ones take no memory.
            let written = model.0.values().flatten().flatten().filter(|&&byte| byte != 0);
            prop_assert_eq!(fs.stored_bytes(), written.count() as u64);
        }
    }
}
