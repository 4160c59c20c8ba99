//! Certificate verification.

use mrsim::hadoop::{Error, class};
use rcgen::{BasicConstraints, Certificate, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;

use super::fixtures::*;

fn params_for_host(host: &str) -> CertificateParams {
    CertificateParams::new([host.to_owned()]).unwrap()
}

fn mark_as_authority(mut params: CertificateParams) -> CertificateParams {
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "An authority");
    params
}

/// Gets a file's size from a loopback NameNode that presents `certificate` and sends `response`.
async fn get_size_over_https(
    (certificate, key): (&Certificate, &KeyPair),
    trusted: &Certificate,
    response: String,
) -> Result<u64, Error> {
    let key = key.serialize_der().try_into().unwrap();
    #[allow(deprecated, reason = "ring is the only provider that is built")]
    let settings = ServerConfig::builder().with_no_client_auth();
    let settings = settings.with_single_cert(vec![certificate.der().clone()], key).unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(settings));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok(stream) = acceptor.accept(listener.accept().await.unwrap().0).await {
            respond(stream, &response).await;
        }
    });

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, trusted.pem()).unwrap();
    let mut client = TestClient::with_ca_certs(vec![file.path().into()]);
    client.set("dfs.http.policy", "HTTPS_ONLY");
    let status = client.connect_hdfs(&[address]).require_status(&parse_path("/f")).await;
    assert_eq!(client.clock.now(), Timestamp(0), "it was retried");
    status.map(|file| file.size)
}

#[track_caller]
fn assert_untrusted(result: Result<u64, Error>, message: &str) {
    let error = result.unwrap_err();
    assert!(
        error.is("javax.net.ssl.SSLHandshakeException") && error.mentions(message),
        "{error:#}"
    );
}

#[tokio::test]
async fn a_private_authority_is_trusted_only_for_its_own_servers() {
    let [key, own_key, other_key] = [(); 3].map(|()| KeyPair::generate().unwrap());
    let params = mark_as_authority(CertificateParams::default());
    let (authority, other) = (
        params.self_signed(&own_key).unwrap(),
        params_for_host("other").self_signed(&other_key).unwrap(),
    );
    let issuer = Issuer::new(params, own_key);
    let [valid, misnamed] = ["127.0.0.1", "elsewhere"]
        .map(|host| params_for_host(host).signed_by(&key, &issuer).unwrap());

    assert_eq!(get_size_over_https((&valid, &key), &authority, raw_status_response()).await, Ok(3));
    assert_untrusted(
        get_size_over_https((&valid, &key), &other, raw_status_response()).await,
        "invalid peer certificate",
    );
    assert_untrusted(
        get_size_over_https((&misnamed, &key), &authority, raw_status_response()).await,
        "not valid for name",
    );

    let plain = start_server().await;
    let downgrade = format!("HTTP/1.1 307 Go\r\nLocation: {}\r\n\r\n", plain.uri());
    let error = get_size_over_https((&valid, &key), &authority, downgrade).await.unwrap_err();
    assert!(error.is(class::SECURITY) && get_requests(&plain).await.is_empty(), "{error:#}");
}

#[tokio::test]
async fn a_self_signed_certificate_is_trusted_if_it_is_listed_and_valid() {
    let key = KeyPair::generate().unwrap();
    let mut expired = mark_as_authority(params_for_host("127.0.0.1"));
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    let [plain, marked, misnamed, expired] = [
        params_for_host("127.0.0.1"),
        mark_as_authority(params_for_host("127.0.0.1")),
        mark_as_authority(params_for_host("x")),
        expired,
    ]
    .map(|params| params.self_signed(&key).unwrap());

    assert_eq!(get_size_over_https((&plain, &key), &plain, raw_status_response()).await, Ok(3));
    assert_eq!(get_size_over_https((&marked, &key), &marked, raw_status_response()).await, Ok(3));
    assert_untrusted(
        get_size_over_https((&marked, &key), &plain, raw_status_response()).await,
        "invalid peer certificate",
    );
    assert_untrusted(
        get_size_over_https((&misnamed, &key), &misnamed, raw_status_response()).await,
        "not valid for name",
    );
    assert_untrusted(
        get_size_over_https((&expired, &key), &expired, raw_status_response()).await,
        "expired",
    );
}

#[test]
fn a_file_without_a_certificate_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let options = Options { ca_certs: vec![file.path().into()], ..Options::default() };
    assert!(Remote::new(options).err().unwrap().mentions("no certificate in PEM form"));
}
