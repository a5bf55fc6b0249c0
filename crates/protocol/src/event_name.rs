//! The events, by the names that settings and scripts use for every client.

use std::fmt;

macro_rules! event_names {
    ($($(#[$attribute:meta])* $name:ident)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum EventName {
            $($(#[$attribute])* $name,)*
        }

        impl EventName {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }
        }
    };
}

event_names! {
    SessionStart SessionEnd Setup InstructionsLoaded ConfigChange
    UserPromptSubmit UserPromptExpansion MessageDisplay Notification
    #[default] PreToolUse PreSkillShellCommand PermissionRequest PermissionDenied
    PostToolUse PostToolUseFailure PostToolBatch
    Stop StopFailure Interrupt SubagentStart SubagentStop TeammateIdle TaskCreated TaskCompleted
    PreCompact PostCompact PreModelSwitch PostModelSwitch Elicitation ElicitationResult
    WorktreeCreate WorktreeRemove CwdChanged FileChanged DirectoryAdded
}

impl EventName {
    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|name| name.as_str() == text)
    }

    /// Whether a tool call is about to run, and can still be stopped.
    pub fn precedes_tool(self) -> bool {
        matches!(self, Self::PreToolUse | Self::PreSkillShellCommand)
    }

    /// Whether a tool call has run, well or badly.
    pub fn follows_tool(self) -> bool {
        matches!(self, Self::PostToolUse | Self::PostToolUseFailure)
    }

    /// Whether the model reads what we add, and does nothing else with it. At a stop it would force another turn.
    pub fn takes_context(self) -> bool {
        matches!(
            self,
            Self::SessionStart
                | Self::UserPromptSubmit
                | Self::UserPromptExpansion
                | Self::PreToolUse
                | Self::PostToolUse
                | Self::PostToolUseFailure
                | Self::PostToolBatch
                | Self::SubagentStart
        )
    }
}

impl fmt::Display for EventName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}
