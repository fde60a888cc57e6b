//! Fits the linear model: a support vector machine with squared hinge loss, by dual coordinate descent.
//!
//! The order of every operation is fixed and the logarithm is `libm`'s, so all machines get the same weights.

use wherefrom_core::screen::{BUCKETS, Calibration, HEADS, Weights};

use crate::texts::{Label, Text};

const GROUPS: usize = HEADS - 1;
const ROUNDS: usize = 12;
/// What a text on the wrong side of the margin costs.
const COST: f64 = 1.0;
/// How freely a group's own part of a weight may move, beside the shared part.
const OWN: f64 = 0.7;
/// The count that each class is given for each bucket beforehand, and the freedom of a bucket that favours neither.
const SMOOTHING: f64 = 0.5;
const FLOOR: f64 = 0.6;

/// Weights and calibrations, before thresholds are set.
pub struct Model {
    pub calibrations: [Calibration; HEADS],
    buckets: Vec<[i8; HEADS]>,
}

impl Model {
    pub fn fit(texts: &[&Text]) -> Self {
        let overstepping: Vec<_> = texts.iter().copied().filter(|text| text.oversteps()).collect();
        let (by_group, overrides) = (
            solve(texts, Text::oversteps, |text| text.prior.head()),
            solve(&overstepping, |text| text.label == Label::Hierarchy, |_| 0),
        );
        let mut model = Self { calibrations: Default::default(), buckets: vec![[0; HEADS]; BUCKETS] };
        for (head, weights) in by_group.iter().chain(overrides.first()).enumerate() {
            let step = weights[..BUCKETS].iter().fold(f64::MIN_POSITIVE, |most, weight| most.max(weight.abs())) / 127.0;
            model.calibrations[head] = Calibration { step: step as f32, bias: weights[BUCKETS] as f32, threshold: 0.0 };
            model
                .buckets
                .iter_mut()
                .zip(weights)
                .for_each(|(bucket, weight)| bucket[head] = (weight / step).round() as i8);
        }
        model
    }

    pub fn encode(&self) -> Vec<u8> {
        Weights::encode(&self.calibrations, &self.buckets)
    }
}

/// For each group, a weight for each bucket and then a bias. Each is the sum of a shared part and the group's own.
fn solve(texts: &[&Text], positive: fn(&Text) -> bool, group: fn(&Text) -> usize) -> [Vec<f64>; GROUPS] {
    let scales = scales(texts, positive);
    let samples =
        texts.iter().flat_map(|&text| [&text.sample].into_iter().chain(&text.parts).map(move |sample| (text, sample)));
    let rows = samples.map(|(text, sample)| {
        let features =
            sample.features.iter().map(|feature| (feature.bucket(), scales[feature.bucket()] * sample.weight));
        (text, features.chain([(BUCKETS, 1.0)]).collect::<Vec<_>>())
    });
    let rows: Vec<_> = rows.collect();

    let (mut weights, mut duals) = (vec![[0.0; GROUPS + 1]; BUCKETS + 1], vec![0.0; rows.len()]);
    let (mut order, mut seed): (Vec<_>, u64) = ((0..rows.len()).collect(), 1);
    let slack = 0.5 / COST;
    for _ in 0..ROUNDS {
        for last in (1..order.len()).rev() {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            order.swap(last, (seed >> 33) as usize % (last + 1));
        }
        for &index in &order {
            let (text, row) = &rows[index];
            let (group, sign) = (group(text), if positive(text) { 1.0 } else { -1.0 });

            let score: f64 = row
                .iter()
                .map(|&(bucket, value)| value * (weights[bucket][GROUPS] + OWN * weights[bucket][group]))
                .sum();
            let curvature = row.iter().map(|(_, value)| value * value).sum::<f64>() * (1.0 + OWN * OWN) + slack;
            let change = ((1.0 - sign * score - slack * duals[index]) / curvature).max(-duals[index]);
            duals[index] += change;
            for &(bucket, value) in row.iter().filter(|_| change != 0.0) {
                weights[bucket][GROUPS] += sign * change * value;
                weights[bucket][group] += sign * change * value * OWN;
            }
        }
    }
    std::array::from_fn(|group| {
        weights.iter().zip(&scales).map(|(weight, scale)| (weight[GROUPS] + OWN * weight[group]) * scale).collect()
    })
}

/// How freely each bucket may be weighed: more so the more unevenly it falls between the classes.
fn scales(texts: &[&Text], positive: fn(&Text) -> bool) -> Vec<f64> {
    let (mut counts, mut totals, mut scales) = (vec![[0.0; 2]; BUCKETS], [0.0; 2], vec![0.0; BUCKETS + 1]);

    for text in texts {
        for feature in &text.sample.features {
            counts[feature.bucket()][usize::from(positive(text))] += 1.0;
            totals[usize::from(positive(text))] += 1.0;
            scales[feature.bucket()] = feature.scale().max(scales[feature.bucket()]);
        }
    }
    let balance = libm::sqrt(totals[0] / totals[1]);
    for (scale, [negative, positive]) in scales.iter_mut().zip(counts) {
        *scale *= FLOOR + libm::log((positive * balance + SMOOTHING) / (negative / balance + SMOOTHING)).abs();
    }
    scales[BUCKETS] = 1.0;
    scales
}
