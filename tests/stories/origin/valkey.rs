//! Valkey in Redis's place.

use freshet_tests::*;
use serde_json::json;
use xtask::process::free_port;

const NO_MEMORY: (&str, &str) = ("FRESHET_MEMORY_MB", "0");

#[tokio::test]
async fn it_serves_products_and_batches_and_may_crash() {
    let stack = Stack::with_products(10);
    let mut valkey = stack.valkey(&[]);
    assert_eq!(valkey.info::<String>("server_name").unwrap(), "valkey");
    let url = format!("valkey://127.0.0.1:{}", valkey.spec.port);
    let origin = stack.origin_with(&[("REDIS_URL", &url), NO_MEMORY]);

    assert_eq!(origin.warm("/products?ids=1,2,3").await.ids(), [1, 2, 3]);
    assert_eq!(origin.product(2).await.outcome(), "hit redis");
    assert_eq!(valkey.entries().len(), 3);

    valkey.crash();
    origin.patch(2, json!({ "price": 102 })).await.expect(200);
    assert_eq!(origin.product(2).await.price(), 102);
    valkey.start();
    assert_eq!(origin.warm("/products/2").await.price(), 102);
}

#[tokio::test]
async fn over_tls_with_a_password() {
    let stack = Stack::with_products(10);
    let (certificate, port) = (stack.certificate(), free_port().to_string());
    let password = ["--requirepass", "hunter2"];
    let _valkey = stack.valkey(&[&certificate.redis_arguments(&port)[..], &password].concat());
    let origin_with_password = |password: &str| {
        let url = format!("rediss://:{password}@127.0.0.1:{port}");
        stack.origin_with(&[("REDIS_URL", &url), ("SSL_CERT_FILE", &certificate.file), NO_MEMORY])
    };

    assert_eq!(origin_with_password("hunter2").warm("/products/1").await.outcome(), "hit redis");

    let refused = origin_with_password("hunter3");
    refused.product(1).await.expect(200);
    let log = refused.log();
    assert!(log.contains("starting without Redis") && !log.contains("hunter"), "{log}");
}
