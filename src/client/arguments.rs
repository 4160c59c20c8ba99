//! Splits a command line into generic options and the rest, with the quirks of Hadoop's parser.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub(super) enum Flag {
    Fs,
    Jt,
    Conf,
    #[strum(serialize = "D")]
    Define,
    Libjars,
    Files,
    Archives,
    TokenCacheFile,
}

impl Flag {
    /// Parses `word` as a flag with one or two leading hyphens.
    fn parse_argument(word: &str) -> Option<Self> {
        word.strip_prefix("--").or_else(|| word.strip_prefix('-'))?.parse().ok()
    }
}

pub(super) struct Arguments<'a> {
    options: Vec<(Flag, &'a str)>,
    pub(super) remaining: Vec<String>,
}

impl<'a> Arguments<'a> {
    /// Options end at the first argument that is not a flag. The error is a flag that lacks its
    /// value.
    pub(super) fn split(args: impl Iterator<Item = &'a str>) -> Result<Self, Flag> {
        let mut words = detach_values(args).into_iter().peekable();
        let mut options = Vec::new();
        while let Some(flag) = words.peek().copied().and_then(Flag::parse_argument) {
            let value =
                words.nth(1).filter(|word| Flag::parse_argument(word).is_none()).ok_or(flag)?;
            options.push((flag, strip_quotes(value)));
        }
        words.next_if_eq(&"-");
        let remaining = words.filter(|word| *word != "--").map(String::from).collect();
        Ok(Self { options, remaining })
    }

    pub(super) fn get_values(&self, requested: Flag) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(flag, _)| *flag == requested).map(|(_, value)| *value)
    }

    pub(super) fn get_first_value(&self, requested: Flag) -> Option<&'a str> {
        self.get_values(requested).next()
    }
}

/// Splits `-fs=x` and `-Dx` into two arguments each, up to the first unknown option. As in Hadoop,
/// this also applies to the program's own arguments.
fn detach_values<'a>(mut args: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let is_flag = |word: &str| {
        let after_two_hyphens = word.strip_prefix("--").and_then(Flag::parse_argument);
        Flag::parse_argument(word).or(after_two_hyphens).is_some()
    };
    let mut words = Vec::new();
    for arg in args.by_ref() {
        if !arg.starts_with('-') || arg == "-" || is_flag(arg) {
            words.push(arg);
        } else if let Some((flag, value)) = arg.split_once('=').filter(|(flag, _)| is_flag(flag)) {
            words.extend([flag, value]);
        } else if let Some(value) = arg.strip_prefix("-D") {
            words.extend(["-D", value]);
        } else {
            words.push(arg);
            break;
        }
    }
    words.extend(args);
    words
}

fn strip_quotes(word: &str) -> &str {
    let inner = word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|inner| !inner.contains('"')).unwrap_or(word)
}
