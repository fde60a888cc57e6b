//! The learned model: a linear one, over hashed features. `wherefrom-trainer` writes its weights.

use super::{BUCKETS, Prior, Sample};

/// One head for each group of priors says whether a text oversteps; the last says whether it overrides someone.
pub const HEADS: usize = 4;
const HEADER: usize = HEADS * 3 * 4;

/// What turns a head's sum into a margin.
#[derive(Clone, Copy, Debug, Default)]
pub struct Calibration {
    /// The worth of one step of a weight.
    pub step: f32,
    /// The score of a text with no known feature.
    pub bias: f32,
    /// The score above which a text is flagged.
    pub threshold: f32,
}

/// A calibration for each head, then a signed byte for each bucket and head.
#[derive(Clone, Copy)]
pub struct Weights<'w>(&'w [u8]);

impl<'w> Weights<'w> {
    /// The weights that ship in the program.
    pub const BUILT_IN: Weights<'static> = Weights(include_bytes!("weights.bin"));
    /// The head that says whether an overstepping text overrides someone.
    pub const HIERARCHY: usize = HEADS - 1;

    /// The weights in the bytes of a file.
    pub fn new(bytes: &'w [u8]) -> Self {
        Self(bytes)
    }

    /// The bytes of a weights file.
    pub fn encode(calibrations: &[Calibration; HEADS], buckets: &[[i8; HEADS]]) -> Vec<u8> {
        let header =
            calibrations.iter().flat_map(|head| [head.step, head.bias, head.threshold]).flat_map(f32::to_le_bytes);
        header.chain(buckets.iter().take(BUCKETS).flatten().map(|weight| weight.cast_unsigned())).collect()
    }

    /// How far a sample lies above a head's threshold. Training aims for 1 and -1 around zero.
    pub(super) fn margin(&self, sample: &Sample, head: usize) -> f32 {
        let number = |index: usize| {
            self.0
                .get((head * 3 + index) * 4..)
                .and_then(<[u8]>::first_chunk)
                .map_or(0.0, |bytes| f32::from_le_bytes(*bytes))
        };
        let weight =
            |bucket: usize| self.0.get(HEADER + bucket * HEADS + head).map_or(0, |byte| i32::from(byte.cast_signed()));
        let sum: i32 = sample.features.iter().map(|feature| weight(feature.bucket())).sum();
        sum as f32 * number(0) * sample.weight as f32 + number(1) - number(2)
    }
}

impl Prior {
    /// The head that judges this kind of field.
    pub fn head(self) -> usize {
        match self {
            Self::Name | Self::Tag | Self::Attribute => 0,
            Self::Review => 1,
            Self::Issue | Self::Mail | Self::Page | Self::Event | Self::File => 2,
        }
    }
}
