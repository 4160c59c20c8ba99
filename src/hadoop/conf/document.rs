//! One XML file as a flat list of events.

use parking_lot::Mutex;
use roxmltree::{Document, Namespace, Node, ParsingOptions};

use super::{ConfError, ConfErrorKind, charset, entities};
use crate::hadoop::{Set, Text};

/// The maximum size of a file with all its includes, after entity expansion.
pub(super) const MAX_BYTES: usize = 16 << 20;
/// This limit and the next equal those of Hadoop's parser.
const MAX_NESTING: usize = 1000;
const MAX_ATTRIBUTES: usize = 1000;
const MAX_PREFIXES: usize = 64;

/// Names are local, because Hadoop ignores namespaces.
pub(super) enum Event {
    Start { tag: Text, attributes: Vec<(Text, Text)>, line: usize },
    Text(Text),
    End { tag: Text, line: usize },
}

/// Parses a whole file and adds its size to `bytes_used`.
pub(super) fn parse(
    file: &str,
    bytes: &[u8],
    bytes_used: &mut usize,
) -> Result<Vec<Event>, ConfError> {
    let mut add_bytes = |size: usize| {
        *bytes_used = bytes_used.saturating_add(size);
        if *bytes_used > MAX_BYTES { Err(too_large(file)) } else { Ok(()) }
    };
    add_bytes(bytes.len())?;
    let text = charset::decode(file, bytes)?;
    add_bytes(entities::estimate_expansion_bytes(file, &text)?)?;
    check_attribute_counts(file, &text)?;
    check_prefix_count(file, &text)?;

    let external = Mutex::new(Vec::new());
    let record_external = |_: Option<&str>, address: &str| {
        external.lock().push(address.to_owned());
        Ok(None)
    };
    let options = ParsingOptions {
        allow_dtd: true,
        entity_resolver: Some(&record_external),
        ..ParsingOptions::default()
    };
    match Document::parse_with_options(&text, options) {
        Ok(document) => flatten(file, &document),
        Err(error) => Err(convert_parse_error(file, &text, &error, &external.lock())),
    }
}

pub(super) fn too_large(file: &str) -> ConfError {
    let what = "bytes, counting includes and entities";
    ConfErrorKind::OverLimit { limit: MAX_BYTES, what }.at(file, None)
}

/// The parser compares all attributes of a tag with each other, so they are counted beforehand.
fn check_attribute_counts(file: &str, text: &str) -> Result<(), ConfError> {
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        let (mut quote, mut count) = (None, 0);
        for byte in text[start + 1..].bytes() {
            match (quote, byte) {
                (_, b'<') | (None, b'>' | b'!' | b'?') => break,
                (None, b'=') => count += 1,
                (None, b'"' | b'\'') => quote = Some(byte),
                _ if quote == Some(byte) => quote = None,
                _ => {}
            }
        }
        if count > MAX_ATTRIBUTES {
            let kind = ConfErrorKind::OverLimit { limit: MAX_ATTRIBUTES, what: "attributes" };
            return Err(kind.at_offset(file, text.as_bytes(), start));
        }
    }
    Ok(())
}

/// The parser may copy and search all namespaces at every element.
fn check_prefix_count(file: &str, text: &str) -> Result<(), ConfError> {
    let declared = text.split("xmlns:").skip(1).filter_map(|rest| Some(rest.split_once('=')?.0));
    if declared.map(str::trim_end).collect::<Set<_>>().len() > MAX_PREFIXES {
        let kind = ConfErrorKind::OverLimit { limit: MAX_PREFIXES, what: "namespace prefixes" };
        return Err(kind.at(file, None));
    }
    Ok(())
}

fn convert_parse_error(
    file: &str,
    text: &str,
    error: &roxmltree::Error,
    external: &[String],
) -> ConfError {
    use roxmltree::Error as Xml;
    let kind = match error {
        Xml::UnknownEntityReference(name, _) if !external.is_empty() => ConfErrorKind::Refused(
            format!("the external entity &{name}; ({})", external.join(", ")),
        ),
        // No limit on the node count is set, so this is the parser's own limit on the depth.
        Xml::NodesLimitReached => {
            ConfErrorKind::OverLimit { limit: MAX_NESTING, what: "nested elements" }
        }
        Xml::MalformedEntityReference(_) => {
            ConfErrorKind::Malformed(format!("{error}; a plain & is written &amp;"))
        }
        Xml::UnexpectedDeclaration(_) => {
            ConfErrorKind::Malformed(format!("{error}; nothing may come before <?xml"))
        }
        _ => ConfErrorKind::Malformed(error.to_string()),
    };
    match error {
        Xml::NoRootNode | Xml::UnclosedRootNode | Xml::UnexpectedEndOfStream => {
            kind.at_offset(file, text.as_bytes(), text.trim_end().len())
        }
        _ => kind.at(file, Some(error.pos().row as usize)),
    }
}

/// Detects a syntax error that Hadoop's parser rejects and roxmltree accepts.
fn find_syntax_error(node: Node) -> Option<&'static str> {
    let source = &node.document().input_text()[node.range()];
    if let Some(instruction) = node.pi() {
        let target = instruction.target;
        let is_run_on = !source[2 + target.len()..].starts_with([' ', '\t', '\n', '?']);
        return (is_run_on || target.contains(':'))
            .then_some("the name after <? must hold no colon and end in a space");
    }
    let is_unbound =
        |namespace: &Namespace| namespace.name().is_some() && namespace.uri().is_empty();
    (node.is_element() && (source.starts_with("<:") || node.namespaces().any(is_unbound)))
        .then_some("a namespace or its prefix is empty")
}

fn flatten(file: &str, document: &Document) -> Result<Vec<Event>, ConfError> {
    let breaks: Vec<_> = memchr::memchr_iter(b'\n', document.input_text().as_bytes()).collect();
    let line = |node: Node| breaks.partition_point(|at| *at < node.range().start) + 1;
    let end = |node: Node| Event::End { tag: node.tag_name().name().into(), line: line(node) };
    let mut events = Vec::new();
    let mut open = Vec::new();
    for node in document.descendants() {
        if let Some(reason) = find_syntax_error(node) {
            return Err(ConfErrorKind::Malformed(reason.into()).at(file, Some(line(node))));
        }
        while let Some(closed) = open.pop_if(|last| Some(*last) != node.parent()) {
            events.push(end(closed));
        }
        if node.is_element() {
            if open.len() == MAX_NESTING {
                let kind = ConfErrorKind::OverLimit { limit: MAX_NESTING, what: "nested elements" };
                return Err(kind.at(file, Some(line(node))));
            }
            open.push(node);
            let attributes = node.attributes().map(|it| (it.name().into(), it.value().into()));
            let tag = node.tag_name().name().into();
            events.push(Event::Start { tag, attributes: attributes.collect(), line: line(node) });
        } else if node.is_text() {
            events.extend(node.text().map(|text| Event::Text(text.into())));
        }
    }
    events.extend(open.into_iter().rev().map(end));
    Ok(events)
}
