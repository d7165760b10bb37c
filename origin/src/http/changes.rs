//! The catalogue's write endpoints: what each one changes.

use axum::response::Response;
use serde::Serialize;
use serde_json::Value;
use sqlx::PgConnection;

use super::error::ApiError;
use super::input::ProductId;
use super::openapi::{IdPath, IfMatch, ProductPatch, StockAdjustment, WriteErrors, WriteHeaders};
use super::resources::to_json;
use super::writes::Write;
use crate::catalog::Invalid;
use crate::catalog::fields::Fields;
use crate::catalog::idempotency::Written;
use crate::catalog::object::{Object, required};
use crate::catalog::products::{self, Product};
use crate::catalog::reviews::{self, Review, ReviewInput};

pub enum Change {
    Create(Fields),
    Edit(i64, Edit),
}

/// A change to a product that the transaction has locked.
pub enum Edit {
    Replace(Fields),
    Patch(Value),
    Delete,
    AdjustStock(i32),
    AddReview(ReviewInput),
}

/// Create a product
#[utoipa::path(post, path = "/products", tag = "Products", params(WriteHeaders), request_body = Fields, security(("secret" = [])),
    responses((status = 201, description = "The new product", body = Product), WriteErrors))]
pub async fn create(write: Write) -> Result<Response, ApiError> {
    let fields = Fields::from_json(write.json()?)?;
    write.run(Change::Create(fields)).await
}

/// Replace a product
#[utoipa::path(put, path = "/products/{id}", tag = "Products", params(IdPath, IfMatch, WriteHeaders), request_body = Fields,
    security(("secret" = [])), responses((status = 200, description = "The product", body = Product), WriteErrors))]
pub async fn replace(ProductId(id): ProductId, write: Write) -> Result<Response, ApiError> {
    let fields = Fields::from_json(write.json()?)?;
    write.run(Change::Edit(id, Edit::Replace(fields))).await
}

/// Change some fields of a product (JSON merge patch)
#[utoipa::path(patch, path = "/products/{id}", tag = "Products", params(IdPath, IfMatch, WriteHeaders), security(("secret" = [])),
    request_body(content((ProductPatch = "application/merge-patch+json"), (ProductPatch = "application/json"))),
    responses((status = 200, description = "The product", body = Product), WriteErrors))]
pub async fn patch(ProductId(id): ProductId, write: Write) -> Result<Response, ApiError> {
    let patch = write.json()?;
    write.run(Change::Edit(id, Edit::Patch(patch))).await
}

/// Delete a product and its reviews
#[utoipa::path(delete, path = "/products/{id}", tag = "Products", params(IdPath, IfMatch, WriteHeaders), security(("secret" = [])),
    responses((status = 204, description = "Deleted"), WriteErrors))]
pub async fn delete(ProductId(id): ProductId, write: Write) -> Result<Response, ApiError> {
    write.run(Change::Edit(id, Edit::Delete)).await
}

/// Add to or take from the stock, never below zero
#[utoipa::path(post, path = "/products/{id}/stock", tag = "Products", params(IdPath, IfMatch, WriteHeaders),
    request_body = StockAdjustment, security(("secret" = [])),
    responses((status = 200, description = "The product", body = Product), WriteErrors))]
pub async fn adjust_stock(ProductId(id): ProductId, write: Write) -> Result<Response, ApiError> {
    let mut object = Object::new(write.json()?)?;
    let delta = required("delta", object.integer("delta", i32::MIN..=i32::MAX)?)?;
    object.finish(&[])?;
    write.run(Change::Edit(id, Edit::AdjustStock(delta))).await
}

/// Add a review
#[utoipa::path(post, path = "/products/{id}/reviews", tag = "Reviews", params(IdPath, WriteHeaders), request_body = ReviewInput,
    security(("secret" = [])), responses((status = 201, description = "The new review", body = Review), WriteErrors))]
pub async fn add_review(ProductId(id): ProductId, write: Write) -> Result<Response, ApiError> {
    let review = ReviewInput::from_json(write.json()?)?;
    write.run(Change::Edit(id, Edit::AddReview(review))).await
}

impl Change {
    pub fn returns_product(&self) -> bool {
        !matches!(self, Self::Edit(_, Edit::Delete | Edit::AddReview(_)))
    }

    pub async fn create(transaction: &mut PgConnection, fields: &Fields) -> sqlx::Result<Written> {
        let product = products::create(transaction, fields).await?;
        Ok(written(201, product.id, &product))
    }
}

impl Edit {
    pub async fn apply(
        self,
        transaction: &mut PgConnection,
        product: Product,
    ) -> Result<Written, ApiError> {
        let id = product.id;
        Ok(match self {
            Self::Replace(fields) => {
                written(200, id, &products::replace(transaction, id, &fields).await?)
            }
            Self::Patch(patch) => {
                let fields = product.into_fields()?.patched(patch)?;
                written(200, id, &products::replace(transaction, id, &fields).await?)
            }
            Self::Delete => {
                products::delete(transaction, id).await?;
                Written { status: 204, body: Vec::new(), product_id: id }
            }
            Self::AdjustStock(delta) => {
                let refusal =
                    || Invalid::new("delta", format!("does not fit a stock of {}", product.stock));
                let stock = product.stock.checked_add(delta).filter(|stock| *stock >= 0);
                let stock = stock.ok_or_else(|| ApiError::of_field(409, refusal()))?;
                written(200, id, &products::set_stock(transaction, id, stock).await?)
            }
            Self::AddReview(review) => {
                written(201, id, &reviews::add(transaction, id, &review).await?)
            }
        })
    }
}

fn written(status: i16, product_id: i64, body: &impl Serialize) -> Written {
    Written { status, body: to_json(body), product_id }
}
