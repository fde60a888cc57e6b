//! The weights in the tree are the ones that the texts give.

#![cfg(test)]

use std::process::Command;

#[test]
fn retraining_gives_the_same_weights() {
    let mut trainer = Command::new(env!("CARGO_BIN_EXE_wherefrom-trainer"));
    let output = trainer.arg("--check").current_dir("../..").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
