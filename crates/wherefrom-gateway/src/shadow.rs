//! Shadow mode: both directions pass as they came, and the journal records what would have happened.

use wherefrom_wire::{Api, Framer, Reader, Reply, WireError};

use crate::{
    Gateway,
    client::Client,
    exchange::{self, Incoming},
    fault::Fault,
    held,
    telemetry::Span,
    thread::Thread,
    upstream,
};

pub(crate) async fn run(
    gateway: &Gateway,
    incoming: Incoming,
    client: &mut Client,
    span: &mut Span,
) -> Result<(), Fault> {
    let Incoming { api, body, caller, upstream, compacts, .. } = incoming;
    let unchecked = |fault: Fault| gateway.metrics.unchecked(&fault);
    let request = exchange::parse(api, &body)
        .and_then(|request| request.bypass().map(Fault::bypass).map_or(Ok(request), Err))
        .map_err(unchecked)
        .ok();
    let thread = gateway.blocking(|| Thread::open(gateway, &caller, request.as_ref()?).map_err(unchecked).ok()).await;
    thread.iter().for_each(|thread| gateway.metrics.flagged(&thread.flagged, span));

    let mut response = upstream.send(gateway, body.clone()).await?;
    let (streams, mut copy) = (upstream::is_stream(&response), Vec::new());
    (client.status, client.headers) = (response.status(), upstream::passed_on(response.headers()));
    while let Some(chunk) = response.chunk().await? {
        copy.extend_from_slice(&chunk);
        upstream::within_limit(copy.len())?;
        if streams {
            client.send(chunk).await;
        }
    }
    if let Some(mut thread) = thread.filter(|_| client.status.is_success() && !compacts) {
        let record = || {
            let reply = read(api, &copy, streams).map_err(Fault::reply)?;
            gateway.metrics.decisions(&held::judge(&mut thread.conversation, &reply)?, span);
            thread.link.upstream = Some(reply.id());
            thread.commit(&reply, false)
        };
        gateway.blocking(record).await.unwrap_or_else(unchecked);
    }
    client.whole(copy);
    Ok(())
}

fn read(api: Api, bytes: &[u8], streams: bool) -> Result<Reply, WireError> {
    if !streams {
        return Reply::read(api, String::from_utf8_lossy(bytes).into());
    }
    let (mut framer, mut reader) = (Framer::default(), Reader::new(api));
    for frame in framer.push(bytes)?.into_iter().chain(framer.finish()?) {
        reader.take(frame)?;
    }
    Ok(reader.finish()?.0)
}
