//! Secrets in addresses: the password before the host, and webhooks whose path is the credential.

use super::value::{is_placeholder, looks_random};
use super::{Secret, SecretKind, is_word, rest, run_end, window};

const LONGEST_AUTHORITY: usize = 512;

const WEBHOOKS: &[(&str, &str)] = &[
    ("Slack", "hooks.slack.com/services/"),
    ("Slack", "hooks.slack.com/workflows/"),
    ("Slack", "hooks.slack.com/triggers/"),
    ("Discord", "discord.com/api/webhooks/"),
    ("Discord", "discordapp.com/api/webhooks/"),
    ("Zapier", "hooks.zapier.com/hooks/catch/"),
    ("Teams", "outlook.office.com/webhook/"),
];

fn is_in_address(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && !b"\"'`<>\\".contains(&byte)
}

pub(super) fn at_colon(bytes: &[u8], colon: usize) -> Option<Secret> {
    let start = match rest(bytes, colon + 1) {
        [b'/', b'/', ..] => colon + 3,
        [b'\\', b'/', b'\\', b'/', ..] => colon + 5,
        _ if bytes[..colon].ends_with(b"oracle:thin") => {
            return super::command::oracle_password(
                bytes,
                colon + 1..run_end(window(bytes, colon, 128), colon, is_in_address),
            );
        }
        _ => return go_data_source_password(bytes, colon + 1),
    };
    webhook(bytes, start).or_else(|| password(bytes, start))
}

fn webhook(bytes: &[u8], start: usize) -> Option<Secret> {
    let (vendor, prefix) = WEBHOOKS.iter().find(|(_, prefix)| bytes[start..].starts_with(prefix.as_bytes()))?;
    let start = start + prefix.len();
    let end = run_end(bytes, start, |byte| is_word(byte) || b"/@".contains(&byte));
    (end - start >= 12).then_some(Secret { range: start..end, kind: SecretKind::VendorToken(vendor) })
}

fn password(bytes: &[u8], start: usize) -> Option<Secret> {
    let bytes = window(bytes, start, LONGEST_AUTHORITY);
    let user_end = run_end(bytes, start, |byte| is_in_address(byte) && !b":/?#[,".contains(&byte));
    let range = if bytes.get(user_end) == Some(&b':') {
        let user = start..user_end;
        let start = user_end + 1;
        let port_end = run_end(bytes, start, |byte| byte.is_ascii_digit());
        if port_end > start && matches!(bytes.get(port_end), Some(b'/' | b'?' | b',')) {
            return None;
        }
        // People leave `/`, `#` and `@` unescaped in passwords, so the host follows the last `@`.
        let first_at = run_end(bytes, start, |byte| is_in_address(byte) && byte != b'@');
        let authority_end = run_end(bytes, first_at, |byte| is_in_address(byte) && !b"/?,".contains(&byte));
        let is_host = bytes[first_at..authority_end].iter().any(|byte| b".:".contains(byte));
        let authority_end = run_end(bytes, authority_end, |byte| !is_host && is_in_address(byte) && byte != b',');
        let end = first_at + memchr::memrchr(b'@', &bytes[first_at..authority_end])?;
        let password = &bytes[start..end];
        let is_path = password.contains(&b'/') && (password.starts_with(b"$") || password.ends_with(b"/"));
        if is_path || is_placeholder(password) {
            return None;
        }
        // Some hosts take a token as the user's name, with a fixed word for a password.
        if is_token(&bytes[user.clone()]) { user.start..end } else { start..end }
    } else {
        let end = start + memchr::memchr(b'@', &bytes[start..user_end])?;
        is_token(&bytes[start..end]).then_some(start..end)?
    };
    Some(Secret { range, kind: SecretKind::UrlPassword })
}

fn is_token(user: &[u8]) -> bool {
    user.len() >= 20 && looks_random(user)
}

/// Go's MySQL driver takes `user:password@tcp(host)`, with no scheme.
fn go_data_source_password(bytes: &[u8], start: usize) -> Option<Secret> {
    let end = run_end(window(bytes, start, 128), start, |byte| is_in_address(byte) && !b":(".contains(&byte));
    let password = bytes[start..end].strip_suffix(b"@tcp")?;
    (!is_placeholder(password)).then(|| Secret { range: start..start + password.len(), kind: SecretKind::UrlPassword })
}
