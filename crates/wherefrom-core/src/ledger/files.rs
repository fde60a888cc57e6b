//! Where a file's content came from.

use super::{Fact, FileMark, Ledger, Pending, Topic, gather};
use crate::value::AbsolutePath;

/// What reading a file would give.
#[derive(Debug, Default)]
pub(crate) struct FileStanding {
    pub mark: FileMark,
    /// Only the user or the operator can have written it.
    pub record: bool,
}

impl Ledger<'_> {
    /// The nearest mark on a path decides; an unmarked file is what its folder makes it.
    pub fn file(&self, path: &AbsolutePath) -> Result<FileStanding, Pending> {
        let scope = self.scope();
        let marks = gather(
            path.ancestors().flat_map(|path| [self.get(Topic::File(path)), self.get(Topic::WrittenFile(path))]),
        )?;
        let mark = marks.into_iter().find_map(|fact| if let Some(Fact::File(mark)) = fact { Some(mark) } else { None });
        let named = scope?.places.iter().rev().find(|place| match mark {
            // What came from elsewhere is delegated only if the user named that very file.
            Some(mark) => !mark.written && *place == path,
            None => place.holds(path),
        });
        let mut standing = FileStanding {
            mark: mark.cloned().unwrap_or_default(),
            record: mark.is_none() && self.policy.paths.is_record(path),
        };
        standing.mark.root = standing.mark.root.or(named.map(|place| place.as_str().into()));
        standing.mark.secret |= self.policy.paths.is_secret(path);
        Ok(standing)
    }

    /// Whether the path is a secret, or a folder or glob that is known to take one in.
    pub fn holds_secret(&self, path: &AbsolutePath) -> Result<bool, Pending> {
        let paths = &self.policy.paths;
        let fixed = path.as_str().split_once(['*', '?', '[', '{']).and_then(|(before, _)| before.rsplit_once('/'));
        let folder = fixed.map_or_else(|| path.clone(), |(folder, _)| paths.base.join(&format!("/{folder}")));
        let (standing, scope, secrets) = (self.file(path), self.scope(), self.secrets());
        let has_copy = self.holds(Topic::WrittenFile(&inside(folder.as_str())))?;
        let read = secrets?.iter().filter(|secret| secret.label.starts_with('/'));
        let is_below = |file: &str| file.starts_with(&inside(folder.as_str()));
        Ok(standing?.mark.secret
            || has_copy
            || paths.holds_protected(&folder)
            || read.into_iter().any(|secret| is_below(&secret.label))
            || scope?.places.iter().any(|place| is_below(place.as_str()) && paths.is_secret(place)))
    }

    /// Marks a path and all below it. Later conversations remember the mark, but not the trust in it.
    pub fn mark(&mut self, path: &AbsolutePath, mark: FileMark) {
        for folder in path.ancestors().skip(1).filter(|_| mark.secret) {
            self.set(Topic::WrittenFile(&inside(folder)), Fact::Holds);
        }
        self.set(Topic::WrittenFile(path.as_str()), Fact::File(FileMark { root: None, ..mark.clone() }));
        self.set(Topic::File(path.as_str()), Fact::File(mark));
    }
}

/// The start of every path in a folder. No path is spelt so, which leaves it free to mark a folder with a secret in it.
fn inside(folder: &str) -> String {
    format!("{}/", folder.trim_end_matches('/'))
}
