//! Requests as a client makes them, and what came back.

use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder, redirect};
use serde_json::Value;

use crate::TOKEN;

/// Something that answers HTTP.
#[derive(Clone)]
pub struct Site {
    pub url: String,
    client: Client,
}

impl Site {
    pub fn new(url: String) -> Self {
        let builder = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .timeout(Duration::from_secs(60));
        // Under the servers' own idle limits, so that no request meets a connection as it closes.
        let client =
            builder.pool_idle_timeout(Duration::from_secs(2)).tls_certs_only([]).build().unwrap();
        Self { url, client }
    }

    pub fn call(&self, method: &str, path: &str) -> Call {
        Call(
            self.client.request(
                Method::from_bytes(method.as_bytes()).unwrap(),
                format!("{}{path}", self.url),
            ),
        )
    }

    pub fn get(&self, path: &str) -> Call {
        self.call("GET", path)
    }

    pub fn product(&self, id: i64) -> Call {
        self.get(&format!("/products/{id}"))
    }

    /// A request with the secret and a JSON body.
    pub fn write(&self, method: &str, path: &str, json: Value) -> Call {
        self.call(method, path)
            .bearer(TOKEN)
            .header("content-type", "application/json")
            .body(json.to_string())
    }

    pub fn patch(&self, id: i64, json: Value) -> Call {
        self.write("PATCH", &format!("/products/{id}"), json)
    }

    pub fn purge(&self, json: Value) -> Call {
        self.write("POST", "/_freshet/purge", json)
    }

    /// The value of one series, such as `name{label="value"}`. Zero if it is absent.
    pub async fn metric(&self, series: &str) -> f64 {
        let metrics = self.get("/_freshet/metrics").bearer(TOKEN).await.expect(200);
        let value =
            metrics.text().lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.map_or(0.0, |value| value.parse().unwrap())
    }

    /// Reads until this site answers from its own cache.
    pub async fn warm(&self, path: &str) -> Answer {
        let mut last = None;
        crate::eventually(&format!("{path} is a hit"), async || {
            last.insert(self.get(path).await).is_fresh_hit()
        })
        .await;
        last.unwrap()
    }
}

pub struct Call(RequestBuilder);

impl Call {
    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value))
    }

    pub fn bearer(self, secret: &str) -> Self {
        Self(self.0.bearer_auth(secret))
    }

    pub fn body(self, body: impl Into<reqwest::Body>) -> Self {
        Self(self.0.body(body))
    }

    /// Presents the position of an earlier write.
    pub fn after(self, write: &Answer) -> Self {
        self.header("freshet-min-position", write.position())
    }

    /// The response, with its body still to come.
    pub async fn stream(self) -> reqwest::Result<reqwest::Response> {
        self.0.send().await
    }

    pub async fn try_send(self) -> reqwest::Result<Answer> {
        let response = self.stream().await?;
        Ok(Answer {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.bytes().await?,
        })
    }

    /// Sends it now, for an answer that is awaited later.
    pub fn begin(self) -> tokio::task::JoinHandle<Answer> {
        tokio::spawn(self.into_future())
    }
}

impl IntoFuture for Call {
    type Output = Answer;
    type IntoFuture = Pin<Box<dyn Future<Output = Answer> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.try_send().await.unwrap() })
    }
}

/// Makes the calls, `width` at a time, and returns their answers in order.
pub async fn concurrently(width: usize, calls: impl IntoIterator<Item = Call>) -> Vec<Answer> {
    stream::iter(calls).map(IntoFuture::into_future).buffered(width).collect().await
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Answer {
    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    pub fn price(&self) -> i64 {
        self.json()["price"].as_i64().unwrap_or_else(|| panic!("no price: {self:?}"))
    }

    /// The ids on a page.
    #[track_caller]
    pub fn ids(&self) -> Vec<i64> {
        let page = self.json();
        let items = page["items"].as_array().unwrap_or_else(|| panic!("not a page: {self:?}"));
        items.iter().map(|item| item["id"].as_i64().unwrap()).collect()
    }

    #[track_caller]
    pub fn position(&self) -> &str {
        let position = self.header("freshet-position");
        assert!(!position.is_empty(), "no position: {self:?}");
        position
    }

    /// Every member of `Cache-Status`.
    pub fn cache_status(&self) -> String {
        self.headers
            .get_all("cache-status")
            .iter()
            .map(|value| value.to_str().unwrap())
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// What the outermost cache did, such as `hit memory`, `stale memory`, `stale unverified`,
    /// `uri-miss postgres` or `bypass rule`.
    pub fn outcome(&self) -> String {
        let status = self.cache_status();
        let member = status.rsplit(", ").next().unwrap_or_default();
        let parameter =
            |name: &str| member.split("; ").find_map(|parameter| parameter.strip_prefix(name));
        let verb = match (parameter("fwd="), parameter("ttl=-")) {
            (Some("stale"), _) => "refill",
            (Some(reason), _) => reason,
            (None, Some(_)) => "stale",
            (None, None) if member.contains("; hit") => "hit",
            (None, None) => "none",
        };
        format!("{verb} {}", parameter("detail=").unwrap_or_default())
    }

    pub fn is_fresh_hit(&self) -> bool {
        self.outcome().starts_with("hit ")
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:?}");
        self
    }
}
