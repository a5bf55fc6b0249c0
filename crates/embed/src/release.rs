//! Which revision of a model is downloaded, and what its files have to be.

use alfred_https::ureq::Agent;
use anyhow::Result;

use crate::bert::CONFIG;
use crate::model::{DEFAULT_MODEL, POOLING, TOKENIZER};
use crate::weights::WEIGHTS;

const DEFAULT_REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
const DEFAULT_FILES: [(&str, u64, &str); 4] = [
    (CONFIG, 612, "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"),
    (POOLING, 190, "4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23"),
    (TOKENIZER, 466_247, "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
    (WEIGHTS, 90_868_376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"),
];

pub(crate) struct Release {
    /// A commit, unless the hub names none.
    pub(crate) revision: String,
    pub(crate) files: [Part; 4],
}

/// One file of a model.
pub(crate) struct Part {
    pub(crate) name: &'static str,
    pub(crate) length: Option<u64>,
    pub(crate) sha256: Option<String>,
}

impl Release {
    /// The one that this program was built for, if `name` is the default model.
    pub(crate) fn pinned(name: &str) -> Option<Self> {
        let part =
            |(name, length, sha256): (_, _, &str)| Part { name, length: Some(length), sha256: Some(sha256.into()) };
        name.eq_ignore_ascii_case(DEFAULT_MODEL)
            .then(|| Self { revision: DEFAULT_REVISION.into(), files: DEFAULT_FILES.map(part) })
    }

    /// The latest of the model at `url`, by the hub's word. It gives a SHA-256 only for large files.
    pub(crate) fn latest(agent: &Agent, url: &str) -> Result<Self> {
        // The headers are on the redirect to the file's storage. An error shows again in the download.
        let request = agent.head(format!("{url}/resolve/main/{WEIGHTS}"));
        let response = request.config().max_redirects(0).http_status_as_error(false).build().call()?;
        let digits = |header: &str, length: usize| {
            let value = response.headers().get(header)?.to_str().ok()?.trim_matches('"');
            (value.len() == length && hex::decode(value).is_ok()).then(|| value.to_ascii_lowercase())
        };
        let part = |name| Part { name, length: None, sha256: digits("x-linked-etag", 64).filter(|_| name == WEIGHTS) };
        let revision = digits("x-repo-commit", 40).unwrap_or_else(|| "main".into());
        Ok(Self { revision, files: [CONFIG, POOLING, TOKENIZER, WEIGHTS].map(part) })
    }
}
