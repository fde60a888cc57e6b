//! Readers: every format becomes the same tree, with source byte ranges, and edits become splices.

mod escape;
mod html;
mod json;
mod mail;
mod pattern;
mod python;
mod quoting;
mod splice;
mod text;
mod tree;
mod units;
mod yaml;

use regex::Regex;

pub use self::{
    quoting::{is_forward, own_words, senders_words},
    splice::{Edit, SpliceError},
    tree::{Document, Node, NodeId, Shape},
    units::{Reading, Record, Standing, Unit},
};

/// How deep a result may nest.
pub const MAX_DEPTH: usize = 128;

/// A way of writing a result. The contract chooses it, never the content.
#[derive(Clone, Debug, Default)]
pub enum Format {
    /// JSON.
    Json,
    /// One YAML document. An alias is read as empty.
    Yaml,
    /// A Python literal or `repr`.
    Python,
    /// HTML, as regions that are the site's or a third party's.
    Html,
    /// Markdown, by block.
    Markdown,
    /// Plain text, by paragraph.
    #[default]
    Text,
    /// An RFC 5322 message.
    Mail,
    /// Ad hoc text: a record for each match, with a field for each named group.
    Pattern(Regex),
}

/// Why a result does not fit its contract.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Misfit(pub String);

impl Misfit {
    fn too_deep() -> Self {
        Self(format!("it nests deeper than the limit of {MAX_DEPTH} levels"))
    }
}

impl Format {
    fn read<'a>(&self, source: &'a str) -> Result<Vec<Node<'a>>, Misfit> {
        let mut tree = tree::Builder::new(source);
        match self {
            Self::Json => json::read(&mut tree)?,
            Self::Yaml => yaml::read(&mut tree)?,
            Self::Python => python::read(&mut tree)?,
            Self::Html => html::read(&mut tree),
            Self::Markdown => text::read_markdown(&mut tree),
            Self::Text => text::read_plain(&mut tree),
            Self::Mail => mail::read(&mut tree)?,
            Self::Pattern(pattern) => pattern::read(&mut tree, pattern)?,
        }
        Ok(tree.finish())
    }
}
