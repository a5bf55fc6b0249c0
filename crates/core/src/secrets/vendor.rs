//! Tokens that give themselves away by their form: vendors' published prefixes, and JSON web tokens.

use std::ops::Range;

use super::value::looks_random;
use super::{Secret, SecretKind, is_base64, is_word, rest, run_end, window};

/// What may follow a prefix.
#[derive(Clone, Copy)]
enum Body {
    Alphanumeric,
    Hex,
    /// Capitals and digits, of exactly the given length.
    Capitals,
    /// Letters, digits, `_` and `-`: identifiers fit too, so it must not read as words.
    Word,
    /// As `Word`, with dots and base64's signs.
    Dotted,
}

use Body::{Alphanumeric, Capitals, Dotted, Hex, Word};

/// Vendor, prefixes separated by spaces, body, and the body's least length.
const FORMATS: &[(&str, &str, Body, usize)] = &[
    ("1Password", "ops_eyJ", Dotted, 40),
    ("Adobe", "p8e-", Word, 32),
    ("age", "AGE-SECRET-KEY-1", Alphanumeric, 40),
    ("Alibaba Cloud", "LTAI", Alphanumeric, 16),
    ("Anthropic", "sk-ant-", Word, 16),
    ("Artifactory", "AKCp cmVmdGtu", Alphanumeric, 50),
    ("Atlassian", "ATATT3 ATCTT3 ATBB", Dotted, 28),
    ("AWS", "AKIA ASIA ABIA ACCA", Capitals, 16),
    ("AWS", "ABSK IQoJb3JpZ2lu FwoGZXIvYXdz", Dotted, 80),
    ("Brevo", "xkeysib- xsmtpsib-", Word, 60),
    ("Buildkite", "bkua_ bkaa_", Alphanumeric, 40),
    ("Cerebras", "csk-", Alphanumeric, 40),
    ("CircleCI", "CCIPAT_ CCIPRJ_", Word, 40),
    ("Clojars", "CLOJARS_", Alphanumeric, 60),
    ("Cloudflare", "cfut_ cfat_ cfk_", Alphanumeric, 40),
    ("crates.io", "cio", Alphanumeric, 32),
    ("Databricks", "dapi", Hex, 32),
    ("DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", Alphanumeric, 40),
    ("Docker", "dckr_pat_ dckr_oat_", Word, 20),
    ("Doppler", "dp.pt. dp.st. dp.sa. dp.ct.", Dotted, 40),
    ("Dropbox", "sl.", Dotted, 100),
    ("Duffel", "duffel_live_ duffel_test_", Word, 40),
    ("Dynatrace", "dt0c01.", Dotted, 60),
    ("Facebook", "EAA", Alphanumeric, 90),
    ("Figma", "figd_", Word, 30),
    ("Fireworks", "fw_", Alphanumeric, 24),
    ("Flutterwave", "FLWSECK- FLWSECK_TEST-", Word, 12),
    ("Fly.io", "fo1_ fm1a_ fm1r_ fm2_", Dotted, 40),
    ("GitHub", "ghp_ gho_ ghu_ ghs_ ghr_", Alphanumeric, 20),
    ("GitHub", "github_pat_", Word, 22),
    (
        "GitLab",
        "glpat- gldt- glrt- glptt- glcbt- glft- glimt- gloas- glsoat- glagent- GR1348941",
        Dotted,
        20,
    ),
    ("Google", "AIza GOCSPX-", Word, 24),
    ("Google", "ya29. 1//0", Dotted, 30),
    ("Grafana", "glsa_ glc_ eyJrIjoi", Dotted, 32),
    ("Groq", "gsk_", Alphanumeric, 40),
    ("Heroku", "HRKU-", Word, 36),
    ("HubSpot", "pat-na1- pat-eu1-", Word, 36),
    ("Hugging Face", "hf_ api_org_", Alphanumeric, 30),
    ("LangSmith", "lsv2_pt_ lsv2_sk_", Word, 32),
    ("Linear", "lin_api_ lin_oauth_", Alphanumeric, 32),
    ("Mailgun", "key-", Hex, 32),
    ("Mapbox", "sk.eyJ", Dotted, 40),
    ("Neon", "napi_ npg_", Alphanumeric, 12),
    ("Netlify", "nfp_", Alphanumeric, 36),
    ("New Relic", "NRAK- NRII- NRAA-", Word, 27),
    ("Notion", "ntn_ secret_", Alphanumeric, 40),
    ("npm", "npm_", Alphanumeric, 30),
    ("NuGet", "oy2", Alphanumeric, 43),
    ("NVIDIA", "nvapi-", Word, 40),
    ("OpenAI", "sk-", Word, 20),
    ("OpenShift", "sha256~", Word, 43),
    ("Perplexity", "pplx-", Alphanumeric, 40),
    ("Pinecone", "pcsk_", Word, 40),
    (
        "PlanetScale",
        "pscale_tkn_ pscale_pw_ pscale_oauth_",
        Dotted,
        32,
    ),
    ("PostHog", "phx_", Alphanumeric, 40),
    ("Postman", "PMAK-", Word, 50),
    ("Prefect", "pnu_", Alphanumeric, 36),
    ("Pulumi", "pul-", Hex, 40),
    ("PyPI", "pypi-Ag", Word, 40),
    ("Render", "rnd_", Alphanumeric, 24),
    ("Replicate", "r8_", Alphanumeric, 30),
    ("Resend", "re_", Word, 30),
    ("RubyGems", "rubygems_", Hex, 48),
    ("SendGrid", "SG.", Dotted, 40),
    ("Sentry", "sntrys_ sntryu_", Dotted, 40),
    ("Shippo", "shippo_live_ shippo_test_", Hex, 40),
    ("Shopify", "shpat_ shpca_ shppa_ shpss_", Alphanumeric, 32),
    (
        "Slack",
        "xoxb- xoxp- xoxa- xoxr- xoxs- xoxo- xoxc- xoxd- xoxe- xapp-",
        Word,
        10,
    ),
    ("SonarQube", "squ_ sqp_ sqa_", Hex, 40),
    ("Sourcegraph", "sgp_", Word, 40),
    ("Square", "sq0atp- sq0csp-", Word, 22),
    (
        "Stripe",
        "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
        Alphanumeric,
        16,
    ),
    ("Stripe-style", "sk_", Alphanumeric, 32),
    ("Supabase", "sbp_ sb_secret_", Word, 30),
    ("Tailscale", "tskey-", Word, 24),
    ("Tavily", "tvly-", Word, 30),
    ("Tencent Cloud", "AKID", Alphanumeric, 32),
    ("Terraform", "atlasv1.", Word, 50),
    ("Twilio", "SK", Hex, 32),
    ("Vault", "hvs. hvb. hvr.", Word, 24),
    ("Vercel", "vcp_ vck_ vca_", Alphanumeric, 24),
    ("xAI", "xai-", Alphanumeric, 40),
];

