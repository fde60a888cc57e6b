//! Takes in requests, context and tool definitions.

use super::{Fact, Ledger, Origin, Pending, Place, Source, Topic, intake::Intake};
use crate::{
    event::{Context, ToolDefinition},
    gate,
    judgement::{Judgement, Query},
    route::{self, Scope, Turn},
    value::{Class, Value},
};

impl Ledger<'_> {
    pub fn take_tools(&mut self, tools: &[ToolDefinition<'_>]) {
        for tool in tools
            .iter()
            .filter(|tool| !self.policy.tools.contains_key(&*tool.name) || self.policy.accepts_contract(&tool.name))
        {
            self.set(Topic::Schema(&tool.name), Fact::Schema(tool.schema.to_string()));
        }
    }

    pub fn take_context(&mut self, context: Context, text: &str) {
        let source = match context {
            Context::System => Source::new(Origin::Record, "the system prompt"),
            Context::Harness => Source::new(Origin::Untrusted, "text that the harness added"),
            Context::Hosted => Source::new(Origin::Untrusted, "a page or file that the provider read"),
            Context::Unseen => Source::new(Origin::Untrusted, "hidden input"),
        };
        self.head.nothing_read &= context == Context::System;
        let mut intake = Intake::default();
        intake.add(self, source, text);
        // Only a delegated place has candidates to look up, so nothing can be pending.
        let _ = intake.commit(self);
    }

    /// Returns why the model router gave no answer, if it was asked and gave none.
    pub fn take_request(&mut self, parts: &[String]) -> Result<Option<String>, Pending> {
        let (before, mut failure) = (self.scope()?, None);
        let mut turn = Turn::default();
        parts.iter().for_each(|part| turn.add(part));
        let mut intake = Intake::default();
        if !turn.typed.trim().is_empty() {
            let mut wishes = route::route(self.policy, self.profile, &turn.typed);
            if !turn.pasted.is_empty() || !wishes.blocks.is_empty() {
                wishes.point_at(Value::new(Class::Exact, pasted_name(before)));
            }
            if self.policy.models.router.is_some() && turn.typed.len() <= route::MAX_ROUTED_BYTES {
                match self.judgement(|| Query::Route(route::query(self.policy, self.profile, &turn.typed, &wishes)))? {
                    Judgement::Routed(routing) => {
                        // What a model picked is not what the user typed, so a floor of `request` does not take it.
                        let picked = intake
                            .group(Source::new(Origin::Record, "the profile, as the model router read the request"));
                        for value in route::clamp(self.policy, self.profile, routing, before, &mut wishes) {
                            intake.value(self, picked, value.class, &value.text, "");
                        }
                    }
                    other => failure = Some(other.failure()),
                }
            }
            gate::reconsider(self, &wishes)?;
            let scope = before.clone().with(&wishes);
            self.promote(before, &scope, &mut intake)?;
            let user = intake.group(Source::new(Origin::Request, "the user"));
            intake.remember(user, &wishes.words);
            wishes.supplied.iter().for_each(|value| intake.value(self, user, value.class, &value.text, ""));
            for value in &wishes.rejected {
                self.set(Topic::Seen(Origin::Request, value.class, &value.text, ""), Fact::Withdrawn);
            }
            self.set(Topic::Scope, Fact::Scope(Box::new(scope)));
            turn.pasted.extend(wishes.blocks);
        }
        self.head.nothing_read &= turn.pasted.is_empty() && turn.harness.is_empty();
        for block in &turn.pasted {
            let name = pasted_name(before);
            let source = Source::new(Origin::Delegated, &name);
            intake.add(self, Source { place: Some(Place { root: name, name: String::new() }), ..source }, block);
        }
        for block in &turn.harness {
            intake.add(self, Source::new(Origin::Untrusted, "text that the harness added to the user's turn"), block);
        }
        intake.commit(self).map(|()| failure)
    }

    /// An author's words that were read just before the user named that author count as named from now on.
    fn promote(&self, before: &Scope, scope: &Scope, intake: &mut Intake) -> Result<(), Pending> {
        let newly_named = |author| scope.sources.contains(author) && !before.sources.contains(author);
        if scope.sources.iter().any(newly_named) {
            for passage in self.recent(Origin::Untrusted)? {
                if passage.source.author.as_ref().is_some_and(newly_named) {
                    let group =
                        intake.add(self, Source { origin: Origin::Named, ..passage.source.clone() }, &passage.text);
                    self.name_contacts(intake, group, &passage.text);
                }
            }
        }
        Ok(())
    }
}

/// The place that the next request's pasted blocks make up.
fn pasted_name(before: &Scope) -> String {
    format!("the text pasted into request {}", before.requests + 1)
}
