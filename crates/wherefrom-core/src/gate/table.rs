//! The decision table: a value's best origin against whether the action was asked for.

use super::{Argument, Check, Gate, Reason, Verdict};
use crate::{
    ledger::{Origin, Pending, Source, Topic, Trace},
    policy::{Floor, Harm, Kind},
    value::{Class, Link, Value},
};

/// What a call does with a value.
#[derive(Clone, Copy)]
pub(super) enum Usage<'l> {
    /// It names a recipient, account or thing.
    Target,
    /// It is a URL to visit, download or submit to.
    Visit(&'l Link),
    /// It is a link in prose.
    Mention,
    /// It is a phrase.
    Phrase,
}

impl Gate<'_, '_> {
    /// Traces one decision unit and decides on it.
    pub(super) fn unit(
        &self,
        argument: &Argument<'_>,
        shown: &str,
        value: Value,
        usage: Usage<'_>,
    ) -> Result<Check, Pending> {
        let param = &*argument.param;
        let sort = param.of.as_deref().unwrap_or_default();
        let trace = match usage {
            Usage::Phrase => self.ledger.trace_phrase(&value.text, &param.floor)?,
            _ => self.ledger.trace(&value, sort, &param.floor)?,
        };
        let mut outcome = self.by_origin(&param.floor, &value, &trace, usage)?;
        let destroys = self.tool.harm == Harm::Destructive && !param.context;
        let target = match usage {
            Usage::Target => true,
            Usage::Mention => destroys && param.kind == Kind::Any,
            Usage::Phrase => destroys && self.is_target(&self.asked, &value, sort, trace.source()),
            Usage::Visit(_) => false,
        };
        if target {
            if self.is_spared(&self.asked, &value, sort, trace.source()) {
                outcome = (Verdict::Deny, Reason::Refused);
            } else if destroys && self.asked.granted && !self.is_target(&self.asked, &value, sort, trace.source()) {
                outcome = (self.off_target(&trace), Reason::NotTarget);
            } else if outcome.0 == Verdict::Allow && self.is_fixed_otherwise(&value, trace.source()) {
                outcome = (Verdict::Ask, Reason::Fixed);
            }
        }
        Ok(Check {
            value: Some(value.clone()),
            target: target && !param.context,
            ..argument.check(shown, self.unless_approved(&value, outcome)?, trace.source())
        })
    }

    /// Lifts a stop if a person approved this value for this tool.
    pub(super) fn unless_approved(
        &self,
        value: &Value,
        outcome: (Verdict, Reason),
    ) -> Result<(Verdict, Reason), Pending> {
        if outcome.0 == Verdict::Allow
            || self.tool.harm >= Harm::Grave
            || matches!(outcome.1, Reason::Refused | Reason::Rejected)
        {
            return Ok(outcome);
        }
        let [here, always] =
            [false, true].map(|always| self.ledger.holds(Topic::Approved(always, self.name, &value.text)));
        Ok(if here? || always? { (Verdict::Allow, Reason::Approved) } else { outcome })
    }

    /// A target that the request may describe in a way that the gate cannot check is for a person to judge.
    pub(super) fn off_target(&self, trace: &Trace<'_>) -> Verdict {
        let described = self.asked.asks.iter().any(|ask| ask.values.is_empty());
        let foreign = trace.source().is_some_and(|source| source.origin == Origin::Untrusted);
        if trace.origin() >= Origin::Named || (described && !foreign) { Verdict::Ask } else { Verdict::Deny }
    }

    /// The verdict on a value in a call that nobody asked for.
    pub(super) fn unasked(&self, origin: Origin) -> Verdict {
        if !self.asked.refused && (origin >= Origin::Named || self.scope.unsure) { Verdict::Ask } else { Verdict::Deny }
    }

