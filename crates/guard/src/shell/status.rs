//! How the last command ended, on one path through a script.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Succeeded,
    Failed,
    Either,
    Exited,
    // The rest occur only in followed files.
    /// Either, by a value that is not known and not by how a program fares.
    Guessed,
    /// The shell has ended with an error.
    Aborted,
    /// With whether the function succeeded, if that is known.
    Returned(Option<bool>),
    Broke,
    Continued,
}

impl Status {
    /// Whether the commands that follow are passed over.
    pub(super) fn has_left(self) -> bool {
        matches!(self, Self::Exited | Self::Aborted | Self::Returned(_) | Self::Broke | Self::Continued)
    }

    /// The status of a test, if its result is known.
    pub(super) fn of(holds: Option<bool>) -> Self {
        holds.map_or(Self::Guessed, |holds| if holds { Self::Succeeded } else { Self::Failed })
    }

    /// What is known if it is either of the two.
    pub(super) fn joined(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Guessed, _) | (_, Self::Guessed) => Self::Guessed,
            _ => Self::Either,
        }
    }

    /// What the parent sees of a shell that ends here.
    pub(super) fn at_exit(self) -> Self {
        match self {
            Self::Aborted => Self::Failed,
            _ if self.has_left() => Self::Either,
            _ => self,
        }
    }
}
