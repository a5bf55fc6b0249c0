//! Capture, storage and recall of earlier conversations.
