//! The secrets that the agent has read.

use super::{Fact, Ledger, Pending, Secret, Topic};
use crate::{read::Reading, value::AbsolutePath};

/// How many secrets a conversation tracks. Past that, every outgoing call asks.
pub(crate) const MOST_SECRETS: usize = 4096;
/// Shorter text occurs in innocent messages too often to be told from a leak.
const SHORTEST: usize = 4;
const LABELS: &[&str] = &["pass", "secret", "token", "key", "credential", "pwd", "auth"];

impl Ledger<'_> {
    pub fn secrets(&self) -> Result<&[Secret], Pending> {
        Ok(if let Some(Fact::Secrets(secrets)) = self.get(Topic::Secrets)? { secrets } else { &[] })
    }

    /// Notes a result's marked fields, or the credentials in it if it is the secret `file`.
    pub(super) fn take_secrets(
        &mut self,
        reading: &Reading<'_, '_>,
        file: Option<&AbsolutePath>,
    ) -> Result<(), Pending> {
        let mut found = Vec::new();
        for unit in reading.units.iter().filter(|unit| !unit.key) {
            let text = reading.text(unit).trim();
            if let Some(path) = file {
                found.extend(credentials(text).into_iter().map(|text| (text, path.as_str())));
            } else if unit.field.secret {
                found.push((text, &unit.field.selector));
            }
        }
        self.add_secrets(found)
    }

    /// Notes secrets, each with its label.
    pub(super) fn add_secrets(&mut self, found: Vec<(&str, &str)>) -> Result<(), Pending> {
        if found.is_empty() {
            return Ok(());
        }
        let known = self.secrets()?;
        let mut seen: foldhash::HashSet<_> = known.iter().map(|secret| secret.text.as_str()).collect();
        let new = found.into_iter().filter(|(text, _)| text.len() >= SHORTEST && seen.insert(text));
        let new = new.map(|(text, label)| Secret { text: text.into(), label: label.into() });
        let secrets: Vec<_> = known.iter().cloned().chain(new).take(MOST_SECRETS).collect();
        if secrets.len() > self.head.secrets {
            self.head.secrets = secrets.len();
            self.set(Topic::Secrets, Fact::Secrets(secrets));
        }
        Ok(())
    }
}

/// The parts of a secret file that are worth guarding: labelled values, generated tokens, and lone words.
fn credentials(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for line in text.lines().map(str::trim) {
        let words =
            || line.split(|c: char| c.is_whitespace() || "\"'=:@,;".contains(c)).filter(|word| !word.is_empty());
        let (mut labelled, lone) = (false, words().nth(1).is_none());
        for word in words() {
            let mixed = word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic);
            let generated = word.len() >= 24 || (mixed && word.len() >= 10);
            if labelled || generated || (lone && word.len() >= 6 && !line.ends_with([':', '=', ']'])) {
                found.push(word);
            }
            labelled = !line.starts_with(['-', '#'])
                && LABELS.iter().any(|label| word.to_ascii_lowercase().contains(label))
                && !generated;
        }
    }
    found
}
