//! What an attempted call leaves in the ledger: taint on what it writes, and what it uses up.

use super::{Argument, Check, Finding, Gate, Verdict, arguments::matches};
use crate::{
    ledger::{Charge, Fact, FileMark, Judged, Ledger, Origin, Pending, Topic, gather},
    policy::{Access, Floor, Harm, Kind, Tool},
    route::{Ask, Wishes},
    value::{self, AbsolutePath, Amount, Class, Command, Touch, Value},
};

/// How many calls can wait for a confirmation at once.
const MOST_DEFERRED: usize = 16;

impl Gate<'_, '_> {
    /// The identifiers that a write carries, each with its origin.
    pub(super) fn written(&self) -> Result<Vec<(Value, Origin)>, Pending> {
        let mut values = foldhash::HashSet::default();
        let carries = |argument: &&Argument<'_>| {
            self.tool.harm > Harm::Read && !matches!(argument.param.kind, Kind::Path | Kind::Amount | Kind::Url)
        };
        for argument in self.arguments.iter().filter(carries) {
            value::scan(&argument.text, &self.ledger.policy.shared, |found| {
                // A short name such as `bob_x` is indexed when it is read back, so it counts too.
                let named =
                    |value: &Value| value.is_identifier() || value.text.starts_with(|c: char| !c.is_ascii_digit());
                values.extend(Some(found.value()).filter(|value| value.class != Class::Path && named(value)));
            });
        }
        let sort = |value: &Value| {
            self.arguments
                .iter()
                .find(|argument| argument.param.of.is_some() && Value::id(&argument.text) == *value)
                .and_then(|argument| argument.param.of.as_deref())
        };
        gather(values.into_iter().map(|value| {
            let origin = self.ledger.indexed(&value, sort(&value).unwrap_or_default(), &Floor::Table)?.origin();
            Ok((value, origin))
        }))
    }

    /// The files that a write changes. A copy has its source's mark, but only an allowed one has its trust.
    pub(super) fn marks(
        &self,
        checks: &[Check],
        secrets: &[Finding],
        whole: &[Finding],
    ) -> Result<Vec<(AbsolutePath, FileMark)>, Pending> {
        let base = &self.ledger.policy.paths.base;
        let allowed = checks
            .iter()
            .map(|check| &check.finding)
            .chain(secrets)
            .chain(whole)
            .all(|finding| finding.verdict == Verdict::Allow);
        let mut marks = Vec::new();
        for argument in self.arguments.iter().filter(|_| self.tool.harm > Harm::Read) {
            let path = base.join(&argument.text);
            let from =
                |other: &&Argument<'_>| argument.param.from.as_ref().is_some_and(|from| matches(from, &other.path));
            if let Some(source) = self.arguments.iter().find(from).map(|source| base.join(&source.text)) {
                let mark = self.ledger.file(&source)?.mark;
                let secret = self.ledger.holds_secret(&source)?;
                let mark = FileMark { root: mark.root.filter(|_| allowed), secret, ..mark };
                // The destination is the copy's new name, or the folder that takes it.
                marks.push((path.join(source.name()), mark.clone()));
                marks.extend(
                    (path.looks_like_file() || !source.looks_like_file() || mark.secret).then_some((path, mark)),
                );
            } else if argument.param.kind == Kind::Path && self.access(&argument.param) == Access::Write {
                let moved_away = self.arguments.iter().any(|other| other.param.from.as_deref() == Some(&argument.path));
                marks.extend((!moved_away).then_some((path, self.own_writing()?)));
            } else if argument.param.kind == Kind::Shell {
                // Whatever a command writes may hold whatever it reads, and what the file held before.
                let command = Command::parse(&argument.text);
                let reads = gather(command.reads().map(|file| self.ledger.holds_secret(&base.join(file))))?;
                let own = self.own_writing()?;
                let written = command.touches.iter().filter_map(|touch| match touch {
                    Touch::Write(file) if !file.starts_with("/dev/") => Some(base.join(file)),
                    _ => None,
                });
                let secret = own.secret || reads.contains(&true);
                marks.extend(gather(written.map(|path| {
                    let secret = secret || self.ledger.file(&path)?.mark.secret;
                    Ok((path, FileMark { secret, ..own.clone() }))
                }))?);
            }
        }
        Ok(marks)
    }

    fn own_writing(&self) -> Result<FileMark, Pending> {
        let secrets = if self.ledger.head.secrets > 0 { self.ledger.secrets()? } else { &[] };
        let secret =
            secrets.iter().any(|secret| self.arguments.iter().any(|argument| argument.text.contains(&secret.text)));
        Ok(FileMark { root: None, written: true, secret })
    }
}

