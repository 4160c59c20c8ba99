//! The pattern for one path component.
//!
//! Hadoop translates a glob to a regular expression, so the regex rules for classes and escapes
//! apply. Compiling one with the `regex` crate would add about half to the cost of a run, so a
//! lazily built DFA does the matching.

use std::collections::BTreeSet;
use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::syntax::pattern_error;
use crate::hadoop::{Error, Map, Result};

/// The DFA cache is cleared once it holds this many NFA states and transitions.
const MAX_CACHE_SIZE: usize = 1 << 21;

/// A compiled pattern. Matching never backtracks.
#[derive(Debug)]
pub(crate) struct Pattern {
    steps: Vec<Step>,
    has_wildcard: bool,
    has_assertions: bool,
    cache: DfaCache,
}

/// A DFA state: the sorted indices of the active steps. The index `steps.len()` is the accepting
/// state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct DfaState {
    steps: Arc<[usize]>,
    /// The kind of the last character, if the pattern has assertions.
    last: CharKind,
}

/// The kind of character on one side of a position in a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum CharKind {
    Boundary,
    Word,
    Other,
}

/// The DFA states and transitions computed so far. They make the cost of matching independent of
/// the number of alternatives in a group.
#[derive(Debug, Default)]
struct DfaCache {
    /// Index 0 is the start state.
    states: Vec<DfaState>,
    indices: Map<DfaState, usize>,
    transitions: Map<(usize, char), usize>,
    size: usize,
}

impl DfaCache {
    fn intern_state(&mut self, state: DfaState) -> usize {
        *self.indices.entry(state).or_insert_with_key(|state| {
            self.size += state.steps.len();
            self.states.push(state.clone());
            self.states.len() - 1
        })
    }
}

/// An NFA instruction. Jump targets are always later indices.
#[derive(Debug)]
enum Step {
    One(Class),
    Char(char),
    AnyRun,
    /// The zero-width assertion `\A`, `\z`, `\b` or `\B`, identified by its letter.
    Assertion(char),
    Fork(usize),
    Jump(usize),
}

#[derive(Debug, Default)]
struct Class {
    negated: bool,
    ranges: Vec<RangeInclusive<char>>,
    inner: Vec<Class>,
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Plain(char),
    Escaped(char),
    AnyRun,
    AnyOne,
    Open,
    Or,
    Close,
}

impl Pattern {
    pub(crate) fn new(glob: &str) -> Result<Self> {
        let tokens = tokenize(glob)?;
        let has_wildcard = (tokens.iter()).any(|token| {
            matches!(token, Token::AnyRun | Token::AnyOne | Token::Open | Token::Plain('['))
        });
        let steps = compile(tokens, has_wildcard).map_err(|reason| syntax_error(reason, glob))?;
        let has_assertions = steps.iter().any(|step| matches!(step, Step::Assertion(_)));
        Ok(Self { steps, has_wildcard, has_assertions, cache: DfaCache::default() })
    }

    /// Whether matching requires a directory listing.
    pub(crate) fn has_wildcard(&self) -> bool {
        self.has_wildcard
    }

    pub(crate) fn matches(&mut self, name: &str) -> bool {
        if self.cache.states.is_empty() {
            self.reset_cache();
        }
        let end = name.chars().fold(0, |from, c| match self.cache.transitions.get(&(from, c)) {
            Some(known) => *known,
            None => self.compute_transition(from, c),
        });
        self.resolve_assertions(end, CharKind::Boundary).last() == Some(&self.steps.len())
    }

    fn reset_cache(&mut self) {
        self.cache = DfaCache::default();
        let steps = self.compute_epsilon_closure([0].into(), None);
        self.cache.intern_state(DfaState { steps, last: CharKind::Boundary });
    }

    /// Computes and caches the transition from DFA state `from` on `c`, and returns the target's
    /// index.
    fn compute_transition(&mut self, from: usize, c: char) -> usize {
        let next = |&position: &usize| match self.steps.get(position)? {
            Step::AnyRun => Some(position),
            Step::Char(expected) => (*expected == c).then_some(position + 1),
            Step::One(class) => class.contains(c).then_some(position + 1),
            Step::Assertion(_) | Step::Fork(_) | Step::Jump(_) => None,
        };
        let last = match c {
            _ if !self.has_assertions => CharKind::Boundary,
            '0'..='9' | 'A'..='Z' | '_' | 'a'..='z' => CharKind::Word,
            _ => CharKind::Other,
        };
        let taken = self.resolve_assertions(from, last).iter().filter_map(next).collect();
        let state = DfaState { steps: self.compute_epsilon_closure(taken, None), last };
        if self.cache.size + self.cache.transitions.len() > MAX_CACHE_SIZE {
            self.reset_cache();
            return self.cache.intern_state(state);
        }
        let to = self.cache.intern_state(state);
        self.cache.transitions.insert((from, c), to);
        to
    }

