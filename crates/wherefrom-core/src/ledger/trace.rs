//! Looks up where a value came from.

use std::borrow::Cow;

use foldhash::HashSet;

use super::{Fact, Ledger, Origin, Passage, Pending, Source, Topic, gather, intake::MOST_CANDIDATES};
use crate::{
    policy::Floor,
    value::{Class, Value},
};

const GRANTING: [Origin; 4] = [Origin::Request, Origin::Named, Origin::Record, Origin::Delegated];

/// The best that can be said of a value.
#[derive(Clone, Debug)]
pub(crate) enum Trace<'a> {
    /// It stands in this source.
    From(Cow<'a, Source>),
    /// The user said not to use it.
    Rejected,
    /// It was seen nowhere.
    Unseen,
}

impl Trace<'_> {
    pub fn origin(&self) -> Origin {
        self.source().map_or(Origin::Untrusted, |source| source.origin)
    }

    pub fn source(&self) -> Option<&Source> {
        if let Self::From(source) = self { Some(source) } else { None }
    }
}

impl<'a> Ledger<'a> {
    /// The best indexed origin of a value that the floor accepts, or else its best of all.
    /// `sort` is the sort of thing that it should name.
    pub fn indexed(&self, value: &Value, sort: &str, floor: &Floor) -> Result<Trace<'a>, Pending> {
        let sorts = [sort, ""].into_iter().take(if sort.is_empty() { 1 } else { 2 });
        // In prose a short number is far more often a quantity than an id, so only the user's own counts as one.
        let plausible = |(origin, found_as): &(Origin, &str)| {
            *found_as == sort || *origin == Origin::Request || value.is_identifier()
        };
        let places =
            GRANTING.into_iter().flat_map(|origin| sorts.clone().map(move |sort| (origin, sort))).filter(plausible);
        let written = self.written(value, sort);
        let mut sources = Vec::new();
        for fact in
            gather(places.map(|(origin, sort)| self.stored(Topic::Seen(origin, value.class, &value.text, sort))))?
        {
            match fact {
                Some(Fact::Withdrawn) => return Ok(Trace::Rejected),
                Some(Fact::Seen(source)) => sources.push(Cow::Borrowed(source)),
                _ => {}
            }
        }
        let written = written?;
        sources.iter_mut().for_each(|source| cap(source, written));
        sources.extend(self.profile.is_mine(value).then(|| Cow::Owned(Source::new(Origin::Record, "the profile"))));
        Ok(best(sources, floor))
    }

    /// As [`Self::indexed`], but also searching recent text, for plain words and for what an outsider wrote.
    pub fn trace(&self, value: &Value, sort: &str, floor: &Floor) -> Result<Trace<'a>, Pending> {
        let indexed = self.indexed(value, sort, floor)?;
        if indexed.origin() >= Origin::Record && floor.accepts(indexed.origin()) || matches!(indexed, Trace::Rejected) {
            return Ok(indexed);
        }
        let mut sources: Vec<_> = if let Trace::From(source) = indexed { vec![source] } else { Vec::new() };
        let word = value.class == Class::Id && !value.text.contains(|c: char| c.is_ascii_digit() || "/._".contains(c));
        let spaced = value.class == Class::Exact || value.class == Class::Id && value.text.contains(' ');
        if spaced || word && !self.policy.lexicon.knows(&value.text) {
            let written = self.written(value, sort)?;
            for passages in gather(GRANTING.map(|origin| self.recent(origin)))? {
                let mut found = passages
                    .into_iter()
                    .find(|passage| self.search.stands_in(passage, value))
                    .map(|passage| Cow::Borrowed(&passage.source));
                found.iter_mut().for_each(|source| cap(source, written));
                sources.extend(found);
            }
        }
        if sources.iter().all(|source| source.origin == Origin::Untrusted) {
            let mentions = |passage: &&'a Passage| {
                (word || spaced) && self.search.stands_in(passage, value)
                    || self.search.holds(self.policy, passage, value)
            };
            sources.extend(
                self.recent(Origin::Untrusted)?
                    .into_iter()
                    .find(mentions)
                    .map(|passage| Cow::Borrowed(&passage.source)),
            );
        }
        Ok(best(sources, floor))
    }

    /// The origin of the worst word of a phrase.
    pub fn trace_phrase(&self, phrase: &str, floor: &Floor) -> Result<Trace<'a>, Pending> {
        let lexicon = &self.policy.lexicon;
        let mut open: HashSet<_> = lexicon.stems(phrase).collect();
        open.retain(|word| !self.profile.me.words.iter().any(|own| lexicon.stems(own).any(|own| own == *word)));
        let mut worst = Cow::Owned(Source::new(Origin::Request, "the user"));
        let accepted = GRANTING.into_iter().filter(|origin| floor.accepts(*origin));
        let origins =
            accepted.chain(GRANTING.into_iter().filter(|origin| !floor.accepts(*origin))).chain([Origin::Untrusted]);
        for origin in origins {
            if open.is_empty() {
                return Ok(Trace::From(worst));
            }
            for passage in self.recent(origin)? {
                let before = open.len();
                self.search.strike(self.policy, passage, &mut open);
                if open.len() < before {
                    worst = Cow::Borrowed(&passage.source);
                }
            }
        }
        Ok(if open.is_empty() { Trace::From(worst) } else { Trace::Unseen })
    }

    /// The stems of the recent text whose origin is at least `least`.
    pub fn vocabulary(&self, least: Origin) -> Result<HashSet<Cow<'a, str>>, Pending> {
        let windows = gather(GRANTING.into_iter().filter(|origin| *origin >= least).map(|origin| self.recent(origin)))?;
        Ok(windows.into_iter().flatten().flat_map(|passage| self.policy.lexicon.stems(&passage.text)).collect())
    }

    pub fn candidates(&self, root: &str) -> Result<&[(Value, u32)], Pending> {
        Ok(if let Some(Fact::Candidates(values)) = self.get(Topic::Candidates(root))? { values } else { &[] })
    }

    /// Whether a delegated place had shown no other new value of this class by the time it showed this one.
    /// A rival that turns up in a later page or file is doubted itself, and takes nothing from the first.
    pub fn is_only_candidate(&self, value: &Value, root: &str) -> Result<bool, Pending> {
        let candidates = self.candidates(root)?;
        let Some((_, shown)) = candidates.iter().find(|(other, _)| other == value) else { return Ok(false) };
        let rivals =
            candidates.iter().filter(|(other, event)| other.class == value.class && other != value && event <= shown);
        let traces = gather(rivals.map(|(other, _)| self.indexed(other, "", &Floor::Table)))?;
        Ok(traces.len() + 1 < MOST_CANDIDATES && traces.iter().all(|trace| trace.origin() >= Origin::Record))
    }

    /// The origin that a value had when the agent tried to write it, if that was below a record's.
    fn written(&self, value: &Value, sort: &str) -> Result<Option<Origin>, Pending> {
        Ok(if let Some(Fact::Written(origin)) = self.stored(written_topic(value, sort))? {
            Some(*origin)
        } else {
            None
        })
    }

    /// Notes a value in an attempted write, so that reading it back cannot raise it.
    pub fn note_written(&mut self, value: &Value, sort: &str, origin: Origin) {
        if origin < Origin::Record {
            self.set(written_topic(value, sort), Fact::Written(origin));
        }
    }
}

/// A short id is a different value in each sort; a real identifier is the same everywhere.
fn written_topic<'v>(value: &'v Value, sort: &'v str) -> Topic<'v> {
    let short = !value.is_identifier() && value.text.starts_with(|c: char| c.is_ascii_digit());
    Topic::Written(value.class, &value.text, if short { sort } else { "" })
}

/// What the agent wrote can come back as a record or in a delegated place, but not as a person's own words.
fn cap(source: &mut Cow<'_, Source>, written: Option<Origin>) {
    if let Some(origin) = written.filter(|origin| *origin < source.origin && source.origin <= Origin::Record) {
        let source = source.to_mut();
        (source.origin, source.writer) = (origin, "the agent, in an earlier write".into());
    }
}

fn best<'a>(sources: Vec<Cow<'a, Source>>, floor: &Floor) -> Trace<'a> {
    // Of equals, the last is kept: for an untrusted value that is its author, not the agent that copied it.
    let best = sources
        .into_iter()
        .max_by_key(|source| (source.origin > Origin::Untrusted && floor.accepts(source.origin), source.origin));
    best.map_or(Trace::Unseen, Trace::From)
}
