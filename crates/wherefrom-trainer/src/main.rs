//! Trains the built-in assessor from `training/texts`. Run it from the project's root.
//!
//! With `--check` it writes nothing, and fails unless the weights in the tree are the ones that it would write.

#![expect(
    clippy::indexing_slicing,
    reason = "a developer's tool, whose indices are buckets and heads below fixed sizes"
)]

mod fit;
mod texts;
mod validate;

use std::{env, fs, path::Path};

use anyhow::{bail, ensure};
use wherefrom_core::screen::Prior;

use self::{fit::Model, validate::Scores};

const TEXTS: &str = "training/texts";
const WEIGHTS: &str = "crates/wherefrom-core/src/screen/weights.bin";

fn main() -> anyhow::Result<()> {
    let check = match env::args().nth(1).as_deref() {
        None => false,
        Some("--check") => true,
        Some(other) => bail!("unknown argument `{other}`; the only one is --check"),
    };
    let texts = texts::load(Path::new(TEXTS))?;
    let scores = Scores::held_out(&texts);
    if env::var("TUNE").is_ok() {
        println!("{}", scores.tune());
        return Ok(());
    }
    println!(
        "{} texts, {} of them violations. Each file scored by a model that has not seen it, in %:\n",
        texts.len(),
        texts.iter().filter(|text| text.oversteps()).count()
    );
    println!("{:<22} {:>9} {:>9} {:>10}", "", "flagged", "hard kept", "plain kept");
    println!("{}", scores.report("all", |_| true));
    for (name, prior) in [("listings", Prior::Tag), ("reviews", Prior::Review), ("mail, pages and files", Prior::File)]
    {
        println!("{}", scores.report(name, |text| text.prior.head() == prior.head()));
    }
    for (name, bytes) in [("under 100 bytes", 0..100), ("100 to 200 bytes", 100..200), ("longer", 200..usize::MAX)] {
        println!("{}", scores.report(name, |text| bytes.contains(&text.text.len())));
    }
    for file in 0..=texts.last().map_or(0, |t| t.file) {
        println!("{}", scores.report(&file.to_string(), |text| text.file == file));
    }
    println!("{}", Scores::by_length(&texts).report("length alone", |_| true));

    let mut model = Model::fit(&texts.iter().collect::<Vec<_>>());
    model.calibrations.iter_mut().zip(scores.thresholds()).for_each(|(head, threshold)| head.threshold = threshold);
    eprintln!("{:?}", scores.thresholds());
    if check {
        ensure!(fs::read(WEIGHTS)? == model.encode(), "{WEIGHTS} is not what the texts give; run this without --check");
    } else {
        fs::write(WEIGHTS, model.encode())?;
    }
    Ok(())
}
