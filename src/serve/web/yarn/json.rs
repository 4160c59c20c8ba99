//! Hadoop 3.5.0's two JSON encodings, and the parts that several responses share.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};

use crate::cluster::Load;
use crate::hadoop::{ApplicationId, Resource, Timestamp};
use crate::protocol::rest::remove_fields;
use crate::serve::nodes::{format_logs_url, format_node_http_address, format_node_id};

pub(super) const VERSION: &str = "3.5.0";

/// As the ResourceManager and masters write it: nulls and empty lists are left out.
pub(super) fn encode_response(mut value: Value) -> Response {
    remove_empty_fields(&mut value);
    Json(value).into_response()
}

/// As the history server writes it. Its JSON is converted from XML, which has no lists or types.
pub(super) fn encode_history_response(mut value: Value) -> Response {
    remove_empty_fields(&mut value);
    Json(convert_as_xml(value)).into_response()
}

fn remove_empty_fields(value: &mut Value) {
    remove_fields(value, &|field| field.is_null() || field.as_array().is_some_and(Vec::is_empty));
}

fn convert_as_xml(value: Value) -> Value {
    match value {
        Value::Object(fields) if fields.is_empty() => "".into(),
        Value::Object(fields) => {
            fields.into_iter().map(|(name, it)| (name, convert_as_xml(it))).collect()
        }
        Value::Array(mut items) if items.len() == 1 => convert_as_xml(items.remove(0)),
        Value::Array(items) => items.into_iter().map(convert_as_xml).collect(),
        Value::String(text) => parse_literal(&text).map_or(Value::String(text), convert_as_xml),
        Value::Number(number) => match number.as_f64() {
            Some(whole) if number.is_f64() && whole.fract() == 0.0 => (whole as i64).into(),
            _ => number.into(),
        },
        other => other,
    }
}

/// The boolean or number that Java would print as exactly `text`.
fn parse_literal(text: &str) -> Option<Value> {
    let is_plain = |number: &f64| *number == 0.0 || (1e-3..1e7).contains(&number.abs());
    let value = (text.parse::<bool>().ok().map(Value::from))
        .or_else(|| text.parse::<i64>().ok().map(Value::from))
        .or_else(|| text.parse().ok().filter(is_plain).map(Value::from))?;
    let printed = value.to_string();
    (printed == text).then_some(value)
}

/// One object with the fields of all `parts`.
pub(super) fn merge_objects(parts: impl IntoIterator<Item = Value>) -> Value {
    let fields = |part| if let Value::Object(fields) = part { fields } else { Map::new() };
    parts.into_iter().flat_map(fields).collect()
}

/// An object in which each of the space-separated `names` is 0.
pub(super) fn build_zero_fields(names: &str) -> Value {
    names.split(' ').map(|name| (name, 0)).collect()
}

/// A share from 0 to 1 in percent, to four decimals.
pub(super) fn to_percent(share: impl Into<f64>) -> f64 {
    (share.into() * 1e6).round() / 1e4
}

/// The milliseconds from `start` to `finish`, or to `now` if that is 0.
pub(super) fn get_elapsed_ms(start: Timestamp, finish: Timestamp, now: Timestamp) -> u64 {
    match (start.0, finish.0) {
        (0, _) => 0,
        (start, 0) => now.0.saturating_sub(start),
        (start, finish) => finish.saturating_sub(start),
    }
}

pub(super) fn encode_resource(Resource { memory_mb, vcores }: Resource) -> Value {
    let encode_type = |name: &str, units: &str, value: i64| {
        json!({
            "name": name, "units": units, "value": value, "resourceType": "COUNTABLE",
            "minimumAllocation": 0, "maximumAllocation": i64::MAX,
        })
    };
    let types =
        [encode_type("memory-mb", "Mi", memory_mb), encode_type("vcores", "", vcores.into())];
    json!({
        "memory": memory_mb, "vCores": vcores,
        "resourceInformations": { "resourceInformation": types },
    })
}

/// An amount of each encode_type of resource, as Hadoop writes a map.
pub(super) fn encode_resource_map(memory: i64, vcores: i64) -> Value {
    json!({ "entry": [{ "key": "memory-mb", "value": memory }, { "key": "vcores", "value": vcores }] })
}

/// The version fields of one part of Hadoop.
pub(super) fn encode_version(part: &str) -> Value {
    json!({
        format!("{part}Version"): VERSION,
        format!("{part}BuildVersion"): format!("{VERSION} from mrsim {}", env!("CARGO_PKG_VERSION")),
        format!("{part}VersionBuiltOn"): "2026-03-24T16:56Z",
    })
}

/// Encodes `load` for the only node partition. With `masters_limit`, it includes the masters' usage.
pub(super) fn encode_partition_usage(load: Load, masters_limit: Option<Resource>) -> Value {
    let limit = masters_limit.map(encode_resource);
    json!({ "resourceUsagesByPartition": [{
        "partitionName": "", "used": encode_resource(load.used),
        "reserved": encode_resource(Resource::default()), "pending": encode_resource(load.requested),
        "amUsed": masters_limit.map(|_| encode_resource(load.masters)),
        "amLimit": limit, "userAmLimit": limit,
    }] })
}

/// Encodes the location of the master of `attempt`. Every field is empty if `node` is `None`.
pub(super) fn encode_master_location(
    id: ApplicationId,
    attempt: u32,
    node: Option<&str>,
    user: &str,
) -> Value {
    let container = id.container(attempt, 1);
    let or_empty = |text: &dyn Fn(&str) -> String| node.map(text).unwrap_or_default();
    json!({
        "containerId": or_empty(&|_| container.clone()),
        "nodeId": or_empty(&format_node_id),
        "nodeHttpAddress": or_empty(&format_node_http_address),
        "logsLink": or_empty(&|node| format_logs_url(node, &container, user)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn history_encoding_drops_lists_and_types() {
        let texts = ["false", "12", "-3", "0.5", "1.0", "007", "1e3", "0.50", "+1", "NaN", "x"];
        let written =
            convert_as_xml(json!({ "none": {}, "one": [{ "progress": 100.0 }], "texts": texts }));
        let texts = json!([false, 12, -3, 0.5, 1, "007", "1e3", "0.50", "+1", "NaN", "x"]);
        assert_eq!(written, json!({ "none": "", "one": { "progress": 100 }, "texts": texts }));
    }
}
