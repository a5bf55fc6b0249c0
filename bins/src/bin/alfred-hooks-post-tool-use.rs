//! Answers PostToolUse alone, exactly as `alfred-hooks PostToolUse` does.

fn main() {
    alfred_router::answer_only("PostToolUse")
}
