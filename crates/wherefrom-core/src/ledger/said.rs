//! The model's own words, recognised when they come back in another role.
//!
//! A harness that compacts a history starts a new one, with the model's summary in a user's or system message, in a
//! wrapper of its own. So what the model says after reading an outsider's text is remembered for the caller, and known
//! again if it returns word for word: whole, or in a long stretch. A user who repeats the model in the same history
//! has read it, and makes it their own.

use std::{hash::Hasher, ops::Range, sync::Arc};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{Entry, Fact, Ledger, Pending, Secret, Topic, gather};
use crate::event::Context;

/// How many words make an anchor, by which a stretch is looked up.
const ANCHOR: usize = 3;
const MOST_ANCHORS: usize = 3;
/// In bytes: a user can type a shorter reply by chance, unless it holds a value, and a shorter part of one.
const SHORTEST_WHOLE: usize = 60;
const SHORTEST_PART: usize = 150;
const MOST_PARAGRAPHS: usize = 200;
const MOST_OWN: usize = 4096;

/// A stretch of what the model said. This is part of the journal's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stretch {
    /// How many of its words stand before the anchor, and how many it has.
    before: usize,
    words: usize,
    hash: u64,
}

impl Ledger<'_> {
    /// Takes in the text of the model's turn.
    pub fn take_said(&mut self, text: &str) -> Result<(), Pending> {
        if self.head.nothing_read {
            // A history that was cut short can keep the model's words and lose the result that they came from.
            self.head.nothing_read = !holds_value(text) || self.recall(&Words::new(text))?.is_empty();
            return Ok(());
        }
        let words = Words::new(text);
        let stretches = words.stretches();
        if stretches.is_empty() {
            return Ok(());
        }
        let own = gather([false, true].map(|system| self.stored(Topic::Own(system))));
        let secrets = if self.head.secrets > 0 { self.secrets()? } else { &[] };
        let secrets: Vec<Secret> = secrets.iter().filter(|secret| text.contains(&secret.text)).cloned().collect();
        let own =
            own?.into_iter().flat_map(|fact| if let Some(Fact::Anchors(own)) = fact { own.as_slice() } else { &[] });
        let (own, mut anchored): (HashSet<_>, HashMap<_, Vec<_>>) = (own.collect(), HashMap::default());
        for range in stretches {
            // The user's and the operator's words stay theirs when the model quotes them.
            let mut anchors: Vec<_> = words.anchors_in(&range).filter(|(anchor, _)| !own.contains(anchor)).collect();
            anchors.sort_unstable();
            let hash = words.hash(range.clone());
            if !anchors.is_empty() {
                self.set(Topic::SaidHere(&hash.to_string()), Fact::Holds);
            }
            for (anchor, at) in anchors.into_iter().take(MOST_ANCHORS) {
                anchored.entry(anchor).or_default().push(Stretch {
                    before: at - range.start,
                    words: range.len(),
                    hash,
                });
            }
        }
        for (anchor, stretches) in anchored {
            let keys = vec![self.keys.key(Topic::Said(&anchor.to_string()))];
            self.entries.push(Entry { keys, fact: Arc::new(Fact::Said(stretches, secrets.clone())) });
        }
        Ok(())
    }

    /// The texts of a request or a system prompt without what the model wrote, which is taken in as a harness's.
    pub fn without_said(&mut self, texts: &[impl AsRef<str>], system: bool) -> Result<Vec<String>, Pending> {
        let texts: Vec<_> = texts.iter().map(|text| Words::new(text.as_ref())).collect();
        let (found, mut rest, mut own) =
            (gather(texts.iter().map(|words| self.recall(words)))?, Vec::new(), Vec::new());
        for (words, found) in texts.iter().zip(found) {
            let (mut kept, mut done) = (String::new(), 0);
            for bytes in found.iter().map(|range| words.bytes(range.clone())) {
                kept.extend([words.text.get(done..bytes.start).unwrap_or_default(), "\n"]);
                self.take_context(Context::Harness, words.text.get(bytes.clone()).unwrap_or_default());
                done = bytes.end;
            }
            rest.push(kept + words.text.get(done..).unwrap_or_default());
            let anchors = words.anchors.iter().filter(|(_, at)| !found.iter().any(|range| range.contains(at)));
            own.extend(anchors.map(|(anchor, _)| *anchor).take(MOST_OWN));
        }
        if !own.is_empty() {
            self.set(Topic::Own(system), Fact::Anchors(own));
        }
        Ok(rest)
    }

    /// The runs of these words that the model said in another history. The secrets that it said with them count again.
    fn recall(&mut self, words: &Words<'_>) -> Result<Vec<Range<usize>>, Pending> {
        let facts = gather(words.anchors.iter().map(|(anchor, _)| self.stored(Topic::Said(&anchor.to_string()))))?;
        let mut matches = Vec::new();
        for ((_, at), fact) in words.anchors.iter().zip(facts) {
            let Some(Fact::Said(stretches, secrets)) = fact else { continue };
            for stretch in stretches {
                let range = at.checked_sub(stretch.before).map(|start| start..start + stretch.words);
                matches.extend(
                    range
                        .filter(|range| words.hash(range.clone()) == stretch.hash)
                        .map(|range| (range, stretch.hash, secrets)),
                );
            }
        }
        let here = gather(matches.iter().map(|(_, hash, _)| self.holds(Topic::SaidHere(&hash.to_string()))))?;
        let mut found = Vec::new();
        for ((range, _, secrets), _) in matches.into_iter().zip(here).filter(|(_, here)| !here) {
            self.add_secrets(secrets.iter().map(|secret| (&*secret.text, &*secret.label)).collect())?;
            found.push(range);
        }
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, run| {
            let joins = next.start <= run.end;
            run.end = if joins { run.end.max(next.end) } else { run.end };
            joins
        });
        Ok(found)
    }
}

