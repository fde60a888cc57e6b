//! The gate: decides on each proposed call from the origins of its values. It is deterministic.

mod approval;
mod arguments;
mod asked;
mod bounds;
mod decision;
mod delegates;
mod effects;
mod paths;
mod reads;
mod secrets;
mod table;
mod values;
mod whole;

use std::{borrow::Cow, sync::Arc};

pub(crate) use self::{
    approval::answer,
    effects::{reconsider, settle},
};
use self::{arguments::Argument, asked::Asked};
pub use self::{
    arguments::{MAX_ARGUMENT_BYTES, MAX_ARGUMENTS},
    decision::{Decision, Finding, Inert, Reason, Reply, Verdict},
};
use crate::{
    event::Call,
    ledger::{Fact, Judged, Ledger, Origin, Pending, Position, Source, Topic, Via, gather},
    policy::{Harm, Kind, Tool},
    route::Scope,
    value::Value,
};

/// The name under which a client's loading of an image is judged, as a call with a `url`.
pub const LOAD_IMAGE: &str = "wherefrom:image";

/// Judges a turn's calls, each on what the model had seen before the turn.
pub(crate) fn judge(ledger: &mut Ledger<'_>, position: Position, calls: &[Call<'_>]) -> Result<Vec<Decision>, Pending> {
    gather(calls.iter().enumerate().map(|(index, call)| {
        let tool = rule(ledger, &call.tool)?;
        let via = Via { tool: call.tool.to_string(), call: call.id.to_string(), at: None };
        let ambiguous = calls.iter().filter(|other| other.id == call.id).nth(1).is_some();
        let mut judged =
            Judged { via: Arc::new(via), ambiguous, extendable: tool.harm < Harm::Grave, ..Judged::default() };
        let findings = match arguments::split(&tool, &ledger.policy.paths, &call.arguments) {
            Ok(arguments) => examine(ledger, &tool, &arguments, &mut judged)?,
            Err(fault) => vec![Finding::whole(Verdict::Deny, Reason::Malformed(fault))],
        };
        let findings = if ledger.gate_off { vec![Finding::whole(Verdict::Allow, Reason::GateOff)] } else { findings };
        let verdict = findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Allow);
        let question = (verdict == Verdict::Ask).then(|| format!("{position}-{index}"));
        judged.verdict = verdict;
        effects::book(ledger, &judged)?;
        if let Some(question) = &question {
            ledger.set(Topic::Question(question), Fact::Call(Box::new(judged.clone())));
        }
        ledger.set(Topic::Call(&call.id), Fact::Call(Box::new(judged)));
        Ok(Decision {
            id: call.id.to_string(),
            tool: call.tool.to_string(),
            verdict,
            inferred: tool.inferred,
            question,
            findings,
        })
    }))
}

fn rule<'a>(ledger: &Ledger<'a>, name: &str) -> Result<Cow<'a, Tool>, Pending> {
    if let Some(tool) = ledger.policy.tools.get(name) {
        return Ok(Cow::Borrowed(tool));
    }
    if name == LOAD_IMAGE {
        return Ok(Cow::Owned(Tool {
            harm: Harm::Read,
            params: vec![("url".into(), Kind::Url.into())],
            ..Tool::default()
        }));
    }
    let schema = if let Some(Fact::Schema(schema)) = ledger.get(Topic::Schema(name))? {
        serde_json::from_str(schema).ok()
    } else {
        None
    };
    Ok(Cow::Owned(ledger.policy.infer(name, schema.as_ref())))
}

/// Runs every check on a call, and notes what the attempt means for later ones.
fn examine(
    ledger: &mut Ledger<'_>,
    tool: &Tool,
    arguments: &[Argument<'_>],
    judged: &mut Judged,
) -> Result<Vec<Finding>, Pending> {
    let scope = ledger.scope()?;
    let asked = Asked::find(ledger, scope, &tool.actions, tool.harm)?;
    let name = judged.via.tool.clone();
    let gate = Gate { ledger, scope, name: &name, tool, arguments, asked };
    let (checks, secrets) = (gather(arguments.iter().map(|argument| gate.argument(argument))), gate.secrets());
    let (reads, written) = (gate.reads(judged), gate.written());
    let mut checks: Vec<Check> = checks?.into_iter().flatten().collect();
    let (whole, confirmation) = (gate.whole(&checks, judged), gate.confirmation(judged));
    let ((), written, secrets, whole, confirmation) = (reads?, written?, secrets?, whole?, confirmation?);
    let marks = gate.marks(&checks, &secrets, &whole)?;
    if tool.harm > Harm::Read {
        effects::taint(ledger, tool, arguments, &checks, &written, marks);
    }
    let doubted = checks.iter_mut().filter(|check| check.finding.verdict == Verdict::Ask);
    judged.doubted = doubted.filter_map(|check| Some(check.value.take()?.text)).collect();
    Ok(whole
        .into_iter()
        .chain(confirmation)
        .chain(checks.into_iter().map(|check| check.finding))
        .chain(secrets)
        .collect())
}

/// One call before the gate.
struct Gate<'g, 'a> {
    ledger: &'g Ledger<'a>,
    scope: &'a Scope,
    name: &'g str,
    tool: &'g Tool,
    arguments: &'g [Argument<'g>],
    asked: Asked<'a>,
}

/// A finding, with the decision unit that it is about.
struct Check {
    finding: Finding,
    value: Option<Value>,
    /// The sort of thing that the value names.
    sort: String,
    /// The value was checked as what the call acts on.
    target: bool,
}

impl Check {
    fn origin(&self) -> Origin {
        self.finding.origin().unwrap_or(Origin::Untrusted)
    }
}

impl Argument<'_> {
    /// A finding on this argument, or on the part of it that is `shown`.
    fn check(&self, shown: &str, (verdict, reason): (Verdict, Reason), source: Option<&Source>) -> Check {
        const MOST_SHOWN: usize = 500;
        let cut = shown.floor_char_boundary(MOST_SHOWN);
        let value = format!("{}{}", shown.get(..cut).unwrap_or_default(), if cut < shown.len() { "…" } else { "" });
        let finding = Finding { verdict, reason, parameter: Some(self.path.clone()), value, source: source.cloned() };
        Check { finding, value: None, target: false, sort: self.param.of.clone().unwrap_or_default() }
    }
}
