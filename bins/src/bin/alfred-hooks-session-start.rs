//! Answers SessionStart alone, exactly as `alfred-hooks SessionStart` does.

#[path = "../thin.rs"]
mod thin;

fn main() {
    thin::hand_over(alfred_protocol::EventName::SessionStart);
}
