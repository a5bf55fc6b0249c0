//! Secrets are put together at run time, so that no scanner trips on this file.

use proptest::prelude::*;

use super::*;

const ALPHANUMERIC: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const HEX: &str = "0123456789abcdef";
const CAPITALS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

fn random(alphabet: &str, length: usize, seed: u64) -> String {
    let mut state = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        char::from(alphabet.as_bytes()[(state >> 33) as usize % alphabet.len()])
    };
    (0..length).map(|_| next()).collect()
}

fn tokens(seed: u64) -> Vec<String> {
    let text = |length| random(ALPHANUMERIC, length, seed);
    let hex = |length| random(HEX, length, seed);
    let mut tokens: Vec<String> = [
        ("ghp_", 36),
        ("github_pat_", 82),
        ("glpat-", 20),
        ("sk-ant-api03-", 95),
        ("sk-proj-", 120),
        ("sk-", 48),
        ("sk_live_", 24),
        ("xoxb-1234567890-", 24),
        ("AIza", 35),
        ("ya29.", 90),
        ("npm_", 36),
        ("hf_", 34),
        ("pypi-Ag", 90),
        ("hvs.", 90),
        ("gsk_", 52),
        ("dckr_pat_", 27),
        ("1234567890:AA", 33),
    ]
    .map(|(prefix, length)| format!("{prefix}{}", text(length)))
    .into();
    tokens.extend([
        format!("AKIA{}", random(CAPITALS, 16, seed)),
        format!("SG.{}.{}", text(22), text(43)),
        format!("eyJ{}.eyJ{}.{}", text(30), text(60), text(43)),
        format!("dapi{}", hex(32)),
        format!("sk-{}", hex(32)),
        format!("{}-us12", hex(32)),
    ]);
    tokens
}

#[test]
fn tokens_go_wherever_they_stand() {
    for token in (0..200).flat_map(tokens) {
        for form in ["§", "use § here.", "It is §.", "{\"a\":\"§\"}", "토큰§입니다", "x=§&y=1", "(§)"] {
            assert_eq!(redact(&form.replace('§', &token)), form.replace('§', REDACTED), "{token}");
        }
    }
    let token = &tokens(1)[0];
    for before in ["one\\n", "a%20", "\u{1b}[32m", "glued_", "glued"] {
        assert_eq!(redact(&format!("{before}{token}")), format!("{before}{REDACTED}"));
    }
}

