//! Checks result contracts: a policy's, and those that tools publish.

use std::ops::Range;

use super::Checker;
use crate::{
    diagnostic::SourceFile,
    policy::{
        Contract, Selection, Writer,
        file::{self, Short, Text},
    },
    read::Format,
};

/// The keyword under which a tool's schema can carry the contract of its results.
const PUBLISHED: &str = "x-wherefrom-contract";

impl Contract {
    /// The contract that a tool's JSON Schema carries, if any, or what is wrong with it.
    pub(crate) fn published(schema: &str) -> Option<Result<Self, String>> {
        let schema: serde_json::Value = serde_json::from_str(schema).ok()?;
        let check = |text: String| {
            let (file, mut faults) = (SourceFile::new(PUBLISHED, &text), Vec::new());
            let written = file.parse().map_err(|fault| fault.message().to_owned())?;
            let contract = Checker { file: &file, faults: &mut faults }.contract(0..0, &written);
            faults.first().map_or(Ok(contract), |fault| Err(fault.message().to_owned()))
        };
        let contract = toml::to_string(schema.get(PUBLISHED)?).map_err(|error| error.to_string()).and_then(check);
        Some(contract.map_err(|fault| format!("the contract that the tool publishes is faulty: {fault}")))
    }
}

impl Checker<'_> {
    fn format(&mut self, format: file::Format, pattern: Option<&Text>, span: Range<usize>) -> Format {
        let paired = pattern.is_some() == (format == file::Format::Pattern);
        self.require(paired, span, "`pattern` and `format = \"pattern\"` go together", "write both, or neither");
        match format {
            file::Format::Json => Format::Json,
            file::Format::Yaml => Format::Yaml,
            file::Format::Python => Format::Python,
            file::Format::Html => Format::Html,
            file::Format::Markdown => Format::Markdown,
            file::Format::Text => Format::Text,
            file::Format::Mail => Format::Mail,
            file::Format::Pattern => {
                pattern.and_then(|pattern| self.regex(pattern)).map_or(Format::Text, Format::Pattern)
            }
        }
    }

    fn writer(&mut self, by: &Text, ranking: &[String]) -> Writer {
        let known =
            ["platform", "user", "author", "place", "outsider"].into_iter().chain(ranking.iter().map(String::as_str));
        match self.refer(by, "writer", known).as_str() {
            "platform" | "user" => Writer::Platform,
            "author" => Writer::Author,
            "place" => Writer::Place,
            role => Writer::Outsider(role.into()),
        }
    }

    pub(super) fn contract(&mut self, span: Range<usize>, contract: &file::Contract) -> Contract {
        let mut root = Selection::default();
        root.field.writer = contract.by.as_ref().map(|by| self.writer(by, &contract.ranking)).unwrap_or_default();
        (root.field.prior, root.field.about, root.field.response) =
            (contract.prior, contract.about.clone(), contract.response);
        // A rule inherits from the one around it, so outer rules are placed first.
        let mut fields: Vec<_> = contract
            .fields
            .iter()
            .map(|(selector, Short(field))| (segments(selector.get_ref()), selector, field))
            .collect();
        fields.sort_by_key(|(segments, ..)| segments.len());
        for (segments, selector, field) in fields {
            let (mut selection, mut authored) = (&mut root, field.author.is_some());
            for segment in segments {
                authored |= selection.author.is_some();
                selection = descend(selection, segment);
            }
            if let Some(by) = &field.by {
                selection.field.writer = self.writer(&Text::new(selector.span(), by.clone()), &contract.ranking);
            }
            let hint = "give the record around it an `author = \"<field>\"`";
            let orphan = !authored && (field.verified || selection.field.writer == Writer::Author);
            self.require(!orphan, selector.span(), "this field has no author", hint);
            selection.field.selector.clone_from(selector.get_ref());
            selection.field.kind = field.kind.or(selection.field.kind);
            selection.field.of = field.of.clone().or(selection.field.of.take());
            selection.field.secret |= field.secret;
            selection.field.about =
                field.about.clone().or(selection.field.about.take().filter(|_| field.prior.is_none()));
            selection.field.prior = field.prior.or(selection.field.prior);
            selection.field.response = field.response.or(selection.field.response);
            selection.field.one_of = field.one_of.clone().or(selection.field.one_of.take());
            selection.field.max_length = field.max_length.or(selection.field.max_length);
            let format = field.format.or(field.pattern.as_ref().map(|_| file::Format::Text));
            selection.format = format.map(|format| self.format(format, field.pattern.as_ref(), selector.span()));
            (selection.author, selection.verified, selection.name) =
                (field.author.clone(), field.verified, field.name.clone());
        }
        Contract {
            format: self.format(contract.format, contract.pattern.as_ref(), span),
            root,
            store: contract.store.clone(),
            ranking: contract.ranking.clone(),
            has_secrets: contract.fields.values().any(|Short(field)| field.secret),
        }
    }
}

/// The keys of a selector. `$` is the whole result, and `\.` is a dot inside a key.
fn segments(selector: &str) -> Vec<String> {
    let selector = selector.replace("\\.", "\0");
    selector.split('.').filter(|segment| *segment != "$").map(|segment| segment.replace('\0', ".")).collect()
}

fn descend(selection: &mut Selection, key: String) -> &mut Selection {
    let inherited = Selection { field: selection.field.clone(), ..Selection::default() };
    if key == "*" {
        return selection.any.get_or_insert(Box::new(inherited));
    }
    let known = selection.named(&key).map(|(index, _)| index);
    let entry = known.map_or((key, inherited), |index| selection.keys.remove(index));
    &mut selection.keys.push_mut(entry).1
}
