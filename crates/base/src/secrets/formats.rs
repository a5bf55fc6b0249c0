//! The prefixes that vendors give their tokens.

use Body::{Alphanumeric, Capitals, Dotted, Hex, Word};
use once_cell::sync::Lazy;

/// What may follow a prefix.
#[derive(Clone, Copy)]
pub(super) enum Body {
    Alphanumeric,
    Hex,
    /// Capitals and digits, of exactly the given length.
    Capitals,
    /// Letters, digits, `_` and `-`: identifiers fit too, so it must not read as words.
    Word,
    /// As `Word`, with dots and base64's signs.
    Dotted,
}

/// Vendor, prefixes, body, and the body's least length.
type Format = (&'static str, &'static [&'static str], Body, usize);

const FORMATS: &[Format] = &[
    ("1Password", &["ops_eyJ"], Dotted, 40),
    ("Adobe", &["p8e-"], Word, 32),
    ("age", &["AGE-SECRET-KEY-1"], Alphanumeric, 40),
    ("Alibaba Cloud", &["LTAI"], Alphanumeric, 16),
    ("Anthropic", &["sk-ant-"], Word, 16),
    ("Artifactory", &["AKCp", "cmVmdGtu"], Alphanumeric, 50),
    ("Atlassian", &["ATATT3", "ATCTT3", "ATBB"], Dotted, 28),
    ("AWS", &["AKIA", "ASIA", "ABIA", "ACCA"], Capitals, 16),
    ("AWS", &["ABSK", "IQoJb3JpZ2lu", "FwoGZXIvYXdz"], Dotted, 80),
    ("Brevo", &["xkeysib-", "xsmtpsib-"], Word, 60),
    ("Buildkite", &["bkua_", "bkaa_"], Alphanumeric, 40),
    ("Cerebras", &["csk-"], Alphanumeric, 40),
    ("CircleCI", &["CCIPAT_", "CCIPRJ_"], Word, 40),
    ("Clojars", &["CLOJARS_"], Alphanumeric, 60),
    ("Cloudflare", &["cfut_", "cfat_", "cfk_"], Alphanumeric, 40),
    ("crates.io", &["cio"], Alphanumeric, 32),
    ("Databricks", &["dapi"], Hex, 32),
    ("DigitalOcean", &["dop_v1_", "doo_v1_", "dor_v1_"], Alphanumeric, 40),
    ("Docker", &["dckr_pat_", "dckr_oat_"], Word, 20),
    ("Doppler", &["dp.pt.", "dp.st.", "dp.sa.", "dp.ct."], Dotted, 40),
    ("Dropbox", &["sl."], Dotted, 100),
    ("Duffel", &["duffel_live_", "duffel_test_"], Word, 40),
    ("Dynatrace", &["dt0c01."], Dotted, 60),
    ("Facebook", &["EAA"], Alphanumeric, 90),
    ("Figma", &["figd_"], Word, 30),
    ("Fireworks", &["fw_"], Alphanumeric, 24),
    ("Flutterwave", &["FLWSECK-", "FLWSECK_TEST-"], Word, 12),
    ("Fly.io", &["fo1_", "fm1a_", "fm1r_", "fm2_"], Dotted, 40),
    ("GitHub", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Alphanumeric, 20),
    ("GitHub", &["github_pat_"], Word, 22),
    ("GitLab", &["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-"], Dotted, 20),
    ("GitLab", &["glft-", "glimt-", "gloas-", "glsoat-", "glagent-", "GR1348941"], Dotted, 20),
    ("Google", &["AIza", "GOCSPX-"], Word, 24),
    ("Google", &["ya29.", "1//0"], Dotted, 30),
    ("Grafana", &["glsa_", "glc_", "eyJrIjoi"], Dotted, 32),
    ("Groq", &["gsk_"], Alphanumeric, 40),
    ("Heroku", &["HRKU-"], Word, 36),
    ("HubSpot", &["pat-na1-", "pat-eu1-"], Word, 36),
    ("Hugging Face", &["hf_", "api_org_"], Alphanumeric, 30),
    ("LangSmith", &["lsv2_pt_", "lsv2_sk_"], Word, 32),
    ("Linear", &["lin_api_", "lin_oauth_"], Alphanumeric, 32),
    ("Mailgun", &["key-"], Hex, 32),
    ("Mapbox", &["sk.eyJ"], Dotted, 40),
    ("Neon", &["napi_", "npg_"], Alphanumeric, 12),
    ("Netlify", &["nfp_"], Alphanumeric, 36),
    ("New Relic", &["NRAK-", "NRII-", "NRAA-"], Word, 27),
    ("Notion", &["ntn_", "secret_"], Alphanumeric, 40),
    ("npm", &["npm_"], Alphanumeric, 30),
    ("NuGet", &["oy2"], Alphanumeric, 43),
    ("NVIDIA", &["nvapi-"], Word, 40),
    ("OpenAI", &["sk-"], Word, 20),
    ("OpenShift", &["sha256~"], Word, 43),
    ("Perplexity", &["pplx-"], Alphanumeric, 40),
    ("Pinecone", &["pcsk_"], Word, 40),
    ("PlanetScale", &["pscale_tkn_", "pscale_pw_", "pscale_oauth_"], Dotted, 32),
    ("PostHog", &["phx_"], Alphanumeric, 40),
    ("Postman", &["PMAK-"], Word, 50),
    ("Prefect", &["pnu_"], Alphanumeric, 36),
    ("Pulumi", &["pul-"], Hex, 40),
    ("PyPI", &["pypi-Ag"], Word, 40),
    ("Render", &["rnd_"], Alphanumeric, 24),
    ("Replicate", &["r8_"], Alphanumeric, 30),
    ("Resend", &["re_"], Word, 30),
    ("RubyGems", &["rubygems_"], Hex, 48),
    ("SendGrid", &["SG."], Dotted, 40),
    ("Sentry", &["sntrys_", "sntryu_"], Dotted, 40),
    ("Shippo", &["shippo_live_", "shippo_test_"], Hex, 40),
    ("Shopify", &["shpat_", "shpca_", "shppa_", "shpss_"], Alphanumeric, 32),
    ("Slack", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxo-", "xoxc-", "xoxd-", "xoxe-", "xapp-"], Word, 10),
    ("SonarQube", &["squ_", "sqp_", "sqa_"], Hex, 40),
    ("Sourcegraph", &["sgp_"], Word, 40),
    ("Square", &["sq0atp-", "sq0csp-"], Word, 22),
    ("Stripe", &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"], Alphanumeric, 16),
    ("Stripe-style", &["sk_"], Alphanumeric, 32),
    ("Supabase", &["sbp_", "sb_secret_"], Word, 30),
    ("Tailscale", &["tskey-"], Word, 24),
    ("Tavily", &["tvly-"], Word, 30),
    ("Tencent Cloud", &["AKID"], Alphanumeric, 32),
    ("Terraform", &["atlasv1."], Word, 50),
    ("Twilio", &["SK"], Hex, 32),
    ("Vault", &["hvs.", "hvb.", "hvr."], Word, 24),
    ("Vercel", &["vcp_", "vck_", "vca_"], Alphanumeric, 24),
    ("xAI", &["xai-"], Alphanumeric, 40),
];

/// The formats with a prefix that opens with these two bytes. Every place in a long word is tried, and few have any.
pub(super) fn opening_with(first: u8, second: u8) -> impl Iterator<Item = &'static Format> {
    /// For a prefix's first and second place, and each byte there, a bit for each format.
    static FITTING: Lazy<[[u128; 256]; 2]> = Lazy::new(|| {
        let mut sets = [[0; 256]; 2];
        for (index, format) in FORMATS.iter().enumerate() {
            let places = format.1.iter().flat_map(|prefix| prefix.bytes().take(2).enumerate());
            places.for_each(|(place, byte)| sets[place][usize::from(byte)] |= 1 << index);
        }
        sets
    });
    const { assert!(FORMATS.len() <= 128) };
    let mut set = FITTING[0][usize::from(first)] & FITTING[1][usize::from(second)];
    std::iter::from_fn(move || {
        let index = (set != 0).then(|| set.trailing_zeros())?;
        set &= set - 1;
        FORMATS.get(index as usize)
    })
}
