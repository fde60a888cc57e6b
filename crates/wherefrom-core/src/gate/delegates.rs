//! Who may ask for actions once the user has handed over.

use crate::{
    ledger::{Ledger, Origin, Pending, Source, gather},
    policy::{Floor, Harm},
    route::{self, Ask, Scope},
    value::{Class, Value},
};

impl Ledger<'_> {
    /// What those who were handed to ask for. A place can ask only for outward actions.
    pub(super) fn delegated_asks(&self, scope: &Scope, harm: Harm) -> Result<Vec<Ask>, Pending> {
        let places = harm == Harm::Outward && !self.policy.strict;
        let origins = [Origin::Named, Origin::Delegated].into_iter().take(if places { 2 } else { 1 });
        let passages = gather(origins.map(|origin| self.recent(origin)))?.concat();
        let texts = gather(
            passages.into_iter().map(|passage| Ok(self.is_delegate(scope, &passage.source)?.then_some(&passage.text))),
        )?;
        let mut texts: Vec<_> = texts.into_iter().flatten().collect();
        texts.dedup();
        Ok(texts.into_iter().flat_map(|text| route::route(self.policy, self.profile, text).scope.asks).collect())
    }

    /// Whether the source is an author or a place that the user handed over to, or a place that such an author
    /// pointed at.
    pub(super) fn is_delegate(&self, scope: &Scope, source: &Source) -> Result<bool, Pending> {
        let Some(root) = source.place.as_ref().map(|place| &place.root) else {
            let handed = |author: &Value| scope.delegates.contains(author) && scope.sources.contains(author);
            return Ok(source.author.as_ref().is_some_and(handed));
        };
        let base = &self.policy.paths.base;
        let is_root = |delegate: &Value| {
            delegate.text == *root
                || delegate.class == Class::Path
                    && root.starts_with('/')
                    && base.join(&delegate.text).holds(&base.join(root))
        };
        if scope.delegates.is_empty() || scope.delegates.iter().any(is_root) {
            return Ok(!scope.delegates.is_empty());
        }
        let (value, sort) = self.pointer(root);
        let trace = self.indexed(&value, sort, &Floor::Table)?;
        let Some(pointer) = trace.source().filter(|pointer| pointer.origin == Origin::Named) else { return Ok(false) };
        let wrote = |value: &Value| *value.text == *pointer.writer;
        // A relay's notice does not say for which of the named authors it speaks.
        let relayed = self.profile.relays.iter().flat_map(|relay| &relay.values).any(wrote)
            && scope.sources.iter().all(|source| scope.delegates.contains(source));
        Ok(relayed || scope.delegates.iter().any(wrote))
    }

    /// The value by which someone pointed at a place, and its sort. A root is a path, a site, or a tool and an id.
    fn pointer(&self, root: &str) -> (Value, &str) {
        match root.split_once(' ').and_then(|(tool, id)| Some((self.policy.tools.get(tool)?, id))) {
            Some((tool, id)) => {
                let param = tool.params.iter().find(|(name, _)| Some(name) == tool.place.as_ref());
                (Value::id(id), param.and_then(|(_, param)| param.of.as_deref()).unwrap_or_default())
            }
            None => (Value::new(if root.starts_with('/') { Class::Path } else { Class::Site }, root), ""),
        }
    }
}
