//! Edits as splices: each is made in the innermost text, then re-encoded outward, and every other byte stays.

use std::{collections::BTreeMap, ops::Range};

use super::{Document, Format, NodeId, Shape, escape::Encoding, tree::Layer};

/// A change to one node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Drops a list element, empties a field, or cuts a region.
    Remove(NodeId),
    /// Drops a node from its parent, key and all.
    Drop(NodeId),
    /// Replaces a part of a scalar's decoded text.
    Replace(NodeId, Range<usize>, String),
}

/// The edited result would no longer read as the same tree, so it must not be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the edit would break the result's format")]
pub struct SpliceError;

type Patch = (Range<usize>, String);

/// What happens to a node.
enum Fate {
    Removed,
    Dropped,
    Patched(Vec<Patch>),
}

impl Document<'_> {
    /// The source with the edits made.
    pub fn splice(&self, edits: &[Edit]) -> Result<String, SpliceError> {
        let mut fates = BTreeMap::new();
        for edit in edits {
            match edit {
                Edit::Remove(id) => drop(fates.insert(*id, Fate::Removed)),
                Edit::Drop(id) => drop(fates.insert(*id, Fate::Dropped)),
                Edit::Replace(id, range, text) => patch(&mut fates, *id, vec![(range.clone(), text.clone())]),
            }
        }
        // A nested layer always comes after the one that hosts it.
        for layer in self.layers.iter().rev() {
            if fates.range(self.subtree(layer.root)).next().is_none() {
                continue;
            }
            let source = layer.host.map_or(self.source, |host| &self.node(host).text);
            let attempt = |minimal| {
                let mut plan =
                    Plan { document: self, fates: &fates, layer, source, minimal, patches: vec![], texts: vec![] };
                plan.node(layer.root);
                plan.verified()
            };
            let (patches, edited) = attempt(true).or_else(|| attempt(false)).ok_or(SpliceError)?;
            match layer.host {
                Some(host) => patch(&mut fates, host, patches),
                None => return Ok(edited),
            }
        }
        Ok(self.source.into())
    }
}

fn patch(fates: &mut BTreeMap<NodeId, Fate>, id: NodeId, more: Vec<Patch>) {
    if let Fate::Patched(patches) = fates.entry(id).or_insert(Fate::Patched(Vec::new())) {
        patches.extend(more);
        order(patches);
    }
}

/// Sorts patches, and drops any that lies inside another.
fn order(patches: &mut Vec<Patch>) {
    patches.sort_by_key(|(range, _)| (range.start, !range.is_empty(), std::cmp::Reverse(range.end)));
    patches.dedup_by(|(inner, _), (outer, _)| inner.start < outer.end && inner.end <= outer.end);
}

fn apply(text: &str, patches: &[Patch]) -> Option<String> {
    let (mut out, mut at) = (String::with_capacity(text.len()), 0);
    for (range, with) in patches {
        out.push_str(text.get(at..range.start)?);
        out.push_str(with);
        at = range.end;
    }
    Some(out + text.get(at..)?)
}

/// The patches for one layer, and the scalars that it should hold afterwards.
struct Plan<'d> {
    document: &'d Document<'d>,
    fates: &'d BTreeMap<NodeId, Fate>,
    layer: &'d Layer,
    source: &'d str,
    /// Patch inside scalars; otherwise write each changed scalar anew.
    minimal: bool,
    patches: Vec<Patch>,
    texts: Vec<Option<String>>,
}

