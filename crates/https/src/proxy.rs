//! Which proxy a request takes. ureq would send loopback requests through one, and go direct if `ALL_PROXY` is SOCKS.

use std::net::IpAddr;

use alfred_base::Environment;
use anyhow::{Result, bail};
use ureq::http::Uri;
use ureq::{Proxy, ProxyBuilder, ProxyProtocol};

/// The first HTTP proxy among the variables, starting with that of the URL's scheme. If they name only proxies of
/// other kinds it is an error, because the user wants no direct connection.
pub(crate) fn choose(environment: &Environment, url: &Uri) -> Result<Option<Proxy>> {
    let mut names = ["HTTP_PROXY", "ALL_PROXY", "HTTPS_PROXY"];
    if url.scheme_str() == Some("https") {
        names.reverse();
    }
    let variable = |name: &str| environment.variable(name).or_else(|| environment.variable(&name.to_lowercase()));
    let Some(first) = names.into_iter().find(|name| variable(name).is_some() && !is_loopback(url)) else {
        return Ok(None);
    };
    // The proxy carries the exceptions, so that they hold after a redirect too.
    let exceptions = variable("NO_PROXY").unwrap_or_default().split(',').map(str::trim);
    let with_exceptions = |proxy| exceptions.fold(proxy, ProxyBuilder::no_proxy).build();
    match names.into_iter().filter_map(variable).find_map(http_proxy) {
        Some(proxy) => Ok(Some(with_exceptions(proxy)?)),
        None if with_exceptions(Proxy::builder(ProxyProtocol::Http))?.is_no_proxy(url) => Ok(None),
        None => bail!("{first} is not an http:// or https:// proxy; set one, or add the host to NO_PROXY"),
    }
}

fn http_proxy(address: &str) -> Option<ProxyBuilder> {
    let is_http = |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    let proxy = Proxy::new(address).ok().filter(is_http)?;
    let builder = Proxy::builder(proxy.protocol()).host(proxy.host()).port(proxy.port());
    let builder = proxy.username().into_iter().fold(builder, ProxyBuilder::username);
    Some(proxy.password().into_iter().fold(builder, ProxyBuilder::password))
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']', '.']);
    host.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case("localhost"))
        || host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOCKS: (&str, &str) = ("ALL_PROXY", "socks5://me:hunter2@127.0.0.1:1");

    /// The proxy that a request for `url` would take. Nothing is sent.
    fn chosen(variables: &[(&str, &str)], url: &str) -> Result<Option<Proxy>> {
        let empty = Environment::isolated("/".as_ref(), "/".as_ref());
        let environment = variables.iter().fold(empty, |all, (name, value)| all.with_variable(name, value));
        let url = url.parse().unwrap();
        Ok(choose(&environment, &url)?.filter(|proxy| !proxy.is_no_proxy(&url)))
    }

    fn port(variables: &[(&str, &str)], url: &str) -> Option<u16> {
        chosen(variables, url).unwrap().map(|proxy| proxy.port())
    }

    #[test]
    fn the_scheme_chooses_among_the_proxies_that_can_be_used() {
        let (http, https) = (("http_proxy", "127.0.0.1:2"), ("HTTPS_PROXY", "http://127.0.0.1:3"));
        assert_eq!(port(&[], "https://a.invalid"), None);
        assert_eq!(port(&[SOCKS, http, https], "http://a.invalid"), Some(2));
        assert_eq!(port(&[SOCKS, http, https], "https://a.invalid"), Some(3));
        assert_eq!(port(&[SOCKS, http], "https://a.invalid"), Some(2));
        assert_eq!(port(&[("all_proxy", "127.0.0.1:4"), http], "https://a.invalid"), Some(4));
        assert_eq!(port(&[https, ("no_proxy", "b.invalid, .a.invalid")], "https://x.a.invalid"), None);
    }

    #[test]
    fn a_proxy_keeps_its_credentials() {
        let proxy = chosen(&[("HTTP_PROXY", "http://me:p%40ss@127.0.0.1:2")], "http://a.invalid").unwrap().unwrap();
        assert_eq!((proxy.username(), proxy.password()), (Some("me"), Some("p@ss")));
    }

    #[test]
    fn socks_alone_is_an_error_unless_the_host_is_excepted() {
        let error = chosen(&[SOCKS], "https://a.invalid").unwrap_err().to_string();
        assert!(error.contains("ALL_PROXY") && !error.contains("hunter2"), "{error}");
        assert_eq!(port(&[SOCKS, ("NO_PROXY", "a.invalid")], "https://a.invalid"), None);
    }

    #[test]
    fn no_proxy_captures_loopback() {
        for variable in [SOCKS, ("HTTPS_PROXY", "127.0.0.1:3")] {
            for host in ["127.0.0.1:80", "127.9.9.9", "[::1]", "[::ffff:127.0.0.1]", "LocalHost.", "app.localhost"] {
                assert_eq!(port(&[variable], &format!("http://{host}/")), None, "{host}");
            }
        }
        assert_eq!(port(&[("HTTP_PROXY", "127.0.0.1:2")], "http://127.localhost.invalid"), Some(2));
    }
}