const TABLES: ([u128; 128], [u128; 128]) = {
    let (mut openings, mut formats) = ([0; 128], [0; 128]);
    let mut format = 0;
    while format < FORMATS.len() {
        let prefixes = FORMATS[format].1.as_bytes();
        let mut index = 0;
        while index < prefixes.len() {
            if index == 0 || prefixes[index - 1] == b' ' {
                openings[prefixes[index] as usize] |= 1 << prefixes[index + 1];
                formats[prefixes[index] as usize] |= 1 << format;
            }
            index += 1;
        }
        format += 1;
    }
    (openings, formats)
};

/// Bit `format` of entry `first` is set when one of that format's prefixes opens with that byte.
const FORMATS_BY_FIRST_BYTE: [u128; 128] = TABLES.1;
/// Bit `second` of entry `first` is set when a prefix opens with those two bytes.
const OPENINGS: [u128; 128] = TABLES.0;

/// A token is judged by this much of its body, however long it is.
const JUDGED_LENGTH: usize = 128;
const SHORTEST_TOKEN: usize = 15;

#[derive(Default)]
pub(super) struct Scanner {
    /// The end of the last token.
    taken: usize,
    /// The end of the last AWS key id, whose secret half has no form of its own but comes soon after.
    aws_key_id_end: Option<usize>,
}

