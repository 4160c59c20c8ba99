//! Sizes and durations as people write them in scenarios: `"300MiB"`, `"1h 30m"`.

use std::fmt;
use std::time::Duration;

use rand::RngExt;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::hadoop::millis;

/// `n` kibibytes, in bytes.
pub const fn kib(n: u64) -> u64 {
    n << 10
}

/// `n` mebibytes, in bytes.
pub const fn mib(n: u64) -> u64 {
    n << 20
}

/// `n` gibibytes, in bytes.
pub const fn gib(n: u64) -> u64 {
    n << 30
}

/// A number of bytes: `1024`, `"300MiB"`, `"1.5 GB"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Size(pub u64);

impl Size {
    /// The largest size: one pebibyte.
    pub const MAX: Self = Self(1 << 50);

    fn parse(text: &str) -> Result<u64, String> {
        let text = text.trim();
        let written = text.trim_end_matches(char::is_alphabetic);
        let unit = text[written.len()..].to_uppercase();
        if let "K" | "M" | "G" | "T" | "P" = &*unit {
            return Err(format!(
                "the size `{text}` is ambiguous: write `{written}{unit}iB` (powers of 1024) or \
                 `{written}{unit}B` (powers of 1000)"
            ));
        }
        let unit = normalize_unit(&unit);
        let number = remove_digit_separators(written.trim_end(), unit == "B").ok_or_else(|| {
            format!("the size `{text}` is ambiguous: write it like `1.5GB` or `1500MB`")
        })?;
        if unit == "B" && number.contains('.') && !number.ends_with(".0") {
            return Err(format!("the size `{text}` is no whole number of bytes; give its unit"));
        }
        (format!("{number}{unit}").parse::<bytesize::ByteSize>().map(|size| size.0))
            .map_err(|_| format!("`{text}` is not a size; write it like `1024` or `300MiB`"))
    }
}

/// `MB` for `MEGABYTES`, `MIB` for `MEBIBYTES`, and `B` for no unit.
fn normalize_unit(unit: &str) -> String {
    match unit.strip_suffix('S').unwrap_or(unit).strip_suffix("BYTE") {
        None if !unit.is_empty() => unit.into(),
        None | Some("") => "B".into(),
        Some(prefix @ ("KILO" | "MEGA" | "GIGA" | "TERA" | "PETA")) => format!("{}B", &prefix[..1]),
        Some(prefix @ ("KIBI" | "MEBI" | "GIBI" | "TEBI" | "PEBI")) => {
            format!("{}IB", &prefix[..1])
        }
        Some(_) => unit.into(),
    }
}

/// `number` without thousands separators. `None` if a comma may be a decimal point.
fn remove_digit_separators(number: &str, is_whole: bool) -> Option<String> {
    let groups: Vec<_> = number.split(|c| matches!(c, ',' | '_') || c.is_whitespace()).collect();
    let is_grouped =
        groups[1..].iter().all(|group| group.split('.').next().unwrap_or("").len() == 3);
    let may_be_decimal = number.contains(',') && groups.len() == 2 && !number.contains('.');
    match is_grouped {
        _ if may_be_decimal && !(is_whole && is_grouped) => None,
        true => Some(groups.concat()),
        false => Some(number.into()),
    }
}

impl std::str::FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text).map(Self)
    }
}

/// Rounded, such as `2.0 GiB`.
impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        bytesize::ByteSize(self.0).fmt(f)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct SizeVisitor;

        impl Visitor<'_> for SizeVisitor {
            type Value = Size;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a size, such as 1024 or \"300MiB\"")
            }

            fn visit_u64<E: de::Error>(self, bytes: u64) -> Result<Size, E> {
                if bytes > Size::MAX.0 {
                    return Err(E::custom("the size is over the limit of 1PiB"));
                }
                Ok(Size(bytes))
            }

            fn visit_i64<E: de::Error>(self, bytes: i64) -> Result<Size, E> {
                let negative = |_| E::invalid_value(de::Unexpected::Signed(bytes), &SizeVisitor);
                self.visit_u64(bytes.try_into().map_err(negative)?)
            }

            fn visit_f64<E: de::Error>(self, bytes: f64) -> Result<Size, E> {
                if bytes < 0.0 || bytes.fract() != 0.0 {
                    return Err(E::invalid_value(de::Unexpected::Float(bytes), &self));
                }
                self.visit_u64(bytes as u64)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Size, E> {
                self.visit_u64(Size::parse(text).map_err(E::custom)?)
            }
        }

        deserializer.deserialize_any(SizeVisitor)
    }
}

