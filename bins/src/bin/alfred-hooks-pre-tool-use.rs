//! Answers PreToolUse alone, exactly as `alfred-hooks PreToolUse` does.

fn main() {
    alfred_router::answer_only("PreToolUse")
}
