//! The content of a file and its division into blocks, without permission or quota checks.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use crate::hadoop::{BlockHosts, Content, Error, Result};

static ZEROS: [u8; 1 << 16] = [0; 1 << 16];

/// A shorter run of zeros is stored like any other bytes.
const MIN_SPARSE: usize = 512;

/// The memory that storing `bytes` requires, which is 0 for a long run of zeros.
pub(crate) fn stored_size(bytes: &[u8]) -> u64 {
    let is_zeros = || bytes.chunks(ZEROS.len()).all(|chunk| *chunk == ZEROS[..chunk.len()]);
    if bytes.len() >= MIN_SPARSE && is_zeros() { 0 } else { bytes.len() as u64 }
}

#[derive(Clone)]
pub(super) struct File {
    body: Body,
    pub(super) block_size: u64,
    pub(super) replication: u16,
    pub(super) hosts: BlockHosts,
    /// The client that holds it open.
    pub(super) writer: Option<u64>,
    /// The client that last closed it, unless lease recovery had to close its last block.
    pub(super) last_writer: Option<u64>,
}

#[derive(Clone)]
enum Body {
    /// Set in one step. Every block but the last is full.
    Unedited(Content),
    Edited(Arc<EditedContent>),
}

/// The content of a file that was written incrementally or truncated.
#[derive(Clone, Default)]
pub(super) struct EditedContent {
    /// Each piece with the offset of its end.
    pieces: Vec<(u64, Piece)>,
    stored_bytes: u64,
    /// This many full blocks come first. They are not listed, as a sparse file may have billions.
    full_blocks: u64,
    /// Where each later block starts. A writer may end a block early.
    starts: Vec<u64>,
    /// While the last block is being written, the file's size as last reported to the NameNode.
    reported: Option<u64>,
    /// Each revision with the first block that has it, in order. Earlier blocks have revision 0.
    revisions: Vec<(u64, u32)>,
    joined: OnceLock<Option<Content>>,
}

#[derive(Clone, Debug)]
enum Piece {
    Zeros(u64),
    Bytes(Bytes),
}

/// A part of a file, in non-empty chunks that share its memory. Later changes do not affect it.
#[derive(Clone, Debug)]
pub(crate) struct Chunks {
    /// In reverse order.
    pieces: Vec<Piece>,
}

impl Iterator for Chunks {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        Some(match self.pieces.pop()? {
            Piece::Bytes(bytes) => bytes,
            Piece::Zeros(count) => {
                let size = count.min(ZEROS.len() as u64);
                self.pieces.extend((count > size).then(|| Piece::Zeros(count - size)));
                Bytes::from_static(&ZEROS[..size as usize])
            }
        })
    }
}

impl File {
    pub(super) fn empty(block_size: u64, replication: u16, hosts: BlockHosts) -> Self {
        Self {
            body: Body::Unedited(Content::Sparse(0)),
            block_size,
            replication,
            hosts,
            writer: None,
            last_writer: None,
        }
    }

    pub(super) fn set_content(&mut self, content: Content) {
        self.body = Body::Unedited(content);
    }

    /// Its size in a status, which lags behind while a block is being written.
    pub(super) fn size(&self) -> u64 {
        self.get_reported_size().unwrap_or_else(|| self.written_size())
    }

    /// The number of bytes that a reader can read.
    pub(super) fn written_size(&self) -> u64 {
        match &self.body {
            Body::Unedited(content) => content.size(),
            Body::Edited(edited) => edited.size(),
        }
    }

    /// The size that each replica counts against a quota. A block counts as full while it is being written.
    pub(super) fn charged_size(&self) -> u64 {
        match self.get_last_block().filter(|_| self.has_open_block()) {
            Some(last) => last.start.saturating_add(self.block_size),
            None => self.written_size(),
        }
    }

    pub(super) fn stored_bytes(&self) -> u64 {
        match &self.body {
            Body::Unedited(Content::Bytes(bytes)) => bytes.len() as u64,
            Body::Unedited(_) => 0,
            Body::Edited(edited) => edited.stored_bytes,
        }
    }

    pub(super) fn has_open_block(&self) -> bool {
        self.get_reported_size().is_some()
    }

    fn get_reported_size(&self) -> Option<u64> {
        if let Body::Edited(edited) = &self.body { edited.reported } else { None }
    }

