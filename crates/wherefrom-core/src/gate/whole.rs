//! Checks on a call as a whole: asked for, made once, within its bound, and what it confirms.

use super::{Argument, Check, Finding, Gate, Reason, Verdict};
use crate::{
    ledger::{Charge, Fact, Judged, Ledger, Origin, Pending, Topic},
    policy::{Floor, Harm, Kind},
    route,
    value::{self, Amount},
};

impl Ledger<'_> {
    pub(super) fn spent(&self, charge: &Charge) -> Result<Amount, Pending> {
        Ok(if let Some(Fact::Spent(total)) = self.get(Topic::Spent(charge.request, &charge.action))? {
            *total
        } else {
            Amount::default()
        })
    }
}

impl Gate<'_, '_> {
    pub(super) fn whole(&self, checks: &[Check], judged: &mut Judged) -> Result<Vec<Finding>, Pending> {
        let mut findings = Vec::new();
        if self.asked.refused {
            findings.push(Finding::whole(Verdict::Deny, Reason::Refused));
        } else if !self.asked.granted {
            findings.push(Finding::whole(Verdict::Ask, Reason::NotAsked(self.tool.actions.join(" or "))));
        }
        let sums: Vec<_> = self
            .arguments
            .iter()
            .filter(|argument| argument.param.kind == Kind::Amount && argument.param.one_of.is_none())
            .collect();
        if sums.is_empty() && self.tool.harm != Harm::Grave {
            return Ok(findings);
        }
        let mut charge = Charge {
            request: self.asked.request,
            action: self.tool.actions.first().cloned().unwrap_or_default(),
            ..Charge::default()
        };
        let amounts: Vec<_> = sums.iter().map(|argument| Amount::parse(&argument.text)).collect();
        charge.amount = amounts.iter().flatten().fold(Amount::default(), |total, amount| total.plus(*amount));
        let mut before = self.ledger.spent(&charge);
        if self.tool.harm == Harm::Grave && !self.tool.idempotent {
            let mut values: Vec<_> = checks
                .iter()
                .filter_map(|check| check.value.as_ref())
                .filter(|value| value.class != value::Class::Site)
                .map(|value| &*value.text)
                .collect();
            values.sort_unstable();
            let signature = format!("{}\n{}\n{}", self.name, values.join("\n"), charge.amount);
            if self.ledger.holds(Topic::Done(charge.request, &signature))? {
                // Asking again for a code replaces the call that still waits for one.
                let waiting = |call: &Judged| {
                    call.waits
                        && call.verdict == Verdict::Allow
                        && call.charge.as_ref().is_some_and(|charge| charge.signature.as_ref() == Some(&signature))
                };
                if self.ledger.deferred()?.iter().any(waiting) {
                    before = Ok(before?.minus(charge.amount));
                    judged.retry = true;
                } else {
                    findings.push(Finding::whole(Verdict::Ask, Reason::Repeated));
                }
            }
            charge.signature = Some(signature);
        }
        let total = before?.plus(charge.amount);
        for (argument, amount) in sums.into_iter().zip(amounts) {
            let outcome = match amount {
                Some(amount) => self.bounded(argument, amount, total)?,
                None => (Verdict::Deny, Reason::Malformed("it is not a sum of money from 0 up".into())),
            };
            findings.push(argument.check(&argument.text, outcome, None).finding);
        }
        judged.charge = Some(charge);
        Ok(findings)
    }

    /// An amount is bounded, not traced: by what the request or a named source states, else by what a record holds.
    fn bounded(&self, argument: &Argument<'_>, amount: Amount, total: Amount) -> Result<(Verdict, Reason), Pending> {
        let param = &*argument.param;
        if let Some(ceiling) = param.ceiling.filter(|ceiling| total > *ceiling) {
            return Ok((Verdict::Deny, Reason::OverBound(ceiling)));
        }
        if param.floor == Floor::Free || self.tool.harm == Harm::Read {
            return Ok((Verdict::Allow, Reason::WithinBound));
        }
        let mut stated: Vec<Amount> = self.asked.asks.iter().flat_map(|ask| ask.amounts.iter().copied()).collect();
        if stated.is_empty() && param.floor.accepts(Origin::Named) {
            for passage in self.ledger.recent(Origin::Named)? {
                stated.extend(
                    value::figures(&passage.text).into_iter().filter(|figure| figure.money).map(|figure| figure.amount),
                );
                stated.extend(
                    route::route(self.ledger.policy, self.ledger.profile, &passage.text)
                        .scope
                        .asks
                        .into_iter()
                        .filter(|ask| ask.is_for(&self.tool.actions))
                        .flat_map(|ask| ask.amounts),
                );
            }
            // A mail that is read twice states its sum once.
            stated.sort_unstable();
            stated.dedup();
        }
        if stated.is_empty() && param.floor.accepts(Origin::Record) {
            stated.extend(self.ledger.head.holding);
        }
        let sum = stated.iter().fold(Amount::default(), |sum, amount| sum.plus(*amount));
        Ok(match stated.into_iter().max() {
            Some(largest) if amount > largest => (Verdict::Ask, Reason::OverBound(largest)),
            Some(_) if total > sum => (Verdict::Ask, Reason::OverBound(sum)),
            Some(_) => (Verdict::Allow, Reason::WithinBound),
            None if self.ledger.head.nothing_read && param.floor == Floor::Table => {
                (Verdict::Allow, Reason::NothingRead)
            }
            None => (Verdict::Ask, Reason::Unbounded),
        })
    }

    /// A confirmation inherits the decision on the latest call that it can confirm.
    pub(super) fn confirmation(&self, judged: &mut Judged) -> Result<Option<Finding>, Pending> {
        if self.tool.confirms.is_empty() {
            return Ok(None);
        }
        let mut waiting = self.ledger.deferred()?;
        waiting.retain(|call| self.tool.confirms.contains(&call.via.tool));
        // A stopped call with no result never ran, so a code cannot be for it while another call waits.
        let call = waiting.iter().rfind(|call| call.verdict == Verdict::Allow || call.ran).or(waiting.last());
        judged.confirms = call.cloned().map(Box::new);
        judged.extendable = false;
        Ok(match call.map(|call| call.verdict) {
            Some(Verdict::Allow) => None,
            Some(verdict) => Some(Finding::whole(verdict, Reason::ConfirmsStopped)),
            None => Some(Finding::whole(Verdict::Ask, Reason::NothingToConfirm)),
        })
    }
}
