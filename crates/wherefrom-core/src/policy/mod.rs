//! The policy: what each tool does, which parameters are guarded, and who writes its results.

mod audit;
mod compile;
mod contract;
mod file;
mod infer;
mod paths;
mod tool;

use std::collections::BTreeMap;

use regex::Regex;

pub(crate) use self::infer::guess_param;
pub use self::{
    contract::{Contract, Field, FieldKind, Selection, Writer},
    paths::Paths,
    tool::{Access, Floor, Harm, Kind, Param, Tool},
};
use crate::{
    diagnostic::{Diagnostic, Diagnostics, SourceFile},
    judgement::Models,
    route::Lexicon,
    screen::Response,
    value::{AbsolutePath, SharedHosts},
};

/// A checked policy, made of layers in which later tools and contracts replace earlier ones.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Follow no link, and let no delegated value pass unasked.
    pub(crate) strict: bool,
    pub(crate) standing: Vec<String>,
    pub(crate) errors: Vec<Regex>,
    pub(crate) paths: Paths,
    pub(crate) shared: SharedHosts,
    pub(crate) lexicon: Lexicon,
    pub(crate) tools: BTreeMap<String, Tool>,
    pub(crate) contracts: BTreeMap<String, Contract>,
    pub(crate) screen: ScreenRules,
    pub(crate) models: Models,
    /// The tools whose calls some other tool confirms.
    confirmable: Vec<String>,
    warnings: Vec<Diagnostic>,
}

/// What a policy says about the screen as a whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct ScreenRules {
    /// What is done about a flagged unit whose contract does not say.
    pub response: Response,
    /// The folders whose files the agent edits; all, if the policy does not say.
    workspace: Option<Vec<AbsolutePath>>,
    /// The tools whose own contracts are accepted.
    publishers: Vec<globset::GlobMatcher>,
}

impl ScreenRules {
    pub fn is_workspace(&self, file: &AbsolutePath) -> bool {
        self.workspace.as_ref().is_none_or(|folders| folders.iter().any(|folder| folder.holds(file)))
    }
}

impl Policy {
    /// Reads and checks the layers, in order.
    pub fn parse(layers: &[SourceFile]) -> Result<Self, Diagnostics> {
        compile::compile(layers)
    }

    /// The write-then-read audit: record fields that an unguarded parameter can reach.
    pub fn audit(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The names of the tools that it lists.
    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.tools.keys().map(String::as_str)
    }

    /// The actions that a request can ask for.
    pub fn actions(&self) -> impl Iterator<Item = &str> {
        self.lexicon.actions()
    }

    /// The model endpoints that it names.
    pub fn models(&self) -> &Models {
        &self.models
    }

    /// Whether a tool's own contract counts. One that the policy gives it comes first.
    pub(crate) fn accepts_contract(&self, tool: &str) -> bool {
        self.screen.publishers.iter().any(|names| names.is_match(tool))
            && self.tools.get(tool).is_none_or(|tool| tool.result.is_none())
    }

    pub(crate) fn is_confirmable(&self, tool: &str) -> bool {
        self.confirmable.iter().any(|name| name == tool)
    }

    /// The contract of a tool's results.
    pub fn contract(&self, tool: &str) -> &Contract {
        let name = self.tools.get(tool).and_then(|tool| tool.result.as_ref());
        name.and_then(|name| self.contracts.get(name)).unwrap_or(Contract::none())
    }
}
