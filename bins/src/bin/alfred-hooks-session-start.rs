//! Answers SessionStart alone, exactly as `alfred-hooks SessionStart` does.

fn main() {
    alfred_router::answer_only("SessionStart")
}
