//! The comma lists on the command line of `mrsim submit`.

use crate::hadoop::{Path, Uri};

/// The items of a list of inputs. A comma within braces or after a backslash is part of its glob.
pub(super) fn split_globs(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_escaped) = (0_usize, false);
    list.split_terminator(move |c| {
        let was_escaped = std::mem::take(&mut is_escaped);
        match c {
            _ if was_escaped => {}
            '\\' => is_escaped = true,
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            ',' => return depth == 0,
            _ => {}
        }
        false
    })
}

/// Joins `lists`, whose items may be local file names, into the one list of URIs that Hadoop
/// expects.
pub(super) fn to_uri_list(lists: &[String]) -> String {
    let items = lists.iter().flat_map(|list| list.split_terminator(','));
    Vec::from_iter(items.map(|item| {
        to_local_uri(item).or_else(|| escape_invalid_uri(item)).unwrap_or_else(|| item.into())
    }))
    .join(",")
}

/// Converts `item` if it names an existing local file, with an optional `#link` or `/*` suffix.
fn to_local_uri(item: &str) -> Option<String> {
    let wildcard = item.ends_with("/*").then(|| item.len() - 1);
    let mut split_points = [Some(item.len()), item.rfind('#'), wildcard].into_iter().flatten();
    let (name, rest) =
        item.split_at(split_points.find(|&index| std::path::Path::new(&item[..index]).exists())?);
    let path = Path::parse(std::path::absolute(name).ok()?.to_str()?).ok()?;
    let rest = if rest == "*" { "/*" } else { rest };
    Some(path.to_uri().replace(',', "%2C") + rest)
}

/// If `item` is not a valid URI, escapes the path before any `#link`. A missing file with a space
/// in its name is then reported as missing, and not as a URI syntax error.
fn escape_invalid_uri(item: &str) -> Option<String> {
    Uri::parse(item).err()?;
    let (name, link) = item.split_at(item.rfind('#').unwrap_or(item.len()));
    Some(Path::parse(name).ok()?.to_uri() + link)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_that_is_no_local_file_is_escaped_only_if_it_is_no_uri() {
        let items = ["no such.txt#link", "hdfs:///a b", "no%20such", "100%"].map(String::from);
        assert_eq!(to_uri_list(&items), "no%20such.txt#link,hdfs:/a%20b,no%20such,100%25");
    }
}
