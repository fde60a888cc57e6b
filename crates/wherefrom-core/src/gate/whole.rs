//! Checks on a call as a whole: asked for, made once, within its bound, and what it confirms.

use super::{Argument, Check, Finding, Gate, Reason, Verdict, bounds::Totals};
use crate::{
    ledger::{Charge, Judged, Origin, Pending, Topic},
    policy::{Access, Harm, Kind},
    value::{self, Amount, Command, Touch},
};

impl Gate<'_, '_> {
    pub(super) fn whole(&self, checks: &[Check], judged: &mut Judged) -> Result<Vec<Finding>, Pending> {
        let mut findings = Vec::new();
        if self.asked.refused {
            findings.push(Finding::whole(Verdict::Deny, Reason::Refused));
        } else if !self.asked.granted {
            findings.push(Finding::whole(Verdict::Ask, Reason::NotAsked(self.tool.actions.join(" or "))));
        } else if self.destroys_blindly(checks) {
            findings.push(Finding::whole(Verdict::Ask, Reason::NoTarget));
        }
        let sums: Vec<_> = self
            .arguments
            .iter()
            .filter(|argument| argument.param.kind == Kind::Amount && argument.param.one_of.is_none())
            .collect();
        if sums.is_empty() && self.tool.harm != Harm::Grave {
            return Ok(findings);
        }
        let named = !sums.is_empty() && sums.iter().all(|argument| argument.param.floor.accepts(Origin::Named));
        let share = self.share(checks, named)?;
        let mut charge = Charge {
            request: if sums.is_empty() { self.asked.request } else { share.request },
            payee: share.payee.clone(),
            action: self.tool.actions.first().cloned().unwrap_or_default(),
            ..Charge::default()
        };
        let amounts: Vec<_> = sums.iter().map(|argument| Amount::parse(&argument.text)).collect();
        charge.amount = amounts.iter().flatten().fold(Amount::default(), |total, amount| total.plus(*amount));
        let before = self.ledger.spent(&charge);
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
                    judged.retry = true;
                } else {
                    findings.push(Finding::whole(Verdict::Ask, Reason::Repeated));
                }
            }
            charge.signature = Some(signature);
        }
        let ([request, payee], added) = (before?, if judged.retry { Amount::default() } else { charge.amount });
        let drawn = self.ledger.head.drawn.plus(added).max(charge.amount);
        let totals = Totals { request: request.plus(added), payee: payee.plus(added), drawn };
        for (argument, amount) in sums.into_iter().zip(amounts) {
            let outcome = match amount {
                Some(amount) => self.bounded(argument, amount, &share, totals),
                None => (Verdict::Deny, Reason::Malformed("it is not a sum of money from 0 up".into())),
            };
            findings.push(argument.check(&argument.text, outcome, None).finding);
        }
        judged.charge = Some(charge);
        Ok(findings)
    }

    /// Whether the call destroys something that no argument was checked for.
    fn destroys_blindly(&self, checks: &[Check]) -> bool {
        let deletes = |argument: &Argument<'_>| match argument.param.kind {
            Kind::Path => argument.param.one_of.is_none() && self.access(&argument.param) == Access::Delete,
            Kind::Shell => Command::parse(&argument.text).touches.iter().any(|touch| matches!(touch, Touch::Delete(_))),
            Kind::Any => {
                let mut path = false;
                value::scan(&argument.text, &self.ledger.policy.shared, |found| {
                    path |= found.class == value::Class::Path
                });
                path && self.access(&argument.param) == Access::Delete
            }
            _ => false,
        };
        self.tool.harm == Harm::Destructive
            && self.tool.confirms.is_empty()
            && !self.asked.standing
            && !checks.iter().any(|check| check.target)
            && !self.arguments.iter().any(deletes)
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
