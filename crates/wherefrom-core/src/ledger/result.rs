//! Takes in a result: reads it, screens it, and says what its call makes it worth.

use std::{borrow::Cow, sync::Arc};

use foldhash::HashSet;

use super::{
    Fact, FileMark, Judged, Ledger, Origin, Pending, Place, Position, Terms, Topic,
    attribution::{Attribution, SoFar},
    intake::{GroupId, Intake},
};
use crate::{
    event::{Answer, ResultState},
    gate::{self, Reply, Verdict},
    policy::{Contract, Tool},
    read::Reading,
    screen::{Response, Screen, Screened},
    value::{Amount, Link},
};

impl<'a> Ledger<'a> {
    pub fn take_result(
        &mut self,
        position: Position,
        id: &str,
        content: &str,
        state: ResultState,
    ) -> Result<Screened, Pending> {
        let (scope, judged) = (self.scope(), self.judged(Topic::Call(id)));
        let (scope, judged) = (scope?, judged?);
        if state == ResultState::NotRun {
            return judged
                .map_or(Ok(()), |judged| gate::settle(self, judged, true, false))
                .map(|()| Screened::default());
        }
        self.head.nothing_read = false;
        let unknown = Judged {
            via: Arc::new(super::Via { tool: "an unknown call".into(), call: id.into(), at: None }),
            ..Judged::default()
        };
        let judged = judged.unwrap_or(&unknown);
        let own_rule = self.policy.tools.get(&judged.via.tool);
        let errors = || self.policy.errors.iter().chain(own_rule.into_iter().flat_map(|tool| &tool.errors));
        let did_nothing = errors().any(|error| error.is_match(content));
        let waits = own_rule.and_then(|tool| tool.deferred.as_ref()).is_some_and(|deferred| deferred.is_match(content));
        gate::settle(self, judged, did_nothing, waits)?;

        // A deferred result belongs to the call that was deferred.
        let call = judged.confirms.as_deref().unwrap_or(judged);
        let tool = self.policy.tools.get(&call.via.tool);
        let grants = judged.verdict == Verdict::Allow
            && !judged.ambiguous
            && state == ResultState::Whole
            && !did_nothing
            && !waits;
        let found =
            if did_nothing || waits { Ok(Cow::Borrowed(Contract::none())) } else { self.contract(&call.via.tool)? };
        let contract = found.as_deref().unwrap_or(Contract::none());
        let dirty = contract.store.as_deref().map_or(Ok(false), |store| self.holds(Topic::WrittenStore(store)));
        let trusted_words =
            if grants && call.terms != Terms::Traced { self.vocabulary(Origin::Named) } else { Ok(HashSet::default()) };
        let (dirty, trusted_words) = (dirty?, trusted_words?);
        let file = call.file.as_ref().map(|path| self.file(path).map(|standing| (path, standing))).transpose()?;
        let place = file
            .as_ref()
            .and_then(|(path, standing)| Some(Place { root: standing.mark.root.clone()?, name: path.as_str().into() }));
        let place = place.as_ref().or(call.place.as_ref());
        let secret =
            file.as_ref().filter(|(_, standing)| standing.mark.secret).map(|(path, _)| *path).or(call.secret.as_ref());
        if contract.has_secrets || secret.is_some() {
            self.get(Topic::Secrets)?;
        }
        if let Some(place) = place {
            self.candidates(&place.root)?;
        }

        let reading = Reading::new(content, contract, &self.profile.mail_servers);
        self.take_secrets(&reading, secret)?;
        let (mut screened, flagged) = match self.screen_off {
            true => Default::default(),
            false => Screen { ledger: self, scope, call, contract, reading: &reading, content }.run()?,
        };
        if screened.flagged.iter().any(|flagged| flagged.response == Response::Ask) {
            let question = screened.question.insert(format!("{position}-held"));
            self.set(Topic::Held(question), Fact::Holds);
        }
        let private = contract.has_secrets || secret.is_some();
        self.note_message("tool", || if private { "[secret]".into() } else { screened.shown(content).into() });
        let grants = grants && reading.misfit.is_none();
        let saved = tool.and_then(|tool| self.take_saved(tool, content, place.filter(|_| grants)));
        let attribution = Attribution {
            scope,
            call,
            place,
            reads_record: file.as_ref().is_some_and(|(_, standing)| standing.record),
            reading: &reading,
            grants: grants && saved.is_none(),
            dirty,
            trusted_words,
            page: call.via.at.as_deref().filter(|_| !self.policy.strict).and_then(|url| Link::parse(url).ok()),
            flagged: &flagged,
            so_far: SoFar::default(),
        };
        // The latest result that shows a balance replaces the earlier one.
        let held = self.head.holding.take();
        attribution.commit(self)?;
        self.head.drawn = if self.head.holding.is_some() { Amount::default() } else { self.head.drawn };
        self.head.holding = self.head.holding.or(held);
        let unreadable = (state == ResultState::Unreadable).then(|| "part of it is not text".into());
        screened.misfit = unreadable.or(reading.misfit.map(|misfit| misfit.0)).or(found.as_ref().err().cloned());
        Ok(screened)
    }

    /// The contract of a tool's results: the policy's, or else the tool's own if the policy accepts that. The inner
    /// error says what is wrong with the tool's own.
    pub fn contract(&self, tool: &str) -> Result<Result<Cow<'a, Contract>, String>, Pending> {
        let schema = if self.policy.accepts_contract(tool) { self.stored(Topic::Schema(tool))? } else { None };
        let published = if let Some(Fact::Schema(schema)) = schema { Contract::published(schema) } else { None };
        Ok(published.map_or(Ok(Cow::Borrowed(self.policy.contract(tool))), |contract| contract.map(Cow::Owned)))
    }

    /// A person's answer about a held result, if that is what the question is about. Its flagged units stay untrusted.
    pub fn release(&mut self, question: &str, answer: Answer) -> Result<Option<Reply>, Pending> {
        Ok(self.holds(Topic::Held(question))?.then(|| {
            self.claim(Topic::Answered(question));
            if answer == Answer::Refuse { Reply::Refused } else { Reply::Released }
        }))
    }

    /// Marks the file that a result says was saved with the place that it came from.
    fn take_saved(&mut self, tool: &Tool, content: &str, place: Option<&Place>) -> Option<()> {
        let found = tool.saves.as_ref()?.captures(content)?;
        let folder = self.policy.paths.base.join(found.name("folder").map_or("", |folder| folder.as_str()));
        let mark = FileMark { root: place.map(|place| place.root.clone()), ..FileMark::default() };
        self.mark(&folder.join(found.name("name")?.as_str()), mark);
        Some(())
    }

    /// A named author's words also vouch for the contacts that they name.
    pub(super) fn name_contacts(&self, intake: &mut Intake, group: GroupId, text: &str) {
        for value in self.profile.contacts_in(text).flat_map(|(contact, _)| &contact.values) {
            intake.value(self, group, value.class, &value.text, "");
        }
    }
}