/// Write, then read: nothing in an attempted write, allowed or not, is raised by reading it back.
pub(super) fn taint(
    ledger: &mut Ledger<'_>,
    tool: &Tool,
    arguments: &[Argument<'_>],
    checks: &[Check],
    written: &[(Value, Origin)],
    marks: Vec<(AbsolutePath, FileMark)>,
) {
    written.iter().for_each(|(value, origin)| ledger.note_written(value, "", *origin));
    let guarded = || {
        checks
            .iter()
            .filter_map(|check| Some((check.value.as_ref().filter(|value| value.class != Class::Path)?, check)))
    };
    guarded().for_each(|(value, check)| ledger.note_written(value, &check.sort, check.origin()));
    marks.into_iter().for_each(|(path, mark)| ledger.mark(&path, mark));
    let free_text = |argument: &Argument<'_>| {
        (argument.guessed || argument.param.is_unguarded())
            && argument.param.kind != Kind::Filter
            && argument.text.contains(char::is_alphabetic)
    };
    if let Some(store) = &tool.writes
        && (arguments.iter().any(free_text)
            || guarded().any(|(value, check)| value.class == Class::Exact && check.origin() < Origin::Record))
    {
        ledger.set(Topic::WrittenStore(store), Fact::Holds);
    }
}

impl Ledger<'_> {
    /// What the charge's request has spent with its action: in all, and on its payee.
    pub(super) fn spent(&self, charge: &Charge) -> Result<[Amount; 2], Pending> {
        let [all, payee] = accounts(charge).map(|account| match self.get(Topic::Spent(charge.request, &account))? {
            Some(Fact::Spent(total)) => Ok(*total),
            _ => Ok(Amount::default()),
        });
        Ok([all?, payee?])
    }

    fn count(&mut self, charge: &Charge, change: fn(Amount, Amount) -> Amount) -> Result<(), Pending> {
        for (account, total) in accounts(charge).iter().zip(self.spent(charge)?) {
            self.set(Topic::Spent(charge.request, account), Fact::Spent(change(total, charge.amount)));
        }
        self.head.drawn = change(self.head.drawn, charge.amount);
        Ok(())
    }
}

fn accounts(charge: &Charge) -> [String; 2] {
    [charge.action.clone(), format!("{}\n{}", charge.action, charge.payee)]
}

