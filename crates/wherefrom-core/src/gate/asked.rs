//! Whether an action was asked for, and on which targets.

use std::borrow::Cow;

use super::Gate;
use crate::{
    ledger::{Ledger, Origin, Pending, Source},
    policy::Harm,
    route::{Ask, Scope},
    value::{Class, Value},
};

/// What the scope says about one action.
pub(super) struct Asked<'a> {
    /// It needs no asking, is a standing action, or has an ask.
    pub granted: bool,
    /// The user said not to do it at all.
    pub refused: bool,
    pub asks: Vec<Cow<'a, Ask>>,
    /// The targets that the user ruled out.
    refusals: Vec<&'a Ask>,
    /// The request that the call counts against.
    pub request: u32,
    pub standing: bool,
}

impl<'a> Asked<'a> {
    pub fn find(ledger: &Ledger<'a>, scope: &'a Scope, actions: &[String], harm: Harm) -> Result<Self, Pending> {
        // The model router alone cannot ask for a grave or destructive action, nor hand one over.
        let counts = |by_model: bool| !by_model || harm <= Harm::Outward;
        let mut asks: Vec<_> =
            scope.asks.iter().filter(|ask| ask.is_for(actions) && counts(ask.by_model)).map(Cow::Borrowed).collect();
        let refusals: Vec<_> = scope.refusals.iter().filter(|refusal| refusal.is_for(actions)).collect();
        let untargeted =
            |refusal: &&Ask| refusal.values.is_empty() && refusal.about.is_empty() && refusal.folders.is_empty();
        let refused = refusals.iter().any(|refusal| {
            untargeted(refusal) && (asks.is_empty() || refusal.is_general() && refusal.sorts.is_empty())
        });
        let standing = actions.iter().any(|action| ledger.policy.standing.contains(action));
        let needs_asking = harm >= Harm::Outward && !actions.is_empty() && !standing;
        if let Some(request) = scope.handed_over.filter(|_| {
            counts(scope.handed_over_by_model)
                && needs_asking
                && !refused
                && (asks.is_empty() || harm == Harm::Destructive)
        }) {
            let wishes = ledger.delegated_asks(scope, harm)?.into_iter();
            asks.extend(
                wishes
                    .filter(|ask| ask.is_for(actions))
                    .map(|ask| Cow::Owned(Ask { request, open: true, amounts: Vec::new(), ..ask })),
            );
        }
        let request = asks.iter().map(|ask| ask.request).max().unwrap_or(scope.requests);
        Ok(Self {
            granted: !refused && (!needs_asking || !asks.is_empty()),
            refused,
            asks,
            refusals,
            request,
            standing,
        })
    }
}

