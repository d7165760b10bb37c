//! Bodies of every kind pass through intact, and broken ones are not stored.

use std::io::{self, Write};
use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use freshet_tests::*;
use futures_util::{StreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Notify;

use super::any_origin::A_DAY;

const MEGABYTE: usize = 1_000_000;

fn megabytes(count: usize) -> impl futures_util::Stream<Item = io::Result<Bytes>> {
    stream::repeat(Bytes::from(vec![7; MEGABYTE])).take(count).map(Ok)
}

#[tokio::test]
async fn two_hundred_megabytes_pass_each_way_and_leave_memory_flat() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::with_requests(async |seen, request| match seen.path.as_str() {
        "/sized" => {
            reply(200, &[A_DAY, ("content-length", "200000000")], Body::from_stream(megabytes(200)))
        }
        "/chunked" => reply(200, &[A_DAY], Body::from_stream(megabytes(200))),
        _ => {
            let bytes = request
                .into_body()
                .into_data_stream()
                .fold(0, async |sum, chunk| sum + chunk.unwrap().len())
                .await;
            reply(200, &[], bytes.to_string())
        }
    });
    let mut edge = stack.edge_over(&api, &log, &[]);
    edge.get("/start").await.expect(200);
    let before = edge.peak_megabytes();

    for path in ["/sized", "/chunked", "/chunked"] {
        let (mut response, mut bytes) = (edge.get(path).stream().await.unwrap(), 0);
        assert!(response.headers()["cache-status"].to_str().unwrap().ends_with("too-large"));
        while let Some(chunk) = response.chunk().await.unwrap() {
            bytes += chunk.len();
        }
        assert_eq!(bytes, 200 * MEGABYTE);
    }
    assert_eq!(
        edge.call("POST", "/upload").body(reqwest::Body::wrap_stream(megabytes(200))).await.text(),
        "200000000"
    );

    let after = edge.peak_megabytes();
    println!("workerd's peak memory went from {before} MB to {after} MB");
    assert!(after < before + 60, "from {before} MB to {after} MB");
}

#[tokio::test]
async fn a_stream_reaches_the_client_before_it_ends() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let go_on = Arc::new(Notify::new());
    let signal = Arc::clone(&go_on);
    let api = Mock::new(move |seen| {
        let signal = Arc::clone(&signal);
        let chunks = stream::once(async { "first" })
            .chain(stream::once(async move { signal.notified().await }).map(|()| "last"));
        reply(
            200,
            &[A_DAY, ("content-type", &seen.path[1..])],
            Body::from_stream(chunks.map(io::Result::Ok)),
        )
    });
    let edge = stack.edge_over(&api, &log, &[]);
    for path in ["/text/event-stream", "/application/x-ndjson"] {
        let mut response = edge.get(path).stream().await.unwrap();
        assert_eq!(response.chunk().await.unwrap().unwrap(), "first");
        go_on.notify_one();
        assert_eq!(response.text().await.unwrap(), "last");
    }
}

#[tokio::test]
async fn a_websocket_passes_through() {
    use axum::extract::{FromRequest, WebSocketUpgrade};
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::with_requests(async |_, request| {
        WebSocketUpgrade::from_request(request, &()).await.unwrap().on_upgrade(
            async |mut socket| {
                let message = socket.recv().await.unwrap().unwrap();
                socket.send(message).await.unwrap();
                socket.recv().await;
            },
        )
    });
    let edge = stack.edge_over(&api, &log, &[]);

    let handshake = [
        ("connection", "upgrade"),
        ("upgrade", "websocket"),
        ("sec-websocket-version", "13"),
        ("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA=="),
    ];
    let call =
        handshake.iter().fold(edge.get("/socket"), |call, (name, value)| call.header(name, value));
    let mut socket = call.stream().await.unwrap().upgrade().await.unwrap();
    // One text frame, with a mask of zeros.
    socket.write_all(b"\x81\x82\0\0\0\0hi").await.unwrap();
    let mut echo = [0; 4];
    socket.read_exact(&mut echo).await.unwrap();
    assert_eq!(&echo, b"\x81\x02hi");
}

#[tokio::test]
async fn compressed_bodies_redirects_ranges_and_empty_answers_stay_as_they_are() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(b"0123456789").unwrap();
    let gzipped = Bytes::from(encoder.finish().unwrap());
    let served = gzipped.clone();
    let api = Mock::new(move |seen| match seen.path.as_str() {
        "/moved" => reply(301, &[A_DAY, ("location", "/text")], ""),
        "/empty" => reply(204, &[A_DAY], ""),
        "/passed" => reply(200, &[("content-encoding", "gzip")], served.clone()),
        _ if seen.header("accept-encoding").contains("gzip") => {
            reply(200, &[A_DAY, ("content-encoding", "gzip")], served.clone())
        }
        _ => reply(200, &[A_DAY], "0123456789"),
    });
    let edge = stack.edge_over(&api, &log, &[]);
    for accepted in ["gzip", "deflate, gzip;q=0.9"] {
        for path in ["/text", "/passed"] {
            let answer = edge.get(path).header("accept-encoding", accepted).await;
            assert_eq!((answer.header("content-encoding"), &answer.body), ("gzip", &gzipped));
        }
        assert_eq!(edge.get("/text").await.text(), "0123456789");
        assert_eq!(edge.get("/moved").await.expect(301).header("location"), "/text");
        edge.get("/empty").await.expect(204);
    }
    let part = edge.get("/text").header("range", "bytes=-3").await.expect(206);
    assert_eq!((part.text(), part.header("content-range")), ("789", "bytes 7-9/10"));
    edge.get("/text").header("range", "bytes=10-").await.expect(416);
    assert_eq!(
        edge.get("/text").header("range", "bytes=0-1").header("if-range", "\"old\"").await.status,
        200
    );
    let of_gzip = edge.get("/text").header("accept-encoding", "gzip").header("range", "bytes=-3");
    assert_eq!(of_gzip.await.expect(200).body, gzipped);
    assert_eq!(api.calls(), 6);
}

#[tokio::test]
async fn odd_dates_huge_ages_and_cut_off_bodies_are_not_served_again() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let cut_off = || {
        let fails_later = async { tokio::time::sleep(std::time::Duration::from_millis(20)).await };
        Body::from_stream(
            stream::iter([Ok("half")])
                .chain(stream::once(fails_later).map(|()| Err(io::Error::other("cut")))),
        )
    };
    let api = Mock::new(move |seen| match seen.header("x-fault") {
        "date" => reply(
            200,
            &[
                ("expires", "0"),
                ("date", "yesterday"),
                ("last-modified", "Fri, 31 Dec 99999 23:59:59 GMT"),
            ],
            "odd",
        ),
        "age" => reply(200, &[A_DAY, ("age", "99999999999999999999999")], "odd"),
        "sized" => reply(200, &[A_DAY, ("content-length", "100")], cut_off()),
        "chunked" => reply(200, &[A_DAY], cut_off()),
        _ => reply(200, &[A_DAY], "whole"),
    });
    let edge = stack.edge_over(&api, &log, &[]);
    for (fault, status) in [("date", 200), ("age", 200), ("sized", 502), ("chunked", 502)] {
        let path = format!("/{fault}");
        edge.get(&path).header("x-fault", fault).await.expect(status);
        assert_eq!(edge.get(&path).await.text(), "whole", "{fault}");
    }
}