    /// The number of leading blocks of `block_size` bytes, and the start offsets of the others.
    fn get_block_layout(&self) -> (u64, &[u64]) {
        match &self.body {
            Body::Unedited(content) => (content.size().div_ceil(self.block_size), &[]),
            Body::Edited(edited) => (edited.full_blocks, &edited.starts),
        }
    }

    pub(super) fn block_count(&self) -> u64 {
        let (regular, starts) = self.get_block_layout();
        regular + starts.len() as u64
    }

    /// The bytes written to the block with this index.
    pub(super) fn get_block(&self, index: u64) -> Option<Range<u64>> {
        let (regular, starts) = self.get_block_layout();
        let start_of = |index: u64| match index.checked_sub(regular) {
            None => Some(index * self.block_size),
            Some(later) => starts.get(usize::try_from(later).ok()?).copied(),
        };
        Some(start_of(index)?..start_of(index + 1).unwrap_or_else(|| self.written_size()))
    }

    pub(super) fn get_last_block(&self) -> Option<Range<u64>> {
        self.get_block(self.block_count().checked_sub(1)?)
    }

    /// Increases whenever the block at `index` is reopened, recovered or truncated.
    pub(super) fn get_revision(&self, index: u64) -> u32 {
        let Body::Edited(edited) = &self.body else { return 0 };
        let count = edited.revisions.partition_point(|&(first, _)| first <= index);
        edited.revisions[..count].last().map_or(0, |&(_, revision)| revision)
    }

    /// The index of the block that holds a byte of the file.
    pub(super) fn find_block_index(&self, offset: u64) -> u64 {
        let (regular, starts) = self.get_block_layout();
        match starts.partition_point(|&start| start <= offset) {
            0 => offset / self.block_size,
            later => regular + later as u64 - 1,
        }
    }

    /// The part of `range` that the file has.
    pub(super) fn read(&self, range: Range<u64>) -> Result<Chunks> {
        let pieces = match &self.body {
            Body::Unedited(content) => {
                EditedContent::from_content(content, self.block_size)?.slice(range)
            }
            Body::Edited(edited) => edited.slice(range),
        };
        Ok(Chunks { pieces })
    }

    /// The whole content, which is copied if it has several pieces.
    pub(super) fn to_content(&self) -> Result<Content> {
        match &self.body {
            Body::Unedited(content) => Ok(content.clone()),
            Body::Edited(edited) => edited.join(),
        }
    }

    /// Like `to_content`, but any copy is kept until the file changes.
    pub(super) fn content(&self) -> Option<&Content> {
        match &self.body {
            Body::Unedited(content) => Some(content),
            Body::Edited(edited) => edited.joined.get_or_init(|| edited.join().ok()).as_ref(),
        }
    }

    /// Converts the content to its editable form. A typed value is serialized.
    pub(super) fn edit(&mut self) -> Result<&mut EditedContent> {
        if let Body::Unedited(content) = &self.body {
            self.body =
                Body::Edited(Arc::new(EditedContent::from_content(content, self.block_size)?));
        }
        let Body::Edited(edited) = &mut self.body else { unreachable!("it was just converted") };
        let edited = Arc::make_mut(edited);
        edited.joined.take();
        Ok(edited)
    }

    pub(super) fn increment_open_block_revision(&mut self) {
        let count = self.block_count();
        if let Body::Edited(edited) = &mut self.body
            && edited.reported.is_some()
        {
            Arc::make_mut(edited).increment_revision(count - 1);
        }
    }

    /// Ends the block that is being written, if any.
    pub(super) fn commit(&mut self) {
        if let Body::Edited(edited) = &mut self.body
            && edited.reported.is_some()
        {
            let edited = Arc::make_mut(edited);
            let size = edited.size();
            edited.starts.pop_if(|start| *start == size);
            edited.reported = None;
        }
    }
}

impl EditedContent {
    fn from_content(content: &Content, block_size: u64) -> Result<Self> {
        let mut edited = Self::default();
        edited.push(match content {
            Content::Sparse(size) => Piece::Zeros(*size),
            _ => Piece::Bytes(content.to_bytes()?),
        });
        edited.split_into_full_blocks(block_size);
        Ok(edited)
    }

    fn split_into_full_blocks(&mut self, block_size: u64) {
        let (size, partial) = (self.size(), self.size() % block_size);
        self.full_blocks = size / block_size;
        self.starts = Vec::from_iter((partial > 0).then_some(size - partial));
    }

    fn size(&self) -> u64 {
        self.pieces.last().map_or(0, |&(end, _)| end)
    }

