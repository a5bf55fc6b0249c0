//! Answers UserPromptSubmit alone, exactly as `alfred-hooks UserPromptSubmit` does.

fn main() {
    alfred_router::answer_only("UserPromptSubmit")
}
