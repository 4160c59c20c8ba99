//! Checks on a document's DTD, made before the parser expands anything.

use std::sync::LazyLock;

use regex::Regex;

use super::{ConfError, ConfErrorKind};
use crate::hadoop::Map;

const MAX_ENTITIES: usize = 1000;
const MAX_DECLARED_BYTES: usize = 1 << 20;
/// The parser expands no deeper.
const MAX_DEPTH: usize = 10;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Captures the address of an external DTD.
static DOCTYPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\A(?:\s|<!--(?:[^-]|-[^-])*-->|<\?(?:[^?]|\?+[^?>])*\?+>)*",
        r"<!DOCTYPE\s+[^\s\[>]+\s*((?:SYSTEM|PUBLIC)[^\[>]*)?",
    ))
});

/// An upper bound on the bytes that entities add to the document.
pub(super) fn estimate_expansion_bytes(file: &str, text: &str) -> Result<usize, ConfError> {
    let Some(doctype) = text.contains("<!DOCTYPE").then(|| DOCTYPE.captures(text)).flatten() else {
        return Ok(0);
    };
    let refuse = |what: String, offset| {
        ConfErrorKind::Refused(what).at_offset(file, text.as_bytes(), offset)
    };
    if let Some(external) = doctype.get(1) {
        return Err(refuse(
            format!("the external DTD {}", external.as_str().trim()),
            external.start(),
        ));
    }
    if let Some(found) = pattern(r#"<!ATTLIST[^<>"']*["']"#).find(text) {
        return Err(refuse("an attribute's default value in a DTD".into(), found.start()));
    }

    // Declarations inside comments count too, so that none can hide another.
    let declaration = pattern(r#"\A<!ENTITY\s+(%\s+)?(\S+)\s+(?:"([^"]*)"|'([^']*)')"#);
    let escaped_markup = pattern("%|&#(?:0*38|0*60|x0*26|x0*3[cC]);");
    let mut declared = Vec::new();
    let mut declared_bytes = 0;
    for (count, (offset, _)) in text.match_indices("<!ENTITY").enumerate() {
        let over = |limit, what| {
            ConfErrorKind::OverLimit { limit, what }.at_offset(file, text.as_bytes(), offset)
        };
        if count == MAX_ENTITIES {
            return Err(over(MAX_ENTITIES, "entities"));
        }
        let Some(found) = declaration.captures(&text[offset..]) else { continue };
        let part = |index| found.get(index).map(|part| part.as_str());
        let (name, value) = (part(2).unwrap_or_default(), part(3).or(part(4)).unwrap_or_default());
        declared_bytes += value.len();
        if declared_bytes > MAX_DECLARED_BYTES {
            return Err(over(MAX_DECLARED_BYTES, "bytes in entity declarations"));
        }
        if part(1).is_some() || escaped_markup.is_match(value) {
            let what = format!("entity {name}: a parameter entity, `%`, or `&` or `<` by number");
            return Err(refuse(what, offset));
        }
        declared.push((name, value));
    }

    let mut sizes = Map::default();
    for _ in 0..MAX_DEPTH {
        let mut deeper = Map::default();
        for &(name, value) in &declared {
            let size = deeper.entry(name).or_insert(0);
            *size = count_referenced_bytes(value, &sizes).saturating_add(value.len()).max(*size);
        }
        sizes = deeper;
    }
    Ok(count_referenced_bytes(text, &sizes))
}

fn count_referenced_bytes(text: &str, sizes: &Map<&str, usize>) -> usize {
    let names = text.split('&').skip(1).filter_map(|rest| Some(rest.split_once(';')?.0));
    names.filter_map(|name| sizes.get(name)).fold(0, |sum, size| sum.saturating_add(*size))
}
