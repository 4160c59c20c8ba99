//! Helpers for the types that scenario files hold.

/// For `skip_serializing_if`: omits a field that has its default value.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// For a type derived with `remote = "Self"`: runs its `check` as it is read, so that the error
/// has a line.
macro_rules! checked_serde {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$type>::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                struct Checked;

                impl<'de> serde::de::Visitor<'de> for Checked {
                    type Value = $type;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str("a table")
                    }

                    fn visit_map<M: serde::de::MapAccess<'de>>(
                        self,
                        map: M,
                    ) -> Result<$type, M::Error> {
                        let value = <$type>::deserialize(
                            serde::de::value::MapAccessDeserializer::new(map),
                        )?;
                        value.check().map_err(serde::de::Error::custom)?;
                        Ok(value)
                    }
                }

                from.deserialize_map(Checked)
            }
        }
    };
}
pub(crate) use checked_serde;
