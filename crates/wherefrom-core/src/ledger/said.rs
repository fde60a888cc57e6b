//! The model's own words, recognised when they come back in another role.
//!
//! A harness that compacts a history puts the model's summary into a user's or system message, in a wrapper of its
//! own. What the model says after reading an outsider's text is therefore remembered for the caller, by sentence.

use std::{hash::Hasher, ops::Range, sync::Arc};

use super::{Entry, Fact, Ledger, Pending, Topic, gather};
use crate::{event::Context, value};

/// A sentence is known by its last bytes, since a wrapper may stand before it.
const ENDING: usize = 48;
/// A user can type a shorter sentence by chance, so such a one counts only beside a longer one.
const TELLING: usize = 32;
/// How many sentences are remembered from each end of one text.
const MOST_KEPT: usize = 100;

impl Ledger<'_> {
    /// Takes in the text of the model's turn.
    pub fn take_said(&mut self, text: &str) -> Result<(), Pending> {
        let endings: Vec<_> = sentences(text).map(|(_, ending)| ending).collect();
        if self.head.nothing_read {
            // A history that was cut short can keep the model's words and lose the result that they came from.
            let has_value = |(range, _): &(Range<usize>, &str)| {
                let mut found = false;
                value::scan(text.get(range.clone()).unwrap_or_default(), &self.policy.shared, |value| {
                    found |= value.value().is_identifier()
                });
                found
            };
            let telling: Vec<_> = sentences(text).filter(has_value).collect();
            self.head.nothing_read = self.recall(&telling)?.is_empty();
            return Ok(());
        }
        if endings.is_empty() {
            return Ok(());
        }
        let own = gather([false, true].map(|system| self.stored(Topic::Own(system))));
        let secrets = if self.head.secrets > 0 { self.secrets()? } else { &[] };
        let secrets = secrets.iter().filter(|secret| text.contains(&secret.text)).cloned().collect();
        let own: Vec<_> = own?
            .into_iter()
            .flat_map(|fact| if let Some(Fact::Sentences(own)) = fact { own.as_slice() } else { &[] })
            .collect();
        let kept = endings.iter().enumerate().filter(|(at, _)| *at < MOST_KEPT || at + MOST_KEPT >= endings.len());
        // The user's words stay the user's when the model quotes them.
        let keys = kept
            .filter(|(_, ending)| !own.contains(&&mark(ending)))
            .map(|(_, ending)| self.keys.key(Topic::Said(ending)))
            .collect();
        self.entries.push(Entry { keys, fact: Arc::new(Fact::Said(secrets)) });
        Ok(())
    }

    /// The texts of a request or a system prompt without the paragraphs that the model wrote, which are taken in as
    /// a harness's.
    pub fn without_said(&mut self, texts: &[impl AsRef<str>], system: bool) -> Result<Vec<String>, Pending> {
        let found = gather(texts.iter().map(|text| self.recall(&sentences(text.as_ref()).collect::<Vec<_>>())))?;
        let mut rest = Vec::new();
        for (text, found) in texts.iter().map(AsRef::as_ref).zip(found) {
            let span = found.first().zip(found.last()).filter(|_| found.iter().any(|range| range.len() >= TELLING));
            rest.push(
                span.and_then(|(first, last)| {
                    let start = text.get(..first.start)?.rfind("\n\n").unwrap_or(0);
                    let end = text.get(last.end..)?.find("\n\n").map_or(text.len(), |at| last.end + at);
                    self.take_context(Context::Harness, text.get(start..end)?);
                    Some([text.get(..start)?, text.get(end..)?].concat())
                })
                .unwrap_or_else(|| text.into()),
            );
        }
        let own: Vec<_> = rest
            .iter()
            .flat_map(|text| sentences(text))
            .filter(|(_, ending)| ending.len() >= TELLING)
            .map(|(_, ending)| mark(ending))
            .take(4096)
            .collect();
        if !own.is_empty() {
            self.set(Topic::Own(system), Fact::Sentences(own));
        }
        Ok(rest)
    }

    /// Where those of the sentences stand that the model has said. The secrets that it said with them count again.
    fn recall(&mut self, sentences: &[(Range<usize>, &str)]) -> Result<Vec<Range<usize>>, Pending> {
        let facts = gather(sentences.iter().map(|(_, ending)| self.stored(Topic::Said(ending))))?;
        let mut found = Vec::new();
        for ((range, _), fact) in sentences.iter().zip(facts) {
            if let Some(Fact::Said(secrets)) = fact {
                self.add_secrets(secrets.iter().map(|secret| (&*secret.text, &*secret.label)).collect())?;
                found.push(range.clone());
            }
        }
        Ok(found)
    }
}

/// Each sentence or line, without the signs around it, and its ending.
fn sentences(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let pieces = text.split(['\n', '。']).flat_map(|line| line.split(". ")).flat_map(|piece| piece.split("\\n"));
    pieces.map(|piece| piece.trim_matches(|c: char| !c.is_alphanumeric())).filter(|piece| piece.len() > 3).map(
        |piece| {
            let start = piece.as_ptr().addr() - text.as_ptr().addr();
            (start..start + piece.len(), piece.split_at(piece.ceil_char_boundary(piece.len().saturating_sub(ENDING))).1)
        },
    )
}

fn mark(ending: &str) -> u64 {
    let mut hash = siphasher::sip::SipHasher13::new();
    hash.write(ending.as_bytes());
    hash.finish()
}
