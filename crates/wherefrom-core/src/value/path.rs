//! File paths, normalised without touching a file system.

use serde::{Deserialize, Serialize};

use super::{Class, Value, composed};

/// A path from the root, with forward slashes and no `.` or `..`. The home folder is `/~`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AbsolutePath(String);

impl Default for AbsolutePath {
    fn default() -> Self {
        Self("/".into())
    }
}

impl AbsolutePath {
    /// The path that `text` means to a program working in this folder.
    pub fn join(&self, text: &str) -> Self {
        let text = composed(text.trim());
        let drive = matches!(text.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
        let base = if drive || text.starts_with(['/', '\\', '~']) { "" } else { self.as_str() };
        let mut parts = Vec::new();
        for part in base.split('/').chain(text.split(['/', '\\'])) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                part => parts.push(part),
            }
        }
        Self(format!("/{}", parts.join("/")))
    }

    /// The path as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The last component.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Whether the name has an extension, as files do and folders mostly do not.
    pub fn looks_like_file(&self) -> bool {
        self.name().trim_start_matches('.').contains('.')
    }

    /// The path itself, then each folder above it, short of the root.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(self.as_str()), |path| path.rsplit_once('/').map(|(parent, _)| parent))
            .filter(|path| path.len() > 1)
    }

    /// Whether `other` is this path or lies below it. The root holds nothing, so naming it names no file.
    pub fn holds(&self, other: &Self) -> bool {
        self == other || other.ancestors().any(|ancestor| ancestor == self.0)
    }

    /// The path as a decision unit.
    pub fn value(&self) -> Value {
        Value::new(Class::Path, self.as_str())
    }
}
