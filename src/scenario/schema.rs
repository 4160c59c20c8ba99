//! The JSON Schema of scenario files, for editors.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};
use strum::VariantArray;

use super::document::SCHEMA_KEY;
use super::{Properties, Scenario};
use crate::Invariant;
use crate::hadoop::Mode;
use crate::units::{DurationRange, Offset, SimDuration, Size};

impl Scenario {
    /// The JSON Schema (draft 7) of a scenario file, in TOML or JSON.
    ///
    /// It has the usual spellings. The parser takes more, such as numbers in quotes.
    pub fn json_schema() -> Value {
        let settings =
            SchemaSettings::draft07().with_transform(RecursiveTransform(simplify_schema));
        let mut schema = settings.into_generator().into_root_schema_for::<Self>().to_value();
        schema["title"] = "mrsim scenario".into();
        schema["description"] = "Files, jobs, a cluster, faults and expectations.".into();
        schema["properties"][SCHEMA_KEY] =
            json!({ "description": "Where editors find this schema.", "type": "string" });
        schema
    }
}

fn simplify_schema(schema: &mut Schema) {
    // Rust's names for numbers mean nothing to a validator.
    schema.remove("format");
    if let Some(Value::String(description)) = schema.get_mut("description") {
        description.truncate(description.find("\n\n```").unwrap_or(description.len()));
    }
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(|all| all.values_mut()) {
        // One value stands for a list of it.
        let Some(item) = property.get("items").filter(|item| item.get("items").is_none()) else {
            continue;
        };
        let list = json!({ "type": property["type"], "items": item });
        *property = json!({ "description": property["description"], "anyOf": [list, item] });
    }
}

/// For the types that implement `Deserialize` by hand.
macro_rules! schemas {
    ($($type:ident($generator:pat) => $schema:tt)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    Size(_) => {
        "type": ["integer", "string"],
        "minimum": 0,
        "pattern": "^\\s*[0-9.]",
        "examples": [1024, "300MiB", "1.5 GB"],
    }
    SimDuration(_) => { "type": "string", "pattern": "^\\s*[0-9]", "examples": ["250ms", "1h 30m"] }
    Offset(_) => { "type": "string", "pattern": "^\\s*[-+]?[0-9]", "examples": ["20m", "-1h"] }
    DurationRange(_) => { "type": "string", "pattern": "^\\s*[0-9]", "examples": ["5s", "3s..8s"] }
    Mode(_) => {
        "type": ["string", "integer"],
        "pattern": "^0*1?[0-7]{1,3}$",
        "examples": ["644", "1777"],
    }
    Invariant(_) => { "enum": Vec::from_iter(Self::VARIANTS.iter().map(|it| it.name())) }
    Properties(generator) => {
        "type": "object",
        "additionalProperties": {
            "anyOf": [
                { "type": ["string", "number", "boolean", "null"] },
                generator.subschema_for::<Self>(),
            ],
        },
    }
}
