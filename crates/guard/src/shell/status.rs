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
    /// Whether it succeeded, unless a variable is set by something that was not read.
    Likely(bool),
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

    /// Whether the command may have succeeded, and may have failed.
    pub(super) fn is_open(self) -> bool {
        matches!(self, Self::Either | Self::Guessed | Self::Likely(_))
    }

    /// Whether a branch that is taken on success, or else on failure, rests on a guess.
    pub(super) fn doubts(self, success: bool) -> bool {
        self == Self::Guessed || self == Self::Likely(!success)
    }

    /// What is known if it is either of the two.
    pub(super) fn joined(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Guessed | Self::Likely(_), _) | (_, Self::Guessed | Self::Likely(_)) => Self::Guessed,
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
