//! A person's answer to a question in the journal.

use super::{Reply, Verdict, effects};
use crate::{
    event::Answer,
    ledger::{Fact, Judged, Ledger, Pending, Topic},
};

pub(crate) fn answer(ledger: &mut Ledger<'_>, question: &str, answer: Answer) -> Result<Reply, Pending> {
    let Some(call) = ledger.judged(Topic::Question(question))? else { return Ok(Reply::NoSuchQuestion) };
    let extended = matches!(answer, Answer::Conversation | Answer::Always);
    if extended && !call.extendable {
        return Ok(Reply::NotExtendable);
    }
    ledger.claim(Topic::Answered(question));
    if answer == Answer::Refuse {
        return Ok(Reply::Refused);
    }
    let call = Judged { verdict: Verdict::Allow, ..call.clone() };
    effects::book(ledger, &call)?;
    for value in call.doubted.iter().filter(|_| extended) {
        ledger.set(Topic::Approved(answer == Answer::Always, &call.via.tool, value), Fact::Holds);
    }
    ledger.set(Topic::Call(&call.via.call.clone()), Fact::Call(Box::new(call)));
    Ok(Reply::Released)
}
