//! The MCP server over memories, checkpoints, SPECs and TAGs.
