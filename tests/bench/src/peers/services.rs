//! The axum peers. They run the catalogue's own queries, so only the caching differs.

use std::io::Read;
use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::GzEncoder;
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

use super::{HIT, MISS, Server};

const PRODUCT_SECONDS: u64 = 86_400;
/// Nothing tells the textbook which lists a write has changed, so they can only expire.
const LIST_SECONDS: u64 = 60;
/// As in Freshet.
const MIN_COMPRESSED_BYTES: usize = 1024;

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
    request: Request,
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

type Answer = (&'static str, Vec<u8>);

impl Service {
    async fn read(
        &self,
        key: &str,
        seconds: u64,
        load: impl Future<Output = Result<Vec<u8>>>,
    ) -> Result<Answer> {
        let Some(mut redis) = self.redis.clone() else { return Ok((MISS, load.await?)) };
        if let Some(body) = redis.get::<_, Option<Vec<u8>>>(key).await? {
            return Ok((HIT, body));
        }
        let body = load.await?;
        redis.set_ex::<_, _, ()>(key, &body, seconds).await?;
        Ok((MISS, body))
    }
}

fn respond(result: Result<Answer>, takes_gzip: bool) -> Response {
    let (status, mut body) = match result {
        Ok(answer) => answer,
        Err(error) => {
            return (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response();
        }
    };
    let mut headers = HeaderMap::new();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(header::CACHE_STATUS, HeaderValue::from_static(status));
    if takes_gzip && body.len() >= MIN_COMPRESSED_BYTES {
        let plain = std::mem::take(&mut body);
        GzEncoder::new(&plain[..], Compression::default()).read_to_end(&mut body).unwrap();
        headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    (headers, body).into_response()
}

fn takes_gzip(request: &Request) -> bool {
    request.headers().contains_key(header::ACCEPT_ENCODING)
}

async fn product(
    State(service): State<&'static Service>,
    Path(id): Path<i64>,
    request: Request,
) -> Response {
    let load = async {
        let mut connection = service.pool.acquire().await?;
        let product = products::find(&mut connection, id, Audience::Public).await?;
        Ok(serde_json::to_vec(&product.context("no such product")?)?)
    };
    let answer = service.read(&format!("product:{id}"), PRODUCT_SECONDS, load).await;
    respond(answer, takes_gzip(&request))
}

async fn list(State(service): State<&'static Service>, request: Request) -> Response {
    let query = request.uri().query().unwrap_or_default();
    let load = async {
        let (query, mut connection) = (ListQuery::parse(query)?, service.pool.acquire().await?);
        Ok(serde_json::to_vec(&listing::list(&mut connection, &query, Audience::Public).await?)?)
    };
    let answer = service.read(&format!("list:{query}"), LIST_SECONDS, load).await;
    respond(answer, takes_gzip(&request))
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
        Ok((MISS, format!(r#"{{"id":{id},"version":{version}}}"#).into_bytes()))
    };
    respond(write.await, false)
}
