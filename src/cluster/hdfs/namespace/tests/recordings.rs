//! Replays the calls that `NameNodeRecorder` made on a real NameNode and DataNode.
//!
//! A line is `USER CALL ARGS => ANSWER`, where `-` stands for nothing and `@USER` for that user's
//! client. Times are `now` unless a call set them.

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;

use bytes::Bytes;
use regex::Regex;

use crate::cluster::hdfs::namespace::{
    Access, Block, BlockLocations, Inode, Limits, ListingPage, Namespace, QuotaChange,
    RenameOptions, Rules, Summary,
};
use crate::cluster::security::Caller;
use crate::hadoop::{Content, Error, Mode, NewFile, Path, Result, Timestamp, class};

const USERS: [(&str, &[&str]); 4] =
    [("hdfs", &["supergroup"]), ("ann", &["staff"]), ("bob", &["staff", "ops"]), ("cy", &["ops"])];
const BLOCK_SIZE: u64 = 1024;
const PAGE_SIZE: usize = 3;

/// `MRSIM_RECORDINGS/namenode` if it exists, else the bundled recordings.
#[expect(clippy::disallowed_methods, reason = "the variable selects the cases and reaches no run")]
fn find_recordings() -> Vec<PathBuf> {
    let bundled = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/hadoop/namenode");
    let selected =
        std::env::var_os("MRSIM_RECORDINGS").map(|it| PathBuf::from(it).join("namenode"));
    let directory = selected.filter(|it| it.is_dir()).unwrap_or_else(|| bundled.into());
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn replies_match_a_real_namenode() {
    let recordings = find_recordings();
    assert!(!recordings.is_empty());
    for file in recordings {
        let mut replay = Replay::new();
        for (index, line) in fs::read_to_string(&file).unwrap().lines().enumerate() {
            let (call, expected) = line.split_once(" => ").unwrap();
            let actual = replay.execute(call).unwrap_or_else(|error| describe_error(&error));
            assert_eq!(actual, expected, "{}:{}: {call}", file.display(), index + 1);
            replay.fs.audit_quotas().unwrap();
        }
    }
}

/// An output stream of Hadoop's client.
#[derive(Clone)]
struct Stream {
    path: Path,
    file_id: u64,
    last: Option<Block>,
    /// Whether `last` takes more bytes.
    in_block: bool,
}

struct Replay {
    fs: Namespace,
    streams: [Option<Stream>; 3],
    /// How often the leases were made to run out.
    idle_count: u64,
    is_idle: bool,
}

impl Replay {
    fn new() -> Self {
        let mut fs = Namespace::new(parse("hdfs://localhost:8020/"), Rules::Hdfs, "hdfs".into());
        *fs.limits_mut() = Limits {
            min_block_size: BLOCK_SIZE,
            max_blocks_per_file: 4,
            max_component_length: 10,
            max_directory_items: 4,
            max_replication: 4,
            ..Limits::default()
        };
        for (client, (user, _)) in (0..).zip(USERS) {
            fs.name_client(client, format!("@{user}").into(), "127.0.0.1".into());
        }
        Self { fs, streams: Default::default(), idle_count: 0, is_idle: false }
    }

    fn execute(&mut self, call: &str) -> Result<String> {
        let words: Vec<&str> = call.split(' ').collect();
        let caller = &create_caller(words[0]);
        // The call after `idle` finds every lease past its soft limit; no other does.
        let late = if std::mem::take(&mut self.is_idle) { self.idle_count * 61_000 } else { 0 };
        let now = Timestamp(Timestamp::START.0 + late);
        let fs = &mut self.fs;
        let ok = |()| String::from("ok");
        Ok(match words[1..] {
            ["idle"] => {
                (self.idle_count, self.is_idle) = (self.idle_count + 1, true);
                "ok".into()
            }
            ["safemode", on] => {
                fs.set_safe_mode(parse(on));
                fs.is_in_safe_mode().to_string()
            }
            ["mkdirs", path, bits, parents] => fs
                .mkdir(caller, &parse(path), parse_mode(bits), parse(parents), now)
                .map(drop)
                .map(ok)?,
            ["create", slot, path, bits, overwrite, parents, replication, block_size] => {
                let new = NewFile {
                    mode: parse_mode(bits),
                    overwrite: parse(overwrite),
                    create_parent: parse(parents),
                    replication: parse(replication),
                    block_size: parse(block_size),
                };
                let file_id = fs.create(caller, &parse(path), new, now)?;
                let stream = Stream { path: parse(path), file_id, last: None, in_block: false };
                self.streams[parse::<usize>(slot)] = Some(stream);
                "ok".into()
            }
            ["append", slot, path, new_block] => {
                let opened = fs.append(caller, &parse(path), parse(new_block), now)?;
                let (file_id, last) = (opened.file_id, opened.last);
                let in_block = last.is_some() && !parse::<bool>(new_block);
                let stream = Stream { path: parse(path), file_id, last, in_block };
                self.streams[parse::<usize>(slot)] = Some(stream);
                "ok".into()
            }
            [call @ ("sync" | "close" | "fsync" | "abandon"), slot, ref size @ ..] => {
                let stream = self.streams[parse::<usize>(slot)].as_mut().unwrap();
                let size = size.first().map_or(0, |size| parse(size));
                let bytes = (0..size).map(|position: u32| (position % 251) as u8).collect();
                stream.execute(fs, caller, call, bytes, now).map(ok)?
            }
            ["rename", from, to] => fs.rename(caller, &parse(from), &parse(to), now)?.to_string(),
            ["rename2", from, to, option] => {
                let (overwrite, to_trash) = (option == "OVERWRITE", option == "TO_TRASH");
                let options = RenameOptions { overwrite, to_trash };
                fs.rename2(caller, &parse(from), &parse(to), options, now).map(ok)?
            }
            ["delete", path, all] => fs.delete(caller, &parse(path), parse(all), now)?.to_string(),
            ["chmod", path, bits] => {
                fs.set_permission(caller, &parse(path), parse_mode(bits)).map(ok)?
            }
            ["chown", path, owner, group] => fs
                .set_owner(caller, &parse(path), parse_optional(owner), parse_optional(group))
                .map(ok)?,
            ["times", path, mtime, atime] => {
                let time = |word: &str| word.parse().ok().map(Timestamp);
                fs.set_times(caller, &parse(path), time(mtime), time(atime)).map(ok)?
            }
            ["quota", path, names, space] => fs
                .change_quota(caller, &parse(path), parse_quota(names), parse_quota(space))
                .map(ok)?,
            ["setrep", path, to] => {
                fs.set_replication(caller, &parse(path), parse(to))?.to_string()
            }
            ["truncate", path, to] => {
                fs.truncate(caller, &parse(path), parse(to), now)?.to_string()
            }
            ["recover", path] => fs.recover_lease(caller, &parse(path), now)?.to_string(),
            ["renew"] => fs.renew_lease(caller, now).map(ok)?,
            ["closed", path] => fs.is_closed(caller, &parse(path))?.to_string(),
            ["access", path, bits] => {
                fs.check_access(caller, &parse(path), Access(parse(bits))).map(ok)?
            }
            ["status", path] => {
                format_optional(fs.get_inode(caller, &parse(path), false)?.map(describe_inode))
            }
            ["list", path, after, located] => {
                let after: String = parse_optional(after).unwrap_or_default();
                let page = fs.list_page(caller, &parse(path), &after, PAGE_SIZE, parse(located))?;
                format_optional(page.map(describe_page))
            }
            ["summary", path] => {
                let summary = fs.get_content_summary(caller, &parse(path))?;
                format!("{} {} {}", summary.size, summary.file_count, describe_usage(summary))
            }
            ["usage", path] => describe_usage(fs.get_quota_usage(caller, &parse(path))?),
            ["locate", path, offset, len] => describe_blocks(fs.get_block_locations(
                caller,
                &parse(path),
                parse(offset),
                parse(len),
                now,
            )?),
            ["read", path] => read_by_blocks(fs, caller, &parse(path), now)?.to_string(),
            _ => panic!("unknown call: {call}"),
        })
    }
}

impl Stream {
    fn execute(
        &mut self,
        fs: &mut Namespace,
        caller: &Caller,
        call: &str,
        bytes: Bytes,
        now: Timestamp,
    ) -> Result<()> {
        let (path, file_id) = (&self.path.clone(), self.file_id);
        match call {
            "fsync" => fs.fsync(caller, path, file_id, None),
            "abandon" => {
                let block = fs.add_block(caller, path, file_id, None)?;
                fs.abandon_block(caller, path, file_id, block.id)
            }
            "sync" => {
                self.write(fs, caller, bytes)?;
                self.in_block = false;
                fs.fsync(caller, path, file_id, self.last.map(|block| block.len))
            }
            // Writing all at once must end as the client's block by block did.
            _ if self.last.is_none() && self.is_untouched(fs) => {
                fs.close(caller, path, file_id, Content::Bytes(bytes), now)
            }
            _ => match self.write(fs, caller, bytes) {
                Err(error) if !error.is(class::SPACE_QUOTA) => Err(error),
                written => {
                    let last = self.last.map(|block| block.id);
                    written.and(fs.complete_with_last_block(caller, path, file_id, last, now))
                }
            },
        }
    }

    fn is_untouched(&self, fs: &Namespace) -> bool {
        let inode = fs.get_inode(&create_caller("hdfs"), &self.path, false).unwrap();
        inode.is_some_and(|inode| inode.id == self.file_id && inode.status.size == 0)
    }

    fn write(&mut self, fs: &mut Namespace, caller: &Caller, mut bytes: Bytes) -> Result<()> {
        while !bytes.is_empty() {
            let mut block = match self.last.filter(|last| self.in_block && last.len < BLOCK_SIZE) {
                Some(last) => last,
                None => {
                    fs.add_block(caller, &self.path, self.file_id, self.last.map(|last| last.id))?
                }
            };
            let packet = bytes.split_to(bytes.len().min((BLOCK_SIZE - block.len) as usize));
            let offset = block.len;
            block.len += packet.len() as u64;
            fs.write_block(block.id, offset, packet)?;
            (self.last, self.in_block) = (Some(block), true);
        }
        Ok(())
    }
}

/// Java's `Arrays.hashCode` of a file's bytes.
fn read_by_blocks(fs: &mut Namespace, caller: &Caller, path: &Path, now: Timestamp) -> Result<i32> {
    let mut hash = 1_i32;
    for block in fs.get_block_locations(caller, path, 0, u64::MAX, now)?.blocks {
        for byte in fs.read_block(block.id, 0, block.len)?.flatten() {
            hash = hash.wrapping_mul(31).wrapping_add((byte as i8).into());
        }
    }
    Ok(hash)
}

fn create_caller(name: &str) -> Caller {
    let (client, (_, groups)) = (0..).zip(USERS).find(|(_, (user, _))| *user == name).unwrap();
    let groups = groups.iter().map(|&group| group.into()).collect();
    Caller { user: name.into(), groups, superuser: client == 0, client }
}

fn parse<T: FromStr>(word: &str) -> T {
    word.parse().unwrap_or_else(|_| panic!("bad argument: {word}"))
}

fn parse_optional<T: FromStr>(word: &str) -> Option<T> {
    (word != "-").then(|| parse(word))
}

fn parse_mode(octal: &str) -> Mode {
    Mode(u16::from_str_radix(octal, 8).unwrap())
}

fn parse_quota(word: &str) -> QuotaChange {
    match word {
        "-" => QuotaChange::Keep,
        "-1" => QuotaChange::Clear,
        _ => QuotaChange::Set(parse(word)),
    }
}

fn format_optional(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

fn describe_error(error: &Error) -> String {
    static INODE: LazyLock<Regex> = LazyLock::new(|| parse("inode [0-9]+"));
    static BLOCK: LazyLock<Regex> = LazyLock::new(|| parse("blk_[0-9]+_[0-9]+"));
    let class = error.class().rsplit('.').next().unwrap();
    let text = error.message().lines().next().unwrap_or_default();
    let text = INODE.replace_all(text, "inode N");
    let text = BLOCK.replace_all(&text, "blk_N");
    format!("{class}: {text}")
}

fn describe_inode(Inode { status, child_count, atime, .. }: Inode) -> String {
    let time = |time: Timestamp| if time.0 < 100 { time.to_string() } else { "now".into() };
    let (kind, mtime) = (if status.is_dir { "dir" } else { "file" }, time(status.mtime));
    let (mode, owner, group) = (status.mode.0, status.owner, status.group);
    let (size, replication, atime) = (status.size, status.replication, time(atime));
    format!("{kind} {mode:o} {owner} {group} {size} {replication} {child_count} {mtime} {atime}")
}

fn describe_page(page: ListingPage) -> String {
    let entries = page.entries.iter().filter(|_| !page.is_file);
    let names: Vec<&str> = entries.map(|inode| inode.status.path.name()).collect();
    format!("[{}] {}", names.join(", "), page.remaining)
}

fn describe_usage(summary: Summary) -> String {
    let limit = |quota: Option<u64>| quota.map_or(-1, i128::from);
    let (names, space) = (limit(summary.name_quota), limit(summary.space_quota));
    format!("{} {} {names} {space}", summary.file_count + summary.directory_count, summary.space)
}

fn describe_blocks(located: BlockLocations) -> String {
    let describe = |block: Block| format!("{}+{}", block.offset, block.len);
    let blocks: Vec<String> = located.blocks.into_iter().map(describe).collect();
    let (size, state) = (located.size, if located.is_open { "open" } else { "closed" });
    let (last, is_complete) =
        (format_optional(located.last.map(describe)), located.last_is_complete);
    format!("{size} {state} [{}] {last} {is_complete}", blocks.join(", "))
}