/// A length of virtual time, in whole milliseconds: `"250ms"`, `"1h 30m"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SimDuration(pub Duration);

impl SimDuration {
    /// The longest span: ten years of 365.25 days, as the parser counts them.
    pub const MAX: Self = Self::secs(10 * 31_557_600);

    /// A span of `seconds` seconds.
    pub const fn secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// A span of `millis` milliseconds.
    pub const fn millis(millis: u64) -> Self {
        Self(Duration::from_millis(millis))
    }
}

impl From<Duration> for SimDuration {
    fn from(duration: Duration) -> Self {
        Self::millis(millis(duration))
    }
}

impl std::str::FromStr for SimDuration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // In lower case `M` is minutes, as its writer meant, and not months.
        let words = text.to_lowercase().replace(", ", " ").replace(" and ", " ");
        let words = Vec::from_iter(words.split_whitespace());
        // The parser skips spaces within a number, and would read `1 30m` as 130 minutes.
        let is_digit = |c: char| c.is_ascii_digit();
        if words.windows(2).any(|pair| pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit))
        {
            return Err(format!("`{text}` has a number without a unit; write it like `1h 30m`"));
        }
        match humantime::parse_duration(&words.join(" ")).map(Self) {
            Ok(span) if span > Self::MAX => Err(format!("`{text}` is over the limit of ten years")),
            Ok(span) if span.0.subsec_nanos() % 1_000_000 != 0 => {
                Err(format!("`{text}` is finer than virtual time, which counts milliseconds"))
            }
            Ok(span) => Ok(span),
            Err(reason) => {
                Err(format!("`{text}` is not a duration like `30s` or `1h 30m`: {reason}"))
            }
        }
    }
}

impl fmt::Display for SimDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// A shift of a clock, forward or back: `"20m"`, `"-1h"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Offset {
    /// A negative value moves the clock back.
    pub millis: i64,
}

impl std::str::FromStr for Offset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let size =
            millis(text.strip_prefix(['-', '+']).unwrap_or(text).parse::<SimDuration>()?.0) as i64;
        Ok(Self { millis: if text.starts_with('-') { -size } else { size } })
    }
}

impl fmt::Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.millis < 0 { "-" } else { "" };
        write!(f, "{sign}{}", SimDuration::millis(self.millis.unsigned_abs()))
    }
}

/// A duration that the seed picks from a range: `"3s..8s"`, or `"5s"` for exactly that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DurationRange {
    min_ms: u64,
    max_ms: u64,
}

impl DurationRange {
    /// From `min_ms` to `max_ms`, both included.
    pub const fn millis(min_ms: u64, max_ms: u64) -> Self {
        Self { min_ms, max_ms: if max_ms < min_ms { min_ms } else { max_ms } }
    }

    /// Maps the 64 bits of `random` uniformly onto the range.
    pub(crate) fn pick(self, random: u64) -> Duration {
        let choices = u128::from(self.max_ms - self.min_ms) + 1;
        Duration::from_millis(self.min_ms + ((u128::from(random) * choices) >> 64) as u64)
    }

    pub(crate) fn draw(self, rng: &mut impl RngExt) -> Duration {
        self.pick(rng.next_u64())
    }
}

impl From<Duration> for DurationRange {
    fn from(exactly: Duration) -> Self {
        Self::millis(millis(exactly), 0)
    }
}

impl std::str::FromStr for DurationRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (min, max) = text.split_once("..").unwrap_or((text, text));
        let (min, max) = (min.parse::<SimDuration>(), max.parse::<SimDuration>());
        let (min, max) = min.and_then(|min| Ok((min, max?))).map_err(|reason| match text {
            _ if text.contains(['-', '–']) || text.contains("..") => {
                format!("{reason}; a range is written `3s..8s`")
            }
            _ => reason,
        })?;
        if max < min {
            return Err(format!("the range `{text}` ends before it starts"));
        }
        Ok(Self::millis(millis(min.0), millis(max.0)))
    }
}

