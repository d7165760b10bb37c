//! The axum peers. They run the catalogue's own queries, so only the caching differs.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use axum::extract::{Path, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use bytes::Bytes;
use freshet::catalog::list_query::ListQuery;
use freshet::catalog::{Audience, listing, products};
use freshet_tests::{Site, Stack};
use redis::AsyncCommands;
use redis::aio::MultiplexedConnection;
use serde_json::Value;
use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;
use tokio::net::TcpListener;
use tokio::sync::OnceCell;
use xtask::process::{Process, accepts_connections, free_port};
use xtask::shell::command;

use super::Server;

const PRODUCT_SECONDS: u64 = 86_400;
/// Nothing tells the textbook which lists a write has changed, so they can only expire.
const LIST_SECONDS: u64 = 60;

#[derive(clap::Args)]
pub struct Peer {
    port: u16,
    /// Give every request the first answer of this server
    #[arg(long)]
    constant: Option<String>,
    #[arg(long, env, default_value = "")]
    database_url: String,
    /// Cache there, as the textbook does
    #[arg(long)]
    redis: Option<String>,
}

pub fn constant(stack: &Stack, origin: &Site) -> Result<Server> {
    start(stack, &["--constant", &origin.url])
}

pub fn textbook(stack: &Stack) -> Result<Server> {
    start(stack, &["--redis", &stack.redis.spec.url()])
}

pub fn uncached(stack: &Stack) -> Result<Server> {
    start(stack, &[])
}

fn start(stack: &Stack, arguments: &[&str]) -> Result<Server> {
    let (mut peer, port) = (command(std::env::current_exe()?), free_port());
    peer.args(["peer", &port.to_string()]).args(arguments);
    peer.env("DATABASE_URL", stack.database_url());
    let log = stack.scratch("peer.log");
    let process = Process::start("axum", &mut peer, &log, || accepts_connections(port))?;
    Ok(Server { port, process })
}

impl Peer {
    pub async fn serve(self) -> Result<()> {
        let router = match self.constant {
            Some(origin_url) => {
                let copy = (Site::new(origin_url), OnceCell::new());
                Router::new().fallback(first_answer).with_state(&*Box::leak(Box::new(copy)))
            }
            None => {
                let pool = PgPoolOptions::new().max_connections(16).test_before_acquire(false);
                let redis = match self.redis {
                    Some(url) => {
                        Some(redis::Client::open(url)?.get_multiplexed_async_connection().await?)
                    }
                    None => None,
                };
                let service = Service { pool: pool.connect(&self.database_url).await?, redis };
                Router::new()
                    .route("/products", get(list))
                    .route("/products/{id}", get(product).patch(change))
                    .with_state(&*Box::leak(Box::new(service)))
            }
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await?;
        let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap());
        Ok(axum::serve(listener, router).await?)
    }
}

async fn first_answer(
    State((origin, first)): State<&'static (Site, OnceCell<(HeaderMap, Bytes)>)>,
    request: axum::extract::Request,
) -> (HeaderMap, Bytes) {
    let (head, _) = request.into_parts();
    let fetch = async || {
        let coding = head.headers.get(header::ACCEPT_ENCODING).map(|it| it.to_str().unwrap());
        let call = origin.get(&head.uri.to_string());
        let answer = call.header("accept-encoding", coding.unwrap_or("identity")).await;
        (answer.headers, answer.body)
    };
    first.get_or_init(fetch).await.clone()
}

struct Service {
    pool: PgPool,
    redis: Option<MultiplexedConnection>,
}

impl Service {
    async fn read(
        &self,
        key: &str,
        seconds: u64,
        load: impl Future<Output = Result<Vec<u8>>>,
    ) -> Response {
        let cache_aside = async {
            let Some(mut redis) = self.redis.clone() else { return Ok((super::MISS, load.await?)) };
            if let Some(body) = redis.get::<_, Option<Vec<u8>>>(key).await? {
                return Ok((super::HIT, body));
            }
            let body = load.await?;
            redis.set_ex::<_, _, ()>(key, &body, seconds).await?;
            Ok((super::MISS, body))
        };
        respond(cache_aside.await)
    }
}

fn respond(result: Result<(&'static str, Vec<u8>)>) -> Response {
    match result {
        Ok((status, body)) => {
            let fields = [("content-type", "application/json"), ("cache-status", status)];
            (fields.map(|(name, value)| (name, HeaderValue::from_static(value))), body)
                .into_response()
        }
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

async fn product_json(pool: &PgPool, id: i64) -> Result<Vec<u8>> {
    let product = products::find(&mut *pool.acquire().await?, id, Audience::Public).await?;
    Ok(serde_json::to_vec(&product.context("no such product")?)?)
}

async fn product(State(service): State<&'static Service>, Path(id): Path<i64>) -> Response {
    service.read(&format!("product:{id}"), PRODUCT_SECONDS, product_json(&service.pool, id)).await
}

async fn list(State(service): State<&'static Service>, uri: Uri) -> Response {
    let query = uri.query().unwrap_or_default();
    let load = async {
        let (query, mut connection) = (ListQuery::parse(query)?, service.pool.acquire().await?);
        Ok(serde_json::to_vec(&listing::list(&mut connection, &query, Audience::Public).await?)?)
    };
    service.read(&format!("list:{query}"), LIST_SECONDS, load).await
}

async fn change(
    State(service): State<&'static Service>,
    Path(id): Path<i64>,
    Json(patch): Json<Value>,
) -> Response {
    let write = async {
        let sql = "UPDATE products SET price = coalesce($2, price), stock = coalesce($3, stock)
                   WHERE id = $1 RETURNING version";
        let update = sqlx::query_scalar(sql).bind(id).bind(patch["price"].as_i64());
        let version: i64 = update.bind(patch["stock"].as_i64()).fetch_one(&service.pool).await?;
        let mut redis = service.redis.clone().context("only the textbook takes writes")?;
        redis.del::<_, ()>(format!("product:{id}")).await?;
        Ok((super::MISS, format!(r#"{{"id":{id},"version":{version}}}"#).into_bytes()))
    };
    respond(write.await)
}
