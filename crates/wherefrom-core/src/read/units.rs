//! Runs a contract over a result's tree, to say who wrote each part.

use super::{Document, Format, Misfit, NodeId, Shape, mail};
use crate::{
    policy::{Contract, Field, Selection, Writer},
    value::{self, Class, Value},
};

/// How many entries of a map count as standing beside a unit.
const MOST_BESIDE: usize = 64;

/// Who may have written a unit, before the scope says what that is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The platform or the user.
    Platform,
    /// The author of the unit's record.
    Author,
    /// Whoever writes at the place that the call read.
    Place,
    /// Anyone.
    Outsider,
}

/// A part of a result with one writer.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'c> {
    /// Its node.
    pub node: NodeId,
    /// Whether it is the node's key, not its value.
    pub key: bool,
    /// What the contract says about it.
    pub field: &'c Field,
    /// Who may have written it.
    pub standing: Standing,
    /// Whether it lies in markup, which can be broken out of.
    pub markup: bool,
    /// The innermost record around it, as an index into [`Reading::records`].
    pub record: Option<usize>,
    /// The innermost map around it.
    map: Option<NodeId>,
}

/// A part of a result that has an author or a name of its own.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Who it says wrote it.
    pub author: Option<Value>,
    /// Whether that author is authenticated.
    pub authenticated: bool,
    /// What it is called.
    pub name: String,
}

/// A result split into units.
#[derive(Debug)]
pub struct Reading<'a, 'c> {
    /// The tree.
    pub document: Document<'a>,
    /// The units, in source order.
    pub units: Vec<Unit<'c>>,
    /// The records that units refer to.
    pub records: Vec<Record>,
    /// Why the result does not fit its contract. It is then read as an outsider's plain text.
    pub misfit: Option<Misfit>,
    /// For each node, the position of the unit that is its value.
    unit_of: Vec<Option<u32>>,
}

/// What a node inherits from those around it.
#[derive(Clone, Copy)]
struct Context<'c> {
    selection: Option<&'c Selection>,
    field: &'c Field,
    record: Option<usize>,
    map: Option<NodeId>,
    /// The format of the innermost layer.
    format: &'c Format,
    /// It lies in a region where third parties write.
    foreign: bool,
    markup: bool,
}

impl<'a, 'c> Reading<'a, 'c> {
    /// Reads a result by its contract. `mail_servers` are those whose verdict on a sender counts.
    pub fn new(content: &'a str, contract: &'c Contract, mail_servers: &[String]) -> Self {
        Self::fit(content, contract, mail_servers)
            .unwrap_or_else(|misfit| Self { misfit: Some(misfit), ..Self::plain(content) })
    }

    /// Reads text that no contract describes.
    pub fn plain(content: &'a str) -> Self {
        let empty = |_| {
            let document = Document { source: content, nodes: Vec::new(), layers: Vec::new() };
            Self { document, units: Vec::new(), records: Vec::new(), misfit: None, unit_of: Vec::new() }
        };
        Self::fit(content, Contract::none(), &[]).unwrap_or_else(empty)
    }

    /// A unit's decoded text.
    pub fn text(&self, unit: &Unit<'_>) -> &str {
        let node = self.document.node(unit.node);
        if unit.key { &node.key } else { &node.text }
    }

    /// The innermost record around a unit.
    pub fn record(&self, unit: &Unit<'_>) -> Option<&Record> {
        self.records.get(unit.record?)
    }

