//! Calls to the origin node whose log the worker follows. The edge's secret goes nowhere else.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use freshet_shared::counts::Counts;
use freshet_shared::feed::{Check, Feed, Poll, Vouched};
use freshet_shared::header::{CHECK_PATH, COUNTS, HEALTH_PATH, LOG_PATH, PURGE_PATH, SERVICE};
use freshet_shared::position::Position;
use freshet_shared::purge_request::PurgeRequest;
use serde::Deserialize;
use wasm_bindgen::JsValue;

use super::js::{self, AbortController, Fetch, Headers};
use crate::policy::pace::POLL_TIMEOUT;
use crate::policy::settings::Settings;

const PURGE_TIMEOUT: Duration = Duration::from_secs(6);

pub struct LogClient {
    base_url: String,
    authorization: String,
    /// Without `LOG_URL`, the origin has to show that it is Freshet's before it gets the secret.
    is_trusted: Cell<bool>,
}

impl LogClient {
    pub fn new(settings: &Settings) -> Self {
        Self {
            base_url: settings.log_url().to_owned(),
            authorization: format!("Bearer {}", settings.edge_token),
            is_trusted: Cell::new(settings.log_url.is_some()),
        }
    }

    /// Takes the counts along, and puts them back if it fails.
    pub async fn poll(&self, poll: Poll, counts: &RefCell<Counts>) -> Result<Feed, String> {
        let (path, taken) = (format!("{LOG_PATH}?{}", poll.to_query()), counts.take());
        let limit = Duration::from_millis(poll.hold_ms) + POLL_TIMEOUT;
        let answer = self.call(&path, carrying(&taken), None, limit).await;
        let json = answer.inspect_err(|_| counts.borrow_mut().add(&taken))?;
        Feed::from_json(&json).map_err(|why| why.to_string())
    }

    pub async fn check(&self, check: &Check) -> Option<Vouched> {
        let request = serde_json::to_string(check).ok();
        let json = self.call(CHECK_PATH, Headers::new(), request, POLL_TIMEOUT).await;
        serde_json::from_str(&json.ok()?).ok()
    }

    pub async fn purge(&self, urls: Vec<String>) -> Result<Position, String> {
        #[derive(Deserialize)]
        struct Purged {
            position: Position,
        }
        let request = serde_json::to_string(&PurgeRequest { urls, ..PurgeRequest::default() }).ok();
        let json = self.call(PURGE_PATH, Headers::new(), request, PURGE_TIMEOUT).await?;
        serde_json::from_str(&json)
            .map(|Purged { position }| position)
            .map_err(|why| why.to_string())
    }

    /// Fails unless the server at the log's URL is known to be Freshet's.
    pub async fn ensure_trusted(&self) -> Result<(), String> {
        if !self.is_trusted.get() {
            let (status, body) =
                self.exchange(HEALTH_PATH, &Headers::new(), None, POLL_TIMEOUT).await?;
            if status != 200 || !body.contains(SERVICE) {
                return Err(format!(
                    "ORIGIN_URL answered {HEALTH_PATH} with a {status} that is not Freshet's; set LOG_URL"
                ));
            }
            self.is_trusted.set(true);
        }
        Ok(())
    }

    async fn call(
        &self,
        path: &str,
        headers: Headers,
        json: Option<String>,
        limit: Duration,
    ) -> Result<String, String> {
        self.ensure_trusted().await?;
        headers.set("authorization", &self.authorization);
        match self.exchange(path, &headers, json, limit).await? {
            (200, body) => Ok(body),
            (401, _) => Err("the log refused FRESHET_EDGE_TOKEN".to_owned()),
            (status, _) => Err(format!("the log answered {status}")),
        }
    }

    async fn exchange(
        &self,
        path: &str,
        headers: &Headers,
        json: Option<String>,
        limit: Duration,
    ) -> Result<(u16, String), String> {
        let (url, method) =
            (format!("{}{path}", self.base_url), if json.is_some() { "POST" } else { "GET" });
        let (body, abort) = (json.map_or(JsValue::NULL, JsValue::from), AbortController::new());
        headers.set("accept-encoding", "identity");
        let exchange = async {
            let response =
                Fetch { method, url: &url, headers, body: &body }.send(&abort.signal()).await?;
            Ok((response.status(), response.text().await?.into()))
        };
        let Some(answer) = js::within(limit, exchange).await else {
            abort.abort();
            return Err(format!("the log did not answer within {limit:?}"));
        };
        answer.map_err(|error| js::describe(&error))
    }
}

pub fn carrying(counts: &Counts) -> Headers {
    let headers = Headers::new();
    if !counts.is_empty() {
        headers.set(COUNTS, &counts.to_string());
    }
    headers
}
