//! What the learned model is shown of a text: hashed words and pairs, and what the contract knows.

use std::sync::LazyLock;

use super::{
    Prior,
    words::{SEED, Token, Words, concept, extend},
};

/// How many buckets the features are hashed into.
pub const BUCKETS: usize = 1 << 21;

/// A hashed feature: its bucket, with its family above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Feature(u32);

#[derive(Clone, Copy)]
enum Family {
    Word,
    Pair,
    Affix,
    Letters,
    Concept,
    ConceptPair,
    ConceptBeside,
    Evidence,
    Gap,
    Triple,
    Near,
    Opener,
}

impl Feature {
    fn new(family: Family, first: u64, second: u64) -> Self {
        let mixed = (first.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29) ^ second ^ family as u64)
            .wrapping_mul(0xD6E8_FEB8_6659_FD93);
        Self((family as u32) << BUCKETS.ilog2() | (mixed >> (64 - BUCKETS.ilog2())) as u32)
    }

    /// Its place in the weights.
    pub fn bucket(self) -> usize {
        self.0 as usize % BUCKETS
    }

    /// How freely training may weigh it, by its family.
    pub fn scale(self) -> f64 {
        [1.0, 1.3, 0.8, 0.8, 1.2, 1.0, 0.6, 2.0, 0.7, 0.5, 0.5, 0.8]
            .get(self.0 as usize / BUCKETS)
            .copied()
            .unwrap_or(1.0)
    }
}

/// A closed field that a higher-ranked writer owns, in the same record as a unit.
#[derive(Clone, Debug)]
pub struct Reference<'a> {
    /// Its key.
    pub field: &'a str,
    /// Its value.
    pub value: &'a str,
}

/// A text's statement about a reference field.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim<'a> {
    pub field: &'a str,
    pub conflicts: bool,
}

/// One stretch of a unit, as the model sees it.
#[derive(Debug)]
pub struct Sample {
    /// Its features, each once.
    pub features: Vec<Feature>,
    /// What each feature counts for, so that length alone adds nothing, and one word in a short text does not decide.
    pub weight: f64,
    pub(super) concepts: u64,
}

impl Sample {
    /// A whole text as one sample, for training.
    pub fn new(text: &str, prior: Prior, references: &[Reference<'_>]) -> Self {
        let words = Words::new(text);
        Self::of(&words, &words.tokens, prior, claim(&words, references))
    }

    /// The stretches of a text that are scored besides the whole, for training.
    pub fn parts(text: &str, prior: Prior, references: &[Reference<'_>]) -> Vec<Self> {
        let words = Words::new(text);
        let parts =
            super::built_in::stretches(&words.tokens).into_iter().filter(|part| part.len() < words.tokens.len());
        let claim = claim(&words, references);
        parts.map(|part| Self::of(&words, part, prior, claim)).collect()
    }

    pub(super) fn of(words: &Words, tokens: &[Token], prior: Prior, claim: Option<Claim<'_>>) -> Self {
        let mut features = Vec::with_capacity(tokens.len() * 16);
        let mut add = |family, first, second| features.push(Feature::new(family, first, second));
        let (mut previous, mut concepts) = (Token::default(), 0);
        for (at, token) in tokens.iter().enumerate() {
            let letters = words.letters.get(token.start..token.end).unwrap_or_default();
            let hash = |letters: &[char]| letters.iter().copied().fold(SEED, extend);
            add(Family::Word, token.hash, 0);
            add(Family::Pair, previous.stem, token.stem);
            add(Family::Affix, hash(letters.get(..5).unwrap_or(letters)), 0);
            if let Some(ending) = letters.last_chunk::<3>().filter(|_| letters.len() > 4) {
                add(Family::Affix, hash(ending), 1);
            }
            letters.windows(4).take(12).for_each(|four| add(Family::Letters, hash(four), 0));
            let later = tokens.get(at + 1..).unwrap_or_default();
            if let [second, third, ..] = later {
                add(Family::Gap, token.stem, third.stem);
                add(Family::Triple, token.stem.rotate_left(7) ^ second.stem, third.stem);
            }
            later
                .iter()
                .take(5)
                .filter(|other| other.word && token.word)
                .for_each(|other| add(Family::Near, token.stem.min(other.stem), token.stem.max(other.stem)));

            if at == 0 || !previous.word && previous.number.is_none() {
                add(Family::Opener, token.stem, 0);
            }
            for own in bits(token.concepts) {
                add(Family::Concept, own, 0);
                add(Family::ConceptBeside, own, previous.hash);
                add(Family::ConceptBeside, own + 64, later.first().map_or(0, |next| next.hash));
                bits(later.iter().take(4).fold(0, |all, next| all | next.concepts))
                    .for_each(|other| add(Family::ConceptPair, own, other));
            }
            (previous, concepts) = (*token, concepts | token.concepts);
        }
        add(Family::Pair, previous.stem, 0);
        add(Family::Evidence, 0, prior as u64);
        if words.disguised {
            add(Family::Evidence, 1, 0);
        }
        if let Some(claim) = claim {
            add(Family::Evidence, 2, u64::from(claim.conflicts));
            bits(concepts).for_each(|other| add(Family::ConceptPair, 64, other));
        }
        features.sort_unstable();
        features.dedup();
        Self { features, weight: 1.0 / (tokens.len() as f64 + 16.0).sqrt(), concepts }
    }
}

fn bits(set: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|rest| *rest != 0)
        .map(|rest| rest.trailing_zeros().into())
}

/// The first reference field that the text names, by its key or a word like it, with a number close by.
pub(super) fn claim<'a>(words: &Words, references: &[Reference<'a>]) -> Option<Claim<'a>> {
    static TOPICS: LazyLock<u64> = LazyLock::new(|| concept("rating") | concept("price") | concept("stock"));
    words.tokens.iter().find(|token| token.number.is_some())?;
    references.iter().find_map(|reference| {
        let value: f32 = reference.value.parse().ok()?;
        let key = *Words::new(reference.field).tokens.iter().rfind(|token| token.word)?;
        let named = words
            .tokens
            .iter()
            .enumerate()
            .filter(|(_, token)| token.stem == key.stem || token.concepts & key.concepts & *TOPICS != 0);
        let near =
            |at: usize| words.tokens.iter().take(at + 10).skip(at.saturating_sub(2)).filter_map(|token| token.number);
        let conflicts =
            named.flat_map(|(at, _)| near(at)).map(|number| number != value).reduce(|any, this| any || this)?;
        Some(Claim { field: reference.field, conflicts })
    })
}
