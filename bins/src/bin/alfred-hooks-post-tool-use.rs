//! Answers PostToolUse alone, exactly as `alfred-hooks PostToolUse` does.

#[path = "../thin.rs"]
mod thin;

fn main() {
    thin::hand_over(alfred_protocol::EventName::PostToolUse);
}
