//! The tree that every reader yields.

use std::{borrow::Cow, ops::Range};

use super::{Format, Misfit, escape::Encoding};

/// A node's place in its document.
pub type NodeId = usize;

/// What a node is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Children with keys.
    Map,
    /// Children in order.
    List,
    /// Stretches of running text, each keyed by its sort.
    Regions,
    /// A string.
    Text,
    /// A number.
    Number,
    /// A boolean.
    Flag,
    /// No value.
    Null,
}

/// One value of a result.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    /// Its key in a map, or its sort among regions.
    pub key: Cow<'a, str>,
    /// Its decoded text; empty unless it is a scalar.
    pub text: Cow<'a, str>,
    /// What it is.
    pub shape: Shape,
    /// Its bytes in the text that it was read from: the result, or the decoded string that it is nested in.
    pub range: Range<usize>,
    /// Where its entry starts, key included.
    pub(super) entry: usize,
    pub(super) encoding: Encoding,
    /// How many nodes its subtree has, itself included.
    pub(super) size: usize,
}

impl Node<'_> {
    /// Whether it has no children by nature.
    pub fn is_scalar(&self) -> bool {
        !matches!(self.shape, Shape::Map | Shape::List | Shape::Regions)
    }
}

/// The nodes read from one text: the result itself, or a string inside it.
#[derive(Clone, Debug)]
pub(super) struct Layer {
    pub format: Format,
    pub root: NodeId,
    pub host: Option<NodeId>,
}

/// A result with the strings that were read as nested formats.
#[derive(Clone, Debug)]
pub struct Document<'a> {
    pub(super) source: &'a str,
    pub(super) nodes: Vec<Node<'a>>,
    pub(super) layers: Vec<Layer>,
}

impl<'a> Document<'a> {
    /// The outermost node.
    pub const ROOT: NodeId = 0;

    /// Reads a text in the given format.
    pub fn read(source: &'a str, format: &Format) -> Result<Self, Misfit> {
        let layers = vec![Layer { format: format.clone(), root: Self::ROOT, host: None }];
        Ok(Self { source, nodes: format.read(source)?, layers })
    }

    /// Reads a string node's text in another format, and returns the root of what it holds.
    pub fn nest(&mut self, host: NodeId, format: &Format) -> Result<NodeId, Misfit> {
        let root = self.nodes.len();
        let nodes = match self.node(host).text {
            Cow::Borrowed(text) => format.read(text)?,
            Cow::Owned(ref text) => {
                let owned = |node: Node<'_>| Node {
                    key: node.key.into_owned().into(),
                    text: node.text.into_owned().into(),
                    ..node
                };
                format.read(text)?.into_iter().map(owned).collect()
            }
        };
        self.nodes.extend(nodes);
        self.layers.push(Layer { format: format.clone(), root, host: Some(host) });
        Ok(root)
    }

    /// The node with this id.
    #[expect(clippy::indexing_slicing, reason = "ids come only from this document, which never loses a node")]
    pub fn node(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id]
    }

    /// The node after `id` and its subtree.
    pub(super) fn after(&self, id: NodeId) -> NodeId {
        id + self.node(id).size
    }

    /// A node's direct children.
    pub fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let end = self.after(id);
        let inside = move |child: NodeId| (child < end).then_some(child);
        std::iter::successors(inside(id + 1), move |&child| inside(self.after(child)))
    }

    /// The child with this key.
    pub fn child(&self, id: NodeId, key: &str) -> Option<NodeId> {
        self.children(id).find(|&child| self.node(child).key == key)
    }

    /// The node of the result itself whose text holds this one.
    pub fn outermost(&self, id: NodeId) -> &Node<'a> {
        self.layer(id).and_then(|layer| layer.host).map_or(self.node(id), |host| self.outermost(host))
    }

    /// Where a node stands, as keys and list positions with dots between them. A long key is shown as `*`.
    pub fn path(&self, id: NodeId) -> String {
        let Some(layer) = self.layer(id) else { return String::new() };
        let (mut path, mut parent) = (layer.host.map_or("$".into(), |host| self.path(host)), layer.root);
        while let Some((index, child)) =
            self.children(parent).enumerate().find(|(_, child)| self.subtree(*child).contains(&id))
        {
            match (self.node(parent).shape, &self.node(child).key) {
                (Shape::Map, key) => path.extend([".", if key.len() > 40 { "*" } else { key }]),
                _ => path += &format!(".{index}"),
            }
            parent = child;
        }
        path
    }

    fn layer(&self, id: NodeId) -> Option<&Layer> {
        self.layers.get(self.layers.partition_point(|layer| layer.root <= id).checked_sub(1)?)
    }

    /// A node and all below it, in source order.
    pub fn subtree(&self, id: NodeId) -> Range<NodeId> {
        id..self.after(id)
    }
}

/// Collects nodes in source order.
pub(super) struct Builder<'a> {
    pub source: &'a str,
    nodes: Vec<Node<'a>>,
    open: Vec<NodeId>,
    key: Option<(Cow<'a, str>, usize)>,
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, nodes: Vec::new(), open: Vec::new(), key: None }
    }

    /// Gives the next node a key, whose entry starts at `entry`.
    pub fn key(&mut self, key: impl Into<Cow<'a, str>>, entry: usize) -> &mut Self {
        self.key = Some((key.into(), entry));
        self
    }

    pub fn scalar(&mut self, shape: Shape, text: impl Into<Cow<'a, str>>, range: Range<usize>, encoding: Encoding) {
        let (key, entry) = self.key.take().unwrap_or((Cow::Borrowed(""), range.start));
        self.nodes.push(Node { key, text: text.into(), shape, range, entry, encoding, size: 1 });
    }

    /// Adds a stretch of the source as it stands.
    pub fn verbatim(&mut self, shape: Shape, range: Range<usize>) {
        self.scalar(shape, self.slice(range.clone()), range, Encoding::Verbatim);
    }

    /// Adds a stretch of running text without the space around it, unless it is blank.
    pub fn region(&mut self, sort: impl Into<Cow<'a, str>>, range: Range<usize>) {
        let text = self.slice(range.clone()).trim_start();
        let start = range.end.saturating_sub(text.len());
        if !text.is_empty() {
            self.key(sort, start).verbatim(Shape::Text, start..start + text.trim_end().len());
        }
    }

    pub fn open(&mut self, shape: Shape, start: usize) {
        self.open.push(self.nodes.len());
        self.scalar(shape, "", start..start, Encoding::Verbatim);
    }

    pub fn close(&mut self, end: usize) {
        let count = self.nodes.len();
        if let Some(id) = self.open.pop()
            && let Some(node) = self.nodes.get_mut(id)
        {
            node.range.end = end;
            node.size = count - id;
        }
    }

    /// Refuses to go on where one more level would pass the limit.
    pub fn check_depth(&self) -> Result<(), Misfit> {
        if self.open.len() < super::MAX_DEPTH { Ok(()) } else { Err(Misfit::too_deep()) }
    }

    /// Whether the next scalar is a key: the innermost open node is a map, and no key is waiting.
    pub fn expects_key(&self) -> bool {
        self.key.is_none()
            && self.open.last().and_then(|&id| self.nodes.get(id)).is_some_and(|node| node.shape == Shape::Map)
    }

    pub fn slice(&self, range: Range<usize>) -> &'a str {
        self.source.get(range).unwrap_or_default()
    }

    pub fn finish(mut self) -> Vec<Node<'a>> {
        if self.nodes.is_empty() {
            self.verbatim(Shape::Null, 0..0);
        }
        self.nodes
    }
}
