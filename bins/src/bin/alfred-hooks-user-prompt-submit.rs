//! Answers UserPromptSubmit alone, exactly as `alfred-hooks UserPromptSubmit` does.

#[path = "../thin.rs"]
mod thin;

fn main() {
    thin::hand_over(alfred_protocol::EventName::UserPromptSubmit);
}
