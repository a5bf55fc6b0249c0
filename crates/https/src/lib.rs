//! The HTTP client behind webhooks and downloads.

mod proxy;

use std::sync::Arc;

use alfred_base::{Environment, VERSION};
use anyhow::Result;
pub use ureq;
use ureq::config::ConfigBuilder;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// A client for `url`. It trusts the system's authorities, which include that of a company's proxy and honour
/// `SSL_CERT_FILE`. On a system that has none, it trusts Mozilla's.
pub fn client(environment: &Environment, url: &Uri) -> Result<ConfigBuilder<AgentScope>> {
    let system = rustls_native_certs::load_native_certs().certs;
    let roots = if system.is_empty() {
        RootCerts::WebPki
    } else {
        system.iter().map(|certificate| Certificate::from_der(certificate).to_owned()).into()
    };
    #[expect(deprecated, reason = "the post-quantum provider, aws-lc, runs code at the start of every hook")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider);
    let client = ureq::Agent::config_builder().user_agent(format!("alfred-hooks/{VERSION}"));
    Ok(client.tls_config(tls.build()).proxy(proxy::choose(environment, url)?))
}
