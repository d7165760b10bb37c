//! The catalogue's read endpoints.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::Response;
use freshet_shared::header::MIN_POSITION;
use freshet_shared::read::{Read, Refusal, Served};

use super::error::ApiError;
use super::input::{self, ProductId};
use super::openapi::{IdPath, ListParameters, PagingParameters, ReadErrors, ReadHeaders};
use super::resources::{ProductsById, Resource};
use super::{App, State, answer};
use crate::cache::{Batched, Cache, Cached, Unavailable, in_time};
use crate::catalog::categories::Categories;
use crate::catalog::list_query::{ListQuery, Paging};
use crate::catalog::products::Product;
use crate::catalog::reviews::{self, Review};
use crate::catalog::{Audience, Invalid, Page};
use crate::clock;

/// Read a product
#[utoipa::path(get, path = "/products/{id}", tag = "Products", params(IdPath, ReadHeaders), security((), ("secret" = [])),
    responses((status = 200, description = "The product", body = Product), ReadErrors))]
pub async fn product(
    app: State,
    ProductId(id): ProductId,
    request: Request,
) -> Result<Response, ApiError> {
    serve(&app, Resource::Product(id), request.into_parts().0.headers).await
}

/// List, filter and search products
#[utoipa::path(get, path = "/products", tag = "Products", params(ListParameters, PagingParameters, ReadHeaders),
    security((), ("secret" = [])), responses((status = 200, description = "One page", body = Page<Product>), ReadErrors))]
pub async fn list(app: State, request: Request) -> Result<Response, ApiError> {
    let query = ListQuery::parse(request.uri().query().unwrap_or_default())
        .map_err(ApiError::bad_parameter)?;
    serve(&app, Resource::List(Arc::new(query)), request.into_parts().0.headers).await
}

/// List a product's reviews, newest first
#[utoipa::path(get, path = "/products/{id}/reviews", tag = "Reviews", params(IdPath, PagingParameters, ReadHeaders),
    security((), ("secret" = [])), responses((status = 200, description = "One page", body = Page<Review>), ReadErrors))]
pub async fn reviews(
    app: State,
    ProductId(id): ProductId,
    request: Request,
) -> Result<Response, ApiError> {
    let paging = Paging::parse(request.uri().query().unwrap_or_default(), reviews::ORDER)
        .map_err(ApiError::bad_parameter)?;
    serve(&app, Resource::Reviews(id, paging), request.into_parts().0.headers).await
}

/// List categories with their product counts
#[utoipa::path(get, path = "/categories", tag = "Products", params(ReadHeaders), security((), ("secret" = [])),
    responses((status = 200, description = "Every category", body = Categories), ReadErrors))]
pub async fn categories(app: State, request: Request) -> Result<Response, ApiError> {
    serve(&app, Resource::Categories, request.into_parts().0.headers).await
}

async fn serve(app: &App, resource: Resource, headers: HeaderMap) -> Result<Response, ApiError> {
    let presented = input::header(&headers, MIN_POSITION).map(str::parse).transpose();
    let presented = presented.map_err(|why| {
        ApiError::bad_parameter(Invalid::new("Freshet-Min-Position", format!("is {why}")))
    })?;
    let read = Read { started: clock::now(), presented };

    // The rarer ways are boxed, which keeps the future small that every hit must move.
    if app.secrets.audience(&headers)? == Audience::Staff {
        return Box::pin(serve_staff(app, resource, headers)).await;
    }
    let sampled = app.popularity.samples().then(|| resource.target());
    let served = through(&app.cache, resource, read).await?;
    if let Some(target) = sampled.filter(|_| served.entry.head.status == 200) {
        app.popularity.count(target);
    }
    Ok(answer::cached(served, read, &headers))
}

async fn through(
    cache: &Arc<Cache>,
    resource: Resource,
    read: Read,
) -> Result<Served<Cached>, Refusal<Unavailable>> {
    match resource {
        Resource::List(query) if query.is_batch() => {
            Box::pin(cache.read(Batched(ProductsById(query)), read)).await
        }
        resource => cache.read(resource, read).await,
    }
}

/// Reads a target for the cache's sake alone, and says whether that worked. `None` if nothing is
/// served there.
pub async fn fill(cache: &Arc<Cache>, target: String) -> Option<bool> {
    Some(through(cache, Resource::at(&target)?, cache.fresh_read()).await.is_ok())
}

async fn serve_staff(
    app: &App,
    resource: Resource,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let document =
        in_time(resource.load_for(Audience::Staff, app.cache.admit().await?.connection())).await?;
    Ok(answer::private(&document, &headers))
}
