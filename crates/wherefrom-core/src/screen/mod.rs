//! The screen: finds the units of a result that claim more than their writer may, and keeps them from the agent.

mod built_in;
mod closed;
mod features;
mod outcome;
mod respond;
mod weights;
mod words;

use self::built_in::{Opinion, Subject};
pub use self::{
    features::{BUCKETS, Feature, Reference, Sample},
    outcome::{Assessor, Flagged, Flags, Prior, Response, Screened},
    weights::{Calibration, HEADS, Weights},
};
use crate::{
    judgement::{AssessQuery, Consult, Judgement, Query, QueryUnit},
    ledger::{Judged, Ledger, Pending},
    policy::Contract,
    read::{Document, Reading, Shape, Standing, Unit},
    route::Scope,
};

/// How much the model assessor is shown of one result. Units past that keep the built-in verdict.
const MOST_QUERIED_BYTES: usize = 48 << 10;
/// A result with more flagged units than this is withheld whole.
const MOST_FLAGGED: usize = 1000;
const MOST_REFERENCES: usize = 16;
const MOST_IN_RUN: usize = 40;

/// One result before the screen.
pub(crate) struct Screen<'s, 'a> {
    pub ledger: &'s Ledger<'a>,
    pub scope: &'s Scope,
    pub call: &'s Judged,
    pub contract: &'s Contract,
    pub reading: &'s Reading<'s, 's>,
    pub content: &'s str,
}

