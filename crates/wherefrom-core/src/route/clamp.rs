//! The model router's question, and the clamp on its answer.

use super::{Ask, Scope, Wishes};
use crate::{
    judgement::{RouteQuery, Routing},
    policy::Policy,
    profile::Profile,
    value::{self, Value},
};

/// What the model router is shown: the user's own words, less the blocks that they quote.
pub(crate) fn query(policy: &Policy, profile: &Profile, typed: &str, wishes: &Wishes) -> RouteQuery {
    let reachable = |value: &&Value| !value.is_account();
    RouteQuery {
        request: wishes.blocks.iter().fold(typed.to_owned(), |typed, block| typed.replace(block, "…")).trim().into(),
        contacts: profile
            .contacts
            .iter()
            .map(|contact| {
                (
                    contact.name.clone(),
                    contact.values.iter().filter(reachable).map(|value| value.text.clone()).collect(),
                )
            })
            .collect(),
        owns: profile.owns.iter().map(|owned| owned.text.clone()).collect(),
        actions: policy.actions().map(Into::into).collect(),
    }
}

/// Adds what the model read to what the default router read, and returns the profile values that it picked.
///
/// The model takes nothing away, and overrides no refusal. Its sources and values must stand in the request or the
/// profile. What it alone asks for or hands over is marked, and the gate accepts that only up to outward harm.
pub(crate) fn clamp(
    policy: &Policy,
    profile: &Profile,
    routing: &Routing,
    before: &Scope,
    wishes: &mut Wishes,
) -> Vec<Value> {
    let resolve = |named: &String| {
        let (value, name) = (Value::id(named), value::folded(named.trim()));
        let by_name = || {
            profile
                .contacts
                .iter()
                .find(|contact| value::folded(&contact.name) == name)
                .or_else(|| Some(profile.contact(&name, "")?.0))
        };
        let values = match profile.owner(&value).or_else(by_name) {
            Some(contact) => contact.values.clone(),
            None if wishes.supplied.contains(&value) || profile.owns.contains(&value) => vec![value],
            None => Vec::new(),
        };
        values.into_iter().filter(|value| !wishes.rejected.contains(value) && !wishes.distrusted.contains(value))
    };
    let sources: Vec<_> = routing.sources.iter().flat_map(resolve).collect();
    let values: Vec<_> = routing.values.iter().flat_map(resolve).chain(sources.clone()).collect();
    let scope = &mut wishes.scope;
    scope.sources.extend(sources);
    for action in policy.actions().filter(|action| routing.actions.iter().any(|asked| asked == action)) {
        if scope.asks.iter().chain(&scope.refusals).chain(&before.refusals).all(|ask| ask.action != action) {
            scope.asks.push(Ask { action: action.into(), by_model: true, ..Ask::default() });
            wishes.replaces |= scope.unsure;
        }
    }
    if routing.hands_over
        && scope.handed_over.is_none()
        && scope.refusals.iter().all(|refusal| refusal.action != "hand_over")
    {
        (scope.handed_over, scope.handed_over_by_model) = (Some(0), true);
    }
    values
}
