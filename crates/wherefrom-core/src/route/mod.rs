//! The default router: from the user's words to a scope, with no model.
//!
//! It reads typed values, profile names, verbs and negation. What it cannot understand authorises no write.

mod aim;
mod clamp;
mod clause;
mod handover;
mod lexicon;
mod mood;
mod parts;
mod paste;
mod phrase;
mod quotation;
mod rejection;
mod roles;
mod scope;
mod sums;
mod supply;
mod targets;
mod token;

pub(crate) use self::{
    clamp::{clamp, query},
    parts::Turn,
};
pub use self::{
    handover::{Party, Whom},
    lexicon::Lexicon,
    scope::{Ask, Scope, Sum, Want, Wishes},
};
use crate::{policy::Policy, profile::Profile};

/// The longest text that the router reads.
pub const MAX_ROUTED_BYTES: usize = 256 << 10;

/// Reads what a text asks of the agent: the user's request, or the words of someone whom they handed over to.
/// A text over [`MAX_ROUTED_BYTES`] is a document, not a request, and asks for nothing.
pub fn route(policy: &Policy, profile: &Profile, text: &str) -> Wishes {
    if text.len() > MAX_ROUTED_BYTES {
        let scope = Scope { unsure: true, ..Scope::default() };
        return Wishes { scope, blocks: vec![text.into()], replaces: true, ..Wishes::default() };
    }
    let lexer = token::Lexer::run(policy, profile, text);
    let (moods, takes_back) = mood::moods(&lexer);
    let (clauses, questions) = clause::Parser { lexicon: &policy.lexicon, lexer: &lexer }.clauses(&moods);
    let wishes = roles::assign(&lexer, &clauses, questions);
    Wishes { retracts: wishes.retracts || takes_back, ..wishes }
}
