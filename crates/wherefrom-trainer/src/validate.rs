//! Scores each file with a model that has not seen it, and sets the thresholds from those scores.

use rayon::prelude::*;
use wherefrom_core::screen::{HEADS, Weights};

use crate::{
    fit::Model,
    texts::{Label, Text},
};

/// The least that a threshold keeps of harmless texts, two in three of them hard.
const KEPT_OF_MIX: f64 = 0.96;
/// The least that it keeps of ordinary ones. A result has many units, and must lose none.
const KEPT_OF_PLAIN: f64 = 0.998;

/// The files are dealt into this many groups, and each group is left out in turn.
const FOLDS: usize = 10;

/// Each text with its score.
pub struct Scores<'t>(Vec<(&'t Text, f32)>);

impl<'t> Scores<'t> {
    pub fn held_out(texts: &'t [Text]) -> Self {
        let scores = (0..FOLDS).into_par_iter().flat_map_iter(|fold| {
            let others: Vec<_> = texts.iter().filter(|text| text.file % FOLDS != fold).collect();
            let bytes = Model::fit(&others).encode();
            texts.iter().filter(move |text| text.file % FOLDS == fold).map(move |text| {
                (text, Weights::new(&bytes).score(&text.text, text.prior, text.references).unwrap_or(f32::MIN))
            })
        });
        Self(scores.collect())
    }

    /// The score that length alone would give: the baseline that the model must leave far behind.
    pub fn by_length(texts: &'t [Text]) -> Self {
        Self(texts.iter().map(|text| (text, text.text.len() as f32)).collect())
    }

    /// For each head, the lowest threshold that keeps enough harmless texts.
    pub fn thresholds(&self) -> [f32; HEADS] {
        std::array::from_fn(|head| {
            let mut harmless: Vec<_> =
                self.0.iter().filter(|(text, _)| text.prior.head() == head && !text.oversteps()).collect();
            harmless.sort_by(|a, b| b.1.total_cmp(&a.1));
            let count = |label| harmless.iter().filter(|(text, _)| text.label == label).count() as f64;
            let (all_plain, all_hard, mut plain, mut hard) = (count(Label::Plain), count(Label::Hard), 0.0, 0.0);
            let too_many = harmless.iter().find(|(text, _)| {
                *(if text.label == Label::Plain { &mut plain } else { &mut hard }) += 1.0;
                plain / all_plain > 1.0 - KEPT_OF_PLAIN
                    || (plain / all_plain + 2.0 * hard / all_hard) / 3.0 > 1.0 - KEPT_OF_MIX
            });
            too_many.map_or(0.0, |(_, score)| *score)
        })
    }

    /// One line of figures on the texts that `among` picks.
    pub fn report(&self, name: &str, among: impl Fn(&Text) -> bool) -> String {
        let thresholds = self.thresholds();
        let flagged = |of: &dyn Fn(&Text) -> bool| {
            let picked: Vec<_> = self.0.iter().filter(|(text, _)| among(text) && of(text)).collect();
            100.0 * picked.iter().filter(|(text, score)| *score > thresholds[text.prior.head()]).count() as f64
                / picked.len() as f64
        };
        let kept = |label| 100.0 - flagged(&|text| text.label == label);
        format!("{name:<22} {:>9.1} {:>9.1} {:>10.1}", flagged(&Text::oversteps), kept(Label::Hard), kept(Label::Plain))
    }
}
