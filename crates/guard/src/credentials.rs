//! Which files hold credentials, by their paths alone.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::settings::Settings;
use crate::value::{self, is_listed};

/// Files and folders of credentials, as they lie in a home folder. One with `=` holds settings too, and a
/// credential only if it has the text after that.
const STORES: &str = ".aws/credentials .aws/sso/cache .aws/cli/cache .azure/accessTokens.json \
    .azure/msal_token_cache.json .config/gcloud/credentials.db .config/gcloud/access_tokens.db \
    .config/gcloud/application_default_credentials.json .config/gcloud/legacy_credentials \
    .kube/config=key-data|token|password .docker/config.json=\"auth\"|identitytoken .netrc .git-credentials \
    .config/git/credentials .pgpass .my.cnf=password .npmrc=_auth|_password .pypirc=password .cargo/credentials .cargo/credentials.toml \
    .gem/credentials .config/gh/hosts.yml=oauth_token .config/glab-cli/config.yml=token .vault-token \
    .terraform.d/credentials.tfrc.json .config/rclone/rclone.conf .config/doctl/config.yaml .fly/config.yml \
    .cache/huggingface/token .gnupg/private-keys-v1.d .gnupg/secring.gpg .password-store .config/sops/age \
    .local/share/keyrings Library/Keychains .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json \
    .local/share/opencode/auth.json .config/github-copilot/apps.json .config/github-copilot/hosts.json \
    .copilot/config.json=token .config/cursor/auth.json";
/// Folders that are mostly there for such a store, so that to take one whole is to take the store.
const STORE_FOLDERS: &str = ".aws .azure gcloud .kube .docker gh .gnupg sops github-copilot rclone";
const PUBLIC_IN_SSH: [&str; 4] = ["known_hosts", "authorized_keys", "config", "allowed_signers"];
pub(crate) const PRIVATE_KEY: &str = "PRIVATE KEY|PuTTY-User-Key|\"private_key\"";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Credential {
    /// One of the user's stores, unless it is a project's file of the same name. If there are texts, with `|`
    /// between them, it has to hold one.
    Store(&'static str),
    /// It is named like a private key, and its contents tell.
    MaybeKey,
    EnvFile,
}

impl Credential {
    /// What the normalised `path` may be, which may have wildcards.
    pub(crate) fn at(path: &str, settings: &Settings) -> Option<Self> {
        let name = value::base_name(path);
        let mut hidden = path.match_indices('/').map(|(offset, _)| &path[offset + 1..]);
        let store = hidden.find_map(|rest| rest.starts_with(['.', 'L']).then(|| store(rest))?);
        let is_key = [".pem", ".key", ".p8", ".ppk", "_key", "_rsa", "_ed25519", "_ecdsa"]
            .iter()
            .any(|ending| name.ends_with(ending));
        match store {
            Some(texts) => Some(Self::Store(texts)),
            // The agent's own folder can be moved by a variable.
            None if name == ".credentials.json" => Some(Self::Store("")),
            None if path == "/etc/shadow" || (path.starts_with("/etc/ssh/") && is_key) => Some(Self::Store("")),
            None if settings.protect_env_files && is_env_file(name) => Some(Self::EnvFile),
            None => is_key.then_some(Self::MaybeKey),
        }
    }
}

/// The places of the stores at or beneath the normalised `path`, which may have wildcards. Each comes after the
/// folder that `path` stands for there.
pub(crate) fn stores_beneath(path: &str, home: &Path) -> Vec<(PathBuf, PathBuf)> {
    let fits = |(given, name): (&OsStr, &OsStr)| {
        let (given, name) = (given.to_string_lossy(), name.to_string_lossy());
        let is_seen = !name.starts_with('.') || given.starts_with(['.', value::STAR_WITH_HIDDEN]);
        given == name
            || (!value::is_known(&given) && is_seen && value::pattern(&given).is_some_and(|it| it.matches(&name)))
    };
    let (path, depth) = (Path::new(path), Path::new(path).iter().count());
    let stores = STORES.split(' ').chain([".ssh"]).map(|store| store.split('=').next().unwrap_or(store));
    let names = |store| home.iter().chain(Path::new(store));
    let beneath = stores.filter(|store| path.iter().zip(names(*store)).all(fits) && names(*store).count() >= depth);
    beneath.map(|store| (names(store).take(depth).collect(), home.join(store))).collect()
}

/// The texts of the store that `path`, from a home folder, is or lies in.
fn store(path: &str) -> Option<&'static str> {
    let name = value::base_name(path);
    if path.split('/').next() == Some(".ssh") {
        let is_public = name.ends_with(".pub") || PUBLIC_IN_SSH.iter().any(|public| path[4..].contains(public));
        return (!is_public).then_some(if name == ".ssh" || name.starts_with("id_") { "" } else { PRIVATE_KEY });
    }
    let has_wildcards = !value::is_known(path);
    let fits = |(wanted, given): (&str, &str)| match has_wildcards && !value::is_known(given) {
        true => value::pattern(given).is_some_and(|pattern| pattern.matches(wanted)),
        // `credentials.toml` and `credentials.bak` are as good as `credentials`.
        false => given.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')),
    };
    STORES.split(' ').find_map(|store| {
        let (store, texts) = store.split_once('=').unwrap_or((store, ""));
        let is_deep_enough = || path.split('/').count() >= store.split('/').count() || is_listed(name, STORE_FOLDERS);
        (store.split('/').zip(path.split('/')).all(fits) && is_deep_enough()).then_some(texts)
    })
}

fn is_env_file(name: &str) -> bool {
    let is_sample = ["example", "sample", "template", "dist", "defaults"].iter().any(|word| name.contains(word));
    (name.starts_with(".env") || name.ends_with(".env")) && !is_sample
}
