//! The globs of fault rules: `**` crosses `/`, `*` and `?` do not, and all else is literal.

/// Whether all of `path` matches `pattern`, in time proportional to the product of their lengths.
pub(crate) fn matches(pattern: &str, path: &str) -> bool {
    let Some(first_wild) = pattern.find(['*', '?']) else { return pattern == path };
    let (prefix, mut pattern) = pattern.split_at(first_wild);
    let suffix = pattern.rsplit(['*', '?']).next().unwrap_or_default();
    let Some(path) = path.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix)) else {
        return false;
    };
    pattern = &pattern[..pattern.len() - suffix.len()];
    if pattern == "**" {
        return true;
    }

    let path: Vec<char> = path.chars().collect();
    // `reach[n]`: the pattern so far can match the first n characters.
    let mut reach = vec![false; path.len() + 1];
    reach[0] = true;
    let mut tokens = pattern.chars().peekable();
    while let Some(token) = tokens.next() {
        if token == '*' {
            let crosses = tokens.next_if_eq(&'*').is_some();
            for (n, &c) in path.iter().enumerate() {
                reach[n + 1] |= reach[n] && (crosses || c != '/');
            }
        } else {
            for (n, &c) in path.iter().enumerate().rev() {
                reach[n + 1] = reach[n] && if token == '?' { c != '/' } else { c == token };
            }
            reach[0] = false;
        }
    }
    reach[path.len()]
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn only_a_double_star_crosses_a_slash() {
        for (pattern, path, expected) in [
            ("**/job.xml", "/tmp/a/job.xml", true),
            ("*/job.xml", "/tmp/a/job.xml", false),
            ("/tmp/*/job.*", "/tmp/a/job.split", true),
            ("/tmp/?", "/tmp/é", true),
            ("/tmp?a", "/tmp/a", false),
            ("**/job_*", "/s/job_1/job.xml", false),
            ("**/job_**", "/s/job_1/job.xml", true),
            ("/a/[b]", "/a/[b]", true),
            ("/a*a", "/a", false),
        ] {
            assert_eq!(matches(pattern, path), expected, "{pattern} on {path}");
        }
    }
}
