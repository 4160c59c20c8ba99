//! Hadoop's glob syntax: `*`, `?`, `[a-z]`, `[!a-z]`, `{a,b}` and `\`.

mod alternatives;
mod pattern;
mod syntax;

pub(crate) use alternatives::flatten;
pub(crate) use pattern::Pattern;
pub(crate) use syntax::{is_literal, unescape};

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn matches(glob: &str, name: &str) -> bool {
        Pattern::new(glob).unwrap().matches(name)
    }

    #[test]
    fn patterns_match_whole_names() {
        for (glob, accepted, rejected) in [
            ("*", &["", "a", "a\nb"][..], &[][..]),
            ("a*b", &["ab", "a.b", "abab"], &["aba", "b"]),
            ("?", &["a", "😀"], &["", "ab"]),
            ("[a-c]x", &["bx"], &["dx", "x"]),
            ("[!a-c]", &["d", "!"], &["a"]),
            ("[^a]", &["b"], &["a"]),
            ("[]a-]", &["]", "a", "-"], &["b"]),
            ("[?]", &["."], &["?"]),
            ("{a,b{c,},}x", &["ax", "bcx", "bx", "x"], &["abx", "cx"]),
            (r"\*\_*", &["*_a"], &["a_a"]),
            (r"\d[\s\W]*", &["1 ", "1-"], &["d ", "1a"]),
            (r"\b*]", &["a]", "b-]"], &["]", "-b]", "éb]"]),
            (r"\A?\B*\z", &["ab", "-"], &["a", "a-"]),
            ("a.(b|c)+$^}*", &["a.(b|c)+$^}"], &["aab"]),
        ] {
            assert!(accepted.iter().all(|name| matches(glob, name)), "{glob}");
            assert!(!rejected.iter().any(|name| matches(glob, name)), "{glob}");
        }
    }

    #[test]
    fn invalid_patterns_report_the_reason() {
        for (glob, reason) in [
            ("202[3", "Unclosed character class at pos 5: `202[3`"),
            ("[[]", "Unclosed character class at pos 1"),
            ("{a", "Unclosed group at pos 2"),
            (r"a\", "Missing escaped character at pos 2"),
            ("[]", "missing closing ]"),
            ("[z-a]", "invalid character class range"),
            (r"\q", "escape sequence"),
        ] {
            let error = Pattern::new(glob).unwrap_err();
            assert!(error.message().starts_with("Illegal file pattern: "), "{error}");
            assert!(error.mentions(reason), "{error}");
        }
    }

    #[test]
    fn only_groups_with_a_slash_are_flattened() {
        assert_eq!(flatten("/{a,b}/c").unwrap(), ["/{a,b}/c"]);
        assert_eq!(
            flatten("/{a/{b,c},d}{e,f/}").unwrap(),
            ["/a/{b,c}e", "/a/{b,c}f/", "/de", "/df/"]
        );
        assert_eq!(flatten(r"\{a/b,c}").unwrap(), [r"\{a/b,c}"]);
    }

    #[test]
    fn pathological_patterns_terminate() {
        assert!(flatten(&"{a/,b}".repeat(64)).unwrap_err().mentions("expands to over"));
        assert!(!matches(&format!("{}b", "a*".repeat(200)), &"a".repeat(200)));
        assert!(matches(&format!("{}a{}", "{".repeat(50_000), "}".repeat(50_000)), "a"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_escaped_name_matches_only_itself(name in r"[a*?{},\[\]\\!^-]{1,8}", other in "[a*?]{1,3}") {
            let glob = String::from_iter(name.chars().flat_map(|c| ['\\', c].into_iter().skip((c == 'a').into())));
            prop_assert_eq!(unescape(&glob), name.as_str());
            prop_assert!(matches(&glob, &name));
            prop_assert_eq!(matches(&glob, &other), name == other);
        }

        #[test]
        fn a_group_matches_what_one_of_its_choices_does(
            choices in prop::collection::vec("[ab*?]{0,3}", 1..4),
            tail in "[ab*]{0,2}",
            name in "[ab]{0,5}",
        ) {
            let any = choices.iter().any(|choice| matches(&format!("{choice}{tail}"), &name));
            prop_assert_eq!(matches(&format!("{{{}}}{tail}", choices.join(",")), &name), any);
        }
    }
}
