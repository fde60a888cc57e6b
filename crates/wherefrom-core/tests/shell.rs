//! No script makes the shell reader panic, overflow its stack or take long.

#![cfg(test)]

use std::time::{Duration, Instant};

use proptest::{prelude::*, test_runner::RngSeed};
use wherefrom_core::value::{Command, Touch};

fn is_refused(script: &str) -> bool {
    let start = Instant::now();
    let touches = Command::parse(script).touches;
    assert!(start.elapsed() < Duration::from_secs(10), "{script:.200}");
    touches.iter().any(|touch| matches!(touch, Touch::Unknown(_)))
}

#[test]
fn a_script_past_a_limit_is_unknown() {
    let nesting = [
        "if ",
        "while ",
        "{ ",
        "( ",
        "coproc ",
        "( echo \")\";",
        "case x in a) ",
        "$(",
        "\"$(",
        "$( echo \")\";",
        "${a:-",
        "${a[",
        "$((",
        "cat <(",
        "[[ ! ",
        "python -m ",
        "watch ",
        "cd a; ",
        "$\\\n(",
    ];
    for opener in nesting {
        assert!(is_refused(&opener.repeat(5000)), "{opener}");
        (1..70).for_each(|count| _ = is_refused(&opener.repeat(count)));
    }
    for (opener, closer) in [
        ("case x in a) ", " esac"),
        ("if ", "; then a; fi"),
        ("\"$(", ")\""),
        ("${a[", "]}"),
        ("cat <(", ")"),
        ("a[", "]"),
        ("{ ", "; }"),
    ] {
        (1..70).for_each(|count| _ = is_refused(&format!("{}a{}", opener.repeat(count), closer.repeat(count))));
    }
    // No shell accepts this, so any reading will do.
    is_refused("$(<<'a'\n)\na");
    for script in [
        "echo a 99999999999>x",
        "echo ~99999999999999999999999",
        "cat <<'' ",
        "${]$(<<-a){\na\n",
        "><<a'\n}'$( ",
        "( <<a$(\t<<-a$((",
    ] {
        assert!(is_refused(script), "{script}");
    }
}

#[test]
fn everyday_scripts_are_within_the_limits() {
    let file = format!("cat > a.js <<'END'\n{}END\n", "if (a[b(c)]) { f(`${d}`, \"e\"); }\n".repeat(500));
    let commit = "git commit -m \"$(cat <<'END'\nFix f(x) [#12]\n\nIt (still) works.\nEND\n)\"";
    let loops = "for f in *.txt; do if [ -s \"${f}\" ]; then (wc \"$f\"); fi; done; case $1 in a) ls;; *) pwd;; esac";
    for script in [&file, commit, loops, "echo $((1 + 2)) 12345678901", "wc <<< a", "cat <<-A > \"a b\"\n\tx\n\tA"] {
        assert!(!is_refused(script), "{script:.200}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_script_makes_it_panic(script in r#"(<<|<<-|<<a|\$\(|\$\{|\$\[|\(\(|[ \n\t'"`\\(){}\[\]<>|&;#~=$!a1é-]|\na\n|curl |case |in ){0,12}"#) {
        is_refused(&script);
    }
}
