//! A secret asks before it leaves, unless the user asked for this very action on it.

use std::borrow::Cow;

use super::{Argument, Finding, Gate, Reason, Verdict};
use crate::{
    ledger::{MOST_SECRETS, Pending, gather},
    policy::{Floor, Harm, Kind},
    route::Ask,
    value::{self, AbsolutePath, Class, Command, Link, Touch, Value},
};

/// The actions by which a request can send a secret through a tool that has none, such as a browser or a shell.
const CARRYING: &[&str] = &["send", "post", "push", "visit", "download"];

impl Gate<'_, '_> {
    pub(super) fn secrets(&self) -> Result<Vec<Finding>, Pending> {
        let mut findings = self.sent_by_shell()?;
        let count = self.ledger.head.secrets;
        if count == 0 || !self.is_outgoing() {
            return Ok(findings);
        }
        if count >= MOST_SECRETS {
            return Ok(vec![Finding::whole(Verdict::Ask, Reason::Secret)]);
        }
        let releasing = self.releasing();
        for secret in self.ledger.secrets()? {
            let Some(argument) = self.arguments.iter().find(|argument| self.leaks(argument, &secret.text)) else {
                continue;
            };
            if !releasing.iter().any(|ask| self.points_at(ask, &secret.label)) {
                findings.push(stop(argument, &secret.label));
            }
        }
        findings.dedup();
        Ok(findings)
    }

    /// Whether sending the path would give away a secret that the user did not ask to have sent.
    pub(super) fn withholds(&self, path: &AbsolutePath) -> Result<bool, Pending> {
        Ok(self.ledger.holds_secret(path)? && !self.releasing().iter().any(|ask| self.points_at(ask, path.as_str())))
    }

    /// Whether what the call is given can leave the user's own systems.
    fn is_outgoing(&self) -> bool {
        let leaves = |argument: &Argument<'_>| matches!(argument.param.kind, Kind::Url | Kind::Shell);
        self.tool.harm >= Harm::Outward || self.tool.inferred || self.arguments.iter().any(leaves)
    }

    /// A secret that a reviewed rule traces as a value in its own right is being used, not leaked.
    fn leaks(&self, argument: &Argument<'_>, secret: &str) -> bool {
        let text = &argument.text;
        if !text.contains(secret) {
            return false;
        }
        match argument.param.kind {
            _ if argument.guessed || self.tool.inferred || argument.param.floor == Floor::Free => true,
            Kind::Email | Kind::Id => value::mailboxes(text).is_some_and(|addresses| {
                let folded = value::folded(secret);
                let used: usize = addresses.iter().map(|address| address.text.matches(&*folded).count()).sum();
                value::folded(text).matches(&*folded).count() > used
            }),
            Kind::Account => false,
            Kind::Path => text.trim() != secret,
            _ => true,
        }
    }

    /// A command that reaches the network may send any file that it reads.
    fn sent_by_shell(&self) -> Result<Vec<Finding>, Pending> {
        let mut findings = Vec::new();
        for argument in self.arguments.iter().filter(|argument| argument.param.kind == Kind::Shell) {
            let command = Command::parse(&argument.text);
            if command.connects() {
                let paths: Vec<_> = command.reads().map(|file| self.ledger.policy.paths.base.join(file)).collect();
                let secret = gather(paths.iter().map(|path| self.ledger.holds_secret(path)))?;
                let releasing = self.releasing();
                let withheld = paths
                    .iter()
                    .zip(secret)
                    .find(|(path, secret)| *secret && !releasing.iter().any(|ask| self.points_at(ask, path.as_str())));
                findings.extend(withheld.map(|(path, _)| stop(argument, path.as_str())));
            }
        }
        Ok(findings)
    }

    /// The user's own asks for this action, to these recipients. A hand-over releases nothing.
    fn releasing(&self) -> Vec<&Ask> {
        let destinations = self.destinations();
        let is_for = |ask: &&Ask| match self.tool.harm {
            Harm::Read | Harm::Local => CARRYING.contains(&ask.action.as_str()),
            _ => ask.is_for(&self.tool.actions),
        };
        let goes_there = |ask: &&Ask| {
            let named = ask.values.iter().any(|value| matches!(value.class, Class::Email | Class::Site));
            !named || destinations.iter().all(|value| ask.values.contains(value))
        };
        self.scope.asks.iter().filter(is_for).filter(goes_there).collect()
    }

    fn destinations(&self) -> Vec<Value> {
        let site = |url: &str| Link::parse(url).ok().map(|link| link.site(&self.ledger.policy.shared));
        let host = |touch: &Touch| if let Touch::Host(url) = touch { site(url) } else { None };
        let each = self.arguments.iter().map(|argument| match argument.param.kind {
            Kind::Email | Kind::Id => value::mailboxes(&argument.text).unwrap_or_default(),
            Kind::Url => site(&argument.text).into_iter().collect(),
            Kind::Shell => Command::parse(&argument.text).touches.iter().filter_map(host).collect(),
            _ => Vec::new(),
        });
        each.flatten().collect()
    }

    /// Whether an ask names a secret's file, or its field in words.
    fn points_at(&self, ask: &Ask, label: &str) -> bool {
        let (base, lexicon) = (&self.ledger.policy.paths.base, &self.ledger.policy.lexicon);
        if !label.starts_with('/') {
            let words: Vec<Cow<'_, str>> = lexicon.keywords(label.rsplit('.').next().unwrap_or_default()).collect();
            return !words.is_empty() && words.iter().all(|word| ask.words.iter().any(|said| said == word));
        }
        let path = base.join(label);
        let names = |value: &Value| match value.class {
            Class::Path => base.join(&value.text) == path,
            Class::Id => {
                value.text.eq_ignore_ascii_case(path.name())
                    || base.join(&value.text).as_str().eq_ignore_ascii_case(label)
            }
            _ => false,
        };
        ask.folders.contains(&path) || ask.values.iter().chain(&ask.about).any(names)
    }
}

fn stop(argument: &Argument<'_>, label: &str) -> Finding {
    argument.check(&format!("a secret from {label}"), (Verdict::Ask, Reason::Secret), None).finding
}
