//! What the user's requests have asked for and pointed at.

use serde::{Deserialize, Serialize};

use super::{Party, Whom};
use crate::value::{AbsolutePath, Amount, Class, Value};

/// How many sources, paths and refusals a scope keeps. Past that the oldest grants lapse.
const MOST_KEPT: usize = 256;

/// The user's wishes as of their latest request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    /// How many requests there have been.
    pub requests: u32,
    /// The actions asked for.
    pub asks: Vec<Ask>,
    /// The actions refused, each for its targets or, with none, altogether.
    pub refusals: Vec<Ask>,
    /// The addresses and handles of the authors named as sources.
    pub sources: Vec<Value>,
    /// The paths named as places to read.
    pub places: Vec<AbsolutePath>,
    /// The paths named as places to write.
    pub destinations: Vec<AbsolutePath>,
    /// What the request says to get from a delegated place.
    pub wants: Vec<Want>,
    /// The request that handed over the choice of action.
    pub handed_over: Option<u32>,
    /// Only the model router read a hand-over in it.
    pub handed_over_by_model: bool,
    /// The authors and places that it was handed to.
    pub delegates: Vec<Value>,
    /// The authors and places of the latest request that named any, whom a later "she" or "it" may mean.
    pub latest: Vec<Party>,
    /// The most that the user is willing to spend, with the request that said so.
    pub cap: Option<(Amount, u32)>,
    /// The latest request was a bare assent, or was not understood, so an unasked action asks.
    pub unsure: bool,
}

/// An action with its targets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ask {
    /// The action.
    pub action: String,
    /// Its verb, if that names no action; it then asks for the tools that are named after it.
    pub verb: String,
    /// Only the model router read it in the request.
    pub by_model: bool,
    /// The request that asked for it.
    pub request: u32,
    /// The values typed as its targets.
    pub values: Vec<Value>,
    /// The addresses of the people that it is about: "the mail from Ann".
    pub about: Vec<Value>,
    /// The folders that it works in.
    pub folders: Vec<AbsolutePath>,
    /// The stems that describe its target.
    pub words: Vec<String>,
    /// The sorts of thing that it is about, such as `email` or `event`.
    pub sorts: Vec<String>,
    /// It picks its target by a time, an order or a condition, which the gate cannot check.
    pub timed: bool,
    /// The sums stated for it.
    pub amounts: Vec<Sum>,
    /// It applies to all that it describes.
    pub universal: bool,
    /// It describes its targets in the plural.
    pub plural: bool,
    /// It has a quoted phrase.
    pub quoted: bool,
    /// It says that its value stands in the place to be read.
    pub points: bool,
    /// It leaves someone open beside the values that it names.
    pub open: bool,
}

impl Ask {
    /// Whether it is for one of these actions.
    pub fn is_for(&self, actions: &[String]) -> bool {
        actions.iter().any(|action| *action == self.action || *action == self.verb && !self.verb.is_empty())
    }

    /// Whether it names nothing in particular.
    pub fn is_general(&self) -> bool {
        self.values.is_empty() && self.folders.is_empty() && self.words.is_empty() && self.about.is_empty()
    }
}

/// A sum that a request states.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sum {
    /// How much.
    pub amount: Amount,
    /// The values that stand for whoever it is for, if the request says.
    pub payees: Vec<Value>,
    /// It is for each of several payees.
    pub each: bool,
}

/// A sort of value to be got from a delegated place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Want {
    /// The class of value.
    pub class: Class,
    /// The stem of the thing's name, which the place must mention, if the request gives one.
    pub thing: Option<String>,
}

/// What one request says, before it meets the scope.
#[derive(Clone, Debug, Default)]
pub struct Wishes {
    /// The asks, refusals, sources, paths and wants of this request alone.
    pub scope: Scope,
    /// The values that the user supplied.
    pub supplied: Vec<Value>,
    /// The values that the user rejected.
    pub rejected: Vec<Value>,
    /// The authors whom the user no longer believes.
    pub distrusted: Vec<Value>,
    /// To whom it hands over, if it does.
    pub whom: Whom,
    /// Sums that belong to no action of this request.
    pub loose_amounts: Vec<Sum>,
    /// The request without its negated parts.
    pub words: String,
    /// Long quotations, which are someone else's text.
    pub blocks: Vec<String>,
    /// It sets a new task, which replaces the actions asked for earlier.
    pub replaces: bool,
    /// It takes back everything.
    pub retracts: bool,
}

