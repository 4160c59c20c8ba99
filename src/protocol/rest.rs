//! The request bodies of YARN's REST API.
//!
//! As in Hadoop, any scalar may be quoted, and a single item is read as a list.

use std::str::FromStr;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::hadoop::Text;

/// The body of `POST /ws/v1/cluster/apps`. The servers ignore the fields that they do not read.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Submission {
    pub(crate) application_id: Scalar<Text>,
    pub(crate) application_name: Scalar<Text>,
    pub(crate) application_type: Scalar<Text>,
    pub(crate) queue: Scalar<Text>,
    pub(crate) priority: Option<Scalar<i32>>,
    pub(crate) max_app_attempts: Scalar<i64>,
    pub(crate) cancel_tokens_when_complete: Option<Scalar<bool>>,
    #[serde(rename = "unmanaged-AM", skip_serializing)]
    pub(crate) unmanaged: Scalar<bool>,
    pub(crate) resource: Resource,
    pub(crate) am_container_spec: ContainerSpec,
    pub(crate) application_tags: Option<Tags>,
    pub(crate) reservation_id: Option<Scalar<Text>>,
    pub(crate) app_node_label_expression: Option<Scalar<Text>>,
    #[serde(skip_deserializing)]
    pub(crate) am_container_node_label_expression: Option<Text>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Resource {
    pub(crate) memory: Scalar<i64>,
    pub(crate) v_cores: Scalar<i32>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Tags {
    pub(crate) tag: List<Scalar<Text>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct ContainerSpec {
    pub(crate) local_resources: Entries<LocalResource>,
    pub(crate) credentials: Credentials,
    #[serde(skip_deserializing)]
    pub(crate) commands: Commands,
    #[serde(skip_deserializing)]
    pub(crate) environment: Entries<String>,
    #[serde(skip_deserializing)]
    pub(crate) application_acls: Entries<Text>,
}

#[derive(Default, Serialize)]
pub(crate) struct Commands {
    pub(crate) command: Vec<String>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Credentials {
    pub(crate) tokens: Entries<Scalar<Text>>,
    pub(crate) secrets: Entries<Scalar<Text>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct LocalResource {
    pub(crate) resource: Scalar<Text>,
    #[serde(rename = "type")]
    pub(crate) kind: Scalar<Text>,
    pub(crate) visibility: Scalar<Text>,
    pub(crate) size: Scalar<i64>,
    pub(crate) timestamp: Scalar<i64>,
}

/// The body of a `PUT` to `state`, `queue` or `priority`. Each reads only its own fields.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Update {
    pub(crate) state: Scalar<Text>,
    pub(crate) diagnostics: Scalar<Text>,
    pub(crate) queue: Scalar<Text>,
    pub(crate) priority: Scalar<i32>,
}

/// A map, which the API writes as a list named `entry`.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, bound(deserialize = "V: Default + DeserializeOwned"))]
pub(crate) struct Entries<V> {
    pub(crate) entry: List<Entry<V>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, bound(deserialize = "V: Default + DeserializeOwned"))]
pub(crate) struct Entry<V> {
    pub(crate) key: Scalar<Text>,
    pub(crate) value: V,
}

#[derive(Default, Serialize)]
pub(crate) struct Scalar<T>(pub(crate) T);

#[derive(Default, Serialize)]
pub(crate) struct List<T>(pub(crate) Vec<T>);

impl<K: Into<Text>, V> FromIterator<(K, V)> for Entries<V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let entries =
            pairs.into_iter().map(|(key, value)| Entry { key: Scalar(key.into()), value });
        Self { entry: List(entries.collect()) }
    }
}

impl<'de, T: FromStr> Deserialize<'de> for Scalar<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(deserializer)? {
            Value::String(text) => text,
            Value::Array(_) | Value::Object(_) => {
                return Err(D::Error::custom("expected a single value"));
            }
            other => other.to_string(),
        };
        let value = text.parse().or_else(|_| text.trim().parse());
        value.map(Self).map_err(|_| D::Error::custom(format!("invalid value {text}")))
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match Value::deserialize(deserializer)? {
            items @ Value::Array(_) => items,
            item => Value::Array(vec![item]),
        };
        serde_path_to_error::deserialize(items).map(Self).map_err(D::Error::custom)
    }
}

/// Decodes `body`, in which a field that is null or `""` counts as missing. The error starts with
/// the path of the invalid field.
pub(crate) fn decode_body<T: DeserializeOwned>(mut body: Value) -> Result<T, String> {
    remove_fields(&mut body, &|value| value.is_null() || value == "");
    serde_path_to_error::deserialize(body).map_err(|error| error.to_string())
}

/// Removes the fields whose values match `predicate`, at any depth and innermost first.
pub(crate) fn remove_fields(value: &mut Value, predicate: &impl Fn(&Value) -> bool) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            remove_fields(field, predicate);
            !predicate(field)
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| remove_fields(item, predicate)),
        _ => {}
    }
}