fn holds_value(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit() || c == '@' || c == '/')
        || text
            .as_bytes()
            .array_windows()
            .any(|[a, b, c]| a.is_ascii_alphabetic() && *b == b'.' && c.is_ascii_alphabetic())
}

/// A text's words, less what a wrapper changes: signs, white space, escaped line breaks and bare tags.
struct Words<'t> {
    text: &'t str,
    /// Each word's bytes, and a running sum of the hashes so far, from which any run's hash follows at once.
    all: Vec<(Range<usize>, u64)>,
    /// Each anchor, with its first word. Whether some words are one depends on them alone: all that hold a value are,
    /// and a quarter of the others.
    anchors: Vec<(u64, usize)>,
}

/// The odd factor by which a hash moves on with each word.
const STEP: u64 = 0x9E37_79B9_7F4A_7C15;

impl<'t> Words<'t> {
    fn new(text: &'t str) -> Self {
        let (mut all, mut sum) = (Vec::new(), 0_u64);
        for word in text.split(|c: char| !c.is_alphanumeric()) {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            let (before, after) =
                (text.get(..start).unwrap_or_default(), text.get(start + word.len()..).unwrap_or_default());
            let word = word.strip_prefix(['n', 'r', 't']).filter(|_| before.ends_with('\\')).unwrap_or(word);
            let is_tag = (before.ends_with('<') || before.ends_with("</")) && after.starts_with('>');
            if !word.is_empty() && !is_tag {
                let (mut hash, end) = (siphasher::sip::SipHasher13::new(), text.len() - after.len());
                hash.write(word.as_bytes());
                sum = sum.wrapping_mul(STEP).wrapping_add(hash.finish());
                all.push((end - word.len()..end, sum));
            }
        }
        let words = Self { text, all, anchors: Vec::new() };
        let candidates = (0..words.all.len().saturating_sub(ANCHOR - 1)).map(|at| (words.hash(at..at + ANCHOR), at));
        let anchors = candidates.filter(|(hash, at)| hash >> 62 == 0 || holds_value(words.slice(*at..at + ANCHOR)));
        Self { anchors: anchors.collect(), ..words }
    }

    fn hash(&self, range: Range<usize>) -> u64 {
        let sum = |count: usize| count.checked_sub(1).and_then(|last| self.all.get(last)).map_or(0, |(_, sum)| *sum);
        sum(range.end).wrapping_sub(sum(range.start).wrapping_mul(STEP.wrapping_pow(range.len() as u32)))
    }

    fn bytes(&self, range: Range<usize>) -> Range<usize> {
        let run = self.all.get(range).unwrap_or_default();
        run.first().zip(run.last()).map_or(0..0, |((first, _), (last, _))| first.start..last.end)
    }

    fn slice(&self, range: Range<usize>) -> &'t str {
        self.text.get(self.bytes(range)).unwrap_or_default()
    }

    /// The anchors that lie wholly in a run.
    fn anchors_in(&self, range: &Range<usize>) -> impl Iterator<Item = (u64, usize)> {
        let later = self.anchors.iter().skip(self.anchors.partition_point(|(_, at)| *at < range.start));
        later.copied().take_while(|(_, at)| at + ANCHOR <= range.end)
    }

    /// The whole text, and a long stretch from each paragraph on, since a harness may keep only some.
    fn stretches(&self) -> Vec<Range<usize>> {
        let (count, mut stretches) = (self.all.len(), Vec::new());
        let is_telling = |text: &str| text.len() >= SHORTEST_WHOLE || holds_value(text);
        stretches.extend(is_telling(self.slice(0..count)).then_some(0..count));
        let opens = |at: &usize| *at == 0 || self.slice(at - 1..at + 1).matches('\n').count() > 1;
        let starts: Vec<_> = (0..count).filter(opens).take(MOST_PARAGRAPHS).chain([count]).collect();
        let is_long = |range: &Range<usize>| self.bytes(range.clone()).len() >= SHORTEST_PART;
        for (index, &start) in starts.iter().enumerate() {
            stretches.extend(starts.iter().skip(index + 1).map(|&end| start..end).find(is_long));
        }
        stretches.extend(starts.iter().rev().map(|&start| start..count).find(is_long));
        stretches.sort_by_key(|range| (range.start, range.end));
        stretches.dedup();
        stretches
    }
}
