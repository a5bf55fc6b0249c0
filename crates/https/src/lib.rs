//! The HTTP client behind webhooks and downloads.

use std::sync::Arc;

use alfred_base::VERSION;
pub use ureq;
use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// A client that trusts the system's authorities, which include that of a company's proxy and honour
/// `SSL_CERT_FILE`. On a system that has none, it trusts Mozilla's.
pub fn client() -> ConfigBuilder<AgentScope> {
    let system = rustls_native_certs::load_native_certs().certs;
    let roots = if system.is_empty() {
        RootCerts::WebPki
    } else {
        system.iter().map(|certificate| Certificate::from_der(certificate).to_owned()).into()
    };
    #[expect(deprecated, reason = "the post-quantum provider, aws-lc, runs code at the start of every hook")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider);
    ureq::Agent::config_builder().user_agent(format!("alfred-hooks/{VERSION}")).tls_config(tls.build())
}
