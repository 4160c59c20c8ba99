//! The primitives of Hadoop's `Writable` encoding.

use super::{Error, Result, Text, class};

/// The first byte of a number that takes more than one is this, less the count of further bytes.
const POSITIVE_BASE: i8 = -112;
const NEGATIVE_BASE: i8 = -120;

/// Where encoded bytes go.
pub(crate) trait Sink {
    fn raw(&mut self, bytes: &[u8]);

    /// A variable-length integer: `writeVInt` and `writeVLong` give the same bytes.
    fn vlong(&mut self, value: i64) {
        if (i64::from(POSITIVE_BASE)..=127).contains(&value) {
            return self.raw(&[value as u8]);
        }
        let (base, bits) = if value < 0 { (NEGATIVE_BASE, !value) } else { (POSITIVE_BASE, value) };
        let unused = bits.leading_zeros() as usize / 8;
        self.raw(&[(base - (8 - unused) as i8) as u8]);
        self.raw(&bits.to_be_bytes()[unused..]);
    }

    /// Bytes after their count, which is also how a `Text` is written.
    fn counted(&mut self, bytes: &[u8]) {
        self.vlong(bytes.len() as i64);
        self.raw(bytes);
    }
}

impl Sink for Vec<u8> {
    fn raw(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

/// A sink that only counts.
#[derive(Default)]
pub(crate) struct Length(pub(crate) u64);

impl Sink for Length {
    fn raw(&mut self, bytes: &[u8]) {
        self.0 += bytes.len() as u64;
    }
}

/// Reads from untrusted bytes. Running out of them is an `EOFException`.
pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn raw(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| Error::new(class::EOF, ""))
    }

    /// A big-endian number of `len` bytes, at most eight.
    pub(crate) fn fixed(&mut self, len: usize) -> Result<u64> {
        Ok(self.raw(len)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    pub(crate) fn vlong(&mut self) -> Result<i64> {
        Ok(match self.fixed(1)? as i8 {
            first @ POSITIVE_BASE.. => first.into(),
            first @ NEGATIVE_BASE.. => self.fixed((POSITIVE_BASE - first) as usize)? as i64,
            first => !self.fixed((NEGATIVE_BASE - first) as usize)? as i64,
        })
    }

    /// A variable-length integer that may not be negative.
    pub(crate) fn size<T: TryFrom<i64>>(&mut self) -> Result<T> {
        let value = self.vlong()?;
        T::try_from(value).map_err(|_| Error::io(format!("Illegal size or count {value}")))
    }

    pub(crate) fn counted(&mut self) -> Result<&'a [u8]> {
        let len = self.size()?;
        self.raw(len)
    }

    pub(crate) fn text(&mut self) -> Result<Text> {
        Ok(String::from_utf8_lossy(self.counted()?).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_hadoops_bytes() {
        for (value, bytes) in [
            (127, "7f"),
            (-112, "90"),
            (197, "8fc5"),
            (1000, "8e03e8"),
            (1 << 27, "8c08000000"),
            (-113, "8770"),
            (i64::MAX, "887fffffffffffffff"),
            (i64::MIN, "807fffffffffffffff"),
        ] {
            let mut out = Vec::new();
            out.vlong(value);
            assert_eq!(hex::encode(&out), bytes);
            assert_eq!(Reader(&out).vlong(), Ok(value));
        }
    }
}
