//! The OpenAPI document and its browsable page. The types here only describe what handlers read
//! by other means.
#![expect(dead_code, reason = "the derives read these fields, and nothing else does")]

use std::collections::BTreeMap;

use axum::Router;
use freshet_shared::problem;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, RefOr, Response, ResponseBuilder};
use utoipa::{IntoParams, IntoResponses, OpenApi, ToSchema};
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::{App, changes, operations, reads};

#[derive(OpenApi)]
#[openapi(
    info(title = "Freshet catalogue"),
    components(schemas(Problem)),
    paths(
        reads::list,
        reads::product,
        reads::reviews,
        reads::categories,
        changes::create,
        changes::replace,
        changes::patch,
        changes::delete,
        changes::adjust_stock,
        changes::add_review,
        operations::purge,
    )
)]
struct Api;

pub fn routes() -> Router<&'static App> {
    let mut document = Api::openapi();
    let components = document.components.get_or_insert_default();
    components
        .add_security_scheme("secret", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    // The page would otherwise send the document's address to Swagger's validator.
    let config = Config::default().validator_url("none");
    SwaggerUi::new("/docs").url("/openapi.json", document).config(config).into()
}

/// An error (RFC 9457).
#[derive(ToSchema)]
struct Problem {
    status: u16,
    title: String,
    detail: String,
    /// The field or parameter at fault.
    field: Option<String>,
}

fn problems(statuses: &[(u16, &str)]) -> BTreeMap<String, RefOr<Response>> {
    let shared = [
        (400, "A parameter, a header or the JSON is malformed"),
        (401, "The secret is missing or wrong"),
        (403, "The edge's secret cannot do this"),
        (404, "There is no such product"),
        (503, "Postgres is busy or down, or the position has not been reached; see Retry-After"),
    ];
    let describe = |&(status, description): &(u16, &str)| {
        let content = Content::new(Some(Ref::from_schema_name("Problem")));
        (
            status.to_string(),
            ResponseBuilder::new()
                .description(description)
                .content(problem::CONTENT_TYPE, content)
                .into(),
        )
    };
    shared.iter().chain(statuses).map(describe).collect()
}

pub struct ReadErrors;

impl IntoResponses for ReadErrors {
    fn responses() -> BTreeMap<String, RefOr<Response>> {
        let mut responses = problems(&[]);
        responses.insert("304".into(), Response::new("The client's copy is current").into());
        responses
    }
}

pub struct WriteErrors;

impl IntoResponses for WriteErrors {
    fn responses() -> BTreeMap<String, RefOr<Response>> {
        problems(&[
            (408, "The body came too slowly"),
            (409, "The SKU is taken, or the stock is too low"),
            (412, "The product has changed since the ETag in If-Match"),
            (413, "The body is over 1 MiB"),
            (422, "A field is invalid, or the Idempotency-Key was used for another request"),
        ])
    }
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub struct IdPath {
    #[param(example = 1)]
    id: i64,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ListParameters {
    #[param(max_length = 200)]
    category: Option<String>,
    /// Words in the name or description. Takes "quoted phrases", `or` and `-excluded` words.
    #[param(max_length = 200)]
    q: Option<String>,
    #[param(max_length = 200)]
    sku: Option<String>,
    /// Up to 250 ids, separated by commas.
    #[param(pattern = "^[0-9]{1,18}(,[0-9]{1,18}){0,249}$")]
    ids: Option<String>,
    #[param(minimum = 0, maximum = 9_007_199_254_740_991_i64)]
    min_price: Option<i64>,
    #[param(minimum = 0, maximum = 9_007_199_254_740_991_i64)]
    max_price: Option<i64>,
    /// Ties are broken by id.
    #[param(schema_with = sorts)]
    sort: Option<String>,
}

fn sorts() -> utoipa::openapi::Object {
    let names = crate::catalog::list_query::Sort::ALL.map(|sort| sort.name());
    utoipa::openapi::ObjectBuilder::new()
        .schema_type(utoipa::openapi::Type::String)
        .enum_values(Some(names))
        .build()
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PagingParameters {
    #[param(minimum = 1, maximum = 250, default = 50)]
    limit: Option<u16>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct ReadHeaders {
    /// The `Freshet-Position` of a write that the answer must reflect.
    #[param(rename = "Freshet-Min-Position", nullable = false)]
    min_position: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct WriteHeaders {
    /// A retry with the same key within 24 hours gets the first answer, and changes nothing.
    #[param(rename = "Idempotency-Key", nullable = false, min_length = 1, max_length = 255)]
    idempotency_key: Option<String>,
    /// `everywhere` holds the answer until no cache can serve the old value as fresh.
    #[param(rename = "Freshet-Wait", nullable = false)]
    wait: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct IfMatch {
    /// The product's ETag, weak or strong.
    #[param(rename = "If-Match", nullable = false)]
    if_match: Option<String>,
}

/// Any fields of ProductInput. Null resets a field, and `attributes` is merged key by key (RFC 7396).
#[derive(ToSchema)]
#[schema(example = json!({"price": 1999}))]
pub struct ProductPatch {
    sku: Option<String>,
    name: Option<String>,
    description: Option<String>,
    category: Option<String>,
    status: Option<String>,
    price: Option<i64>,
    compare_at_price: Option<i64>,
    currency: Option<String>,
    stock: Option<i32>,
    #[schema(value_type = Option<Object>)]
    attributes: (),
}

#[derive(ToSchema)]
pub struct StockAdjustment {
    /// Negative for a sale.
    #[schema(example = -1)]
    delta: i32,
}

#[derive(ToSchema)]
#[schema(example = json!({"tags": ["product:1"]}))]
pub struct PurgeBody {
    #[schema(required = false)]
    tags: Vec<String>,
    /// Each purges its path under every host and query string.
    #[schema(required = false)]
    urls: Vec<String>,
    #[schema(required = false)]
    all: bool,
    /// Entries may still be served, marked stale, while they refresh.
    #[schema(required = false)]
    soft: bool,
}
