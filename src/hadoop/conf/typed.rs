//! Reads that turn a value into a number, a flag or a list, with Java's errors.

use std::borrow::Cow;
use std::str::FromStr;

use super::{Configuration, Key};
use crate::hadoop::{Error, Result, Text, class, java};

/// A unit of time, as Java's `TimeUnit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    /// `ns`
    Nanoseconds,
    /// `us`
    Microseconds,
    /// `ms`
    Milliseconds,
    /// `s`
    Seconds,
    /// `m`
    Minutes,
    /// `h`
    Hours,
    /// `d`
    Days,
}

impl TimeUnit {
    /// In the order of the variants, which also puts `s` after the suffixes that end in it.
    const SUFFIXES_AND_NANOS: [(&str, i128); 7] = [
        ("ns", 1),
        ("us", 1_000),
        ("ms", 1_000_000),
        ("s", 1_000_000_000),
        ("m", 60_000_000_000),
        ("h", 3_600_000_000_000),
        ("d", 86_400_000_000_000),
    ];
}

impl Configuration {
    fn parse_value<T>(
        &self,
        key: Key,
        default: T,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let Some(raw) = self.raw(key) else { return Ok(default) };
        parse(java::trim(&self.expand(raw)?)).map_err(|error| error.with_conf_key(key.name()))
    }

    /// Tries Rust's parser first, which handles nearly every value, and falls back to `parse`.
    fn parse_with_fast_path<T: FromStr>(
        &self,
        key: Key,
        default: T,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let Some(raw) = self.raw(key) else { return Ok(default) };
        raw.parse().or_else(|_| self.parse_value(key, default, parse))
    }

    /// The expanded value without surrounding whitespace.
    pub fn get_trimmed<'k>(&self, key: impl Into<Key<'k>>) -> Result<Option<Text>> {
        Ok(self.get(key)?.map(|value| match java::trim(&value) {
            trimmed if trimmed.len() < value.len() => trimmed.into(),
            _ => value,
        }))
    }

    /// `true` or `false` in any case. Anything else gives the default.
    pub fn get_bool<'k>(&self, key: impl Into<Key<'k>>, default: bool) -> Result<bool> {
        self.parse_with_fast_path(key.into(), default, |text| {
            Ok(parse_bool(text).unwrap_or(default))
        })
    }

    /// What Hadoop logs when [`get_bool`](Self::get_bool) meets a word that is not a boolean.
    pub fn bool_warning<'k>(&self, key: impl Into<Key<'k>>, default: bool) -> Option<String> {
        let key = key.into();
        let text = self.get_trimmed(key).ok()??;
        (!text.is_empty() && parse_bool(&text).is_none()).then(|| {
            format!("Invalid value for boolean: {text}, choose default value: {default} for {key}")
        })
    }

    /// A 32-bit integer, decimal or `0x` hexadecimal.
    pub fn get_int<'k>(&self, key: impl Into<Key<'k>>, default: i32) -> Result<i32> {
        self.parse_with_fast_path(key.into(), default, parse_decimal_or_hex)
    }

    /// A 64-bit integer, decimal or `0x` hexadecimal.
    pub fn get_long<'k>(&self, key: impl Into<Key<'k>>, default: i64) -> Result<i64> {
        self.parse_with_fast_path(key.into(), default, parse_decimal_or_hex)
    }

    /// A size with an optional suffix `k`, `m`, `g`, `t`, `p` or `e`, in powers of 1024.
    pub fn get_bytes<'k>(&self, key: impl Into<Key<'k>>, default: i64) -> Result<i64> {
        self.parse_value(key.into(), default, parse_size)
    }

    /// A floating-point number in Java's syntax.
    pub fn get_float<'k>(&self, key: impl Into<Key<'k>>, default: f32) -> Result<f32> {
        self.parse_value(key.into(), default, java::parse_float)
    }

    /// A duration as a count of `unit`, truncated toward zero. A value without a suffix is in `unit`.
    pub fn get_duration<'k>(
        &self,
        key: impl Into<Key<'k>>,
        default: i64,
        unit: TimeUnit,
    ) -> Result<i64> {
        self.parse_value(key.into(), default, |text| parse_duration(text, unit))
    }

    /// The items between commas, untrimmed. Empty items are dropped.
    pub fn get_strings<'k>(&self, key: impl Into<Key<'k>>) -> Result<Vec<Text>> {
        Ok(match self.get(key)?.filter(|text| !text.is_empty()) {
            None => Vec::new(),
            Some(text) if memchr::memchr(b',', text.as_bytes()).is_none() => vec![text],
            Some(text) => text.split(',').filter(|item| !item.is_empty()).map(Text::new).collect(),
        })
    }

    /// The items between commas or line breaks, trimmed. Only empty items at the end are dropped.
    pub fn get_trimmed_strings<'k>(&self, key: impl Into<Key<'k>>) -> Result<Vec<Text>> {
        self.parse_value(key.into(), Vec::new(), |text| Ok(split_trimmed(text)))
    }
}

fn parse_bool(text: &str) -> Option<bool> {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    // Java compares in upper case, where the long s is an S.
    is("true").then_some(true).or_else(|| (is("false") || is("falſe")).then_some(false))
}

fn parse_decimal_or_hex<T: TryFrom<i128>>(text: &str) -> Result<T> {
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => java::parse_integer(&text[2..], 16),
        [b'-', b'0', b'x' | b'X', ..] => java::parse_integer(&["-", &text[3..]].concat(), 16),
        _ => java::parse_integer(text, 10),
    }
}

fn parse_size(text: &str) -> Result<i64> {
    let Some((end, suffix)) = text.char_indices().next_back() else {
        return Err(Error::new(class::STRING_INDEX, "Index -1 out of bounds for length 0"));
    };
    if java::digit(suffix, 10).is_some() {
        return java::parse_integer(text, 10);
    }
    let power = "kmgtpe".find(suffix.to_ascii_lowercase()).ok_or_else(|| {
        Error::illegal_argument(format!(
            "Invalid size prefix '{suffix}' in '{text}'. \
             Allowed prefixes are k, m, g, t, p, e(case insensitive)"
        ))
    })?;
    java::parse_integer::<i64>(&text[..end], 10)?
        .checked_mul(1024 << (10 * power))
        .ok_or_else(|| Error::illegal_argument(format!("{text} does not fit in a Long")))
}

fn parse_duration(text: &str, unit: TimeUnit) -> Result<i64> {
    let plain = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    let text = if plain { Cow::Borrowed(text) } else { text.to_lowercase().into() };
    let (_, unit_nanos) = TimeUnit::SUFFIXES_AND_NANOS[unit as usize];
    let (count, nanos) = TimeUnit::SUFFIXES_AND_NANOS
        .iter()
        .find_map(|&(suffix, nanos)| Some((text.strip_suffix(suffix)?, nanos)))
        .unwrap_or((&text, unit_nanos));
    let converted = i128::from(java::parse_integer::<i64>(count, 10)?) * nanos / unit_nanos;
    Ok(converted.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

/// A separator is one comma or line break with all the white space around it.
fn split_trimmed(text: &str) -> Vec<Text> {
    let is_space = |c| matches!(c, ' ' | '\t'..='\r');
    let mut items = Vec::new();
    for field in text.split(',').map(|field| field.trim_matches(is_space)) {
        let lines = field.split('\n').map(|line| line.trim_matches(is_space));
        items.extend(lines.filter(|line| !line.is_empty() || field.is_empty()).map(Text::new));
    }
    items.truncate(items.iter().rposition(|item| !item.is_empty()).map_or(0, |last| last + 1));
    items
}
