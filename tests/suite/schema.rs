//! The JSON Schema has the keys and names that the parser has, and the docs have them too.
//! `ci/interop schema` holds the fixtures to it with another party's validator.

use std::collections::BTreeSet;

use mrsim::Scenario;
use serde_json::{Value, json};

/// A key path in a document, and the schema of the value there.
struct Location<'a> {
    keys: Vec<&'a str>,
    schema: &'a Value,
}

impl Location<'_> {
    /// The parser's error for `value` at this location. A value stands for a list of it.
    fn parse_error(&self, value: Value) -> String {
        let document = self.keys.iter().rfold(value, |inner, key| json!({ *key: inner }));
        Scenario::from_json(&document.to_string()).err().map_or(String::new(), |it| it.to_string())
    }
}

/// Every location at or below `schema`, but for the tables that take any key.
fn list_locations<'a>(root: &'a Value, schema: &'a Value, keys: &[&'a str]) -> Vec<Location<'a>> {
    let mut found = vec![Location { keys: keys.into(), schema }];
    let target = schema["$ref"].as_str().map(|name| root.pointer(&name[1..]).unwrap());
    let choices = ["anyOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    for alternative in choices.chain(target) {
        found.extend(list_locations(root, alternative, keys));
    }
    for (key, below) in schema["properties"].as_object().into_iter().flatten() {
        found.extend(list_locations(root, below, &[keys, &[key]].concat()));
    }
    found
}

/// The keys of a table or the names of a choice, whichever `schema` describes.
fn list_names(schema: &Value) -> BTreeSet<&str> {
    let keys = schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
    let names = schema["oneOf"].as_array().into_iter().flatten();
    let names = names.filter_map(|choice| choice["const"].as_str());
    keys.map(String::as_str).chain(names).filter(|key| *key != "$schema").collect()
}

#[test]
fn the_parser_knows_exactly_the_schemas_keys_and_names() {
    let root = Scenario::json_schema();
    let locations = list_locations(&root, &root, &[]);
    let closed: Vec<_> =
        locations.iter().filter(|location| !list_names(location.schema).is_empty()).collect();
    assert!(closed.len() > 30, "{}", closed.len());
    for location in closed {
        let is_table = location.schema.get("properties").is_some();
        assert!(
            !is_table || location.schema["additionalProperties"] == false,
            "{:?}",
            location.keys
        );
        let parse_error =
            location.parse_error(if is_table { json!({ "~": 1 }) } else { json!("~") });
        let (_, valid) = parse_error.split_once("valid: ").expect(&parse_error);
        let lower =
            |words: BTreeSet<&str>| BTreeSet::from_iter(words.iter().map(|it| it.to_lowercase()));
        let valid = valid.lines().next().unwrap().split(", ").collect();
        assert_eq!(lower(valid), lower(list_names(location.schema)), "{:?}", location.keys);
    }
}

#[test]
fn the_docs_name_every_key_call_and_fault() {
    let root = Scenario::json_schema();
    let docs =
        [include_str!("../../docs/scenarios.md"), include_str!("../../docs/faults.md")].concat();
    let in_code = docs.split('`').skip(1).step_by(2);
    let is_in_word = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let named: BTreeSet<_> = in_code.flat_map(|code| code.split(|c| !is_in_word(c))).collect();
    let locations = list_locations(&root, &root, &[]);
    let words = locations.iter().flat_map(|location| list_names(location.schema));
    let missing: BTreeSet<_> =
        words.filter(|word| !word.split('.').all(|part| named.contains(part))).collect();
    assert_eq!(missing, BTreeSet::new());
}

#[test]
fn a_file_may_name_its_schema() {
    let text = "{\"$schema\": \"./mrsim.schema.json\",\n\"seed\": 3}";
    assert_eq!(Scenario::from_json(text).unwrap().seed, 3);
    assert_eq!(Scenario::from_json(&text.replace("seed", "sede")).unwrap_err().line(), Some(2));
}
