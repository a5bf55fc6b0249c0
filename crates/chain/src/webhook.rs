//! Posts a chain's result as JSON. This runs in a detached process, never in a hook.

use std::collections::BTreeMap;
use std::time::Duration;

use alfred_base::Environment;
use alfred_https::ureq::http::Uri;
use alfred_https::ureq::{self, Agent};
use anyhow::{Context, Result, anyhow, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ChainStatus;
use crate::config::TIMEOUT_SECONDS;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Where a chain's result is posted. `${NAME}` in the URL or a header stands for that variable.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Webhook {
    /// An `http` or `https` URL.
    pub url: String,
    /// Which results are posted.
    #[serde(default)]
    pub on: Results,
    /// Added to the request.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// How long one attempt may take.
    #[schemars(range(min = 1, max = 600))]
    #[serde(default = "default_timeout_seconds")]
    pub timeout_seconds: u32,
    /// Further attempts after a network error, a 429 or a 5xx. `max_retries` caps it.
    #[serde(default = "default_retry_count")]
    pub retry_count: u32,
}

fn default_timeout_seconds() -> u32 {
    10
}

fn default_retry_count() -> u32 {
    2
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Results {
    #[default]
    Always,
    Success,
    /// Failed or blocked.
    Failure,
}

impl Webhook {
    pub(crate) fn wants(&self, status: ChainStatus) -> bool {
        match self.on {
            Results::Always => true,
            Results::Success => status == ChainStatus::Completed,
            Results::Failure => status.stops_the_action(),
        }
    }

    /// Errors name the host alone, since the rest of such a URL is often its secret.
    pub fn post(&self, body: &str, environment: &Environment, max_retries: u32) -> Result<()> {
        let url = parse_url(&expand(&self.url, environment)?)?;
        let host = url.host().unwrap_or_default();
        let agent = self.agent();
        let mut pauses = (0..self.retry_count.min(max_retries))
            .map(|retry| FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(retry)).min(LONGEST_PAUSE));
        loop {
            let mut request = agent.post(&url).content_type("application/json");
            for (name, value) in &self.headers {
                request = request.header(name, expand(value, environment)?);
            }
            let (may_pass, cause) = match request.send(body).map(|response| response.status()) {
                Ok(status) if status.is_success() => return Ok(()),
                Ok(status) => (status.is_server_error() || status == 429, format!("it answered {status}")),
                Err(error) => (!matches!(error, ureq::Error::Http(_)), error.to_string()),
            };
            match pauses.next().filter(|_| may_pass) {
                Some(pause) => std::thread::sleep(pause),
                None => bail!("the webhook to {host} failed: {cause}"),
            }
        }
    }

    fn agent(&self) -> Agent {
        let seconds = self.timeout_seconds.clamp(*TIMEOUT_SECONDS.start(), *TIMEOUT_SECONDS.end());
        alfred_https::client()
            .timeout_global(Some(Duration::from_secs(seconds.into())))
            .http_status_as_error(false)
            // A redirect would take the headers to a host that the user never named.
            .max_redirects(0)
            .build()
            .new_agent()
    }
}

pub(crate) fn parse_url(url: &str) -> Result<Uri> {
    let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some();
    url.parse()
        .ok()
        .filter(is_web)
        .ok_or_else(|| anyhow!("a webhook's `url` must start with http:// or https:// and a host"))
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