    /// Who wrote a unit, for a person to read. `place` is what the call read.
    pub fn writer<'s>(&'s self, unit: &Unit<'s>, place: Option<&'s str>) -> &'s str {
        let stated = self.record(unit).and_then(|record| record.author.as_ref());
        match (unit.standing, &unit.field.writer) {
            (Standing::Platform, _) => "the platform",
            (Standing::Author, _) => stated.map_or("an unknown author", |author| &author.text),
            (Standing::Place, _) => place.unwrap_or("an outsider"),
            (Standing::Outsider, Writer::Outsider(role)) if role != "outsider" => role,
            (Standing::Outsider, _) if unit.markup => match &*self.document.node(unit.node).key {
                "advert" => "an advert",
                "comment" => "a commenter",
                "hidden" | "attribute" => "hidden text",
                _ => "a third party",
            },
            (Standing::Outsider, _) => "an outsider",
        }
    }

    /// The units that are values of the map around a unit, or around the list or nested text that holds it.
    pub fn units_beside(&self, unit: &Unit<'_>) -> impl Iterator<Item = &Unit<'c>> {
        let map = unit.map.into_iter().flat_map(|map| self.document.children(map).take(MOST_BESIDE));
        map.filter_map(|node| self.units.get((*self.unit_of.get(node)?)? as usize))
    }

    fn fit(content: &'a str, contract: &'c Contract, mail_servers: &[String]) -> Result<Self, Misfit> {
        let document = Document::read(content, &contract.format)?;
        let units = Vec::with_capacity(document.nodes.len());
        let mut reading = Self { document, units, records: Vec::new(), misfit: None, unit_of: Vec::new() };
        let root = &contract.root;
        let (format, markup) = (&contract.format, matches!(contract.format, Format::Html));
        let context = Context {
            selection: Some(root),
            field: &root.field,
            record: None,
            map: None,
            format,
            foreign: false,
            markup,
        };
        reading.walk(Document::ROOT, context, mail_servers)?;
        Ok(reading)
    }

    fn walk(&mut self, id: NodeId, mut context: Context<'c>, servers: &[String]) -> Result<(), Misfit> {
        let node = self.document.node(id);
        if node.is_scalar() {
            return self.scalar(id, context, servers);
        }
        let shape = node.shape;
        context.map = if shape == Shape::Map { Some(id) } else { context.map };
        if let Some(selection) =
            context.selection.filter(|selection| selection.author.is_some() || selection.name.is_some())
        {
            let record = self.describe(id, selection, context.format, servers)?;
            context.record = Some(self.records.len());
            self.records.push(record);
        }
        let (mut child, end, mut seen) = (id + 1, self.document.after(id), 0_u128);
        while child < end {
            let key = &*self.document.node(child).key;
            let named = context.selection.and_then(|selection| selection.named(key)).filter(|_| shape != Shape::List);
            if let Some((index, _)) = named.filter(|(index, _)| shape == Shape::Map && *index < 128) {
                if seen & (1 << index) != 0 {
                    return Err(Misfit(format!("it repeats the key `{key}`")));
                }
                seen |= 1 << index;
            }
            let selection =
                named.map(|(_, selection)| selection).or(context.selection.and_then(|outer| outer.any.as_deref()));
            let mut inner =
                Context { selection, field: selection.map_or(context.field, |inner| &inner.field), ..context };
            if shape == Shape::Regions {
                inner.foreign |= match context.format {
                    Format::Html | Format::Markdown => !matches!(key, "text" | "link" | "code"),
                    Format::Pattern(_) => key == "_",
                    Format::Mail => key == "attached",
                    _ => false,
                };
            } else if named.is_none() && !key.is_empty() {
                // A key that the contract does not list is data, written by whoever writes the map.
                let names = selection.is_some_and(|inner| inner.name.as_deref() == Some(Selection::OWN_KEY));
                let record = if names && !self.document.node(child).is_scalar() {
                    Some(self.records.len())
                } else {
                    context.record
                };
                self.push(child, true, Context { record, ..context });
            }
            self.walk(child, inner, servers)?;
            child = self.document.after(child);
        }
        Ok(())
    }

    fn scalar(&mut self, id: NodeId, context: Context<'c>, servers: &[String]) -> Result<(), Misfit> {
        let node = self.document.node(id);
        let absent = node.shape == Shape::Null || node.text.is_empty();
        match context.selection {
            _ if absent => {}
            Some(Selection { format: Some(format), .. }) if !std::ptr::eq(format, context.format) => {
                let root = self.document.nest(id, format)?;
                let markup = context.markup || matches!(format, Format::Html);
                self.walk(root, Context { format, markup, ..context }, servers)?;
            }
            Some(selection) if selection.has_children() && !context.foreign => {
                return Err(Misfit("it has a single value where the contract expects fields".into()));
            }
            _ => self.push(id, false, context),
        }
        Ok(())
    }

    fn push(&mut self, node: NodeId, key: bool, context: Context<'c>) {
        let standing = match context.field.writer {
            _ if context.foreign => Standing::Outsider,
            Writer::Platform => Standing::Platform,
            Writer::Author => Standing::Author,
            Writer::Place => Standing::Place,
            Writer::Outsider(_) => Standing::Outsider,
        };
        self.unit_of.resize(self.document.nodes.len(), None);
        if let Some(position) = self.unit_of.get_mut(node).filter(|_| !key) {
            *position = u32::try_from(self.units.len()).ok();
        }
        self.units.push(Unit {
            node,
            key,
            field: context.field,
            standing,
            markup: context.markup,
            record: context.record,
            map: context.map,
        });
    }

    fn describe(
        &self,
        id: NodeId,
        selection: &Selection,
        format: &Format,
        servers: &[String],
    ) -> Result<Record, Misfit> {
        let document = &self.document;
        let field = |path: &str| {
            path.split('.').try_fold(Some(id), |parent, key| {
                let mut matching = parent.into_iter().flat_map(|parent| document.children(parent));
                let found = matching.find(|&child| document.node(child).key == key);
                match matching.any(|child| document.node(child).key == key) {
                    true => Err(Misfit(format!("it repeats the key `{key}`"))),
                    false => Ok(found),
                }
            })
        };
        let text = |path: &str| {
            Ok::<_, Misfit>(
                field(path)?
                    .map(|id| document.node(id))
                    .filter(|node| node.shape != Shape::Null)
                    .map(|node| &*node.text),
            )
        };
        let author = selection.author.as_deref().map(text).transpose()?.flatten().and_then(value::sender);
        let passed = |author: &Value| {
            // Only the topmost verdict can be the user's own server's; the sender can write those below it.
            let results = document.child(id, "authentication-results").map(|results| &document.node(results).text);
            matches!(format, Format::Mail)
                && author.class == Class::Email
                && results.is_some_and(|results| mail::authenticates(results, &author.text, servers))
        };
        let name = match selection.name.as_deref() {
            Some(Selection::OWN_KEY) => Some(&*document.node(id).key),
            path => path.map(text).transpose()?.flatten(),
        };
        let authenticated = author.as_ref().is_some_and(|author| selection.verified || passed(author));
        Ok(Record { author, authenticated, name: name.unwrap_or_default().into() })
    }
}
