//! The rules of wherefrom: pure, with no I/O and no clock. Programs use the `wherefrom` crate, which drives this one.
//!
//! ```text
//! request ──► route ──► scope ──────────────────────────┐
//!                                                       ▼
//! result ──► read ──► units ──► screen ──► ledger ──► gate ──► allow | ask | deny
//! ```

mod assent;
pub mod diagnostic;
mod engine;
pub mod event;
pub mod gate;
pub mod images;
pub mod judgement;
pub mod ledger;
pub mod policy;
pub mod profile;
pub mod read;
pub mod route;
pub mod screen;
pub mod value;

pub use self::{
    assent::assent,
    engine::{Advance, Engine, Given, Needs, Outcome},
};
