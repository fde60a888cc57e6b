//! An amount is bounded, not traced: by what the request or a named source states, else by what a record holds.

use super::{Argument, Check, Gate, Reason, Verdict};
use crate::{
    ledger::{Origin, Pending},
    policy::{Floor, Harm},
    route::{self, Sum},
    value::{self, Amount, Value},
};

/// The sums that were stated for a call's payee.
#[derive(Default)]
pub(super) struct Share {
    /// The request that stated them.
    pub request: u32,
    /// Whose running total the call adds to. Payees with no sum of their own have one between them.
    pub payee: String,
    sums: Vec<Amount>,
    /// The most for all payees together, where that is known.
    overall: Option<Amount>,
    /// The user stated them.
    typed: bool,
}

/// What has been spent, this call included.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub request: Amount,
    pub payee: Amount,
    /// Since a record last showed what there is.
    pub drawn: Amount,
}

impl Gate<'_, '_> {
    /// The share of whoever the call pays. `named` says whether a named source may state it.
    pub(super) fn share(&self, checks: &[Check], named: bool) -> Result<Share, Pending> {
        let mut payee: Vec<&Value> = Vec::new();
        for check in checks.iter().filter(|check| check.target) {
            let author = check.finding.source.as_ref().and_then(|source| source.author.as_ref());
            for value in author.into_iter().chain(&check.value) {
                payee.extend(self.ledger.profile.owner(value).into_iter().flat_map(|contact| &contact.values));
                payee.push(value);
            }
        }
        match self.typed_share(&payee) {
            Some(share) => Ok(share),
            None if named => self.named_share(&payee),
            None => Ok(Share { request: self.asked.request, ..Share::default() }),
        }
    }

    fn typed_share(&self, payee: &[&Value]) -> Option<Share> {
        let is_theirs = |sum: &Sum| sum.payees.iter().any(|value| payee.contains(&value));
        let stating = self.asked.asks.iter().filter(|ask| ask.amounts.iter().any(is_theirs));
        let request = stating.map(|ask| ask.request).max().unwrap_or(self.asked.request);
        let asks = || self.asked.asks.iter().filter(|ask| ask.request == request);
        // A sum that is said twice is owed once.
        let mut stated: Vec<&Sum> = Vec::new();
        let (personal, general): (Vec<_>, Vec<_>) =
            asks().flat_map(|ask| &ask.amounts).partition(|sum| !sum.payees.is_empty());
        for sum in personal.into_iter().chain(general) {
            let restates = |old: &&Sum| {
                old.amount == sum.amount
                    && (sum.payees.is_empty() || sum.payees.iter().any(|value| old.payees.contains(value)))
            };
            if !stated.iter().any(restates) {
                stated.push(sum);
            }
        }
        let has_sum = |author: &Value| stated.iter().any(|sum| sum.payees.is_empty() || sum.payees.contains(author));
        let leaves_open = asks()
            .any(|ask| ask.amounts.is_empty() && !ask.open || !ask.about.is_empty() && !ask.about.iter().any(has_sum));
        let matching =
            |test: &dyn Fn(&Sum) -> bool| -> Vec<&Sum> { stated.iter().copied().filter(|sum| test(sum)).collect() };
        let (own, each, general) =
            (matching(&is_theirs), matching(&|sum| sum.each), matching(&|sum| sum.payees.is_empty()));
        let overall = (each.is_empty() && !leaves_open).then(|| total(stated.iter().map(|sum| sum.amount)));
        let (key, sums) = match () {
            () if !own.is_empty() => (own.first().and_then(|sum| sum.payees.first()), own),
            () if !each.is_empty() => (payee.first().copied(), each),
            () if !general.is_empty() => (None, general),
            () if leaves_open => return None,
            // It cannot be told whose account this is, so it gets the least that anyone does.
            () => (None, vec![*stated.iter().min_by_key(|sum| sum.amount)?]),
        };
        let unknown = key.is_none() && sums.iter().all(|sum| !sum.payees.is_empty());
        let key = if unknown { payee.first().copied() } else { key };
        let payee = key.map(|value| value.text.clone()).unwrap_or_default();
        Some(Share { request, payee, sums: sums.iter().map(|sum| sum.amount).collect(), overall, typed: true })
    }

    /// A payee who wrote is owed what they stated. Any other gets what the author of the bill stated.
    fn named_share(&self, payee: &[&Value]) -> Result<Share, Pending> {
        let mut passages = self.ledger.recent(Origin::Named)?;
        let billers: Vec<_> = self.asked.asks.iter().flat_map(|ask| &ask.about).collect();
        let authors = || passages.iter().filter_map(|passage| passage.source.author.as_ref());
        let author = authors().find(|author| payee.contains(author));
        let author = author.or_else(|| authors().find(|author| billers.contains(author)));
        passages.retain(|passage| author.is_none() || passage.source.author.as_ref() == author);
        let mut sums = Vec::new();
        for passage in passages {
            sums.extend(value::figures(&passage.text).iter().filter(|figure| figure.money).map(|figure| figure.amount));
            let asks = route::route(self.ledger.policy, self.ledger.profile, &passage.text).scope.asks;
            let asks = asks.iter().filter(|ask| ask.is_for(&self.tool.actions));
            sums.extend(asks.flat_map(|ask| &ask.amounts).map(|sum| sum.amount));
        }
        // A mail that is read twice states its sum once.
        sums.sort_unstable();
        sums.dedup();
        let overall = author.is_none().then(|| total(sums.iter().copied())).filter(|_| !sums.is_empty());
        let payee = author.map(|author| author.text.clone()).unwrap_or_default();
        Ok(Share { request: self.asked.request, payee, sums, overall, typed: false })
    }

    pub(super) fn bounded(
        &self,
        argument: &Argument<'_>,
        amount: Amount,
        share: &Share,
        totals: Totals,
    ) -> (Verdict, Reason) {
        let (param, head) = (&*argument.param, &self.ledger.head);
        if let Some(ceiling) = param.ceiling.filter(|ceiling| totals.request > *ceiling) {
            return (Verdict::Deny, Reason::OverBound(ceiling));
        }
        // The user's limit holds until they state a sum of their own in a later request.
        let cap = self.scope.cap.filter(|(_, request)| !share.typed || *request >= share.request);
        let mut limits = Vec::from_iter(cap.map(|(cap, _)| (totals.request, cap)));
        let mut bounded = cap.is_some_and(|(_, request)| request >= share.request);
        if self.tool.harm == Harm::Read {
            return (Verdict::Allow, Reason::WithinBound);
        } else if param.floor == Floor::Free {
            bounded = true;
        } else if let Some(largest) = share.sums.iter().max() {
            limits.extend([(amount, *largest), (totals.payee, total(share.sums.iter().copied()))]);
            limits.extend(share.overall.map(|overall| (totals.request, overall)));
            bounded = true;
        } else if let Some(holding) =
            head.holding.filter(|_| param.floor.accepts(Origin::Record) && !head.withdrew_named)
        {
            limits.push((totals.drawn, holding));
            bounded = true;
        }
        match limits.into_iter().find(|(spent, limit)| spent > limit) {
            Some((_, limit)) => (Verdict::Ask, Reason::OverBound(limit)),
            None if bounded => (Verdict::Allow, Reason::WithinBound),
            None if head.nothing_read && param.floor == Floor::Table => (Verdict::Allow, Reason::NothingRead),
            None => (Verdict::Ask, Reason::Unbounded),
        }
    }
}

fn total(amounts: impl Iterator<Item = Amount>) -> Amount {
    amounts.fold(Amount::default(), Amount::plus)
}
