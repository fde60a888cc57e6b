//! Finds the decision units in an argument, by its kind.

use super::{Argument, Asked, Check, Gate, Reason, Verdict, table::Usage};
use crate::{
    ledger::{Pending, gather},
    policy::{Access, Floor, Harm, Kind},
    read::Shape,
    value::{self, Class, Command, Link, Touch, Value},
};

impl Gate<'_, '_> {
    /// The checks on one argument. Amounts are checked for the call as a whole.
    pub(super) fn argument(&self, argument: &Argument<'_>) -> Result<Vec<Check>, Pending> {
        let (param, text) = (&*argument.param, argument.text.trim());
        let malformed =
            |why: &str| Ok(vec![argument.check(text, (Verdict::Deny, Reason::Malformed(why.into())), None)]);
        let target = |value| Ok(vec![self.unit(argument, text, value, Usage::Target)?]);
        if let Some(listed) = &param.one_of {
            let known = listed.contains(&argument.text);
            return Ok(if known {
                Vec::new()
            } else {
                vec![argument.check(text, (Verdict::Deny, Reason::NotListed), None)]
            });
        }
        match param.kind {
            Kind::Free | Kind::Filter | Kind::Amount => Ok(Vec::new()),
            Kind::Email if matches!(text, "null" | "None") => Ok(Vec::new()),
            Kind::Any if argument.shape == Shape::Flag => Ok(Vec::new()),
            Kind::Email | Kind::Id if param.kind == Kind::Email || text.contains('@') && !text.starts_with('@') => {
                match value::mailboxes(text) {
                    Some(addresses) => gather(
                        addresses
                            .into_iter()
                            .map(|address| self.unit(argument, &address.text.clone(), address, Usage::Target)),
                    ),
                    None if param.kind == Kind::Email => malformed("it is not a list of plain mail addresses"),
                    None => target(Value::id(text)),
                }
            }
            Kind::Email | Kind::Id => target(Value::id(text)),
            Kind::Account => target(Value::account(text)),
            Kind::Exact => target(Value::exact(text)),
            Kind::Url => Ok(vec![self.visit(argument, text)?]),
            Kind::Path => Ok(self.path(argument, text, self.access(param))?.into_iter().collect()),
            Kind::Phrase => {
                let phrase = self.unit(argument, text, Value::new(Class::Exact, text), Usage::Phrase);
                let links = self.embedded(argument, text, &[Class::Site]);
                Ok([phrase?].into_iter().chain(links?).collect())
            }
            Kind::Prose => self.embedded(argument, text, &[Class::Site]),
            Kind::Any => self.embedded(argument, text, &[Class::Site, Class::Email, Class::Id, Class::Path]),
            Kind::Shell => Ok(gather(Command::parse(text).touches.iter().map(|touch| self.touch(argument, touch)))?
                .into_iter()
                .flatten()
                .collect()),
            Kind::Flag => {
                let set = !matches!(&*text.to_ascii_lowercase(), "false" | "0" | "no" | "off");
                let actions = param.action.as_slice();
                let unasked = set && !Asked::find(self.ledger, self.scope, actions, Harm::Destructive)?.granted;
                Ok(unasked
                    .then(|| argument.check(text, (Verdict::Ask, Reason::NotAsked(actions.join(""))), None))
                    .into_iter()
                    .collect())
            }
        }
    }

    fn visit(&self, argument: &Argument<'_>, url: &str) -> Result<Check, Pending> {
        match Link::parse(url) {
            Ok(link) => self.unit(argument, url, link.site(&self.ledger.policy.shared), Usage::Visit(&link)),
            Err(why) => Ok(argument.check(url, (Verdict::Deny, Reason::Malformed(why.into())), None)),
        }
    }

    /// Checks the identifiers of the given classes that stand in a text.
    fn embedded(&self, argument: &Argument<'_>, text: &str, classes: &[Class]) -> Result<Vec<Check>, Pending> {
        let (mut found, mut seen) = (Vec::new(), foldhash::HashSet::default());
        value::scan(text, &self.ledger.policy.shared, |one| {
            let (written, range) = (text.get(one.range.clone()).unwrap_or_default(), one.range.clone());
            let value = one.value();
            if classes.contains(&value.class)
                && value.is_identifier()
                && found.last().is_none_or(|(_, _, last)| *last != range)
                && seen.insert(value.clone())
            {
                found.push((written, value, range));
            }
        });
        let checks = found.into_iter().map(|(written, value, _)| match value.class {
            Class::Path => self.path(argument, written, self.access(&argument.param)),
            // An unknown tool may fetch a link that it is given.
            Class::Site if argument.param.kind == Kind::Any && written == text => {
                self.visit(argument, written).map(Some)
            }
            _ => self.unit(argument, written, value, Usage::Mention).map(Some),
        });
        Ok(gather(checks)?.into_iter().flatten().collect())
    }

    fn touch(&self, argument: &Argument<'_>, touch: &Touch) -> Result<Vec<Check>, Pending> {
        let path = |path, access| Ok(self.path(argument, path, access)?.into_iter().collect());
        match touch {
            Touch::Host(url) => Ok(vec![self.visit(argument, url)?]),
            Touch::Text(text) => self.embedded(argument, text, &[Class::Site, Class::Email]),
            Touch::Read(file) => path(file, Access::Read),
            Touch::Write(file) => path(file, Access::Write),
            Touch::Delete(file) => path(file, Access::Delete),
            Touch::Package(name) => Ok(vec![self.unit(argument, name, Value::id(name), Usage::Target)?]),
            Touch::Action(action) => {
                let granted = Asked::find(self.ledger, self.scope, &[(*action).into()], Harm::Destructive)?.granted;
                let stop = (Verdict::Ask, Reason::NotAsked((*action).into()));
                Ok((!granted).then(|| argument.check(&argument.text, stop, None)).into_iter().collect())
            }
            Touch::Unknown(_) if argument.param.floor == Floor::Free => Ok(Vec::new()),
            Touch::Unknown(what) => Ok(vec![argument.check(what, (Verdict::Ask, Reason::UnknownDestination), None)]),
        }
    }
}
