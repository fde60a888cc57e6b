//! Checks policy files and merges them into one policy.

mod contracts;

use std::{collections::BTreeMap, ops::Range};

use regex::Regex;

use super::{
    Floor, Harm, Kind, Param, Policy, Tool, audit,
    file::{self, Layer, Short, Text},
    paths::Patterns,
};
use crate::{
    diagnostic::{Diagnostic, Diagnostics, SourceFile, choices},
    ledger::Origin,
    screen::Response,
    value::Amount,
};

pub(super) fn compile(files: &[SourceFile]) -> Result<Policy, Diagnostics> {
    let (mut layers, mut faults) = (Vec::new(), Vec::new());
    for file in files {
        match file.parse::<Layer>() {
            Ok(layer) => layers.push((file, layer)),
            Err(fault) => faults.push(fault),
        }
    }
    if !faults.is_empty() {
        return Err(Diagnostics(faults));
    }
    let mut policy = Policy::default();
    let (mut protected, mut public) = (Vec::new(), Vec::new());
    for (file, layer) in &layers {
        let mut checker = Checker { file, faults: &mut faults };
        checker.settings(layer, &mut policy);
        checker.patterns(&layer.paths.protected, &mut protected, &mut policy.paths.protected);
        checker.patterns(&layer.paths.public, &mut public, &mut policy.paths.public);
    }
    // Tools come last, since they may refer to the words and contracts of any layer.
    let names: Vec<_> =
        layers.iter().flat_map(|(_, layer)| layer.tools.keys()).map(|name| name.get_ref().as_str()).collect();
    let mut written = BTreeMap::new();
    for (file, layer) in &layers {
        let mut checker = Checker { file, faults: &mut faults };
        let standing: Vec<_> = layer.standing.0.iter().map(|action| checker.action(action, &policy)).collect();
        policy.standing.extend(standing);
        for (name, tool) in &layer.tools {
            policy.tools.insert(name.get_ref().clone(), checker.tool(name, tool, &policy, &names));
            written.insert(name.get_ref(), (*file, tool));
        }
    }
    policy.confirmable = policy.tools.values().flat_map(|tool| tool.confirms.clone()).collect();
    policy.warnings =
        written.iter().flat_map(|(name, (file, tool))| audit::reachable(&policy, name, tool, file)).collect();
    if faults.is_empty() { Ok(policy) } else { Err(Diagnostics(faults)) }
}

struct Checker<'c> {
    file: &'c SourceFile,
    faults: &'c mut Vec<Diagnostic>,
}

