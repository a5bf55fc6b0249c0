//! Answers Stop alone, exactly as `alfred-hooks Stop` does.

#[path = "../thin.rs"]
mod thin;

fn main() {
    thin::hand_over(alfred_protocol::EventName::Stop);
}
