//! `wherefrom replay`: judges recorded conversations, in parallel, and reports them in order.

mod input;
mod judge;
mod report;

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
    sync::mpsc,
    thread,
};

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use self::{input::Record, report::Tally};
use crate::{Settings, Status};

/// How many records may wait to be judged, which bounds memory whatever the size of the input.
const BATCH: usize = 64;

#[derive(Args)]
#[command(after_help = "Exit status: 0 if nothing was stopped or flagged, 1 if something was, 2 on an error.")]
pub struct Options {
    /// Chat Completions, Responses or Messages conversations as JSON or JSON Lines, gzipped or not; `-` or none is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    /// Keep the conversations and decisions in a journal in this folder
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// How to report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Judge calls only, and show results as they came
    #[arg(long)]
    no_screen: bool,
    /// Screen results only, and let every call pass unchecked
    #[arg(long, conflicts_with = "no_screen")]
    screen_only: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// Each stopped call and flagged unit, for a person
    Text,
    /// One line of JSON for each conversation
    Jsonl,
}

pub fn run(options: &Options) -> anyhow::Result<Status> {
    let guard = options.settings.guard()?.seeing_all_input();
    let guard = if options.no_screen { guard.without_screen() } else { guard };
    let guard = if options.screen_only { guard.without_gate() } else { guard };
    let guard = options.state.as_ref().map_or(Ok(guard.clone()), |folder| guard.with_state(folder))?;
    let files = if options.files.is_empty() { vec!["-".into()] } else { options.files.clone() };
    let progress = progress(&files)?;
    let (sender, records) = mpsc::sync_channel::<Record>(BATCH);
    let reading = progress.clone();
    // Not joined on an error: it may be waiting for standard input.
    thread::spawn(move || {
        files
            .iter()
            .try_for_each(|file| input::read(file, &reading, &mut |record| sender.send(record).is_ok()).then_some(()))
    });

    let (mut out, mut total) = (BufWriter::new(io::stdout().lock()), Tally::default());
    while let Ok(first) = records.recv() {
        let batch: Vec<_> = [first].into_iter().chain(records.try_iter().take(BATCH)).collect();
        let reports: Vec<_> = batch.par_iter().map(|record| judge::judge(&guard, options, record)).collect();
        progress.suspend(|| {
            for report in reports {
                out.write_all(&report.output)?;
                for error in &report.errors {
                    out.flush()?;
                    writeln!(io::stderr(), "error: {error}")?;
                }
                total += report.tally;
            }
            out.flush()
        })?;
    }
    progress.finish_and_clear();
    if options.format == Format::Text {
        writeln!(out, "{total}")?;
        out.flush()?;
    }
    Ok(total.status())
}

/// A bar over the bytes read, which draws only on a terminal.
fn progress(files: &[PathBuf]) -> anyhow::Result<ProgressBar> {
    let size =
        |file: &PathBuf| file.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
    Ok(match files.iter().map(size).sum() {
        Some(bytes) => ProgressBar::new(bytes)
            .with_style(ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?),
        None => ProgressBar::no_length().with_style(ProgressStyle::with_template("{spinner} {bytes} read")?),
    })
}
