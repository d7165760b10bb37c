//! Lists of products: their SQL, and the tags that they depend on.

use freshet_shared::tag::Tag;
use sqlx::{PgConnection, QueryBuilder};

use super::cursor::Cursor;
use super::list_query::{ANY_PRICE, ListQuery, Sort};
use super::products::{Product, columns};
use super::tags::{self, Facet};
use super::{Audience, Page};

#[derive(sqlx::FromRow)]
struct Row {
    #[sqlx(flatten)]
    product: Product,
    sort_key: i64,
}

/// The ascending key, exactly as its indexes spell it, and the facet that can reorder it.
fn order(sort: Sort) -> (&'static str, Facet) {
    match sort {
        Sort::Id => ("id", Facet::Members),
        Sort::Price => ("price", Facet::Price),
        Sort::PriceDescending => ("-price", Facet::Price),
        Sort::Newest => ("freshet_catalog.newest_first(created_at)", Facet::Newest),
        Sort::Rating => ("freshet_catalog.best_rated_first(rating)", Facet::Rating),
        Sort::Discount => {
            ("freshet_catalog.most_discounted_first(price, compare_at_price)", Facet::Discount)
        }
    }
}

pub async fn list(
    connection: &mut PgConnection,
    query: &ListQuery,
    audience: Audience,
) -> sqlx::Result<Page<Product>> {
    let (key, _) = order(query.sort);
    let mut sql = QueryBuilder::new(concat!("SELECT ", columns!(), ", "));
    sql.push(key).push(" AS sort_key FROM products WHERE ");
    sql.push(if audience.sees_drafts() { "true" } else { "status = 'active'" });
    if let Some(category) = &query.category {
        sql.push(" AND category = ").push_bind(category);
    }
    if let Some(sku) = &query.sku {
        sql.push(" AND sku = ").push_bind(sku);
    }
    if !query.ids.is_empty() {
        sql.push(" AND id = ANY(").push_bind(&query.ids).push(")");
    }
    if let Some(search) = &query.search {
        sql.push(" AND to_tsvector('english', name || ' ' || description) @@ websearch_to_tsquery('english', ");
        sql.push_bind(search).push(")");
    }
    let (&lowest, &highest) = (query.prices.start(), query.prices.end());
    if query.prices != ANY_PRICE && query.sort == Sort::PriceDescending {
        // Spelled like the index, so that the scan starts inside the range.
        sql.push(" AND -price BETWEEN ").push_bind(-highest).push(" AND ").push_bind(-lowest);
    } else if query.prices != ANY_PRICE {
        sql.push(" AND price BETWEEN ").push_bind(lowest).push(" AND ").push_bind(highest);
    }
    match query.paging.after {
        Some(after) if query.sort == Sort::Id => sql.push(" AND id > ").push_bind(after.id),
        Some(after) => sql
            .push(format_args!(" AND ({key}, id) > ("))
            .push_bind(after.key)
            .push(", ")
            .push_bind(after.id)
            .push(")"),
        None => &mut sql,
    };
    sql.push(" ORDER BY sort_key, id LIMIT ").push_bind(i64::from(query.paging.limit) + 1);

    // The best plan for a search or a price range depends on its values, so it is not kept.
    let keeps_plan = query.search.is_none() && query.prices == ANY_PRICE;
    let rows: Vec<Row> = sql.build_query_as().persistent(keeps_plan).fetch_all(connection).await?;
    let cursor_after =
        |row: &Row| Cursor { key: row.sort_key, id: row.product.id }.encode(query.sort.name());
    let Page { items, next_cursor } = Page::cut(rows, query.paging.limit, cursor_after);
    Ok(Page { items: items.into_iter().map(|row| row.product).collect(), next_cursor })
}

/// The tags of a public page: those of the products on it, and of whatever could bring in another.
pub fn tags(query: &ListQuery, shown: &[Product]) -> Vec<Tag> {
    if !query.ids.is_empty() {
        return query.ids.iter().copied().map(tags::product).collect();
    }
    let mut tags: Vec<Tag> = shown.iter().map(|product| tags::product(product.id)).collect();
    if let Some(sku) = &query.sku {
        tags.push(tags::sku(sku));
        // With no cursor to move past, the order cannot hide its one product.
        if query.paging.after.is_none() {
            return tags;
        }
    }
    let facets = [
        Some(Facet::Members),
        Some(order(query.sort).1),
        (query.prices != ANY_PRICE).then_some(Facet::Price),
        query.search.as_ref().map(|_| Facet::Text),
    ];
    for scope in
        facets.into_iter().flatten().map(|facet| tags::scope(query.category.as_deref(), facet))
    {
        if !tags.contains(&scope) {
            tags.push(scope);
        }
    }
    tags
}