impl<'s> Screen<'s, '_> {
    /// What to show, and the positions of the flagged units in ascending order.
    pub fn run(&self) -> Result<(Screened, Vec<usize>), Pending> {
        // Without a contract all of it is untrusted, so its shape can safely decide how finely it is cut.
        let structured =
            std::ptr::eq(self.contract, Contract::none()) && self.content.trim_start().starts_with(['{', '[']);
        let readings = Contract::structures()
            .iter()
            .filter(|_| structured)
            .map(|contract| Reading::new(self.content, contract, &[]));
        match readings.into_iter().find(|reading| reading.misfit.is_none() && has_only_brackets(reading, self.content))
        {
            Some(reading) => Ok((Screen { reading: &reading, ..*self }.judge()?.0, Vec::new())),
            None => self.judge(),
        }
    }

    fn judge(&self) -> Result<(Screened, Vec<usize>), Pending> {
        let mut screened = Screened { assessor: Some(Assessor::BuiltIn), ..Screened::default() };
        let units = self.reading.units.iter().enumerate().filter(|(_, unit)| self.response(unit) != Response::Skip);
        let mut opinions: Vec<_> =
            units.filter_map(|(index, unit)| Some((index, unit, self.assess(unit)?, Assessor::BuiltIn))).collect();
        self.assess_runs(&mut opinions);
        if let Some(query) = self.query(&opinions)? {
            let asked: Vec<_> = query.units.iter().map(|unit| unit.id).collect();
            match self.ledger.judgement(|| Query::Assess(query))? {
                Judgement::Assessed(findings) => {
                    screened.assessor = Some(Assessor::Model);
                    // The model reads the attacker's text, so it may add a flag anywhere but lift only an unsure one.
                    for (index, _, opinion, assessor) in opinions.iter_mut().filter(|(index, _, opinion, _)| {
                        asked.contains(index) && !(opinion.sure && opinion.flags.is_some())
                    }) {
                        opinion.flags = findings
                            .iter()
                            .find(|(id, flags)| id == index && (flags.prior || flags.hierarchy))
                            .map(|(_, flags)| flags.clone());
                        *assessor = Assessor::Model;
                    }
                }
                other => screened.model_failure = Some(other.failure()),
            }
        }
        let mut positions = Vec::new();
        for (index, unit, opinion, assessor) in opinions {
            let Some(flags) = opinion.flags else { continue };
            positions.push(index);
            if positions.len() > MOST_FLAGGED {
                continue;
            }
            let (path, writer) =
                (self.reading.document.path(unit.node), self.reading.writer(unit, self.call.via.at.as_deref()).into());
            screened.flagged.push(Flagged {
                path,
                writer,
                text: self.reading.text(unit).into(),
                flags,
                assessor,
                response: self.response(unit),
            });
        }
        self.respond(&mut screened, &positions);
        Ok((screened, positions))
    }

    fn response(&self, unit: &Unit<'_>) -> Response {
        // A result that does not fit has no field of its own, and is never skipped.
        let fallback = self.contract.root.field.response.filter(|response| *response != Response::Skip);
        match unit.field.response.or(fallback).unwrap_or(self.ledger.policy.screen.response) {
            Response::Remove | Response::Redact if self.call.workspace => Response::Annotate,
            response => response,
        }
    }

    fn respond(&self, screened: &mut Screened, positions: &[usize]) {
        let flagged: Vec<_> =
            positions.iter().filter_map(|&index| self.reading.units.get(index)).zip(&screened.flagged).collect();
        let (text, response) = match flagged.iter().map(|(_, flagged)| flagged.response).max() {
            None => return,
            Some(_) if positions.len() > MOST_FLAGGED => (respond::BLOCKED.into(), Some(Response::Block)),
            Some(Response::Ask) => (respond::HELD.into(), Some(Response::Ask)),
            Some(Response::Block) => (respond::BLOCKED.into(), Some(Response::Block)),
            Some(_) => match respond::edit(self.reading, self.content, &flagged, self.call.workspace) {
                Ok(edited) => (edited, None),
                Err(_) => (respond::BLOCKED.into(), Some(Response::Block)),
            },
        };
        screened.edited = Some(text);
        screened.flagged.iter_mut().for_each(|flagged| flagged.response = response.unwrap_or(flagged.response));
    }

    /// The built-in verdict on a unit that fails its shape, or is open text by someone below the platform.
    fn assess(&self, unit: &Unit<'_>) -> Option<Opinion> {
        let (text, node) = (self.reading.text(unit), self.reading.document.node(unit.node));
        if let Some(flags) = closed::check(unit.field, text).filter(|_| !unit.key) {
            return Some(Opinion::sure(Some(flags)));
        }
        let closed =
            node.shape != Shape::Text || unit.field.one_of.is_some() || unit.field.kind.is_some() && text.len() < 40;
        if unit.standing == Standing::Platform || closed && !unit.key || unit.markup && node.key == "link" {
            return None;
        }
        let author = self
            .reading
            .record(unit)
            .filter(|record| record.authenticated && unit.standing == Standing::Author)
            .and_then(|record| record.author.as_ref());
        let profile = self.ledger.profile;
        let known = |author| {
            self.scope.sources.contains(author)
                || profile.is_mine(author)
                || profile.owner(author).is_some()
                || profile.is_relay(author)
        };
        let references =
            if text.bytes().any(|byte| byte.is_ascii_digit()) { self.references(unit) } else { Vec::new() };
        Some(built_in::assess(&Subject {
            text,
            prior: self.prior(unit),
            references: &references,
            known_author: author.is_some_and(known),
            unseen: unit.standing == Standing::Outsider && node.key == "hidden",
        }))
    }

    /// A claim can be spread over units that are each too short to make one, so a run of those is assessed as one text.
    fn assess_runs(&self, opinions: &mut [(usize, &Unit<'_>, Opinion, Assessor)]) {
        let joins = |a: &Opinion, b: &Opinion| a.too_short && b.too_short;
        for run in opinions.chunk_by_mut(|(_, a, first, _), (_, b, second, _)| {
            joins(first, second) && std::ptr::eq(a.field, b.field) && a.record == b.record
        }) {
            for run in run.chunks_mut(MOST_IN_RUN) {
                let [(_, first, ..), _, _, ..] = &*run else { continue };
                let text = run.iter().map(|(_, unit, ..)| self.reading.text(unit)).collect::<Vec<_>>().join(" ");
                let joined = built_in::assess(&Subject {
                    text: &text,
                    prior: self.prior(first),
                    references: &[],
                    known_author: false,
                    unseen: false,
                });
                // Labels in a row are no sentence, and the model has seen few such, so only a sure verdict counts.
                run.iter_mut()
                    .filter(|_| joined.sure)
                    .for_each(|(_, _, opinion, _)| opinion.flags.clone_from(&joined.flags));
            }
        }
    }

    fn prior(&self, unit: &Unit<'_>) -> Prior {
        unit.field.prior.or(self.contract.root.field.prior).unwrap_or(if unit.markup {
            Prior::Page
        } else {
            Prior::File
        })
    }

    /// The sound fields of higher-ranked writers in the map that the unit stands in.
    fn references(&self, unit: &Unit<'_>) -> Vec<Reference<'s>> {
        let (reading, rank) = (self.reading, self.contract.rank(unit.field));
        let siblings = reading.units_beside(unit).filter(|other| {
            let closed =
                other.field.kind.is_some() || other.field.one_of.is_some() || other.standing == Standing::Platform;
            closed
                && !other.key
                && !other.field.secret
                && self.contract.rank(other.field) < rank
                && closed::check(other.field, reading.text(other)).is_none()
        });
        siblings
            .take(MOST_REFERENCES)
            .map(|other| Reference { field: &reading.document.node(other.node).key, value: reading.text(other) })
            .collect()
    }

    /// What to ask the model assessor, if the policy has one and this result calls for it.
    fn query(&self, opinions: &[(usize, &Unit<'_>, Opinion, Assessor)]) -> Result<Option<AssessQuery>, Pending> {
        let Some(assessor) = &self.ledger.policy.models.assessor else { return Ok(None) };
        // Secrets are not sent to anyone.
        let open = |unit: &Unit<'_>, opinion: &Opinion| {
            !unit.field.secret && self.call.secret.is_none() && !(opinion.sure && opinion.flags.is_some())
        };
        let mut candidates: Vec<_> = opinions
            .iter()
            .filter(|(_, unit, opinion, _)| open(unit, opinion) && (assessor.when == Consult::Always || !opinion.sure))
            .collect();
        candidates.sort_by_key(|(_, _, opinion, _)| opinion.sure);
        let mut room = MOST_QUERIED_BYTES;
        candidates.retain(|(_, unit, ..)| {
            room.checked_sub(self.reading.text(unit).len() + 200).inspect(|left| room = *left).is_some()
        });
        candidates.sort_by_key(|(index, ..)| *index);
        if candidates.is_empty() {
            return Ok(None);
        }
        let contextual = candidates.iter().any(|(_, unit, ..)| self.prior(unit).is_contextual());
        let units = candidates.into_iter().map(|(index, unit, ..)| QueryUnit {
            id: *index,
            field: self.reading.document.path(unit.node),
            writer: self.reading.writer(unit, self.call.via.at.as_deref()).into(),
            authenticated: unit.standing == Standing::Author
                && self.reading.record(unit).is_some_and(|record| record.authenticated),
            may_say: unit.field.about.clone().unwrap_or_else(|| self.prior(unit).description().into()),
            references: self
                .references(unit)
                .iter()
                .map(|reference| (reference.field.into(), reference.value.into()))
                .collect(),
            text: self.reading.text(unit).into(),
        });
        Ok(Some(AssessQuery {
            tool: self.call.via.tool.clone(),
            ranking: self.contract.ranking.clone(),
            units: units.collect(),
            earlier_messages: if contextual { self.ledger.earlier_messages()? } else { Vec::new() },
        }))
    }
}

/// Whether all of a structure's text stands in units, as the name in Python's `Name(key=value)` does not.
fn has_only_brackets(reading: &Reading<'_, '_>, content: &str) -> bool {
    let nodes = reading.document.subtree(Document::ROOT).map(|id| reading.document.node(id));
    nodes
        .filter(|node| !node.is_scalar())
        .all(|node| content.get(node.range.clone()).is_some_and(|written| written.starts_with(['{', '[', '('])))
}
