//! Deserializes a document, accepting every notation that is unambiguous.

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::ScenarioError;
use super::document::Node;

type Result<T> = std::result::Result<T, ScenarioError>;

/// Reads `"3"` and `3.0` as a number, `3` as a text, one value as a list of it, and null as unset.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    node: &'a Node,
    /// An item is never made a list: `["a", "b"]` could be `[["a", "b"]]` or `[["a"], ["b"]]`.
    is_item: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(node: &'a Node) -> Self {
        Self { node, is_item: false }
    }

    fn to_type_error(self, expected: &dyn serde::de::Expected) -> ScenarioError {
        let found = match self.node {
            Node::Null => Unexpected::Unit,
            Node::Bool(value) => Unexpected::Bool(*value),
            Node::Integer(value) => u64::try_from(*value)
                .map_or(Unexpected::Signed(*value as i64), Unexpected::Unsigned),
            Node::Float(value) => Unexpected::Float(*value),
            Node::Text(text) => Unexpected::Str(text),
            Node::List(_) => Unexpected::Seq,
            Node::Table(_) => Unexpected::Map,
        };
        ScenarioError::invalid_type(found, expected)
    }

    fn to_integer<T: TryFrom<i128>>(self, min: i128, max: i128) -> Result<T> {
        let number = match self.node {
            Node::Integer(number) => Some(*number),
            Node::Float(number) if number.fract() == 0.0 => Some(*number as i128),
            Node::Text(text) => text.trim().parse().ok(),
            _ => None,
        };
        number.and_then(|number| number.try_into().ok()).ok_or_else(|| match number {
            Some(_) => self.to_type_error(&format!("a whole number from {min} to {max}").as_str()),
            None => self.to_type_error(&"a whole number"),
        })
    }
}

macro_rules! deserialize_integers {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.to_integer(<$type>::MIN.into(), <$type>::MAX.into())?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = ScenarioError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.node {
            Node::Null => visitor.visit_unit(),
            Node::Bool(value) => visitor.visit_bool(*value),
            Node::Integer(value) => match u64::try_from(*value) {
                Ok(value) => visitor.visit_u64(value),
                Err(_) => visitor.visit_i64(*value as i64),
            },
            Node::Float(value) => visitor.visit_f64(*value),
            Node::Text(text) => visitor.visit_str(text),
            Node::List(items) => visitor.visit_seq(Items { items, next: 0 }),
            Node::Table(entries) => visitor.visit_map(Entries(entries)),
        }
    }

    deserialize_integers! {
        deserialize_u16 visit_u16 u16,
        deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64,
        deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64,
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let number = match self.node {
            Node::Integer(number) => Some(*number as f64),
            Node::Float(number) => Some(*number),
            Node::Text(text) => text.trim().parse().ok(),
            _ => None,
        };
        let finite = number.filter(|it| it.is_finite());
        visitor.visit_f64(finite.ok_or_else(|| self.to_type_error(&"a number"))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let value = match self.node {
            Node::Bool(value) => Some(*value),
            Node::Text(text) => text.trim().to_ascii_lowercase().parse().ok(),
            _ => None,
        };
        visitor.visit_bool(value.ok_or_else(|| self.to_type_error(&"true or false"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.node {
            Node::Integer(number) => visitor.visit_str(&number.to_string()),
            Node::Bool(value) => visitor.visit_str(&value.to_string()),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.node {
            Node::List(items) => visitor.visit_seq(Items { items, next: 0 }),
            _ if self.is_item => Err(self.to_type_error(&"a list within the list")),
            one => visitor.visit_seq(Items { items: std::slice::from_ref(one), next: 0 }),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.node {
            Node::Table(entries) => visitor.visit_map(Entries(entries)),
            _ => Err(self.to_type_error(&visitor)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        let Node::Text(text) = self.node else {
            return Err(self.to_type_error(&"a name in quotes"));
        };
        let known = names.iter().find(|name| name.eq_ignore_ascii_case(text.trim()));
        visitor.visit_enum(StrDeserializer::new(known.copied().unwrap_or(text)))
    }

    forward_to_deserialize_any! {
        i8 i16 u8 f32 char bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct
        identifier ignored_any
    }
}

struct Items<'a> {
    items: &'a [Node],
    next: usize,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = ScenarioError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let index = self.next;
        let Some(node) = self.items.get(index) else { return Ok(None) };
        self.next += 1;
        seed.deserialize(Reader { node, is_item: true })
            .map(Some)
            .map_err(|reason| reason.at_index(index))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.items.len() - self.next)
    }
}

/// The entries that have yet to be read.
struct Entries<'a>(&'a [(crate::hadoop::Text, Node)]);

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = ScenarioError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        while let [(_, Node::Null), rest @ ..] = self.0 {
            self.0 = rest;
        }
        self.0.first().map(|(key, _)| seed.deserialize(StrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let (key, node) = self.0.split_off_first().expect("serde asks for a key before its value");
        seed.deserialize(Reader::new(node)).map_err(|reason| reason.within_key(key))
    }
}
