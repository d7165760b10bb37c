//! Whether the origin takes each secret for what it is meant to be.

use super::nodes::Node;
use super::{Deployment, Finding, Level};

/// The staff's secret opens this, and the edge's is known but refused.
const STAFF_ONLY: &str = "/_freshet/metrics";
const AS_STAFF: u16 = 200;
const AS_EDGE: u16 = 403;

/// Also returns the weakest secret that works. Either kind can read the log and purge a URL.
pub async fn check<'a>(
    node: Option<&Node>,
    deployment: &'a Deployment,
) -> (Option<&'a str>, Vec<Finding>) {
    let Some(node) = node else {
        return (None, vec![Finding::skipped("needs the origin or the edge")]);
    };
    let (mut working, mut findings) = (None, Vec::new());
    for (name, secrets, expected) in [
        ("FRESHET_TOKEN", &deployment.tokens, AS_STAFF),
        ("FRESHET_EDGE_TOKEN", &deployment.edge_tokens, AS_EDGE),
    ] {
        if secrets.is_empty() {
            findings.push(Finding::skipped(format!("{name} is not set")));
        }
        for secret in secrets {
            let finding = judge(node, name, secret, expected).await;
            if finding.level == Level::Ok {
                working = Some(secret.as_str());
            }
            findings.push(finding);
        }
    }
    (working, findings)
}

async fn judge(node: &Node, name: &str, secret: &str, expected: u16) -> Finding {
    let fix = format!("set {name} to the value that `freshet serve` has");
    if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Finding::failure(format!("{name} has a character that no secret can"), fix);
    }
    let answer = match node.send(node.get(STAFF_ONLY).bearer_auth(secret)).await {
        Ok(answer) => answer,
        Err(failure) => return failure,
    };
    let problem = match answer.status {
        status if status == expected => return Finding::ok(format!("{name} is accepted")),
        AS_STAFF => "is the origin's FRESHET_TOKEN, which can write".into(),
        AS_EDGE => "is the origin's FRESHET_EDGE_TOKEN, which cannot write".into(),
        _ => format!("is refused: {}", answer.summary()),
    };
    Finding::failure(format!("{name} {problem}"), fix)
}
