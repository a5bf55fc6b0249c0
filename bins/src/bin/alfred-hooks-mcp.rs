//! The MCP server behind `alfred-hooks mcp`.

fn main() -> anyhow::Result<()> {
    // Webhooks, and the background jobs that a tool starts, run in this program.
    alfred_router::arguments_unless_background();
    alfred_mcp::serve(alfred_clients::environment()?)
}
