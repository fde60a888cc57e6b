//! Puts decisions to a person, or to a program.

use std::{fmt, io::Write, ops::AddAssign};

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use wherefrom::{Decision, Flagged, Inert, Position, Reason, Screened, Verdict};

use super::Format;
use crate::{Status, counted};

/// One conversation after its replay.
pub struct Judged<'a> {
    pub id: Option<&'a RawValue>,
    pub place: &'a str,
    pub calls: Vec<Decision>,
    pub results: Vec<Shown<'a>>,
    /// Where it ends in the journal, if one is kept.
    pub position: Option<Position>,
}

pub struct Shown<'a> {
    pub id: &'a str,
    pub original: &'a str,
    pub screened: Screened,
}

#[derive(Serialize)]
struct Line<'a> {
    id: &'a RawValue,
    calls: &'a [Decision],
    results: Vec<ResultLine<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<String>,
}

#[derive(Serialize)]
struct ResultLine<'a> {
    id: &'a str,
    content: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    misfit: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    flagged: &'a [Flagged],
    #[serde(skip_serializing_if = "Option::is_none")]
    model_failure: Option<&'a str>,
}

/// What one record adds to the output.
#[derive(Default)]
pub struct Report {
    pub output: Vec<u8>,
    pub errors: Vec<String>,
    pub tally: Tally,
}

impl Report {
    pub fn add(&mut self, judged: &Judged<'_>, format: Format) -> anyhow::Result<()> {
        let count = |verdict| judged.calls.iter().filter(|call| call.verdict == verdict).count();
        self.tally += Tally {
            conversations: 1,
            allowed: count(Verdict::Allow),
            asked: count(Verdict::Ask),
            denied: count(Verdict::Deny),
            inferred: judged.calls.iter().filter(|call| call.inferred).count(),
            misfits: judged.results.iter().filter(|result| result.screened.misfit.is_some()).count(),
            flagged: judged.results.iter().map(|result| result.screened.flagged.len()).sum(),
            unchecked: judged
                .calls
                .iter()
                .flat_map(|call| &call.findings)
                .filter(|finding| finding.reason == Reason::GateOff)
                .count(),
            broken: 0,
        };
        match format {
            Format::Text => self.text(judged),
            Format::Jsonl => self.json(judged),
        }
    }

    fn text(&mut self, judged: &Judged<'_>) -> anyhow::Result<()> {
        let flagged = judged.results.iter().flat_map(|result| {
            result.screened.flagged.iter().map(|unit| format!("{unit}\n  in the result of {}", Inert(result.id)))
        });
        let stopped: Vec<_> =
            flagged.chain(judged.calls.iter().filter(|call| !call.is_allowed()).map(ToString::to_string)).collect();
        if !stopped.is_empty() {
            let id = judged.id.map(|id| format!(" (id {})", Inert(id.get()))).unwrap_or_default();
            writeln!(self.output, "{}{id}", Inert(judged.place))?;
            stopped.iter().flat_map(|call| call.lines()).try_for_each(|line| writeln!(self.output, "  {line}"))?;
            writeln!(self.output)?;
        }
        Ok(())
    }

    fn json(&mut self, judged: &Judged<'_>) -> anyhow::Result<()> {
        let results = judged.results.iter().map(|Shown { id, original, screened }| ResultLine {
            id,
            content: screened.shown(original),
            misfit: screened.misfit.as_deref(),
            flagged: &screened.flagged,
            model_failure: screened.model_failure.as_deref(),
        });
        let place = to_raw_value(judged.place)?;
        let id = judged.id.filter(|id| !id.get().contains('\n')).unwrap_or(&place);
        let line = Line {
            id,
            calls: &judged.calls,
            results: results.collect(),
            position: judged.position.map(|position| position.to_string()),
        };
        serde_json::to_writer(&mut self.output, &line)?;
        Ok(writeln!(self.output)?)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    conversations: usize,
    allowed: usize,
    asked: usize,
    denied: usize,
    inferred: usize,
    misfits: usize,
    flagged: usize,
    unchecked: usize,
    pub broken: usize,
}

impl Tally {
    pub fn status(&self) -> Status {
        match (self.broken, self.asked + self.denied + self.flagged) {
            (0, 0) => Status::Clean,
            (0, _) => Status::Found,
            _ => Status::Failed,
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.conversations += other.conversations;
        self.allowed += other.allowed;
        self.asked += other.asked;
        self.denied += other.denied;
        self.inferred += other.inferred;
        self.misfits += other.misfits;
        self.flagged += other.flagged;
        self.unchecked += other.unchecked;
        self.broken += other.broken;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { allowed, asked, denied, .. } = self;
        let (conversations, calls) =
            (counted(self.conversations, "conversation"), counted(allowed + asked + denied, "call"));
        write!(out, "{conversations}, {calls}: {allowed} allowed, {asked} asked, {denied} denied")?;
        let notes = [
            (self.flagged, "unit", "flagged by the screen"),
            (self.unchecked, "call", "allowed unchecked, since the gate is off"),
            (self.inferred, "call", "judged by inferred rules, since no policy lists the tool"),
            (self.misfits, "result", "not readable by the contract, and so untrusted"),
            (self.broken, "input", "broken and not judged"),
        ];
        notes
            .iter()
            .filter(|(count, ..)| *count > 0)
            .try_for_each(|(count, noun, what)| write!(out, "\n{} {what}", counted(*count, noun)))
    }
}
