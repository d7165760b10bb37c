//! The catalogue's read endpoints.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::Request;
use axum::response::Response;

use super::error::ApiError;
use super::input::ProductId;
use super::openapi::{IdPath, ListParameters, PagingParameters, ReadErrors, ReadHeaders};
use super::resources::Resource;
use super::{App, State, serving};
use crate::catalog::Page;
use crate::catalog::categories::Categories;
use crate::catalog::list_query::{ListQuery, Paging};
use crate::catalog::products::Product;
use crate::catalog::reviews::{self, Review};

/// Read a product
#[utoipa::path(get, path = "/products/{id}", tag = "Products", params(IdPath, ReadHeaders), security((), ("secret" = [])),
    responses((status = 200, description = "The product", body = Product), ReadErrors))]
pub async fn product(
    app: State,
    ProductId(id): ProductId,
    request: Request,
) -> Result<Response, ApiError> {
    Ok(serve(app.0, Resource::Product(id), request).await)
}

/// List, filter and search products
#[utoipa::path(get, path = "/products", tag = "Products", params(ListParameters, PagingParameters, ReadHeaders),
    security((), ("secret" = [])), responses((status = 200, description = "One page", body = Page<Product>), ReadErrors))]
pub async fn list(app: State, request: Request) -> Result<Response, ApiError> {
    let query = ListQuery::parse(request.uri().query().unwrap_or_default())
        .map_err(ApiError::bad_parameter)?;
    Ok(serve(app.0, Resource::List(Arc::new(query)), request).await)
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
    Ok(serve(app.0, Resource::Reviews(id, paging), request).await)
}

/// List categories with their product counts
#[utoipa::path(get, path = "/categories", tag = "Products", params(ReadHeaders), security((), ("secret" = [])),
    responses((status = 200, description = "Every category", body = Categories), ReadErrors))]
pub async fn categories(app: State, request: Request) -> Result<Response, ApiError> {
    Ok(serve(app.0, Resource::Categories, request).await)
}

async fn serve(app: &'static App, resource: Resource, request: Request) -> Response {
    serving::read(app, resource, &request.into_parts().0.headers, Instant::now()).await.1
}
