//! A configuration written out as `job.xml`.

use super::Configuration;
use super::layer::{Entry, Layer};
use super::tables::DEFAULTS;
use crate::hadoop::Text;
use crate::hadoop::writable::{Length, Sink};

const START: &[u8] =
    b"<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"no\"?><configuration>\n";
const END: &[u8] = b"</configuration>";

impl Configuration {
    /// The configuration as Hadoop writes `job.xml`, with raw values, in key order.
    pub fn to_xml(&self) -> Vec<u8> {
        let mut xml = START.to_vec();
        for (entry, _) in self.sorted() {
            write_property(&mut xml, entry, self.context().finals.contains_key(&entry.name));
        }
        xml.extend(END);
        xml
    }

    /// The length of [`to_xml`](Self::to_xml). What clones share is measured only once.
    pub(crate) fn xml_len(&self) -> u64 {
        let layers = [Some(&self.own), self.frozen.as_deref(), Some(&*DEFAULTS)];
        // A final key says `true`, which is one letter shorter than `false`.
        let is_written =
            |name: &&Text| !name.is_empty() && self.value(name.as_str().into()).is_some();
        let finals = self.context().finals.keys().filter(is_written).count();
        get_stack_xml_len(&layers) + (START.len() + END.len()) as u64 - finals as u64
    }
}

/// The length of the effective properties of a stack of layers, given topmost first.
fn get_stack_xml_len(layers: &[Option<&Layer>]) -> u64 {
    let [top, below @ ..] = layers else { return 0 };
    let Some(top) = top else { return get_stack_xml_len(below) };
    let len = |entry: &Entry| {
        let mut length = Length(0);
        write_property(&mut length, entry, false);
        length.0
    };
    *top.xml_len.get_or_init(|| {
        top.entries().fold(get_stack_xml_len(below), |total, entry| {
            let hidden = below.iter().flatten().find_map(|layer| layer.find(entry.key()));
            total + len(entry) - hidden.map_or(0, len)
        })
    })
}

fn write_property(xml: &mut impl Sink, entry: &Entry, is_final: bool) {
    let Some(value) = entry.value.as_ref().filter(|_| !entry.name.is_empty()) else { return };
    xml.raw(b"<property>");
    write_element(xml, b"name", &entry.name);
    write_element(xml, b"value", value);
    xml.raw(if is_final { b"<final>true</final>" } else { b"<final>false</final>" });
    match &entry.location {
        Some(location) => write_element(xml, b"source", &location.file),
        None => xml.raw(b"<source>programmatically</source>"),
    }
    xml.raw(b"</property>\n");
}

#[inline]
fn write_element(xml: &mut impl Sink, tag: &[u8], text: &str) {
    let mut write = |parts: &[&[u8]]| parts.iter().for_each(|part| xml.raw(part));
    if text.is_empty() {
        return write(&[b"<", tag, b"/>"]);
    }
    write(&[b"<", tag, b">"]);
    if is_plain(text.as_bytes()) {
        write(&[text.as_bytes()]);
    } else {
        write_escaped(xml, text);
    }
    [b"</", tag, b">"].iter().for_each(|part| xml.raw(part));
}

/// Whether `text` needs no escapes. It tests 16 bytes at a time, without branches.
fn is_plain(text: &[u8]) -> bool {
    let needs_escape = |byte| !matches!(byte, b' '..=b'~') | matches!(byte, b'<' | b'>' | b'&');
    let is_plain_chunk = |chunk: &[u8; 16]| chunk.map(needs_escape) == [false; 16];
    match text.last_chunk() {
        Some(last) => is_plain_chunk(last) && text.as_chunks().0.iter().all(is_plain_chunk),
        None => !text.iter().copied().any(needs_escape),
    }
}

fn write_escaped(xml: &mut impl Sink, text: &str) {
    for c in text.chars() {
        match c {
            '<' => xml.raw(b"&lt;"),
            '>' => xml.raw(b"&gt;"),
            '&' => xml.raw(b"&amp;"),
            _ if c.is_control() && !matches!(c, '\t' | '\n') || c.len_utf16() > 1 => {
                xml.raw(format!("&#{};", u32::from(c)).as_bytes());
            }
            _ => xml.raw(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Configuration;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::testing::seeded() })]

        #[test]
        fn the_length_is_that_of_the_bytes_after_any_change(
            changes in prop::collection::vec((0..6_usize, prop::option::of(any::<String>()), any::<bool>()), 1..6),
        ) {
            const KEYS: [&str; 6] =
                ["", "a<b", "fs.defaultFS", "mapred.job.name", "mapreduce.job.name", "mapreduce.job.end-notification.max.attempts"];
            let mut conf = Configuration::new();
            for (key, value, freeze) in changes {
                match value {
                    Some(value) => conf.set(KEYS[key], value),
                    None => conf.unset(KEYS[key]),
                }
                if freeze {
                    conf.freeze();
                }
                prop_assert_eq!(conf.xml_len(), conf.to_xml().len() as u64);
            }
        }
    }
}
