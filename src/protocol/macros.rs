//! A compact syntax for protobuf messages.

/// Declares proto2 messages. Each field is a line with its number, label, protobuf type, name,
/// Rust type and at most one option: `2 required string name: String [default = "N/A"],`.
macro_rules! messages {
    ($(
        $(#[$doc:meta])*
        $name:ident {$(
            $(#[$field_doc:meta])*
            $tag:tt $label:ident $wire:ident $field:ident: $type:ident $(<$item:tt>)?
            $([$option:ident = $value:tt])?,
        )*}
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, prost::Message)]
        pub(crate) struct $name {$(
            $(#[$field_doc])*
            #[prost($wire, $label, tag = $tag $(, $option = $value)?)]
            pub(crate) $field: $type $(<$item>)?,
        )*}
    )*};
}
pub(super) use messages;
