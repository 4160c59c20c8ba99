use super::*;

/// One token and one secret key, as Hadoop 3.5.0 writes them.
const STORED: [(TokenFormat, &str); 2] = [
    (
        TokenFormat::Writable,
        "48445453000101741d0005616c696365047961726e008a018bcfe568008a018bf3f1ec000702027077\
         15484446535f44454c45474154494f4e5f544f4b454e0873696d3a3830323001016b0176",
    ),
    (
        TokenFormat::Protobuf,
        "4844545301530a490a017412440a1d0005616c696365047961726e008a018bcfe568008a018bf3f1ec\
         000702120270771a15484446535f44454c45474154494f4e5f544f4b454e220873696d3a3830323012\
         060a016b1a0176",
    ),
];

fn stored() -> Credentials {
    Credentials::decode(&hex::decode(STORED[0].1).unwrap()).unwrap()
}

#[test]
fn both_formats_match_hadoops_bytes() {
    assert_eq!(Vec::from_iter(stored().secrets().map(Secret::peek)), [&b"pw"[..], b"v"]);
    for (format, digits) in STORED {
        let bytes = hex::decode(digits).unwrap();
        assert_eq!(Credentials::decode(&bytes), Ok(stored()));
        assert_eq!(stored().encode(format), bytes);
        assert!((0..bytes.len()).all(|len| Credentials::decode(&bytes[..len]).is_err()));
    }
    assert!(Credentials::decode(b"HDTX\0\0\0").unwrap_err().mentions("Bad header"));
}

#[test]
fn a_token_is_described_as_hadoop_does() {
    let token = stored().token("t").unwrap().clone();
    assert_eq!(
        token.to_string(),
        "Kind: HDFS_DELEGATION_TOKEN, Service: sim:8020, Ident: (token for alice: \
         HDFS_DELEGATION_TOKEN owner=alice, renewer=yarn, realUser=, issueDate=1700000000000, \
         maxDate=1700604800000, sequenceNumber=7, masterKeyId=2)"
    );
    assert_eq!(token.tracking_id(), "5746f333d7899cf652cee4a27797278d");
    let unknown = Token { kind: "mine".into(), identifier: vec![1, 171].into(), ..token };
    assert_eq!(unknown.to_string(), "Kind: mine, Service: sim:8020, Ident: 01 ab");
}

#[test]
fn merging_keeps_what_is_there() {
    let mut credentials = Credentials::default();
    credentials.add_secret_key("k", Secret::supplied(b"mine"));
    credentials.merge(&stored());
    assert_eq!(Vec::from_iter(credentials.secrets().map(Secret::peek)), [&b"pw"[..], b"mine"]);
}

#[test]
fn exposing_a_clone_exposes_the_secret() {
    let secret = Secret::generated(b"key");
    assert_eq!(format!("{secret:?}"), "Secret(<redacted>)");
    assert!(!secret.was_exposed());
    assert_eq!(Secret::clone(&secret).expose(), b"key");
    assert!(secret.was_exposed());
}