impl Plan<'_> {
    fn node(&mut self, id: NodeId) {
        let node = self.document.node(id);
        let written = self.source.get(node.range.clone()).unwrap_or_default();
        match self.fates.get(&id) {
            Some(Fate::Patched(patches)) if node.is_scalar() => {
                let text = apply(&node.text, patches);
                let offsets: Vec<_> = patches.iter().flat_map(|(range, _)| [range.start, range.end]).collect();
                let inside = self.minimal && node.shape == Shape::Text;
                match node.encoding.locate(written, &node.text, &offsets).filter(|_| inside) {
                    Some(located) => {
                        for ([start, end], (_, with)) in located.as_chunks().0.iter().zip(patches) {
                            let range = node.range.start + start..node.range.start + end;
                            self.patches.push((range, node.encoding.inside(with, written)));
                        }
                    }
                    None => {
                        let whole = node.encoding.whole(text.as_deref().unwrap_or_default(), written);
                        self.patches.push((node.range.clone(), whole));
                    }
                }
                self.texts.push(text);
            }
            Some(Fate::Removed | Fate::Dropped) if node.is_scalar() => {
                self.patches.push((node.range.clone(), node.encoding.whole("", written)));
                self.texts.push(Some(String::new()));
            }
            Some(Fate::Removed | Fate::Dropped) => self.empty(id),
            _ if node.is_scalar() => self.texts.push(Some(node.text.to_string())),
            _ if node.shape == Shape::Regions => self.document.children(id).for_each(|child| self.node(child)),
            _ => self.collection(id),
        }
    }

    fn empty(&mut self, id: NodeId) {
        let node = self.document.node(id);
        let block = matches!(self.layer.format, Format::Yaml) && id != self.layer.root;
        let flow = self.source.get(node.range.clone()).is_some_and(|written| written.starts_with(['[', '{']));
        let indent = if block && !flow { " " } else { "" };
        let empty = match node.shape {
            Shape::List => format!("{indent}[]"),
            Shape::Map => format!("{indent}{{}}"),
            _ => String::new(),
        };
        self.patches.push((node.range.clone(), empty));
    }

    /// A dropped child takes the separator after it along, or the one before it if no child follows.
    fn collection(&mut self, id: NodeId) {
        let list = self.document.node(id).shape == Shape::List;
        let dropped =
            |child| matches!((self.fates.get(&child), list), (Some(Fate::Dropped), _) | (Some(Fate::Removed), true));
        let children: Vec<_> = self.document.children(id).map(|child| (child, dropped(child))).collect();
        if !children.is_empty() && children.iter().all(|(_, dropped)| *dropped) {
            return self.empty(id);
        }
        let (mut kept_end, mut gap): (usize, Option<Range<usize>>) = (0, None);
        for (child, dropped) in children {
            let node = self.document.node(child);
            if dropped {
                gap.get_or_insert(node.entry..0).end = node.range.end;
            } else {
                self.patches.extend(gap.take().map(|gap| (gap.start..node.entry, String::new())));
                kept_end = node.range.end;
                self.node(child);
            }
        }
        self.patches.extend(gap.map(|gap| (kept_end..gap.end, String::new())));
    }

    fn verified(mut self) -> Option<(Vec<Patch>, String)> {
        order(&mut self.patches);
        let edited = apply(self.source, &self.patches)?;
        let expected: Vec<String> = self.texts.into_iter().collect::<Option<_>>()?;
        let sound = match &self.layer.format {
            Format::Json | Format::Yaml | Format::Python => {
                let nodes = self.layer.format.read(&edited).ok()?;
                let scalars = nodes.iter().filter(|node| node.is_scalar());
                // YAML folds the white space at a scalar's ends and around a cut as it likes.
                let alike = |(node, text): (&super::Node<'_>, &String)| {
                    node.text == *text
                        || (is_folded(node.encoding) && node.text.split_whitespace().eq(text.split_whitespace()))
                };
                scalars.clone().count() == expected.len() && scalars.zip(&expected).all(alike)
            }
            Format::Mail => self.layer.format.read(&edited).is_ok(),
            _ => true,
        };
        sound.then_some((self.patches, edited))
    }
}

fn is_folded(encoding: Encoding) -> bool {
    matches!(encoding, Encoding::YamlPlain | Encoding::YamlSingle | Encoding::YamlBlock)
}
