//! The console, over HTTP and in Chromium.

use freshet_tests::*;
use serde_json::json;
use xtask::shell::CommandExt;
use xtask::tools;

#[tokio::test]
async fn its_data_is_for_staff_and_its_traffic_outlasts_postgres() {
    let mut stack = Stack::with_log();
    let node = stack.origin();
    let page = node.get("/_freshet/console").await.expect(200);
    assert!(page.header("content-security-policy").starts_with("default-src 'none'"));

    for (method, name) in
        [("GET", "traffic"), ("GET", "purges"), ("GET", "hottest"), ("POST", "explain")]
    {
        let call = || node.call(method, &format!("/_freshet/console/{name}"));
        call().await.expect(401);
        call().bearer(EDGE_TOKEN).await.expect(403);
        call()
            .bearer(TOKEN)
            .body(r#"{"path": "/", "status": 200, "headers": []}"#)
            .await
            .expect(200);
    }
    let explain = |body| node.write("POST", "/_freshet/console/explain", body);
    explain(json!({ "url": node.url })).await.expect(400);
    explain(json!({ "path": "/", "status": 200, "headers": vec![("a", "b"); 40_000] }))
        .await
        .expect(422);

    stack.postgres.stop();
    let traffic = node.get("/_freshet/console/traffic").bearer(TOKEN).await.expect(200);
    assert_eq!(traffic.json()["has_catalog"], false);
}

#[test]
fn an_operator_signs_in_watches_inspects_and_purges() {
    let mut browser = tools::node_with_chromium().unwrap();
    let stack = Stack::with_products(20);
    let origin = stack.origin_with(&[("FRESHET_POPULARITY_SAMPLE", "1")]);
    let edge = stack.edge(&origin);
    browser.args(["tests/stories/operating/console.js", &edge.url]);
    browser.env("FRESHET_TOKEN", TOKEN).read().unwrap();
}
