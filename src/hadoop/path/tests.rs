use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

fn path(text: &str) -> Path {
    Path::parse(text).unwrap()
}

fn from_uri(text: &str) -> Result<Path> {
    Path::from_uri(&Uri::parse(text)?)
}

#[test]
fn parsing_normalises_as_hadoop_does() {
    for (text, normal) in [
        ("/a//b/", "/a/b"),
        ("/a/./b/../c", "/a/c"),
        ("/a/b/..", "/a/"),
        ("/../a", "/../a"),
        (".", ""),
        ("./a:b", "./a:b"),
        ("file:///a", "file:/a"),
        ("hdfs://", "hdfs:/"),
        ("hdfs://sim:8020", "hdfs://sim:8020"),
        ("/a b%20#c?", "/a b%20#c?"),
    ] {
        assert_eq!(path(text).as_str(), normal);
    }
}

#[test]
fn parsing_fails_with_javas_messages() {
    for (text, message) in [
        ("", "Can not create a Path from an empty string"),
        ("a:b c", "java.net.URISyntaxException: Relative path in absolute URI: a:b%20c"),
        ("a:b//c", "java.net.URISyntaxException: Relative path in absolute URI: a:b/c"),
        (":/a", "java.net.URISyntaxException: Expected scheme name at index 0: :/a"),
        ("hdfs:", "java.net.URISyntaxException: Expected scheme-specific part at index 5: hdfs:"),
    ] {
        let error = Path::parse(text).unwrap_err();
        assert_eq!((error.class(), error.message()), (class::ILLEGAL_ARGUMENT, message));
    }
}

#[test]
fn accessors_return_the_uri_parts() {
    let file = from_uri("hdfs://sim:8020/a%20b/c.zip?query#link").unwrap();
    assert_eq!((file.scheme(), file.authority()), (Some("hdfs"), Some("sim:8020")));
    assert_eq!((file.path(), file.name(), file.fragment()), ("/a b/c.zip", "c.zip", Some("link")));
    assert_eq!(file.to_uri(), "hdfs://sim:8020/a%20b/c.zip#link");
    assert_eq!(file.parent(), Some(path("hdfs://sim:8020/a b")));
    assert_eq!(path("/a#b").fragment(), None);
    assert_eq!(path("file:/").parent(), None);
    assert!(size_of::<Path>() <= 24);
}

#[test]
fn uris_fail_with_javas_messages() {
    for (text, message) in [
        ("file:/😀 b", "Illegal character in path at index 8: file:/😀 b"),
        ("/a%2", "Malformed escape pair at index 2: /a%2"),
        ("/a#b#c", "Illegal character in fragment at index 4: /a#b#c"),
        ("hdfs://", "Expected authority at index 7: hdfs://"),
    ] {
        assert_eq!(from_uri(text), Err(Error::new(class::URI_SYNTAX, message)));
    }
}

#[test]
fn qualifying_fills_in_only_what_is_missing() {
    let (root, home) = (path("hdfs://sim:8020/"), path("hdfs://sim:8020/user/alice"));
    for (text, qualified) in [
        ("in", "hdfs://sim:8020/user/alice/in"),
        ("../bob", "hdfs://sim:8020/user/bob"),
        (".", "hdfs://sim:8020/user/alice"),
        ("hdfs:/a", "hdfs://sim:8020/a"),
        ("//other/a", "hdfs://other/a"),
        ("s3a://bucket/a", "s3a://bucket/a"),
    ] {
        assert_eq!(path(text).qualified(&root, &home).as_str(), qualified);
    }
}

#[test]
fn within_means_whole_components() {
    assert!(path("hdfs://sim/a/b").is_within(&path("/a")));
    assert!(path("/a").is_within(&path("/a")) && path("/a").is_within(&Path::root()));
    assert!(!path("/ab").is_within(&path("/a")));
}

#[test]
fn uri_order_compares_escaped_utf16() {
    assert!(path("/a!b").uri_order() < path("/a b").uri_order());
    assert!(path("/😀").uri_order() < path("/～").uri_order());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_path_round_trips_through_its_uri(text in "(hdfs://sim:8020)?(/[ab %#?é😀\u{a0}]{1,100}){1,4}") {
        prop_assert_eq!(from_uri(&path(&text).to_uri()), Ok(path(&text)));
    }

    #[test]
    fn a_child_knows_its_name_and_parent(dir in "(file:)?/[ab]{0,2}", name in "[ab:#*]{1,300}") {
        let child = path(&dir).child(&name);
        prop_assert_eq!((child.name(), child.parent()), (name.as_str(), Some(path(&dir))));
    }
}