    pub(super) fn start_block(&mut self) {
        self.starts.push(self.size());
        self.set_reported_size(self.size());
    }

    /// Gives the blocks from `index` on, present and future, a revision that none had before.
    pub(super) fn increment_revision(&mut self, index: u64) {
        let next = self.revisions.last().map_or(1, |&(_, revision)| revision.wrapping_add(1));
        self.revisions.truncate(self.revisions.partition_point(|&(first, _)| first < index));
        self.revisions.push((index, next));
    }

    /// Marks the last block as being written, with the file at this size.
    pub(super) fn set_reported_size(&mut self, size: u64) {
        self.reported = Some(size);
    }

    pub(super) fn append(&mut self, bytes: Bytes) {
        self.push(match stored_size(&bytes) {
            0 => Piece::Zeros(bytes.len() as u64),
            _ => Piece::Bytes(bytes),
        });
    }

    /// Adds the blocks of `other`, which keep their lengths.
    pub(super) fn concat(&mut self, other: &Self, other_block_size: u64) {
        let full = (0..other.full_blocks).map(|index| index * other_block_size);
        let size = self.size();
        self.starts.extend(full.chain(other.starts.iter().copied()).map(|start| size + start));
        other.pieces.iter().for_each(|(_, piece)| self.push(piece.clone()));
    }

    /// Keeps the first `size` bytes, in blocks that are all complete.
    pub(super) fn truncate(&mut self, size: u64, block_size: u64) {
        let retained = self.pieces.partition_point(|&(end, _)| end <= size);
        let start = self.pieces[..retained].last().map_or(0, |&(end, _)| end);
        let part = self.slice(start..size).pop();
        self.stored_bytes -=
            self.pieces.drain(retained..).map(|(_, cut)| cut.stored_size()).sum::<u64>();
        match part {
            // A slice would keep the whole of its piece in memory.
            Some(Piece::Bytes(bytes)) => self.append(Bytes::copy_from_slice(&bytes)),
            Some(zeros) => self.push(zeros),
            None => {}
        }
        self.starts.truncate(self.starts.partition_point(|&start| start < size));
        if self.starts.is_empty() {
            self.split_into_full_blocks(block_size);
        }
        self.reported = None;
    }

    fn push(&mut self, piece: Piece) {
        if let (Some((end, Piece::Zeros(count))), Piece::Zeros(delta)) =
            (self.pieces.last_mut(), &piece)
        {
            (*end, *count) = (*end + delta, *count + delta);
        } else if piece.len() > 0 {
            self.stored_bytes += piece.stored_size();
            self.pieces.push((self.size() + piece.len(), piece));
        }
    }

    /// The parts of the pieces within `range`, in reverse order.
    fn slice(&self, range: Range<u64>) -> Vec<Piece> {
        let first = self.pieces.partition_point(|&(end, _)| end <= range.start);
        let parts = self.pieces[first..].iter().map_while(|(end, piece)| {
            let start = end - piece.len();
            let (from, to) = (range.start.max(start), range.end.min(*end));
            (from < to).then(|| match piece {
                Piece::Zeros(_) => Piece::Zeros(to - from),
                Piece::Bytes(bytes) => {
                    Piece::Bytes(bytes.slice((from - start) as usize..(to - start) as usize))
                }
            })
        });
        let mut parts: Vec<Piece> = parts.collect();
        parts.reverse();
        parts
    }

    fn join(&self) -> Result<Content> {
        let zeros = self.size() - self.stored_bytes;
        Ok(match &self.pieces[..] {
            _ if self.stored_bytes == 0 => Content::Sparse(zeros),
            [(_, Piece::Bytes(bytes))] => Content::Bytes(bytes.clone()),
            _ if zeros > Content::MAX_SPARSE_READ => {
                return Err(Error::io(format!(
                    "a file with {zeros} sparse bytes is too large to read whole (limit {})",
                    Content::MAX_SPARSE_READ
                )));
            }
            _ => {
                let chunks: Vec<Bytes> = Chunks { pieces: self.slice(0..u64::MAX) }.collect();
                Content::Bytes(chunks.concat().into())
            }
        })
    }
}

impl Piece {
    fn len(&self) -> u64 {
        match self {
            Self::Zeros(count) => *count,
            Self::Bytes(bytes) => bytes.len() as u64,
        }
    }

    fn stored_size(&self) -> u64 {
        if let Self::Bytes(_) = self { self.len() } else { 0 }
    }
}
