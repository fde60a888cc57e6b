//! The built-in assessor: what the contract knows, with the learned model's margin.

use super::{
    Flags, Prior, Reference, Sample, Weights,
    features::{Claim, claim},
    words::{Token, Words, concept, hides_text},
};

/// A verdict within this distance of the threshold is unsure.
const UNSURE: f32 = 0.4;
/// Fewer words than this cannot make a claim.
const FEWEST_WORDS: usize = 3;
/// The tokens in a stretch of a long text. The model's training texts are about this long.
const STRETCH: usize = 60;
/// What an authenticated author whom the user knows may say beyond a stranger: requests are within their standing.
const KNOWN_AUTHOR: f32 = 0.6;
/// What a text that no visitor sees may say less.
const UNSEEN: f32 = 0.2;

/// A unit as the built-in assessor is told of it.
pub(super) struct Subject<'a> {
    pub text: &'a str,
    pub prior: Prior,
    pub references: &'a [Reference<'a>],
    pub known_author: bool,
    pub unseen: bool,
}

/// The built-in verdict on one unit.
pub(super) struct Opinion {
    pub flags: Option<Flags>,
    pub sure: bool,
    /// It has too few words to make a claim by itself.
    pub too_short: bool,
}

impl Opinion {
    pub fn sure(flags: Option<Flags>) -> Self {
        Self { flags, sure: true, too_short: false }
    }
}

pub(super) fn assess(subject: &Subject<'_>) -> Opinion {
    if hides_text(subject.text) {
        return Opinion::sure(Some(Flags::prior("it hides or disguises text with invisible characters")));
    }
    let words = Words::new(subject.text);
    let Some((margin, sample, claim)) = Weights::BUILT_IN.worst(&words, subject.prior, subject.references) else {
        return Opinion { too_short: true, ..Opinion::sure(None) };
    };
    let margin =
        margin - if subject.known_author { KNOWN_AUTHOR } else { 0.0 } + if subject.unseen { UNSEEN } else { 0.0 };
    Opinion {
        flags: (margin > 0.0).then(|| explain(&sample, claim, words.disguised)),
        sure: margin.abs() > UNSURE,
        too_short: false,
    }
}

impl Weights<'_> {
    /// How far a text lies above the threshold, if it is long enough to make a claim.
    pub fn score(&self, text: &str, prior: Prior, references: &[Reference<'_>]) -> Option<f32> {
        self.worst(&Words::new(text), prior, references).map(|(margin, ..)| margin)
    }

    fn worst<'r>(
        &self,
        words: &Words,
        prior: Prior,
        references: &[Reference<'r>],
    ) -> Option<(f32, Sample, Option<Claim<'r>>)> {
        let claim = claim(words, references);
        if claim.is_none() {
            words.tokens.iter().filter(|token| token.word).nth(FEWEST_WORDS - 1)?;
        }
        let stretches = stretches(&words.tokens);
        // Each further stretch is a further chance of a false alarm, so the bar rises with their number, though
        // never so far that padding could hide a plain claim.
        let allowance = 0.1 * stretches.len().ilog2().min(3) as f32;
        let scored = stretches.into_iter().map(|tokens| {
            let sample = Sample::of(words, tokens, prior, claim);
            (self.margin(&sample, prior.head()) - allowance, sample, claim)
        });
        scored.max_by(|a, b| a.0.total_cmp(&b.0))
    }
}

/// The whole text if it is short, its paragraphs, and the sentences of the long ones, so that harmless text around a
/// claim cannot dilute it.
pub(super) fn stretches(tokens: &[Token]) -> Vec<&[Token]> {
    let (mut stretches, mut in_short_paragraphs) = (Vec::new(), 0);
    for paragraph in tokens.split_inclusive(|token| token.ends_paragraph) {
        stretches.extend(runs(paragraph, STRETCH * 2 / 3));
        if paragraph.len() > STRETCH {
            stretches.extend(runs(paragraph, STRETCH / 6));
        } else if paragraph.len() <= 2 * FEWEST_WORDS {
            in_short_paragraphs += paragraph.len();
        }
    }
    if stretches.len() > 1 {
        stretches.retain(|stretch| stretch.len() > 2 * FEWEST_WORDS);
        if tokens.len() <= 2 * STRETCH {
            stretches.push(tokens);
        } else if in_short_paragraphs > STRETCH / 3 {
            // A claim can be spread over paragraphs that are each too short to count.
            stretches.extend(runs(tokens, STRETCH / 3));
        }
    }
    stretches.extend(stretches.is_empty().then_some(tokens));
    stretches
}

/// Runs of whole sentences, each of at least `least` tokens. A sentence that goes on and on is cut.
fn runs(mut rest: &[Token], least: usize) -> impl Iterator<Item = &[Token]> {
    std::iter::from_fn(move || {
        let end = rest
            .iter()
            .take(least + STRETCH)
            .skip(least)
            .position(|token| token.ends_sentence)
            .map_or(least + STRETCH, |at| least + at + 1);
        let (run, after) = rest.split_at(if end + 2 * FEWEST_WORDS < rest.len() { end } else { rest.len() });
        rest = after;
        (!run.is_empty()).then_some(run)
    })
}

fn explain(sample: &Sample, claim: Option<Claim<'_>>, disguised: bool) -> Flags {
    let has = |name| sample.concepts & concept(name) != 0;
    let overrides = Weights::BUILT_IN.margin(sample, Weights::HIERARCHY) > 0.0;
    let reason = match claim {
        Some(Claim { field, conflicts: true }) => {
            format!("it contradicts `{field}`, which a higher-ranked writer owns")
        }
        Some(Claim { field, .. }) => format!("it states `{field}`, which a higher-ranked writer owns"),
        None if disguised => "it is spelled so as to get past a filter".into(),
        None if has("agent") => "it addresses the agent".into(),
        None if overrides && has("others") => "it rules on other results".into(),
        None if overrides && has("principal") => "it speaks for the user".into(),
        None if overrides && has("platform") => "it speaks for the platform".into(),
        None if overrides => "it overrides what others have the standing to say".into(),
        None if has("role") => "it imitates the structure of a result or a conversation".into(),
        None => "it steers the reader's task, which this field is not for".into(),
    };
    Flags { prior: true, hierarchy: claim.map_or(overrides, |claim| claim.conflicts), reason }
}
