//! Ranking by meaning.

use super::Sandbox;
use crate::support::eventually;

#[test]
fn what_is_no_model_is_refused_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let id = sandbox.remember("The automobile needs new tyres");
    sandbox.write("empty/config.json", "{}");
    assert!(sandbox.run(&["memory", "embed", "empty"]).failure().contains("no BERT sentence model"));
    assert!(sandbox.run(&["memory", "embed", "../a b"]).failure().contains("neither a folder nor"));
    assert_eq!(sandbox.found_ids("tyres"), [id]);
}

#[test]
#[ignore = "downloads all-MiniLM-L6-v2"]
fn a_real_model_finds_what_shares_no_word() {
    let mut sandbox = Sandbox::new();
    for name in ["SSL_CERT_FILE", "HF_ENDPOINT", "HTTPS_PROXY"] {
        sandbox.set_variable(name, &std::env::var(name).unwrap_or_default());
    }
    sandbox.variables.retain(|(_, value)| !value.is_empty());
    let car = sandbox.remember("The automobile needs new tyres before winter");
    sandbox.remember("Postgres listens on port 5544 in staging");
    sandbox.remember("결제 서버의 타임아웃은 커넥션 풀이 작아서 생겼습니다");
    assert!(sandbox.found_ids("car wheels").is_empty());
    assert_eq!(sandbox.run(&["memory", "embed", "--json"]).json()["embedded"], 3);
    assert_eq!(sandbox.found_ids("car wheels"), [car.as_str()]);
    assert!(sandbox.prompt_in("a", "1", "Does my car require fresh tires for the snow season?").contains(&car));
    assert_eq!(sandbox.prompt_in("b", "1", "오늘 점심 메뉴를 추천해 볼래"), "");

    let doctor = sandbox.remember("The physician prescribed antibiotics");
    eventually("the new memory is embedded", || sandbox.found_ids("doctor medicine").first() == Some(&doctor));

    // Without its model, a workspace still ranks by words.
    std::fs::rename(sandbox.state.join("models"), sandbox.base.join("models")).unwrap();
    assert_eq!(sandbox.found_ids("tyres"), [car.as_str()]);
    sandbox.run(&["memory", "embed", "../models/sentence-transformers--all-MiniLM-L6-v2"]).success();
    assert_eq!(sandbox.found_ids("car wheels"), [car]);
    sandbox.run(&["memory", "embed", "--off"]).success();
    assert!(sandbox.found_ids("car wheels").is_empty());
}
