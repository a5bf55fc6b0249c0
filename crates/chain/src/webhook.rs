//! Posts a chain's result as JSON. This runs in a detached process, never in a hook.

use std::collections::BTreeMap;
use std::time::Duration;

use alfred_base::Environment;
use alfred_https::ureq;
use alfred_https::ureq::http::{HeaderMap, Uri};
use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use crate::config::{TIMEOUT_SECONDS, Webhook};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Also the cap on what `Retry-After` asks for.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

impl Webhook {
    /// Errors name the host alone, since the rest of such a URL is often its secret.
    pub fn post(&self, body: &str, environment: &Environment, max_retries: u32) -> Result<()> {
        let url = parse_url(&expand(&self.url, environment)?)?;
        let failed = format!("the webhook to {} failed", url.host().unwrap_or_default());
        let seconds = self.timeout_seconds.clamp(*TIMEOUT_SECONDS.start(), *TIMEOUT_SECONDS.end());
        let agent = alfred_https::client(environment, &url)
            .context(failed.clone())?
            .timeout_global(Some(Duration::from_secs(seconds.into())))
            .http_status_as_error(false)
            // A redirect would take the headers to a host that the user never named.
            .max_redirects(0)
            .build()
            .new_agent();
        let mut headers = BTreeMap::from([("content-type".to_owned(), "application/json".to_owned())]);
        for (name, value) in &self.headers {
            headers.insert(name.to_ascii_lowercase(), expand(value, environment)?);
        }
        let mut retries = 0..self.retry_count.min(max_retries);
        loop {
            let request = headers.iter().fold(agent.post(&url), |request, (name, value)| request.header(name, value));
            let sent = request.send(body);
            let (may_pass, cause) = match sent.as_ref().map(|response| response.status()) {
                Ok(status) if status.is_success() => return Ok(()),
                Ok(status) => (status.is_server_error() || status == 429, format!("it answered {status}")),
                Err(error) => (!matches!(error, ureq::Error::Http(_)), error.to_string()),
            };
            let Some(retry) = retries.next().filter(|_| may_pass) else { bail!("{failed}: {cause}") };
            let asked = sent.ok().and_then(|response| retry_after(response.headers(), Timestamp::now()));
            let backoff = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(retry));
            std::thread::sleep(backoff.max(asked.unwrap_or_default()).min(LONGEST_PAUSE));
        }
    }
}

/// How long the server asks us to wait, in seconds or by a date.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let value = headers.get("retry-after")?.to_str().ok()?.trim();
    let until_date = || Some(DateTimeParser::new().parse_timestamp(value).ok()?.duration_since(now).as_secs_f64());
    let seconds: f64 = value.parse().ok().or_else(until_date)?;
    Duration::try_from_secs_f64(seconds.clamp(0.0, LONGEST_PAUSE.as_secs_f64())).ok()
}

pub(crate) fn parse_url(url: &str) -> Result<Uri> {
    let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some();
    url.parse().ok().filter(is_web).context("a webhook's `url` must start with http:// or https:// and a host")
}

fn expand(mut text: &str, environment: &Environment) -> Result<String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((name, after)) = rest.split_once('}')
    {
        expanded += before;
        expanded += environment.variable(name).with_context(|| format!("a webhook needs the variable {name}"))?;
        text = after;
    }
    Ok(expanded + text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_and_is_capped() {
        for (value, seconds) in [
            ("3", Some(3)),
            ("99999999999999999999999", Some(60)),
            ("Sun, 06 Nov 1994 08:49:37 GMT", Some(7)),
            ("Sun, 06 Nov 1994 08:00:00 GMT", Some(0)),
            ("Mon, 07 Nov 1994 08:49:37 GMT", Some(60)),
            ("soon", None),
            ("NaN", None),
        ] {
            let headers = HeaderMap::from_iter([(ureq::http::header::RETRY_AFTER, value.parse().unwrap())]);
            let asked = retry_after(&headers, "1994-11-06T08:49:30Z".parse().unwrap());
            assert_eq!(asked, seconds.map(Duration::from_secs), "{value}");
        }
    }
}