impl Checker<'_> {
    fn require(&mut self, holds: bool, span: Range<usize>, message: &str, hint: &str) {
        if !holds {
            self.faults.push(self.file.error(span, message, hint));
        }
    }

    /// The name, which must be among `known`.
    fn refer<'k>(&mut self, name: &Text, what: &str, known: impl Iterator<Item = &'k str> + Clone) -> String {
        let text = name.get_ref();
        if !known.clone().any(|known| known == text) {
            self.require(false, name.span(), &format!("unknown {what} `{text}`"), &choices(text, known));
        }
        text.clone()
    }

    fn action(&mut self, name: &Text, policy: &Policy) -> String {
        let text = name.get_ref();
        if !policy.lexicon.actions().any(|action| action == text) {
            let hint = format!(
                "{}; or give it words under [words.en]",
                choices(text, policy.lexicon.actions()).trim_end_matches('?')
            );
            self.require(false, name.span(), &format!("no words ask for the action `{text}`"), &hint);
        }
        text.clone()
    }

    fn regex(&mut self, pattern: &Text) -> Option<Regex> {
        let refuse = |error: &regex::Error| {
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            self.require(
                false,
                pattern.span(),
                &format!("bad pattern: {cause}"),
                "patterns use the syntax of Rust's regex crate",
            );
        };
        Regex::new(pattern.get_ref()).inspect_err(refuse).ok()
    }

    fn patterns(&mut self, globs: &[Text], all: &mut Vec<String>, compiled: &mut Patterns) {
        all.extend(globs.iter().map(|glob| glob.get_ref().clone()));
        match Patterns::new(all) {
            Ok(patterns) => *compiled = patterns,
            Err(error) => {
                for glob in globs.iter().filter(|glob| Patterns::new(&[glob.get_ref()]).is_err()) {
                    self.require(
                        false,
                        glob.span(),
                        &format!("bad path pattern: {}", error.kind()),
                        "use `*` for any part of a name",
                    );
                }
            }
        }
    }

    fn settings(&mut self, layer: &Layer, policy: &mut Policy) {
        policy.strict = layer.strict.unwrap_or(policy.strict);
        policy.errors.extend(layer.errors.0.iter().filter_map(|pattern| self.regex(pattern)));
        policy.shared.0.extend(layer.shared_hosts.iter().map(|(host, depth)| (host.to_lowercase(), *depth)));
        if let Some(base) = &layer.paths.base {
            policy.paths.base = policy.paths.base.join(base);
        }
        for (action, phrases) in layer.words.values().flatten() {
            for phrase in &phrases.0 {
                let added = policy.lexicon.add(action.get_ref(), phrase.get_ref());
                self.require(
                    added,
                    phrase.span(),
                    "a phrase must start with its verb",
                    "write it like \"settle * bill\"",
                );
            }
        }
        for (name, contract) in &layer.contracts {
            policy.contracts.insert(name.get_ref().clone(), self.contract(name.span(), contract));
        }
        self.screen(&layer.screen, policy);
        policy.models.assessor = layer.models.assessor.clone().or(policy.models.assessor.take());
        policy.models.router = layer.models.router.clone().or(policy.models.router.take());
    }

    fn screen(&mut self, written: &file::Screen, policy: &mut Policy) {
        if let Some(response) = &written.response {
            let hint = "set it on the contracts or fields that need no screening";
            self.require(
                *response.get_ref() != Response::Skip,
                response.span(),
                "`skip` cannot be the default response",
                hint,
            );
            policy.screen.response = *response.get_ref();
        }
        if let Some(folders) = &written.workspace {
            policy.screen.workspace = Some(folders.iter().map(|folder| policy.paths.base.join(folder)).collect());
        }
        for names in &written.accept_contracts.0 {
            let glob = globset::Glob::new(names.get_ref());
            self.require(glob.is_ok(), names.span(), "bad pattern of tool names", "use `*` for any part of a name");
            policy.screen.publishers.extend(glob.map(|glob| glob.compile_matcher()));
        }
    }

    fn tool(&mut self, name: &Text, tool: &file::Tool, policy: &Policy, tools: &[&str]) -> Tool {
        let confirms = !tool.confirms.0.is_empty();
        let hint = "add `harm = \"read\"`, \"local\", \"outward\", \"grave\" or \"destructive\"";
        self.require(tool.harm.is_some() || confirms, name.span(), "this tool has no harm", hint);
        let harm = tool.harm.unwrap_or(Harm::Local);
        let hint = "add the action that a request must ask for, such as `action = \"send\"`";
        self.require(
            harm < Harm::Outward || confirms || !tool.action.0.is_empty(),
            name.span(),
            "this tool has no action",
            hint,
        );
        let params = || tool.params.keys().map(|name| name.get_ref().as_str());
        let saves = tool.saves.as_ref().and_then(|pattern| {
            let regex = self.regex(pattern)?;
            let named = regex.capture_names().flatten().any(|group| group == "name");
            self.require(
                named,
                pattern.span(),
                "this pattern names no file",
                "add a `(?<name>…)` group, and `(?<folder>…)` if there is one",
            );
            Some(regex)
        });
        let stores = policy.contracts.values().filter_map(|contract| contract.store.as_deref()).chain(["nothing"]);
        Tool {
            actions: tool.action.0.iter().map(|action| self.action(action, policy)).collect(),
            harm,
            params: tool
                .params
                .iter()
                .map(|(name, Short(param))| (name.get_ref().clone(), self.param(name, param, policy, params())))
                .collect(),
            result: tool
                .result
                .as_ref()
                .map(|result| self.refer(result, "contract", policy.contracts.keys().map(String::as_str))),
            place: tool.place.as_ref().map(|place| self.refer(place, "parameter", params())),
            writes: tool.writes.as_ref().map(|store| self.refer(store, "store", stores)),
            confirms: tool.confirms.0.iter().map(|other| self.refer(other, "tool", tools.iter().copied())).collect(),
            deferred: tool.deferred.as_ref().and_then(|pattern| self.regex(pattern)),
            errors: tool.errors.0.iter().filter_map(|pattern| self.regex(pattern)).collect(),
            saves,
            idempotent: tool.idempotent,
            inferred: false,
        }
    }

    fn param<'k>(
        &mut self,
        name: &Text,
        param: &file::Param,
        policy: &Policy,
        siblings: impl Iterator<Item = &'k str> + Clone,
    ) -> Param {
        let only_for = [
            (param.access.is_some(), "access", Kind::Path),
            (param.from.is_some(), "from", Kind::Path),
            (param.ceiling.is_some(), "ceiling", Kind::Amount),
            (param.action.is_some(), "action", Kind::Flag),
            (param.of.is_some(), "of", Kind::Id),
        ];
        for (given, key, kind) in only_for {
            let hint = format!("set `kind = \"{}\"`, or remove `{key}`", format!("{kind:?}").to_lowercase());
            self.require(
                !given || param.kind == kind,
                name.span(),
                &format!("`{key}` has no meaning for this kind"),
                &hint,
            );
        }
        let hint = "add the action that setting it needs, such as `action = \"overwrite\"`";
        self.require(param.kind != Kind::Flag || param.action.is_some(), name.span(), "this flag has no action", hint);
        let ceiling = param.ceiling.and_then(Amount::from_number);
        self.require(
            ceiling.is_some() == param.ceiling.is_some(),
            name.span(),
            "the ceiling is not a sum of money",
            "write a number from 0 up",
        );
        let floors = param.floor.0.as_slice();
        let free = floors.contains(&file::Floor::Free);
        self.require(
            !free || floors.len() == 1,
            name.span(),
            "`free` cannot be combined with origins",
            "write `floor = \"free\"` alone",
        );
        let origin = |floor: &file::Floor| match floor {
            file::Floor::Named => Origin::Named,
            file::Floor::Record => Origin::Record,
            file::Floor::Delegated => Origin::Delegated,
            file::Floor::Request | file::Floor::Free => Origin::Request,
        };
        let text = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let listed = param.one_of.is_some() || param.constant.is_some();
        Param {
            kind: param.kind,
            floor: match floors {
                [] => Floor::Table,
                _ if free => Floor::Free,
                _ => Floor::Only(floors.iter().map(origin).collect()),
            },
            one_of: listed.then(|| param.one_of.iter().flatten().chain(&param.constant).map(text).collect()),
            of: param.of.as_ref().map(|sort| sort.get_ref().clone()),
            access: param.access,
            from: param.from.as_ref().map(|from| self.refer(from, "parameter", siblings)),
            ceiling,
            action: param.action.as_ref().map(|action| self.action(action, policy)),
            context: param.context,
        }
    }
}