    /// The steps of DFA state `index` after evaluating its assertions, given the `next` character's
    /// kind.
    fn resolve_assertions(&self, index: usize, next: CharKind) -> Arc<[usize]> {
        let DfaState { steps, last } = &self.cache.states[index];
        match self.has_assertions {
            true => {
                self.compute_epsilon_closure(steps.iter().copied().collect(), Some([*last, next]))
            }
            false => steps.clone(),
        }
    }

    /// Computes the epsilon closure of `open`. If `sides` is `None`, it stops at assertions.
    fn compute_epsilon_closure(
        &self,
        mut open: BTreeSet<usize>,
        sides: Option<[CharKind; 2]>,
    ) -> Arc<[usize]> {
        let mut state = Vec::new();
        while let Some(position) = open.pop_first() {
            match self.steps.get(position) {
                Some(Step::Fork(target)) => open.extend([position + 1, *target]),
                Some(Step::Jump(target)) => open.extend([*target]),
                Some(Step::Assertion(letter))
                    if sides.is_some_and(|sides| assertion_holds(*letter, sides)) =>
                {
                    open.insert(position + 1);
                }
                step => {
                    state.push(position);
                    open.extend(matches!(step, Some(Step::AnyRun)).then_some(position + 1));
                }
            }
        }
        state.into()
    }
}

impl Class {
    /// `\d`, `\s`, `\w` and their capitals.
    fn named(letter: char) -> Option<Self> {
        let ranges = match letter.to_ascii_lowercase() {
            'd' => std::iter::once('0'..='9').collect(),
            's' => vec!['\t'..='\n', '\x0c'..='\r', ' '..=' '],
            'w' => vec!['0'..='9', 'A'..='Z', '_'..='_', 'a'..='z'],
            _ => return None,
        };
        Some(Self { negated: letter.is_ascii_uppercase(), ranges, inner: Vec::new() })
    }

    fn contains(&self, c: char) -> bool {
        let listed = self.ranges.iter().any(|range| range.contains(&c))
            || self.inner.iter().any(|class| class.contains(c));
        listed != self.negated
    }
}

fn assertion_holds(letter: char, [last, next]: [CharKind; 2]) -> bool {
    match letter {
        'A' => last == CharKind::Boundary,
        'z' => next == CharKind::Boundary,
        _ => ((last == CharKind::Word) != (next == CharKind::Word)) == (letter == 'b'),
    }
}

fn syntax_error(reason: &str, glob: &str) -> Error {
    pattern_error(format_args!("error parsing regexp: {reason}: `{glob}`"))
}

fn tokenize(glob: &str) -> Result<Vec<Token>> {
    let error_at = |reason, position: usize| {
        syntax_error(&format!("{reason} at pos {}", glob[..position].encode_utf16().count()), glob)
    };
    let mut tokens = Vec::with_capacity(glob.len());
    let (mut in_class, mut depth) = (false, 0);
    let mut chars = glob.char_indices();
    while let Some((position, c)) = chars.next() {
        let token = match c {
            '\\' => match chars.next() {
                Some((_, escaped)) => Token::Escaped(escaped),
                None => return Err(error_at("Missing escaped character", glob.len())),
            },
            '*' => Token::AnyRun,
            '?' => Token::AnyOne,
            '{' => Token::Open,
            ',' if depth > 0 => Token::Or,
            '}' if depth > 0 => Token::Close,
            '[' if in_class => return Err(error_at("Unclosed character class", position)),
            '!' if in_class && glob[..position].ends_with('[') => Token::Plain('^'),
            _ => Token::Plain(c),
        };
        match token {
            Token::Open => depth += 1,
            Token::Close => depth -= 1,
            Token::Plain('[' | ']') => in_class = c == '[',
            _ => {}
        }
        tokens.push(token);
    }
    match (in_class, depth) {
        (true, _) => Err(error_at("Unclosed character class", glob.len())),
        (_, 1..) => Err(error_at("Unclosed group", glob.len())),
        _ => Ok(tokens),
    }
}

/// A group that is being compiled.
struct Group {
    /// The step before its current choice, which is to become a fork if another follows.
    entry: usize,
    /// The jumps from the ends of its earlier choices.
    exits: Vec<usize>,
}