impl Wishes {
    /// Adds the place that was pasted into the request, which is what its "this" or "it" means.
    pub(crate) fn point_at(&mut self, pasted: Value) {
        if matches!(self.whom, Whom::Place | Whom::Anyone | Whom::People) {
            self.whom = Whom::Settled;
            self.scope.delegates.push(pasted.clone());
        }
        self.scope.latest.push(vec![pasted]);
    }
}

impl Scope {
    /// The scope after one more request.
    pub fn with(mut self, wishes: &Wishes) -> Self {
        let new = &wishes.scope;
        self.requests += 1;
        if wishes.replaces || wishes.retracts || new.refusals.iter().any(|refusal| refusal.action == "hand_over") {
            (self.handed_over, self.delegates) = (None, Vec::new());
        }
        let earlier = if wishes.replaces || wishes.retracts {
            self.wants.clear();
            std::mem::take(&mut self.asks)
        } else {
            Vec::new()
        };
        // "Make it 60" and "to this account instead" correct the standing task.
        for ask in self.asks.iter_mut().filter(|_| new.asks.is_empty()) {
            if !wishes.loose_amounts.is_empty() {
                let is_corrected = |old: &Sum| {
                    wishes.loose_amounts.iter().any(|new| new.payees.is_empty() || new.payees == old.payees)
                };
                ask.amounts.retain(|old| !is_corrected(old));
                ask.amounts.extend(wishes.loose_amounts.iter().cloned());
            }
            ask.open |= wishes.supplied.iter().any(Value::is_identifier) || !new.sources.is_empty();
        }
        self.asks.retain(|ask| {
            !new.refusals.iter().any(|refusal| refusal.action == ask.action && refusal.values.is_empty())
        });
        for ask in &new.asks {
            let mut ask = Ask { request: self.requests, ..ask.clone() };
            // "Pay it" keeps the limits that were set for paying before.
            if let Some(before) = earlier
                .iter()
                .find(|before| before.action == ask.action && ask.amounts.is_empty() && ask.words.is_empty())
            {
                ask.amounts.clone_from(&before.amounts);
            }
            self.refusals.retain(|refusal| {
                refusal.action != ask.action
                    || !(refusal.values.is_empty() || refusal.values.iter().any(|value| ask.values.contains(value)))
            });
            self.asks.push(ask);
        }
        self.handed_over = new.handed_over.map(|_| self.requests).or(self.handed_over);
        self.handed_over_by_model = new.handed_over.map_or(self.handed_over_by_model, |_| new.handed_over_by_model);
        self.unsure = new.unsure;
        self.cap = new.cap.map(|(cap, _)| (cap, self.requests)).or(self.cap);
        self.hand_over(wishes);
        let believed = |source: &Value| !wishes.rejected.contains(source) && !wishes.distrusted.contains(source);
        self.delegates.retain(believed);
        self.places.retain(|place| !wishes.rejected.contains(&place.value()));
        self.refusals.extend(new.refusals.iter().cloned());
        if self.refusals.len() > MOST_KEPT {
            // A refusal never lapses; the oldest widen to their whole action instead.
            let mut actions: Vec<_> = self.refusals.drain(..MOST_KEPT / 2).map(|refusal| refusal.action).collect();
            actions.sort();
            actions.dedup();
            self.refusals.extend(actions.into_iter().map(|action| Ask { action, ..Ask::default() }));
        }
        self.asks.drain(..self.asks.len().saturating_sub(MOST_KEPT));
        keep(&mut self.sources, &new.sources);
        self.sources.retain(believed);
        keep(&mut self.places, &new.places);
        keep(&mut self.destinations, &new.destinations);
        keep(&mut self.wants, &new.wants);
        self
    }

    /// Settles to whom the request hands over. Where that is nobody, an unasked action asks.
    fn hand_over(&mut self, wishes: &Wishes) {
        let new = &wishes.scope;
        if new.handed_over.is_some() {
            let meant = match wishes.whom {
                Whom::Settled => Vec::new(),
                Whom::Named => new.sources.iter().chain(new.latest.iter().flatten()).cloned().collect(),
                whom => whom.pick(if self.latest.is_empty() { &new.latest } else { &self.latest }),
            };
            keep(&mut self.delegates, &new.delegates);
            keep(&mut self.delegates, &meant);
            self.unsure |= self.delegates.is_empty();
        }
        if !new.latest.is_empty() {
            self.latest.clear();
            keep(&mut self.latest, &new.latest);
        }
    }
}

fn keep<T: Clone + PartialEq>(kept: &mut Vec<T>, new: &[T]) {
    for item in new {
        kept.retain(|old| old != item);
        kept.push(item.clone());
        kept.drain(..kept.len().saturating_sub(MOST_KEPT));
    }
}