impl fmt::Display for DurationRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        SimDuration::millis(self.min_ms).fmt(f)?;
        if self.max_ms > self.min_ms {
            write!(f, "..{}", SimDuration::millis(self.max_ms))?;
        }
        Ok(())
    }
}

/// Reads and writes a type as the string of its `FromStr` and `Display`.
macro_rules! impl_serde_as_string {
    ($type:ty, $expected:literal) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct StringVisitor;

                impl Visitor<'_> for StringVisitor {
                    type Value = $type;

                    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                        f.write_str($expected)
                    }

                    fn visit_str<E: de::Error>(self, text: &str) -> Result<$type, E> {
                        text.parse().map_err(E::custom)
                    }
                }

                deserializer.deserialize_str(StringVisitor)
            }
        }
    };
}

impl_serde_as_string!(SimDuration, "a duration with its unit, such as \"30s\"");
impl_serde_as_string!(Offset, "a duration with its unit, such as \"20m\" or \"-1h\"");
impl_serde_as_string!(DurationRange, "a duration or a range, such as \"5s\" or \"3s..8s\"");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_size_notations_are_parsed() {
        for (text, bytes) in [
            ("300MiB", mib(300)),
            (" 300 mib ", mib(300)),
            ("300\u{a0}MiB", mib(300)),
            ("300Mi", mib(300)),
            ("300 mebibytes", mib(300)),
            ("1.5GB", 1_500_000_000),
            ("1 Gigabyte", 1_000_000_000),
            ("1,500.5 kB", 1_500_500),
            ("7", 7),
            ("1,024 bytes", 1024),
            ("1,048,576", mib(1)),
            ("1 048 576", mib(1)),
            ("1_048_576", mib(1)),
        ] {
            assert_eq!(Size::parse(text), Ok(bytes), "{text}");
        }
        for (text, expected_error) in [
            ("128m", "`128MiB`"),
            ("1P", "`1PiB`"),
            ("1,5 GB", "ambiguous"),
            ("1,500 MB", "ambiguous"),
            ("1.5", "no whole number"),
            ("1.000", "no whole number"),
            ("1 5 GB", "not a size"),
            ("big", "not a size"),
            ("-1", "not a size"),
            ("", "not a size"),
        ] {
            assert!(Size::parse(text).unwrap_err().contains(expected_error), "{text}");
        }
    }

    #[test]
    fn common_duration_notations_are_parsed() {
        for text in [
            "90 Min",
            "90M",
            "1.5h",
            "1h30m",
            "90\u{a0}min",
            "1 hour, 30 minutes",
            "1 hr and 30 mins",
        ] {
            assert_eq!(text.parse(), Ok(SimDuration::secs(5400)), "{text}");
        }
        for text in ["90", "1 30m", "1,5h", "1, 5h", "01:30:00", "PT90M"] {
            assert!(text.parse::<SimDuration>().unwrap_err().contains("`1h 30m`"), "{text}");
        }
        for text in ["3s-8s", "3..8s"] {
            assert!(text.parse::<DurationRange>().unwrap_err().contains("`3s..8s`"), "{text}");
        }
        assert_eq!("-1h".parse::<Offset>().unwrap().to_string(), "-1h");
        assert_eq!("3s..1m".parse::<DurationRange>().unwrap().to_string(), "3s..1m");
        assert!("8s..3s".parse::<DurationRange>().is_err());
    }

    #[test]
    fn the_longest_duration_is_exactly_ten_years() {
        assert_eq!("10 years".parse(), Ok(SimDuration::MAX));
        assert!("10 years 1ms".parse::<SimDuration>().unwrap_err().contains("limit of ten years"));
    }

    #[test]
    fn a_spread_reaches_both_ends() {
        let spread = DurationRange::millis(3, 8);
        assert_eq!([0, u64::MAX].map(|random| millis(spread.pick(random))), [3, 8]);
    }
}
