//! The lines of `chain-execution.log`.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use alfred_core::log_file::{self, CHAIN_LOG, LogFile, ROTATE_AT};
use once_cell::sync::OnceCell;

use super::{Host, Tone};
use crate::LogLevel;

/// Lines gather until a process is about to run or a chain ends, so a step costs one write.
pub(super) struct Logger<'a> {
    host: &'a dyn Host,
    level: LogLevel,
    pending: Mutex<String>,
    file: OnceCell<Option<LogFile>>,
}

impl<'a> Logger<'a> {
    pub(super) fn new(host: &'a dyn Host, level: LogLevel) -> Self {
        Self { host, level, pending: Mutex::default(), file: OnceCell::new() }
    }

    pub(super) fn write(&self, level: LogLevel, message: fmt::Arguments<'_>) {
        if level >= self.level {
            let text = format!("[chain-executor] {}", alfred_base::text::excerpt(&message.to_string(), 500));
            let line = log_file::line(self.host.environment(), &text);
            self.pending.lock().unwrap_or_else(PoisonError::into_inner).push_str(&line);
        }
    }

    pub(super) fn flush(&self) {
        // The file's lock does not keep out threads that share it, so this one is held throughout.
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        if pending.is_empty() {
            return;
        }
        let report = |error: &std::io::Error| self.fault(&format!("cannot write .claude/logs/{CHAIN_LOG}: {error}"));
        let file = self.file.get_or_init(|| {
            let folder = log_file::prepare_folder(self.host.project());
            folder.and_then(|folder| LogFile::open(&folder.join(CHAIN_LOG))).inspect_err(report).ok()
        });
        if let Some(file) = file {
            let _ = file.append(self.host.environment(), &pending, ROTATE_AT).inspect_err(report);
        }
        pending.clear();
    }

    pub(super) fn fault(&self, cause: &str) {
        self.host.trace().fault(&format!("chains: {cause}"));
        self.host.tell(Tone::Warning, format_args!("{cause}"));
    }
}
