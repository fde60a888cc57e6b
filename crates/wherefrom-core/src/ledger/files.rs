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

    /// Marks a path and all below it. Later conversations remember the mark, but not the trust in it.
    pub fn mark(&mut self, path: &AbsolutePath, mark: FileMark) {
        self.set(Topic::WrittenFile(path.as_str()), Fact::File(FileMark { root: None, ..mark.clone() }));
        self.set(Topic::File(path.as_str()), Fact::File(mark));
    }
}
