//! Answers PreToolUse alone, exactly as `alfred-hooks PreToolUse` does.

#[path = "../thin.rs"]
mod thin;

fn main() {
    thin::hand_over(alfred_protocol::EventName::PreToolUse);
}
