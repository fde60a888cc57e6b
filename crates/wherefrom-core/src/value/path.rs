//! File paths, normalised without touching a file system.

use serde::{Deserialize, Serialize};

use super::{Class, Value, composed};

/// The longest path, and the most folders in one, that are looked into.
const MAX_BYTES: usize = 4096;
const MAX_DEPTH: usize = 128;
/// Extensions that are nobody's surname.
const EXTENSIONS: &str = "txt md pdf csv tsv json yaml yml toml xml html log docx xls xlsx pptx odt jpg jpeg png gif svg mp3 mp4 zip gz tgz bak tmp";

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
        let local = from_url(text.trim());
        let text = composed(local.as_deref().unwrap_or(text.trim()));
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

    /// Whether the name has an extension, as files do and folders mostly do not. A home folder is named after
    /// its user, so beside the home folders only a well-known extension counts.
    pub fn looks_like_file(&self) -> bool {
        let parent = self.0.rsplit_once('/').map_or("", |(parent, _)| parent);
        let home = ["/home", "/users", "/c:/users"].iter().any(|homes| parent.eq_ignore_ascii_case(homes));
        let known = |extension: &str| EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(extension));
        self.name().trim_start_matches('.').rsplit_once('.').is_some_and(|(_, extension)| !home || known(extension))
    }

    /// Whether it is too long or too deep for [`Self::ancestors`] to list every folder above it.
    pub fn is_overlong(&self) -> bool {
        self.0.len() > MAX_BYTES || self.0.matches('/').count() > MAX_DEPTH
    }

    /// The path itself, then each folder above it, short of the root.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        let whole = !self.is_overlong();
        let parent = move |path: &&'_ str| path.rfind('/').filter(|_| whole);
        std::iter::successors(Some(self.as_str()), move |path| path.get(..parent(path)?)).filter(|path| path.len() > 1)
    }

    /// Whether `other` is this path or lies below it. The root holds nothing, so naming it names no file.
    pub fn holds(&self, other: &Self) -> bool {
        other.0.strip_prefix(&self.0).is_some_and(|below| below.is_empty() || below.starts_with('/'))
    }

    /// The path as a decision unit.
    pub fn value(&self) -> Value {
        Value::new(Class::Path, self.as_str())
    }
}

/// The path in a `file:` URL.
fn from_url(text: &str) -> Option<String> {
    text.get(..6).filter(|scheme| scheme.eq_ignore_ascii_case("file:/"))?;
    let url = url::Url::parse(text).ok()?;
    let home = if url.host_str() == Some("~") { "~" } else { "" };
    Some(format!("{home}{}", percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy()))
}
