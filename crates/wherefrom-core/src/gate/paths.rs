//! Paths are free, unless they are protected, secret, or to be destroyed.

use super::{Argument, Asked, Check, Gate, Reason, Verdict, arguments::matches};
use crate::{
    ledger::{Origin, Pending},
    policy::{Access, Floor, Harm, Kind, Param},
    value::{AbsolutePath, Class, Value},
};

impl Gate<'_, '_> {
    pub(super) fn access(&self, param: &Param) -> Access {
        param.access.unwrap_or(match self.tool.harm {
            Harm::Destructive if !param.context => Access::Delete,
            Harm::Read | Harm::Destructive => Access::Read,
            _ => Access::Write,
        })
    }

    /// Whether the request names this very file.
    fn names_file(&self, path: &AbsolutePath) -> bool {
        let by_name = |place: &AbsolutePath| {
            place.name() == path.name() && *place == self.ledger.policy.paths.base.join(path.name())
        };
        self.scope.places.iter().any(|place| place == path || by_name(place))
    }

    /// Whether a copy into this folder, under its source's name, is a protected path that the request does not name.
    fn lands_on_protected(&self, argument: &Argument<'_>, folder: &AbsolutePath) -> bool {
        let (paths, Some(from)) = (&self.ledger.policy.paths, &argument.param.from) else { return false };
        let mut sources = self.arguments.iter().filter(|other| matches(from, &other.path));
        !folder.looks_like_file()
            && !paths.is_protected(folder)
            && sources.any(|source| {
                let source = paths.base.join(&source.text);
                let copy = folder.join(&format!("./{}", source.name()));
                let named = |path: &AbsolutePath| self.scope.destinations.contains(path);
                let typed = named(&copy) || named(folder) && (self.names_file(&source) || named(&source));
                let settings = copy.name().starts_with('.') && paths.holds_protected(&copy);
                (paths.reaches_protected(&copy) || settings) && !typed
            })
    }

    pub(super) fn path(&self, argument: &Argument<'_>, text: &str, access: Access) -> Result<Option<Check>, Pending> {
        let (paths, floor) = (&self.ledger.policy.paths, &argument.param.floor);
        if text.contains(['\0', '\n']) && argument.param.kind != Kind::Shell {
            return Ok(Some(argument.check(text, (Verdict::Deny, Reason::Malformed("it is not a path".into())), None)));
        }
        let path = paths.base.join(text);
        if path.is_overlong() && argument.param.kind == Kind::Path {
            let why = "it is longer than the limit of 4,096 bytes or 128 folders";
            return Ok(Some(argument.check(text, (Verdict::Deny, Reason::Malformed(why.into())), None)));
        }
        let value = path.value();
        let copied = self.arguments.iter().any(|other| other.param.from.as_deref() == Some(&argument.path));
        let protected = match access {
            Access::List => false,
            Access::Read | Access::Folder if !copied => paths.is_protected(&path),
            Access::Write if argument.param.from.is_some() => paths.is_protected(&path),
            _ => paths.reaches_protected(&path) || (copied || access == Access::Delete) && paths.holds_protected(&path),
        };
        let within = |named: &[AbsolutePath]| {
            named.iter().any(|named| named.holds(&path) && (paths.is_protected(named) || *named == path))
        };
        let typed = match access {
            Access::Read | Access::Send | Access::List => {
                within(&self.scope.places) || within(&self.scope.destinations) || self.names_file(&path)
            }
            _ => within(&self.scope.destinations),
        };
        let stop = |verdict: Option<Verdict>, reason: Reason| {
            let trace = self.ledger.trace(&value, "", &Floor::Table)?;
            let foreign = trace.source().is_some_and(|source| source.origin == Origin::Untrusted);
            let verdict = verdict.unwrap_or(match reason {
                Reason::NotTarget if self.asked.granted && self.tool.harm == Harm::Destructive => {
                    self.off_target(&trace)
                }
                _ if !self.asked.granted => self.unasked(trace.origin()),
                _ if foreign && (self.tool.harm == Harm::Read || access == Access::Delete) => Verdict::Deny,
                _ => Verdict::Ask,
            });
            let outcome = self.unless_approved(&value, (verdict, reason))?;
            Ok(Some(Check { value: Some(value.clone()), ..argument.check(text, outcome, trace.source()) }))
        };
        if access == Access::Delete {
            let own = self.tool.harm == Harm::Destructive;
            let other = if own {
                None
            } else {
                Some(Asked::find(self.ledger, self.scope, &["delete".into()], Harm::Destructive)?)
            };
            let asked = other.as_ref().unwrap_or(&self.asked);
            if self.is_spared(asked, &value, "", None) {
                return stop(Some(Verdict::Deny), Reason::Refused);
            }
            if !asked.granted || !self.is_target(asked, &value, "", None) {
                return stop(None, Reason::NotTarget);
            }
        }
        if protected && !typed || self.lands_on_protected(argument, &path) {
            return stop(None, Reason::Protected);
        }
        // Nothing says what an unlisted parameter of an outgoing call does with its file, so it may send it.
        let may_send = argument.guessed && self.tool.harm >= Harm::Outward && access == Access::Write;
        if (access == Access::Send || may_send) && self.withholds(&path)? {
            return stop(None, Reason::Secret);
        }
        if matches!(floor, Floor::Only(_))
            && !self.scope.places.iter().chain(&self.scope.destinations).any(|named| named.holds(&path))
        {
            return self
                .unit(argument, text, Value::new(Class::Path, path.as_str()), super::table::Usage::Target)
                .map(Some);
        }
        Ok(None)
    }
}
