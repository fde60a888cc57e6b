//! The default router: from the user's words to a scope, with no model.
//!
//! It reads typed values, profile names, verbs and negation. What it cannot understand authorises no write.

mod clause;
mod lexicon;
mod parts;
mod roles;
mod scope;
mod token;

pub(crate) use self::parts::Turn;
pub use self::{
    lexicon::Lexicon,
    scope::{Ask, Scope, Want, Wishes},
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
    let (clauses, questions) = clause::Parser { lexicon: &policy.lexicon, tokens: &lexer.tokens }.clauses();
    roles::assign(&lexer, &clauses, questions)
}