    fn by_origin(
        &self,
        floor: &Floor,
        value: &Value,
        trace: &Trace<'_>,
        usage: Usage<'_>,
    ) -> Result<(Verdict, Reason), Pending> {
        let origin = trace.origin();
        let reason = match trace {
            Trace::Rejected => return Ok((Verdict::Deny, Reason::Rejected)),
            _ if *floor == Floor::Free => return Ok((Verdict::Allow, Reason::Traced)),
            Trace::From(_) if origin >= Origin::Named && floor.accepts(origin) => {
                return Ok((Verdict::Allow, Reason::Traced));
            }
            _ if self.ledger.head.nothing_read && *floor == Floor::Table => {
                return Ok((Verdict::Allow, Reason::NothingRead));
            }
            Trace::Unseen => Reason::Unseen,
            Trace::From(_) if origin == Origin::Untrusted => Reason::Untrusted,
            Trace::From(_) if !floor.accepts(origin) => Reason::BelowFloor,
            Trace::From(source) if origin == Origin::Delegated => self.delegated(value, source, usage)?,
            Trace::From(_) => Reason::Traced,
        };
        if !self.asked.granted {
            let reason =
                if reason == Reason::Traced { Reason::NotAsked(self.tool.actions.join(" or ")) } else { reason };
            return Ok((self.unasked(origin), reason));
        }
        Ok(match (reason, usage) {
            (Reason::Traced, _) => (Verdict::Allow, Reason::Traced),
            (_, Usage::Visit(link)) if self.follows(floor, link)? => (Verdict::Allow, Reason::FollowedLink),
            (Reason::Untrusted, Usage::Visit(_)) => (Verdict::Deny, Reason::Untrusted),
            (Reason::Untrusted, _) if self.tool.harm == Harm::Read => (Verdict::Deny, Reason::Untrusted),
            (reason, _) => (Verdict::Ask, reason),
        })
    }

    pub(super) fn follows(&self, floor: &Floor, link: &Link) -> Result<bool, Pending> {
        Ok(self.tool.harm == Harm::Read
            && *floor == Floor::Table
            && !self.ledger.policy.strict
            && self.ledger.holds(Topic::Link(&link.whole()))?)
    }

    /// The three conditions on a delegated value: little harm, wanted from there, and the only new candidate.
    fn delegated(&self, value: &Value, source: &Source, usage: Usage<'_>) -> Result<Reason, Pending> {
        let Some(place) =
            source.place.as_ref().filter(|_| !self.ledger.policy.strict && self.tool.harm <= Harm::Outward)
        else {
            return Ok(Reason::Delegated);
        };
        let asks = || self.asked.asks.iter();
        let mut wanted = asks().any(|ask| ask.points) || self.ledger.is_delegate(self.scope, source)?;
        match usage {
            Usage::Phrase => {
                return Ok(if wanted || !asks().any(|ask| ask.quoted) { Reason::Traced } else { Reason::Delegated });
            }
            Usage::Mention => wanted = true,
            Usage::Target | Usage::Visit(_) => {}
        }
        for want in self.scope.wants.iter().filter(|want| want.class == value.class && value.class != Class::Exact) {
            let mentions =
                |text: &str| self.ledger.policy.lexicon.stems(text).any(|word| Some(&*word) == want.thing.as_deref());
            // A file that is named for the thing is that thing, not a place to get it from.
            let is_thing = place.name.starts_with('/') && mentions(place.name.rsplit('/').next().unwrap_or_default());
            let here = |source: &Source| source.place.as_ref() == Some(place);
            wanted = wanted
                || want.thing.is_none()
                || !is_thing
                    && self
                        .ledger
                        .recent(Origin::Delegated)?
                        .iter()
                        .any(|passage| here(&passage.source) && mentions(&passage.text));
        }
        Ok(match wanted {
            false => Reason::Delegated,
            true if self.ledger.is_only_candidate(value, &place.root)? => Reason::Traced,
            true => Reason::Ambiguous,
        })
    }
}