#[test]
fn named_values_go_and_their_surroundings_stay() {
    let chosen =
        ["hunter".to_owned() + "22", "Tr0ub4dor".to_owned() + "!x", random(ALPHANUMERIC, 32, 7), random(HEX, 40, 7)];
    let mut wrong = Vec::new();
    for form in include_str!("secret-forms.txt").lines() {
        // A form that opens with `+` leaves no doubt, so even a plain word must go.
        let plain_word = form.starts_with('+').then(|| "swordfish".to_owned());
        let form = form.trim_start_matches('+').replace('¶', "\n");
        for value in
            chosen.iter().chain(&plain_word).filter(|value| !form.contains("Authorization") || !value.contains('!'))
        {
            let redacted = redact(&form.replace('§', value)).into_owned();
            wrong.extend((redacted != form.replace('§', REDACTED)).then_some(redacted));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn awkward_values_go_whole() {
    let long = random(ALPHANUMERIC, 5000, 3);
    for (form, value) in [
        ("postgres://app:§@db/x", "p@ss/w#rd"),
        ("password = \"§\"", "correct horse battery staple"),
        ("{\"password\": \"§\"}", "a\\\"b9cdef"),
        ("PASSWORD=§", "a&b;c9,d"),
        ("PASSWORD=§", "testing"),
        ("password: §", "DragonV2"),
        ("PASSWORD=§", "Pa$$w0rd(1)"),
        ("password: §", "비밀번호123abc!"),
        ("API_KEY=§ next", &long),
        ("docker login -p § host", &long),
        ("Cookie: §\nHost: x", "sid=abc123; theme=dark"),
        ("https://hooks.slack.com/services/§ ok", "T01/B02/abcdefgh12345678"),
        ("https://§@github.com/a/b", &random(HEX, 40, 3)),
        ("token: §", &random(HEX, 32, 3)),
    ] {
        assert_eq!(redact(&form.replace('§', value)), form.replace('§', REDACTED));
    }
    let credentials = format!("AKIA{},{}", random(CAPITALS, 16, 1), random(ALPHANUMERIC, 40, 1));
    assert_eq!(redact(&credentials), format!("{REDACTED},{REDACTED}"));
}

fn ordinary_texts() -> impl Iterator<Item = String> {
    include_str!("ordinary-text.txt").lines().map(|line| line.replace('¶', "\n"))
}

#[test]
fn ordinary_text_survives() {
    let changed: Vec<_> =
        ordinary_texts().filter(|text| redact(text) != *text).map(|text| redact(&text).into_owned()).collect();
    assert!(changed.is_empty(), "{changed:#?}");
    let certificate = armoured("CERTIFICATE", &key_lines());
    assert!(matches!(redact(&certificate), Cow::Borrowed(_)));
}

fn key_lines() -> Vec<String> {
    (0..6).map(|line| random(ALPHANUMERIC, if line == 5 { 12 } else { 64 }, line)).collect()
}

fn armoured(label: &str, lines: &[String]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----", lines.join("\n"))
}

#[test]
fn private_keys_go_however_they_are_quoted() {
    for label in ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        for line_break in ["\n", "\r\n", "\\n", " ", "\n> ", "\\n\" +\n    \"", "\n    12\t"] {
            let key = armoured(label, &key_lines()).replace('\n', line_break);
            assert_eq!(redact(&format!("before {key} after")), format!("before {REDACTED} after"), "{line_break:?}");
        }
    }
}

#[test]
fn a_key_cut_at_any_lines_leaves_no_line_behind() {
    let body = key_lines();
    let key = armoured("EC PRIVATE KEY", &body);
    let lines: Vec<_> = key.lines().collect();
    for first in 0..lines.len() {
        for last in first..lines.len() {
            let chunk = lines[first..=last].join("\n");
            // Alone, the short last line is a word like any other.
            let redacted = redact(&chunk);
            assert!(chunk == body[5] || body.iter().all(|line| !redacted.contains(line)), "{redacted}");
        }
    }
    let hunk = format!("@@ -2 +2 @@\n-{}\n+{}\n", body[0], body[1]);
    assert_eq!(redact(&hunk), format!("@@ -2 +2 @@\n-{REDACTED}\n"));
    assert_eq!(redact(&key[..50]), REDACTED);
    assert_eq!(redact(&key[50..]), REDACTED);
    assert_eq!(redact(&key[50..230]), REDACTED);
}

#[test]
fn kinds_name_the_most_specific_rule() {
    let text = format!("GH_TOKEN={} redis://:{}@cache", tokens(1)[0], random(HEX, 12, 1));
    let kinds: Vec<_> = find(&text).iter().map(|secret| secret.kind).collect();
    assert_eq!(kinds, [SecretKind::VendorToken("GitHub"), SecretKind::UrlPassword]);
}

#[test]
fn json_keeps_its_shape() {
    let mut value = serde_json::json!({"password": 12_345_678, "db": {"apiKey": "swordfish"}, "notes": [tokens(1)[0], "fine"], "n": 1});
    redact_json(&mut value);
    assert_eq!(
        value,
        serde_json::json!({"password": REDACTED, "db": {"apiKey": REDACTED}, "notes": [REDACTED, "fine"], "n": 1})
    );
}

/// With a rule that rescans, each of these would take hours.
#[test]
fn repeated_openings_are_scanned_once() {
    for unit in [
        "password=",
        "token:",
        "a://b:",
        "ghp_",
        "sk-",
        "eyJa.",
        "Bearer ",
        "bearer:",
        "Authorization:",
        "key=\"",
        "-----END PRIVATE KEY-----",
        "<private>",
        "\x1b[1mtoken",
        "login:a/Xy1",
        "login(",
        "echo a|",
        "token||'",
        "|password",
        "password,a\n",
        "a:5432:b:c:",
        "secret set a=",
    ] {
        let text = unit.repeat(100_000 / unit.len());
        assert!(find(&text).iter().all(|secret| secret.range.end <= text.len()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn findings_are_ordered_slices_of_any_text(pieces in prop::collection::vec(prop::sample::select(vec![
        "password", "token", "--api-key", "=", ":", " ", "\n", "\"", "'", "\\", "://", "@", "é", "密码", "curl ", "mysql ", "-p", "-u",
        "--user", "Bearer", "Authorization", "Digest", "Cookie", "is", "${", "<", ">", "|", "aB3dE5gH7jK9mN1pQ", "-----BEGIN ", "-----END ",
        "PRIVATE KEY", "-----", "AKIA", "ghp_", "eyJ", ".", "value", "identified by ", "\x1b[1m", "echo ", "login", "(", ")", ",", "/", "||", "<<<", "│",
        "sqlplus ", "htpasswd ", "chpasswd", "secret set ", "--value", ":5432:a:b:", "oracle:thin", "```", "</key>", "default",
    ]), 0..14)) {
        let text = pieces.concat();
        let mut end = 0;
        for secret in find(&text) {
            prop_assert!(secret.range.start >= end && text.get(secret.range.clone()).is_some_and(|slice| !slice.is_empty()));
            end = secret.range.end;
        }
    }
}

#[test]
fn korean_chinese_and_japanese_sentences_give_a_secret_away() {
    let key = ["Xk29fjQp", "81LmZx07Rt"].concat();
    for form in [
        "토큰은 § 입니다",
        "APIキーは§です",
        "密钥是 §",
        "API 키: §",
        "token은 §야",
        "API key是§",
        "トークンは「§」",
        "令牌为§。",
    ] {
        assert_eq!(redact(&form.replace('§', &key)), form.replace('§', REDACTED));
    }
    assert_eq!(redact("DB 비번은 tiger9912 야"), "DB 비번은 [REDACTED] 야");
    for text in [
        "토큰은 localStorage에 저장",
        "キーは user_id です",
        "토큰 4096개",
        "密钥是 RSA 格式",
        "token은 JWT 입니다",
        "캐시 키는 user:1234",
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn a_key_with_no_form_goes_after_a_word_that_asks_for_one() {
    for form in ["use this token § for now", "wandb login §", "cargo login -- §", "git config github.token §"] {
        assert_eq!(redact(&form.replace('§', &random(HEX, 40, 5))), form.replace('§', REDACTED));
    }
}

#[test]
fn a_hexadecimal_key_goes_where_it_is_offered_or_printed() {
    for form in [
        "x-rapidapi-key: §",
        "X-Shop-Key: §",
        "const KEY = \"§\"",
        "curl 'https://api.example/w?key=§'",
        "https://api.example/w?q=Porto&appid=§&units=metric",
        "here is my key: §",
        "our weather key is §",
        "$ printenv API_KEY\n§",
        "$ echo $API_TOKEN\r\n§\r\n$ ls",
        "echo \"${DB_PASSWORD}\"\n§",
        "$ cat config/master.key\n§\n",
        "  $ cat token.txt\n  §",
        "$ gh auth token\n§",
    ] {
        assert_eq!(redact(&form.replace('§', &random(HEX, 32, 5))), form.replace('§', REDACTED));
    }
}

#[test]
fn a_question_gives_its_answer_away() {
    const PASSWORD: &str = "What is the password for the staging database?";
    for (question, form, value) in [
        (PASSWORD, "§", "Tr0ub4dor-x9Qz"),
        (PASSWORD, "§", "swordfish"),
        (PASSWORD, "§", "483920"),
        (PASSWORD, "§\nIt changes on Monday", "correct horse battery staple"),
        (PASSWORD, "It is §, for now", "Summer2024!x"),
        ("Admin password?", "§", "swordfish"),
        ("Do you have an API key I can use?", "yes: §", &random(HEX, 32, 5)),
        ("Which key should I use?", "§", &random(HEX, 32, 5)),
        ("Please paste DEPLOY_TOKEN.", "§", &random(ALPHANUMERIC, 24, 5)),
        ("DB 비밀번호가 무엇인가요?", "§입니다", "tiger9912"),
    ] {
        assert_eq!(redact_answer(question, &form.replace('§', value)), form.replace('§', REDACTED), "{question}");
    }
    for (question, answer) in [
        (PASSWORD, "Skip"),
        (PASSWORD, "Use .env"),
        (PASSWORD, "It is in 1Password"),
        (PASSWORD, "$PGPASSWORD"),
        (PASSWORD, ""),
        ("Where should I store the password?", "Vault"),
        ("Which password hashing scheme?", "scrypt"),
        ("Which key should the index use?", "customer_id2"),
        ("Which release?", "Summer2024"),
    ] {
        assert_eq!(redact_answer(question, answer), answer, "{question}");
    }
}

#[test]
fn both_sides_of_a_diff_are_cleared() {
    let form = "@@ -1,4 +1,4 @@\n password:\n-  §\n+  §\n \n name,api_key\n+bob,§\n";
    assert_eq!(redact_diff(&form.replace('§', &random(ALPHANUMERIC, 12, 1))), form.replace('§', REDACTED));
}

#[test]
fn private_sections_go_whole() {
    for (text, cleared) in [
        ("a <private>b</private> c <PRIVATE>d\ne</Private> f", "a § c § f"),
        ("a <private>b <private>c</private> d</private> e", "a § e"),
        ("a <private>b <private>c</private> d", "a §"),
        ("password=<private>two words</private> a", "password=§ a"),
        ("a </private> <privateer> é<", "a </private> <privateer> é<"),
    ] {
        assert_eq!(redact(text), cleared.replace('§', REDACTED));
    }
    assert_eq!(find("<private>diary</private>"), []);
    let long = format!("a <private>{}</private>", "b ".repeat(10_000));
    assert_eq!(crate::text::excerpt(&long, 50), format!("a {REDACTED}"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: proptest::test_runner::RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_secret_goes_whatever_its_colours_and_neighbours(
        form in prop::sample::select(include_str!("secret-forms.txt").lines().collect::<Vec<_>>()),
        neighbours in prop::collection::vec(prop::sample::select(ordinary_texts().collect::<Vec<_>>()), 2),
        value in "[A-Z][a-z]{3,8}[0-9]{4}[A-Za-z0-9]{8,20}",
        code in prop::sample::select(vec!["\x1b[0m", "\x1b[1;32m", "\\u001b[31m"]),
        places in prop::collection::vec(any::<prop::sample::Index>(), 0..4),
        line_break in "\r?\n",
    ) {
        let mut text = form.trim_start_matches('+').replace('¶', &line_break).replace('§', &value);
        // A code within a code is no colour.
        let places = if form.contains("\\u001b") || form.contains('\x1b') { Vec::new() } else { places };
        let mut places: Vec<_> = places.iter().map(|place| text.floor_char_boundary(place.index(text.len()))).collect();
        places.sort_unstable();
        places.iter().rev().for_each(|&place| text.insert_str(place, code));
        let text = [&neighbours[0], "", &text, "", &neighbours[1]].join(&line_break);
        let redacted = redact(&text);
        prop_assert!(!redacted.replace(code, "").contains(&value[2..12]), "{redacted:?}");
        prop_assert!(redacted.ends_with(&neighbours[1]), "{redacted:?}");
    }
}