impl Scanner {
    pub(super) fn scan(&mut self, bytes: &[u8], word: Range<usize>, secrets: &mut Vec<Secret>) {
        if word.start < self.taken {
            return;
        }
        // A short word can only open a token whose prefix holds a sign, such as `ya29.`.
        let starts = match bytes.get(word.end) {
            _ if word.len() >= SHORTEST_TOKEN => word.clone(),
            Some(b'.' | b'/' | b'~' | b'+' | b':') => word.start..word.end.min(word.start + 3),
            _ => return,
        };
        let found = self
            .aws_secret(bytes, word.start)
            .or_else(|| unprefixed(bytes, word.clone()));
        let mut found = found
            .into_iter()
            .chain(starts.filter_map(|start| prefixed(bytes, word.start, start)));
        if let Some(secret) = found.next() {
            self.taken = secret.range.end;
            if secret.kind == SecretKind::VendorToken("AWS") {
                self.aws_key_id_end = Some(secret.range.end);
            }
            secrets.push(secret);
        }
    }

    fn aws_secret(&self, bytes: &[u8], start: usize) -> Option<Secret> {
        self.aws_key_id_end.filter(|end| start - end < 200)?;
        let start = start - usize::from(matches!(bytes[start - 1], b'/' | b'+'));
        let end = run_end(window(bytes, start, 41), start, |byte| {
            is_base64(byte) && byte != b'='
        });
        let key = &bytes[start..end];
        (key.len() == 40 && key.iter().any(u8::is_ascii_uppercase) && looks_random(key))
            .then(|| token("AWS", start..end))
    }
}

fn token(vendor: &'static str, range: Range<usize>) -> Secret {
    Secret {
        range,
        kind: SecretKind::VendorToken(vendor),
    }
}

fn prefixed(bytes: &[u8], word_start: usize, start: usize) -> Option<Secret> {
    let text = &bytes[start..];
    let &[first, second, ..] = text else {
        return None;
    };
    if OPENINGS[usize::from(first & 127)] >> (second & 127) & 1 == 0 {
        return None;
    }
    let stands_alone = start == word_start || follows_escape(&bytes[..start]);
    if stands_alone && let Some(secret) = json_web_token(bytes, start) {
        return Some(secret);
    }
    // Within a word, only a prefix with a sign in it is telling: base64 holds every run of letters.
    let telling_length = text
        .iter()
        .take(11)
        .position(|byte| b"_-".contains(byte))
        .filter(|&sign| sign >= 3);
    if !stands_alone && telling_length.is_none() {
        return None;
    }
    let mut left = FORMATS_BY_FIRST_BYTE[usize::from(first & 127)];
    let mut formats = std::iter::from_fn(|| {
        let format = FORMATS.get(left.trailing_zeros() as usize)?;
        left &= left - 1;
        Some(format)
    });
    let in_base64 = matches!(bytes[..start], [.., b'/' | b'+']);
    formats.find_map(|&(vendor, prefixes, body, least)| {
        let mut prefixes = prefixes.as_bytes().split(|&byte| byte == b' ');
        let prefix = prefixes.find(|prefix| prefix[0] == first && text.starts_with(prefix))?;
        if !stands_alone && (telling_length? >= prefix.len() || matches!(body, Hex)) {
            return None;
        }
        if in_base64 && matches!(body, Alphanumeric) && prefix.iter().all(u8::is_ascii_alphanumeric)
        {
            return None;
        }
        let end = body_end(bytes, start + prefix.len(), body, least, prefix.len())?;
        Some(token(vendor, start..end))
    })
}

