//! The parsed tree of a scenario file, in TOML or JSON, and routes to the nodes in it.

use std::fmt;

use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::hadoop::Text;

/// The one key of the table by which the TOML parser represents a date.
const TOML_DATE: &str = "$__toml_private_datetime";

/// The top-level key by which editors find a file's schema.
pub(super) const SCHEMA_KEY: &str = "$schema";

pub(super) enum Node {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(Text),
    List(Vec<Node>),
    /// In the order written.
    Table(Vec<(Text, Node)>),
}

impl Node {
    /// With [`SCHEMA_KEY`] unset. The entry keeps its index, so that routes still match the file.
    pub(super) fn without_schema(mut self) -> Self {
        if let Self::Table(entries) = &mut self
            && let Some((_, node)) = entries.iter_mut().find(|(key, _)| key == SCHEMA_KEY)
        {
            *node = Self::Null;
        }
        self
    }

    /// The key and the length of each list in this table.
    pub(super) fn get_list_lengths(&self) -> impl Iterator<Item = (&str, usize)> {
        self.children().filter_map(|(_, (key, node))| match node {
            Self::List(items) => Some((key?, items.len())),
            _ => None,
        })
    }

    /// The child indices that lead to the last of `search_keys` that is found. Each is searched
    /// within the one before: a key (dotted or not), a string, or `[n]` for a list's item.
    pub(super) fn find_route(&self, search_keys: &[String]) -> Vec<usize> {
        let mut route = Vec::new();
        search_keys
            .iter()
            .fold(self, |node, search_key| node.search(search_key, &mut route).unwrap_or(node));
        route
    }

    fn children(&self) -> impl Iterator<Item = (usize, (Option<&str>, &Self))> {
        let (items, entries) = match self {
            Self::List(items) => (&items[..], &[][..]),
            Self::Table(entries) => (&[][..], &entries[..]),
            _ => (&[][..], &[][..]),
        };
        let entries = entries.iter().map(|(key, node)| (Some(key.as_str()), node));
        items.iter().map(|node| (None, node)).chain(entries).enumerate()
    }

    fn search(&self, search_key: &str, route: &mut Vec<usize>) -> Option<&Self> {
        let item_index =
            search_key.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')?.parse().ok());
        let by_key_or_index = self.children().find(|(index, (key, _))| match key {
            Some(key) => *key == search_key,
            None => item_index == Some(*index),
        });
        let is_matching_string =
            |node: &Self| matches!(node, Self::Text(text) if text == search_key);
        if let Some((index, (_, node))) = by_key_or_index
            .or_else(|| self.children().find(|(_, (_, node))| is_matching_string(node)))
        {
            route.push(index);
            return Some(node);
        }
        self.children().filter(|_| item_index.is_none()).find_map(|(index, (key, node))| {
            let rest = key.and_then(|key| search_key.strip_prefix(key)?.strip_prefix('.'));
            route.push(index);
            let found = node.search(rest.unwrap_or(search_key), route);
            route.truncate(route.len() - usize::from(found.is_none()));
            found
        })
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a smaller number")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Integer(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(Node::Integer(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        Ok(Node::Float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        Ok(Node::Text(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, node)) = table.next_entry::<Text, Node>()? {
            if key == TOML_DATE {
                return Ok(node);
            }
            entries.push((key, node));
        }
        Ok(Node::Table(entries))
    }
}

/// Follows a route and fails at its end, so that the parser's own error gives the position.
pub(super) struct FailAt<'a>(pub(super) &'a [usize]);

impl<'de> DeserializeSeed<'de> for FailAt<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for FailAt<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("nothing")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let (index, rest) = self.0.split_first().ok_or_else(|| A::Error::custom("here"))?;
        (0..*index).try_for_each(|_| list.next_element::<IgnoredAny>().map(drop))?;
        list.next_element_seed(FailAt(rest)).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<(), A::Error> {
        let (index, rest) = self.0.split_first().ok_or_else(|| A::Error::custom("here"))?;
        (0..*index).try_for_each(|_| table.next_entry::<IgnoredAny, IgnoredAny>().map(drop))?;
        if rest.is_empty() {
            return table.next_key_seed(FailAt(rest)).map(drop);
        }
        table.next_key::<IgnoredAny>()?;
        table.next_value_seed(FailAt(rest))
    }
}
