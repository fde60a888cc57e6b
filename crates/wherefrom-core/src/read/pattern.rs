//! Ad hoc text, read by a pattern with named groups. What no group covers is kept under the key `_`.

use regex::Regex;

use super::{Misfit, Shape, tree::Builder};

pub(super) fn read(tree: &mut Builder<'_>, pattern: &Regex) -> Result<(), Misfit> {
    let source = tree.source;
    tree.open(Shape::Regions, 0);
    let mut covered = None;
    for found in pattern.captures_iter(source) {
        let whole = found.get_match();
        tree.region("_", covered.unwrap_or(0)..whole.start());
        let names = pattern.capture_names().flatten();
        let mut groups: Vec<_> = names.filter_map(|name| Some((name, found.name(name)?.range()))).collect();
        groups.sort_by_key(|(_, range)| range.start);
        tree.open(Shape::Regions, whole.start());
        let mut at = whole.start();
        for (name, range) in groups {
            if range.start >= at {
                tree.region("_", at..range.start);
                at = range.end;
                tree.region(name.to_owned(), range);
            }
        }
        tree.region("_", at..whole.end());
        tree.close(whole.end());
        covered = Some(whole.end());
    }
    tree.region("_", covered.ok_or_else(|| Misfit("the contract's pattern does not match it".into()))?..source.len());
    tree.close(source.len());
    Ok(())
}
