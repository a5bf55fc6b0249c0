//! The MCP server behind `alfred-hooks mcp`.

fn main() -> anyhow::Result<()> {
    // The background jobs that a tool starts are copies of this program.
    alfred_router::arguments_unless_background();
    alfred_mcp::serve(alfred_clients::environment()?)
}