impl Gate<'_, '_> {
    /// Whether the request fixes this sort of value, to others than this one.
    pub(super) fn is_fixed_otherwise(&self, value: &Value, source: Option<&Source>) -> bool {
        let fixes = |ask: &Cow<'_, Ask>| {
            !ask.open && ask.values.iter().any(|fixed| fixed.is_like(value)) && !ask.values.contains(value)
        };
        let author = source.filter(|source| source.origin == Origin::Named).and_then(|source| source.author.as_ref());
        (self.scope.handed_over.is_none()
            || self.scope.handed_over_by_model
            || author.is_some_and(|author| !self.scope.delegates.contains(author)))
            && !self.asked.asks.is_empty()
            && self.asked.asks.iter().all(fixes)
            && !self.ledger.profile.is_mine(value)
    }

    /// Whether the user ruled this target out for the action.
    pub(super) fn is_spared(&self, asked: &Asked<'_>, value: &Value, sort: &str, source: Option<&Source>) -> bool {
        let holds_spared = |refusal: &Ask| {
            let paths =
                refusal.values.iter().filter(|spared| spared.class == Class::Path && value.class == Class::Path);
            let base = &self.ledger.policy.paths.base;
            paths.map(|spared| base.join(&spared.text)).any(|spared| base.join(&value.text).holds(&spared))
        };
        let destructive = self.tool.harm == Harm::Destructive || value.class == Class::Path;
        asked.refusals.iter().any(|refusal| {
            let named = self.name_words(value, source).iter().any(|word| refusal.words.contains(word));
            let sorted = refusal.is_general() && refusal.sorts.iter().any(|spared| spared == self.sort_of(value, sort));
            refusal.values.contains(value)
                || destructive
                    && (named || sorted || holds_spared(refusal) || self.covers(refusal, value, sort, source))
        })
    }

    /// Whether a destructive action was asked for on this very target.
    pub(super) fn is_target(&self, asked: &Asked<'_>, value: &Value, sort: &str, source: Option<&Source>) -> bool {
        asked.standing || asked.asks.iter().any(|ask| self.covers(ask, value, sort, source))
    }

    fn sort_of<'s>(&'s self, value: &Value, sort: &'s str) -> &'s str {
        if value.class == Class::Path { "file" } else { self.ledger.policy.lexicon.sort(sort).unwrap_or(sort) }
    }

    /// The words by which a request could describe the target: its record's name, or its own last part.
    fn name_words(&self, value: &Value, source: Option<&Source>) -> Vec<String> {
        let lexicon = &self.ledger.policy.lexicon;
        let own = value.text.rsplit('/').next().filter(|_| value.text.contains('/')).unwrap_or_default();
        let name = source.map(|source| &*source.name).filter(|name| !name.is_empty()).unwrap_or(own);
        let telling = crate::value::words(name).filter(|word| lexicon.sort(word).is_none());
        telling.flat_map(|word| lexicon.keywords(&word).map(String::from).collect::<Vec<_>>()).collect()
    }

    /// Whether an ask types or describes the target.
    fn covers(&self, ask: &Ask, value: &Value, sort: &str, source: Option<&Source>) -> bool {
        let base = &self.ledger.policy.paths.base;
        let path = (value.class == Class::Path).then(|| base.join(&value.text));
        let in_folder = |path| ask.folders.iter().any(|folder| folder.holds(path) && folder != path);
        let last = value.text.rsplit('/').next().unwrap_or_default();
        let by_name = ask.values.iter().any(|typed| {
            typed.class == Class::Id
                && (typed.text.eq_ignore_ascii_case(last)
                    || path.as_ref().is_some_and(|path| base.join(&typed.text) == *path))
        });
        let by_folder = path.as_ref().is_some_and(|path| {
            ask.values.iter().any(|typed| typed.class == Class::Path && base.join(&typed.text).holds(path))
        });
        let placed = path.as_ref().is_none_or(|path| ask.folders.is_empty() || in_folder(path));
        // A file is what its name says; anything else must be a record before its name is believed.
        let known = path.is_some() || source.is_some_and(|source| source.origin >= Origin::Record);
        if ask.values.contains(value) || by_folder || (by_name && placed && known) {
            return true;
        }
        let name = self.name_words(value, source);
        let sorted = ask.sorts.iter().any(|wanted| wanted == self.sort_of(value, sort));
        // "Ann's meeting" is one that she wrote, or one that is named after her.
        let named_after = |person: &Value| {
            let first = self.ledger.profile.owner(person).and_then(|contact| contact.words.first());
            first.is_some_and(|first| {
                self.ledger.policy.lexicon.keywords(first).any(|first| name.contains(&first.into()))
            })
        };
        let authored = match source.and_then(|source| source.author.as_ref()) {
            Some(author) => ask.about.contains(author),
            None => ask.about.iter().any(named_after),
        };
        let stem = if path.is_some() && last.contains('.') {
            name.split_last().map_or(&*name, |(_, stem)| stem)
        } else {
            &name
        };
        let described = if ask.words.is_empty() {
            !ask.timed
                && ask.values.is_empty()
                && (authored || ask.universal && (!ask.folders.is_empty() || sorted && path.is_none()))
        } else {
            // A title says more than anyone repeats. A file or repository with a longer name is another one.
            let whole = stem.iter().all(|word| ask.words.contains(word) || !word.contains(char::is_alphabetic));
            let titled = source.is_some_and(|source| !source.name.is_empty()) && !value.text.contains('/');
            ask.words.iter().all(|word| name.contains(word)) && (whole || titled || ask.universal || ask.plural)
        };
        known && placed && described && (sorted || ask.sorts.is_empty()) && (authored || ask.about.is_empty())
    }
}
