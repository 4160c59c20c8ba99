//! Certificate verification against the system's authorities and the user's certificates.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::hadoop::{Error, Result};

pub(super) const HANDSHAKE: &str = "javax.net.ssl.SSLHandshakeException";

pub(super) type Certificates = Vec<CertificateDer<'static>>;

pub(super) fn read_certificates(files: &[PathBuf]) -> Result<Certificates> {
    let mut all = Vec::new();
    for file in files {
        let to_error = |cause: &dyn std::fmt::Display| {
            Error::illegal_argument(format!("Cannot trust {}: {cause}", file.display()))
        };
        let parsed = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
        let parsed: Certificates = parsed.map_err(|cause| to_error(&cause))?;
        if parsed.is_empty() {
            return Err(to_error(&"it contains no certificate in PEM form"));
        }
        for certificate in parsed {
            RootCertStore::empty().add(certificate.clone()).map_err(|cause| to_error(&cause))?;
            all.push(certificate);
        }
    }
    Ok(all)
}

#[allow(deprecated, reason = "it lacks only post-quantum key exchange, as Hadoop's JVMs do")]
pub(super) fn get_crypto_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Trusts `user_certificates` and the system's authorities. With `None` it trusts no certificate.
pub(super) fn build_client_config(
    user_certificates: Option<&Certificates>,
) -> Result<ClientConfig> {
    let to_error = |cause: &dyn std::fmt::Display| {
        Error::new(HANDSHAKE, format!("HTTPS cannot be set up: {cause}")).definite()
    };
    let provider = Arc::new(get_crypto_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(|cause| to_error(&cause))?;
    let mut roots = RootCertStore::empty();
    let Some(user_certificates) = user_certificates.cloned() else {
        return Ok(builder.with_root_certificates(roots).with_no_client_auth());
    };
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots.add_parsable_certificates(user_certificates.iter().cloned());
    let chain_verifier =
        WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
    let verifier = Arc::new(Verifier {
        chain_verifier: chain_verifier.map_err(|cause| to_error(&cause))?,
        user_certificates,
    });
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

/// Standard verification, except that a server may present one of the user's certificates even if
/// that has the CA flag, which `openssl req -x509` sets.
#[derive(Debug)]
struct Verifier {
    chain_verifier: Arc<WebPkiServerVerifier>,
    user_certificates: Certificates,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.chain_verifier.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // The validity period is checked before the CA flag, and has other error variants.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if self.user_certificates.contains(certificate) =>
            {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            result => result,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chain_verifier.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chain_verifier.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chain_verifier.supported_verify_schemes()
    }
}
