//! A CA bundle in place of the system's certificates. The AWS CLI honours one, and the SDK does
//! not.

use std::path::Path;

use aws_smithy_http_client::{
    Builder, ConnectorBuilder,
    proxy::ProxyConfig,
    tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode},
};
use aws_smithy_runtime_api::client::http::SharedHttpClient;
use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

use super::SetupError;
use crate::{files, model::clean};

const LIMIT_MIB: u64 = 16;

/// The SDK panics at a certificate that it cannot use, so each is tried here first.
fn read_bundle(path: &Path) -> anyhow::Result<TlsContext> {
    let text = files::decode(&files::read_limited(path, LIMIT_MIB)?)?;
    let mut roots = RootCertStore::empty();
    for (index, certificate) in CertificateDer::pem_slice_iter(text.as_bytes()).enumerate() {
        let is_sound = certificate.is_ok_and(|certificate| roots.add(certificate).is_ok());
        anyhow::ensure!(is_sound, "certificate {} in it is damaged", index + 1);
    }
    anyhow::ensure!(!roots.is_empty(), "it holds no certificate");

    let store = TrustStore::empty().with_pem_certificate(text);
    Ok(TlsContext::builder().with_trust_store(store).build()?)
}

pub fn client_trusting(path: &str) -> Result<SharedHttpClient, SetupError> {
    let context = read_bundle(Path::new(path)).map_err(|error| SetupError::BadBundle {
        path: clean(path).into_owned(),
        cause: error.root_cause().to_string(),
    })?;

    Ok(
        Builder::new().build_with_connector_fn(move |settings, components| {
            let mut connector = ConnectorBuilder::default()
                .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
                .tls_context(context.clone())
                .proxy_config(ProxyConfig::from_env());
            connector.set_connector_settings(settings.cloned());
            connector.set_sleep_impl(components.and_then(|components| components.sleep_impl()));
            connector.build()
        }),
    )
}
