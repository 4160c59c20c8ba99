//! JUnit XML.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Case, Status, Suite};

type XmlWriter = Writer<Vec<u8>>;

/// `suites` as a JUnit XML document.
pub fn junit(suites: &[Suite]) -> String {
    let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
    write_document(&mut writer, suites).expect("writing to a vector cannot fail");
    // XML 1.0 cannot represent these, not even as references.
    let is_illegal = |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    String::from_utf8_lossy(&writer.into_inner()).replace(is_illegal, "\u{fffd}") + "\n"
}

fn write_document(writer: &mut XmlWriter, suites: &[Suite]) -> io::Result<()> {
    let tests = suites.iter().map(|suite| suite.cases.len()).sum::<usize>().to_string();
    let failures =
        suites.iter().map(|suite| suite.count(Status::Failed)).sum::<usize>().to_string();
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let attributes =
        [("name", "mrsim"), ("tests", &tests), ("failures", &failures), ("errors", "0")];
    let element = writer.create_element("testsuites").with_attributes(attributes);
    element
        .write_inner_content(|writer| suites.iter().try_for_each(|it| write_suite(writer, it)))?;
    Ok(())
}

fn write_suite(writer: &mut XmlWriter, suite: &Suite) -> io::Result<()> {
    let element = writer.create_element("testsuite").with_attributes([
        ("name", suite.name.as_str()),
        ("tests", &suite.cases.len().to_string()),
        ("failures", &suite.count(Status::Failed).to_string()),
        ("errors", "0"),
        ("skipped", &suite.count(Status::Skipped).to_string()),
        ("time", &format!("{:.3}", suite.time.as_secs_f64())),
    ]);
    element.write_inner_content(|writer| {
        for case in &suite.cases {
            let attributes = [("name", &*case.name), ("classname", &suite.name), ("time", "0")];
            let element = writer.create_element("testcase").with_attributes(attributes);
            match case.status {
                Status::Passed if case.detail.is_empty() => element.write_empty(),
                _ => element.write_inner_content(|writer| write_result(writer, case)),
            }?;
        }
        write_output(writer, &suite.output)
    })?;
    Ok(())
}

fn write_result(writer: &mut XmlWriter, case: &Case) -> io::Result<()> {
    let (name, text) = match case.status {
        Status::Passed => return write_output(writer, &case.detail),
        Status::Failed => ("failure", case.detail.as_str()),
        Status::Skipped => ("skipped", ""),
    };
    let element = writer.create_element(name).with_attribute(("message", case.message.as_str()));
    element.write_text_content(BytesText::new(text)).map(drop)
}

fn write_output(writer: &mut XmlWriter, text: &str) -> io::Result<()> {
    if !text.is_empty() {
        writer.create_element("system-out").write_text_content(BytesText::new(text))?;
    }
    Ok(())
}
