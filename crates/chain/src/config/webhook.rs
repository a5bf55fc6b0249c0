//! A chain's `webhooks`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::ChainStatus;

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
    #[serde(default = "number::<10>")]
    pub timeout_seconds: u32,
    /// Further attempts after a network error, a 429 or a 5xx. `max_retries` caps it.
    #[serde(default = "number::<2>")]
    pub retry_count: u32,
}

fn number<const N: u32>() -> u32 {
    N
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
}
