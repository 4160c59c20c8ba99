//! Decodes the bytes of an XML file.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use regex::bytes::Regex;

use super::{ConfError, ConfErrorKind};

static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let space = r"[ \t\r\n]";
    let field = |name, value| format!(r#"{space}+{name}{space}*={space}*("{value}"|'{value}')"#);
    let version = field("version", r"1\.[01]");
    let encoding = field("encoding", r"[\w .:-]+");
    let standalone = field("standalone", "(?:yes|no)");
    Regex::new(&format!(r"(?-u)\A<\?xml{version}(?:{encoding})?(?:{standalone})?{space}*\?>"))
        .expect("the pattern is valid")
});

/// Decodes `bytes` with the declared encoding, normalizes line ends, and replaces the XML
/// declaration with spaces.
pub(super) fn decode(file: &str, bytes: &[u8]) -> Result<String, ConfError> {
    let malformed = |reason: String| ConfErrorKind::Malformed(reason).at(file, Some(1));
    let unsupported =
        |label: &str| ConfErrorKind::Refused(format!("the encoding {label}")).at(file, Some(1));
    // A byte order mark or the first characters identify the encodings in which the declaration is not ASCII.
    let utf16 = match bytes.first_chunk() {
        Some(b"\0\0\xfe\xff" | b"\0\0\0<" | b"\xff\xfe\0\0" | b"<\0\0\0") => {
            return Err(unsupported("UTF-32"));
        }
        Some([0xfe, 0xff, ..] | b"\0<\0?") => Some(UTF_16BE),
        Some([0xff, 0xfe, ..] | b"<\0?\0") => Some(UTF_16LE),
        _ => None,
    };
    let transcoded = utf16.map(|encoding| encoding.decode_without_bom_handling(bytes).0);
    let bytes = transcoded.as_deref().map_or(bytes, str::as_bytes);
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);

    let declaration = DECLARATION.captures(bytes);
    if declaration.is_none() && bytes.starts_with(b"<?xml ") {
        let form = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
        return Err(malformed(format!("the declaration should have the form {form}")));
    }
    let part = |index| declaration.as_ref()?.get(index).map(|found| found.as_bytes());
    let label = part(2).map(|quoted| String::from_utf8_lossy(&quoted[1..quoted.len() - 1]));
    let label = label.as_deref().unwrap_or(utf16.unwrap_or(UTF_8).name());
    let declared =
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| unsupported(label))?;
    if [UTF_16BE, UTF_16LE].contains(&declared) != utf16.is_some() {
        let actual = utf16.map_or("an ASCII-compatible encoding", |encoding| encoding.name());
        return Err(malformed(format!("it declares {label} but is written in {actual}")));
    }
    let encoding = if utf16.is_some() { UTF_8 } else { declared };
    // Hadoop rejects invalid UTF-8 and ASCII. In other encodings, invalid bytes become U+FFFD.
    let valid_len = match encoding == UTF_8 {
        true => Encoding::utf8_valid_up_to(bytes),
        false if label.to_lowercase().ends_with("ascii") => Encoding::ascii_valid_up_to(bytes),
        false => bytes.len(),
    };
    if let Some(byte) = bytes.get(valid_len) {
        let reason = format!("byte {byte:#04x} is not {label}; declare the file's real encoding");
        return Err(ConfErrorKind::Malformed(reason).at_offset(file, bytes, valid_len));
    }
    let mut text = encoding.decode_without_bom_handling(bytes).0.into_owned();
    if text.starts_with('\u{feff}') {
        return Err(malformed("it starts with two byte order marks".into()));
    }

    let head = part(0).unwrap_or_default();
    let blank = head.iter().map(|&byte| if byte < b' ' { byte.into() } else { ' ' });
    text.replace_range(..head.len(), &String::from_iter(blank));
    if part(1).is_some_and(|version| version[3] == b'1') {
        text = text.replace("\r\u{85}", "\n").replace(['\u{85}', '\u{2028}'], "\n");
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}
