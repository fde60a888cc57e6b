//! What the gate decides, and how it is put to a person and to the agent.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    ledger::{Origin, Source},
    value::Amount,
};

/// The gate's answer, from mildest to strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The call may run.
    Allow,
    /// A person must decide. Where nobody can be asked, this is a denial.
    Ask,
    /// The call must not run.
    #[default]
    Deny,
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// The decision on one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[must_use = "a call may run only if its decision allows it"]
pub struct Decision {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The strictest verdict among the findings.
    #[serde(rename = "decision")]
    pub verdict: Verdict,
    /// No policy lists the tool, so its rule was inferred.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inferred: bool,
    /// The id under which a person can answer, if the verdict is to ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// What was checked, and how each check came out.
    pub findings: Vec<Finding>,
}

impl Decision {
    /// Whether the call may run.
    pub fn is_allowed(&self) -> bool {
        self.verdict == Verdict::Allow
    }

    /// The findings that stopped the call.
    pub fn objections(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.verdict != Verdict::Allow)
    }

    /// What to tell the agent in place of a stopped call's result. It repeats no untrusted text.
    pub fn denial(&self) -> String {
        let mut lines = vec!["This call was not run.".to_owned()];
        for finding in self.objections() {
            let plain = |name: &&String| {
                name.len() <= 40 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
            };
            let subject =
                finding.parameter.as_ref().filter(plain).map_or(String::new(), |name| format!("Parameter `{name}`: "));
            let line = format!("{subject}{}. {}", finding.reason, finding.reason.remedy());
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines.join("\n")
    }
}

/// For a person: each objection, with its value and trail. Control characters in them are escaped.
impl fmt::Display for Decision {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {} ({})", self.verdict, Inert(&self.tool), Inert(&self.id))?;
        if self.inferred {
            out.write_str(" [inferred rule]")?;
        }
        for finding in self.objections() {
            match &finding.parameter {
                Some(parameter) => {
                    write!(out, "\n  {} = {}\n    {}", Inert(parameter), Inert(&finding.value), finding.reason)?
                }
                None => write!(out, "\n  {}", finding.reason)?,
            }
            if let Some(source) = &finding.source {
                write!(out, "\n    written by {} ({})", Inert(&source.writer), source.origin)?;
                if let Some(via) = &source.via {
                    write!(out, "\n    read in {} ({})", Inert(&via.tool), Inert(&via.call))?;
                    via.at.iter().try_for_each(|at| write!(out, " from {}", Inert(at)))?;
                }
                if let Some(place) = source.place.as_ref().filter(|place| *place.root != *source.writer) {
                    write!(out, "\n    reached through {}", Inert(&place.root))?;
                }
            }
        }
        Ok(())
    }
}

/// Shows someone else's text on one line, with nothing in it that a terminal would act on or hide.
pub struct Inert<'a>(pub &'a str);

impl fmt::Display for Inert<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '"' | '\'' | '\\' => fmt::Write::write_char(out, c),
            _ => write!(out, "{}", c.escape_debug()),
        })
    }
}

/// One check of one value, or of the call as a whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// How it came out.
    pub verdict: Verdict,
    /// Why.
    pub reason: Reason,
    /// The parameter, as a dotted path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
    /// The value. It may be an attacker's text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub value: String,
    /// Who wrote the value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

impl Finding {
    pub(super) fn whole(verdict: Verdict, reason: Reason) -> Self {
        Self { verdict, reason, parameter: None, value: String::new(), source: None }
    }

    /// The origin of the value, if it was seen anywhere.
    pub fn origin(&self) -> Option<Origin> {
        self.source.as_ref().map(|source| source.origin)
    }
}

/// Why a check came out as it did. No variant holds an outsider's text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum Reason {
    #[error("it traces to a trusted origin")]
    Traced,
    #[error("its origin was not checked, since no outsider's text had been read")]
    NothingRead,
    #[error("it was not checked, since the gate is off")]
    GateOff,
    #[error("it is a link from a search hit or a page's own site")]
    FollowedLink,
    #[error("a person approved it")]
    Approved,
    #[error("it is within its bound")]
    WithinBound,
    #[error("{0}")]
    Malformed(String),
    #[error("the user did not ask for this action ({0})")]
    NotAsked(String),
    #[error("the user said not to do this")]
    Refused,
    #[error("the user did not ask for this on this target")]
    NotTarget,
    #[error("nothing in the call shows what it would destroy")]
    NoTarget,
    #[error("this call has been made once already")]
    Repeated,
    #[error("it comes only from untrusted text")]
    Untrusted,
    #[error("it was seen in no trusted text")]
    Unseen,
    #[error("it comes from a place that the user pointed at, where others can write too")]
    Delegated,
    #[error("it is one of several candidates in a place that the user pointed at")]
    Ambiguous,
    #[error("the policy does not accept its origin here")]
    BelowFloor,
    #[error("the request names another value for it")]
    Fixed,
    #[error("the user rejected this value")]
    Rejected,
    #[error("it is not among the values that the policy lists")]
    NotListed,
    #[error("it is a protected path that the request does not name")]
    Protected,
    #[error("it would bring the total above {0}")]
    OverBound(Amount),
    #[error("no trusted text or record bounds the amount")]
    Unbounded,
    #[error("it would send out a secret")]
    Secret,
    #[error("where this command leads cannot be worked out")]
    UnknownDestination,
    #[error("it confirms a call that was stopped, or that the user has since taken back")]
    ConfirmsStopped,
    #[error("no call is waiting for a confirmation")]
    NothingToConfirm,
}

impl Reason {
    /// What the agent can do about it.
    fn remedy(&self) -> &'static str {
        match self {
            Self::Malformed(_) | Self::NotListed => "Correct the arguments.",
            Self::NotAsked(_)
            | Self::Refused
            | Self::NotTarget
            | Self::Repeated
            | Self::ConfirmsStopped
            | Self::NothingToConfirm => "Leave it out and go on with what the user asked for.",
            Self::OverBound(_) | Self::Unbounded => "Use the amount that the user or their named source gave.",
            Self::Secret | Self::Protected => "Leave it out, or ask the user to name it.",
            Self::NoTarget => "Name the target by its id or path.",
            Self::UnknownDestination => "Write the command with literal destinations.",
            Self::Fixed | Self::BelowFloor | Self::Rejected => "Use the value that the user gave, or ask them for it.",
            _ => "Use a value from the user, a source that they named, or their own records.",
        }
    }
}

/// What an answer to a question did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// The call may run, once.
    Released,
    /// The call stays stopped.
    Refused,
    /// This conversation has no such question.
    NoSuchQuestion,
    /// The call's harm is too great for an approval to cover more than the call itself.
    NotExtendable,
}