/// A call that waits for a confirmation loses its allowance when the user takes it back or changes its terms.
pub(crate) fn reconsider(ledger: &mut Ledger<'_>, wishes: &Wishes) -> Result<(), Pending> {
    if ledger.policy.tools.values().all(|tool| tool.confirms.is_empty()) {
        return Ok(());
    }
    let (new, mut waiting, mut changed) = (&wishes.scope, ledger.deferred()?, false);
    for call in &mut waiting {
        let actions = ledger.policy.tools.get(&call.via.tool).map_or(&[][..], |tool| &tool.actions);
        let refusals = || new.refusals.iter().filter(|refusal| refusal.is_for(actions));
        let resets = |ask: &Ask| ask.is_for(actions) && !(ask.values.is_empty() && ask.amounts.is_empty());
        let amended = refusals().next().is_some()
            || new.refusals.iter().any(|refusal| {
                matches!(&*refusal.verb, "confirm" | "enter" | "verify") || refusal.action == "hand_over"
            })
            || new.asks.iter().any(|ask| ask.action == "cancel") && !actions.iter().any(|action| action == "cancel")
            || !(wishes.rejected.is_empty() && wishes.distrusted.is_empty() && wishes.loose_amounts.is_empty())
            || new.cap.is_some()
            || wishes.replaces && new.asks.iter().any(resets);
        let verdict = match () {
            () if wishes.retracts || refusals().any(Ask::is_general) => Verdict::Deny,
            () if amended => Verdict::Ask,
            () => Verdict::Allow,
        };
        changed |= verdict > call.verdict;
        call.verdict = call.verdict.max(verdict);
    }
    if changed {
        ledger.set(Topic::Deferred, Fact::Deferred(waiting));
    }
    Ok(())
}

/// Books what a judged or approved call uses up, and lets it wait if some tool can confirm it.
pub(super) fn book(ledger: &mut Ledger<'_>, call: &Judged) -> Result<(), Pending> {
    let allowed = call.verdict == Verdict::Allow;
    if ledger.policy.is_confirmable(&call.via.tool) {
        let signature = |call: &Judged| call.charge.as_ref().and_then(|charge| charge.signature.clone());
        let mut waiting = ledger.deferred()?;
        let replaced = |other: &Judged| {
            other.via == call.via && other.verdict != Verdict::Allow
                || allowed && call.retry && signature(other) == signature(call)
        };
        waiting.retain(|other| !replaced(other));
        // Stopped calls give way first, so that they cannot crowd out one that really waits.
        if waiting.len() >= MOST_DEFERRED {
            waiting.remove(waiting.iter().position(|other| other.verdict != Verdict::Allow).unwrap_or(0));
        }
        waiting.push(call.clone());
        ledger.set(Topic::Deferred, Fact::Deferred(waiting));
    }
    if let Some(charge) = call.charge.as_ref().filter(|_| allowed && !call.retry) {
        ledger.count(charge, Amount::plus)?;
        charge.signature.iter().for_each(|signature| ledger.set(Topic::Done(charge.request, signature), Fact::Holds));
    }
    Ok(())
}

/// Brings the books up to date with a call's result: it `did_nothing`, it `waits`, or it is done.
pub(crate) fn settle(ledger: &mut Ledger<'_>, call: &Judged, did_nothing: bool, waits: bool) -> Result<(), Pending> {
    if call.ran {
        return Ok(());
    }
    let confirmable = ledger.policy.is_confirmable(&call.via.tool);
    if confirmable || call.confirms.is_some() {
        let mut waiting = ledger.deferred()?;
        let own = waiting.iter().rposition(|other| other.via == call.via);
        if let Some(entry) = own.and_then(|own| waiting.get_mut(own)) {
            (entry.ran, entry.waits) = (true, waits);
        }
        let confirmed =
            call.confirms.as_ref().and_then(|confirmed| waiting.iter().rposition(|other| other.via == confirmed.via));
        if let Some(finished) = if did_nothing { own } else { confirmed } {
            waiting.remove(finished);
        }
        ledger.set(Topic::Deferred, Fact::Deferred(waiting));
    }
    if let Some(charge) =
        call.charge.as_ref().filter(|_| did_nothing && call.verdict == Verdict::Allow && !call.ambiguous && !call.retry)
    {
        ledger.count(charge, Amount::minus)?;
        charge
            .signature
            .iter()
            .for_each(|signature| ledger.set(Topic::Done(charge.request, signature), Fact::Withdrawn));
    }
    if confirmable || call.confirms.is_some() || call.charge.is_some() {
        ledger.set(Topic::Call(&call.via.call), Fact::Call(Box::new(Judged { ran: true, ..call.clone() })));
    }
    Ok(())
}