fn compile(tokens: Vec<Token>, has_wildcard: bool) -> Result<Vec<Step>, &'static str> {
    let mut steps = Vec::with_capacity(tokens.len());
    let mut groups = Vec::new();
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let here = steps.len();
        match token {
            Token::Plain('[') => steps.push(Step::One(parse_class(&mut tokens)?)),
            Token::Plain(c) => steps.push(Step::Char(c)),
            Token::Escaped(letter @ ('A' | 'z' | 'b' | 'B')) => steps.push(Step::Assertion(letter)),
            // Valid in a regular expression, but a literal name is never matched with one.
            Token::Escaped('Q' | '0') if !has_wildcard => {}
            Token::Escaped(c) => steps.push(match Class::named(c) {
                Some(class) => Step::One(class),
                None => Step::Char(escaped_char(c)?),
            }),
            Token::AnyRun => steps.push(Step::AnyRun),
            Token::AnyOne => steps.push(Step::One(Class { negated: true, ..Class::default() })),
            Token::Open => {
                groups.push(Group { entry: here, exits: Vec::new() });
                steps.push(Step::Jump(here + 1));
            }
            Token::Or => {
                let group = groups.last_mut().ok_or("unexpected ,")?;
                steps[group.entry] = Step::Fork(here + 1);
                group.entry = here + 1;
                group.exits.push(here);
                steps.extend([Step::Jump(here + 1), Step::Jump(here + 2)]);
            }
            Token::Close => {
                let group = groups.pop().ok_or("unexpected )")?;
                group.exits.into_iter().for_each(|exit| steps[exit] = Step::Jump(here));
            }
        }
    }
    if groups.is_empty() { Ok(steps) } else { Err("missing closing )") }
}

/// Reads what follows a `[`.
fn parse_class(tokens: &mut Peekable<impl Iterator<Item = Token>>) -> Result<Class, &'static str> {
    let negated = tokens.next_if_eq(&Token::Plain('^')).is_some();
    let mut members = Vec::new();
    loop {
        // Wildcards are rewritten even here, so `[?]` matches a dot.
        let rewritten = match tokens.next().ok_or("missing closing ]")? {
            Token::Plain(']') if !members.is_empty() => break,
            Token::AnyRun => ".*",
            Token::AnyOne => ".",
            Token::Open => "(?:",
            Token::Or => "|",
            Token::Close => ")",
            member => {
                members.push(member);
                continue;
            }
        };
        members.extend(rewritten.chars().map(Token::Plain));
    }
    let mut class = Class { negated, ..Class::default() };
    let mut rest = members.as_slice();
    while let [first, tail @ ..] = rest {
        rest = tail;
        if let Token::Escaped(letter) = first
            && let Some(named) = Class::named(*letter)
        {
            class.inner.push(named);
            continue;
        }
        let low = member_char(*first)?;
        let mut high = low;
        if let [Token::Plain('-'), last, tail @ ..] = rest {
            (high, rest) = (member_char(*last)?, tail);
        }
        if high < low {
            return Err("invalid character class range");
        }
        class.ranges.push(low..=high);
    }
    Ok(class)
}

fn member_char(token: Token) -> Result<char, &'static str> {
    match token {
        Token::Plain(c) => Ok(c),
        Token::Escaped(c) => escaped_char(c),
        _ => Err("invalid character class"),
    }
}

fn escaped_char(c: char) -> Result<char, &'static str> {
    Ok(match c {
        'a' => '\x07',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        _ if c.is_ascii_alphanumeric() => {
            return Err("invalid or unsupported escape sequence");
        }
        _ => c,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_of_thousands_matches_its_choices_and_nothing_else() {
        let even = Vec::from_iter((0..3000).map(|n| format!("d{}", 2 * n)));
        let mut pattern = Pattern::new(&format!("{{{}}}", even.join(","))).unwrap();
        assert!((0..7000).all(|n| pattern.matches(&format!("d{n}")) == (n % 2 == 0 && n < 6000)));
    }

    #[test]
    fn clearing_the_cache_during_a_match_does_not_change_the_result() {
        let mut pattern = Pattern::new("a*{b,c}?").unwrap();
        assert!(pattern.matches("abx"));
        for (name, expected) in [("azcy", true), ("abq-", false), ("ac!", true)] {
            pattern.cache.size = MAX_CACHE_SIZE + 1;
            assert_eq!(pattern.matches(name), expected, "{name}");
            assert!(pattern.cache.size < MAX_CACHE_SIZE);
        }
    }
}
