//! Prints the median seconds of one parse and of one hash of the JSON on standard input.
//!
//! `bench/gateway_speed.py` measures the gateway's cost on a long history against these.

use std::{hint::black_box, io, time::Instant};

const ROUNDS: usize = 101;

fn main() -> io::Result<()> {
    let json = io::read_to_string(io::stdin())?;
    let parse = median(|| Ok(serde_json::from_str::<serde_json::Value>(black_box(&json))?))?;
    let hash = median(|| Ok(blake3::hash(black_box(json.as_bytes()))))?;
    println!("{parse} {hash}");
    Ok(())
}

fn median<T>(work: impl Fn() -> io::Result<T>) -> io::Result<f64> {
    let time = |_| {
        let start = Instant::now();
        // Freeing it is no part of the work.
        let _made = black_box(work()?);
        Ok(start.elapsed().as_secs_f64())
    };
    let mut times = (0..ROUNDS).map(time).collect::<io::Result<Vec<_>>>()?;
    Ok(*times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1)
}
