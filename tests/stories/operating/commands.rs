//! What all commands share: `--json`, exit codes, help and completions.

use freshet_tests::*;
use serde_json::{Value, json};
use xtask::shell::{CommandExt, command};

use super::{run, text};

#[test]
fn every_command_that_reports_can_do_so_as_json() {
    let stack = Stack::empty();
    let json = |arguments: &[&str]| -> Value {
        serde_json::from_str(&stack.freshet(&[arguments, &["--json"]].concat())).unwrap()
    };
    assert_eq!(json(&["migrate", "--catalog"]), json!({ "log": true, "catalog": true }));
    let seed = ["seed", "--products", "3", "--reviews", "2"];
    assert_eq!(json(&seed), json!({ "products": 3, "reviews": 2 }));
    assert_eq!(json(&seed), json!({ "products": 0, "reviews": 0 }));

    let file = stack.scratch("products.csv");
    std::fs::write(&file, "sku,name,price\nnew,New,5\n").unwrap();
    let rehearsed = json(&["import", file.to_str().unwrap(), "--dry-run"]);
    assert_eq!((&rehearsed["created"], &rehearsed["position"]), (&json!(1), &Value::Null));
    let imported = json(&["import", file.to_str().unwrap()]);
    let purged = json(&["purge", "--all"]);
    assert!(imported["position"].is_string() && purged["position"].is_string());
    assert_ne!(imported["position"], purged["position"]);
    assert_eq!(json(&["warm"]), json!({ "warmed": 0 }));

    stack.psql("CREATE TABLE notes (id int)");
    assert_eq!(
        json(&["watch", "notes", "--tag", "note:{id}"]),
        json!({ "table": "notes", "rules": [{ "tag": "note:{id}", "wide": "note:*" }] })
    );
    assert_eq!(json(&["unwatch", "notes"]), json!({ "table": "notes" }));
    assert_eq!(json(&["uninstall"]), json!({ "removed": true }));
    assert_eq!(json(&["uninstall"]), json!({ "removed": false }));

    for (arguments, code) in [(&["purge", "--all", "--json"], 1), (&["purge", "--json", "--no"], 2)]
    {
        let failed = run(&stack, &[], arguments);
        assert_eq!((failed.status.code(), text(&failed.stdout)), (Some(code), ""), "{arguments:?}");
    }
}

#[test]
fn help_shows_no_secret_and_bash_completes_commands_and_flags() {
    let stack = Stack::empty();
    let help = stack.freshet(&["--help"]);
    assert!(help.contains("Exit codes:"), "{help}");
    for name in ["serve", "doctor", "inspect", "follow", "warm"] {
        let help = stack.freshet(&[name, "--help"]);
        assert!(!help.contains("-for-tests"), "{help}");
    }

    let script = stack.scratch("completions.bash");
    std::fs::write(&script, stack.freshet(&["completions", "bash"])).unwrap();
    let complete = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _freshet freshet "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
    for (typed, offered) in [("freshet doc", "doctor"), ("freshet doctor --can", "--canary")] {
        let mut bash = command("bash");
        bash.args(["-c", complete]).arg(&script).args(typed.split(' '));
        assert_eq!(bash.read().unwrap(), offered);
    }
    assert!(stack.freshet_fails(&["completions", "cmd.exe"]).contains("bash, elvish, fish"));
}
