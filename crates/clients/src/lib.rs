//! What is particular to each coding agent.

use alfred_base::Environment;
use alfred_base::environment::Agent;

pub const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";

pub fn environment() -> anyhow::Result<Environment> {
    let mut environment = Environment::capture()?;
    environment.agent = Agent {
        project_folder: environment.path("CLAUDE_PROJECT_DIR"),
        user_folder: environment.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| environment.home.join(".claude")),
        process: environment.variable("CLAUDE_PID").and_then(|id| id.parse().ok()),
        session: environment.variable(SESSION_VARIABLE).map(str::to_owned),
        is_sandboxed: environment.variable("SANDBOX_RUNTIME").is_some(),
        is_remote: environment.variable("CLAUDE_CODE_REMOTE").is_some(),
    };
    Ok(environment)
}
