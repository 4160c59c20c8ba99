//! Parses WebHDFS parameters, with the error messages of a real server.

use std::ops::RangeInclusive;

use crate::cluster::hdfs::namespace::Access;
use crate::hadoop::{Error, Mode, Path, Result};
use crate::serve::hdfs::session::parse_path;
use crate::serve::web::Query;

pub(super) fn invalid_parameter(name: &str, reason: impl std::fmt::Display) -> Error {
    Error::illegal_argument(format!("Invalid value for webhdfs parameter \"{name}\": {reason}"))
}

pub(super) fn outside_domain(name: &str, value: &str, domain: &str) -> Error {
    invalid_parameter(
        name,
        format!("Invalid value: \"{value}\" does not belong to the domain {domain}"),
    )
}

/// The parameters of a request for the operation `op`.
pub(super) struct Params {
    pub(super) op: String,
    pub(super) query: Query,
}

impl Params {
    pub(super) fn new(query: Query) -> Self {
        Self { op: query.get("op").unwrap_or("null").to_ascii_uppercase(), query }
    }

    pub(super) fn get_text(&self, name: &str) -> Option<&str> {
        self.query.get(name)
    }

    pub(super) fn require<T>(&self, name: &str, value: Option<T>) -> Result<T> {
        let op = &self.op;
        let message = || format!("Required param {name} for op: {op} is null or empty");
        value.ok_or_else(|| Error::illegal_argument(message()))
    }

    pub(super) fn get_flag(&self, name: &str, default: bool) -> Result<bool> {
        self.get_text(name).map_or(Ok(default), |text| {
            (text.to_ascii_lowercase().parse()).map_err(|_| {
                invalid_parameter(name, format!("Failed to parse \"{text}\" to Boolean."))
            })
        })
    }

    /// Whether a comma-separated list contains each of `known`. Any other item is an error.
    pub(super) fn get_flags<const N: usize>(
        &self,
        name: &str,
        known: [&str; N],
    ) -> Result<[bool; N]> {
        let mut is_set = [false; N];
        for flag in self.get_text(name).into_iter().flat_map(|list| list.split(',')) {
            let index = known.iter().position(|known| known.eq_ignore_ascii_case(flag.trim()));
            is_set[index
                .ok_or_else(|| invalid_parameter(name, format!("No enum constant {flag}")))?] =
                true;
        }
        Ok(is_set)
    }

    /// A `long` that is at least `minimum`.
    pub(super) fn get_long(&self, name: &str, minimum: i64) -> Result<Option<i64>> {
        self.get_integer::<i64>(name, 10, "long", minimum..=i64::MAX)
    }

    /// A `long` that is not negative.
    pub(super) fn get_size(&self, name: &str) -> Result<Option<u64>> {
        Ok(self.get_long(name, 0)?.map(i64::cast_unsigned))
    }

    /// The `offset` and `length` parameters, which default to the whole file.
    pub(super) fn get_range(&self) -> Result<(u64, u64)> {
        Ok((self.get_size("offset")?.unwrap_or(0), self.get_size("length")?.unwrap_or(u64::MAX)))
    }

    pub(super) fn get_block_size(&self) -> Result<Option<u64>> {
        Ok(self.get_long("blocksize", 1)?.map(i64::cast_unsigned))
    }

    pub(super) fn get_replication(&self) -> Result<Option<u16>> {
        Ok(self.get_integer("replication", 10, "short", 1..=i64::MAX)?.map(i16::cast_unsigned))
    }

    pub(super) fn get_permission(&self, default: u16) -> Result<Mode> {
        let bits = self.get_integer("permission", 8, "short", 0..=0o1777)?;
        Ok(Mode(bits.map_or(default, i16::cast_unsigned)))
    }

    pub(super) fn get_destination(&self) -> Result<Path> {
        let name = "destination";
        let text = self.require(name, self.get_text(name))?;
        if !text.starts_with('/') {
            let reason =
                format!("Invalid parameter value: {name} = \"{text}\" is not an absolute path.");
            return Err(invalid_parameter(name, reason));
        }
        parse_path(Path::parse(text)?.path())
    }

    /// The `fsaction` parameter, such as `r-x`.
    pub(super) fn get_access(&self) -> Result<Access> {
        let name = "fsaction";
        let text = self.require(name, self.get_text(name))?;
        let bits = ["---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"];
        let bits = bits.iter().position(|letters| *letters == text);
        bits.map(|bits| Access(bits as u16))
            .ok_or_else(|| outside_domain(name, text, "[r-][w-][x-]"))
    }

    fn get_integer<T: TryFrom<i64>>(
        &self,
        name: &str,
        radix: u32,
        kind: &str,
        range: RangeInclusive<i64>,
    ) -> Result<Option<T>> {
        let Some(text) = self.get_text(name).filter(|text| *text != "null") else {
            return Ok(None);
        };
        let parsed = i64::from_str_radix(text, radix).ok();
        let Some((number, typed)) = parsed.and_then(|n| Some((n, T::try_from(n).ok()?))) else {
            let reason = format!("Failed to parse \"{text}\" as a radix-{radix} {kind} integer.");
            return Err(invalid_parameter(name, reason));
        };
        let (sign, bound) = match number {
            _ if range.contains(&number) => return Ok(Some(typed)),
            _ if number < *range.start() => ('<', range.start()),
            _ => ('>', range.end()),
        };
        let bound = if radix == 8 { format!("{bound:o}") } else { bound.to_string() };
        Err(invalid_parameter(
            name,
            format!("Invalid parameter range: {name} = {text} {sign} {bound}"),
        ))
    }
}