/// Whether the text ends in an escape whose last character merely looks like part of the next word.
fn follows_escape(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b't' | b'r'] | [.., b'[' | b';', b'0'..=b'9', b'm'] => true,
        [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
        [.., b'%', high, low] => high.is_ascii_digit() && low.is_ascii_hexdigit(),
        _ => false,
    }
}

fn body_end(
    bytes: &[u8],
    start: usize,
    body: Body,
    least: usize,
    prefix_length: usize,
) -> Option<usize> {
    let accept = |byte: u8| match body {
        Alphanumeric | Hex | Capitals => byte.is_ascii_alphanumeric(),
        Word => is_word(byte),
        Dotted => is_word(byte) || is_base64(byte) || byte == b'.',
    };
    let judged = &bytes[start..run_end(window(bytes, start, JUDGED_LENGTH), start, accept)];
    let fits = judged.len() >= least
        && match body {
            Capitals => judged.len() == least && !judged.iter().any(u8::is_ascii_lowercase),
            Hex => judged.len() <= least + 2 && judged.iter().all(u8::is_ascii_hexdigit),
            // No word is this long.
            _ if run_end(judged, 0, |byte| byte.is_ascii_alphanumeric()) >= 20
                && !bytes[start - 1].is_ascii_alphanumeric() =>
            {
                true
            }
            Alphanumeric | Word | Dotted => {
                looks_random(judged) || (prefix_length > 4 && judged.iter().any(u8::is_ascii_digit))
            }
        };
    if !fits {
        return None;
    }
    let end = run_end(bytes, start, accept);
    Some(end - usize::from(bytes[end - 1] == b'.'))
}

fn json_web_token(bytes: &[u8], start: usize) -> Option<Secret> {
    if !bytes[start..].starts_with(b"eyJ") {
        return None;
    }
    let header_end = run_end(window(bytes, start, 8192), start, is_word);
    if header_end - start < 12 || bytes.get(header_end) != Some(&b'.') {
        return None;
    }
    let end = run_end(bytes, header_end, |byte| is_word(byte) || byte == b'.');
    let end = end - usize::from(bytes[end - 1] == b'.');
    (end - header_end > 8).then_some(Secret {
        range: start..end,
        kind: SecretKind::JsonWebToken,
    })
}

/// Tokens that are known by their shape.
fn unprefixed(bytes: &[u8], word: Range<usize>) -> Option<Secret> {
    let text = &bytes[word.clone()];
    let next_word_end = |end: usize| run_end(window(bytes, end, JUDGED_LENGTH), end + 1, is_word);
    match rest(bytes, word.end) {
        [b':', b'A', b'A', ..]
            if text.len() >= 8 && text[text.len() - 8..].iter().all(u8::is_ascii_digit) =>
        {
            let end = next_word_end(word.end);
            (end - word.end > 30).then(|| token("Telegram", word.start..end))
        }
        [b'~', ..] if matches!(text, [_, _, _, b'0'..=b'9', b'Q']) => {
            let end = run_end(window(bytes, word.end, 40), word.end, |byte| {
                is_word(byte) || b"~.".contains(&byte)
            });
            (end - word.end > 31).then(|| token("Azure", word.start..end))
        }
        [b'.', ..] if text.len() == 17 && text.starts_with(b"pat") => {
            let end = next_word_end(word.end);
            (end - word.end == 65).then(|| token("Airtable", word.start..end))
        }
        [b'.', _, _, _, _, _, _, b'.', ..]
            if (24..=28).contains(&text.len()) && b"MNO".contains(&text[0]) =>
        {
            let end = next_word_end(word.end + 7);
            (end - word.end > 34 && looks_random(&bytes[word.end + 8..end]))
                .then(|| token("Discord", word.start..end))
        }
        _ if (36..=37).contains(&text.len()) && text[32..].starts_with(b"-us") => text[..32]
            .iter()
            .all(u8::is_ascii_hexdigit)
            .then(|| token("Mailchimp", word)),
        _ => None,
    }
}
