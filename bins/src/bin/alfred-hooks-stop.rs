//! Answers Stop alone, exactly as `alfred-hooks Stop` does.

fn main() {
    alfred_router::answer_only("Stop")
}
