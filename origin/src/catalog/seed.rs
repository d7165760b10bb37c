//! The demo catalogue: the same believable products and reviews on every run.

use std::time::{Duration, UNIX_EPOCH};

use fastrand::Rng;
use serde_json::json;
use sqlx::{Connection, PgConnection};

const ROWS_PER_SEND: u32 = 5000;
/// 2024-01-01, in seconds since 1970. Products appear over the two years after it.
const OPENING_DAY: u64 = 1_704_067_200;
const YEAR: u64 = 365 * 86_400;

/// A category, its typical price in cents, what it sells, and what that is made of.
type Department = (&'static str, u32, &'static [&'static str], &'static [&'static str]);

const DEPARTMENTS: &[Department] = &[
    (
        "kitchen",
        3500,
        &["Skillet", "Kettle", "Mixing Bowl", "Stockpot", "Colander"],
        &["Cast Iron", "Copper", "Enamel", "Steel"],
    ),
    (
        "furniture",
        32000,
        &["Desk", "Bookcase", "Side Table", "Bench", "Stool"],
        &["Oak", "Walnut", "Ash", "Birch"],
    ),
    (
        "lighting",
        8500,
        &["Desk Lamp", "Pendant", "Floor Lamp", "Sconce"],
        &["Brass", "Glass", "Ceramic", "Rattan"],
    ),
    (
        "bedding",
        7500,
        &["Duvet Cover", "Blanket", "Pillowcase", "Quilt"],
        &["Linen", "Cotton", "Wool", "Flannel"],
    ),
    (
        "outerwear",
        14000,
        &["Parka", "Rain Jacket", "Overshirt", "Vest"],
        &["Waxed Cotton", "Wool", "Fleece", "Nylon"],
    ),
    (
        "shoes",
        11000,
        &["Trail Runner", "Boot", "Sandal", "Loafer"],
        &["Leather", "Suede", "Canvas", "Knit"],
    ),
    (
        "bags",
        9000,
        &["Backpack", "Tote", "Duffel", "Satchel"],
        &["Canvas", "Leather", "Ripstop", "Felt"],
    ),
    (
        "camping",
        6500,
        &["Tent", "Stove", "Hammock", "Lantern", "Flask"],
        &["Titanium", "Aluminium", "Ripstop", "Steel"],
    ),
    (
        "garden",
        2800,
        &["Trowel", "Planter", "Watering Can", "Pruner"],
        &["Steel", "Copper", "Terracotta", "Cedar"],
    ),
    (
        "stationery",
        1600,
        &["Notebook", "Pen Case", "Planner", "Desk Pad"],
        &["Cork", "Leather", "Linen", "Felt"],
    ),
    (
        "audio",
        16000,
        &["Speaker", "Headphones", "Turntable", "Radio"],
        &["Walnut", "Aluminium", "Bamboo", "Steel"],
    ),
    (
        "toys",
        2400,
        &["Puzzle", "Train Set", "Spinning Top", "Block Set"],
        &["Beech", "Maple", "Bamboo", "Cork"],
    ),
];
const BRANDS: &[&str] = &[
    "Alder", "Brook", "Cairn", "Dunmore", "Eddy", "Fenn", "Glenway", "Holm", "Islay", "Juniper",
    "Kestrel",
];
const STYLES: &[&str] = &[
    "Classic",
    "Compact",
    "Everyday",
    "Heritage",
    "Lightweight",
    "Modern",
    "Rugged",
    "Studio",
    "Travel",
];
const COLOURS: &[&str] =
    &["black", "charcoal", "cream", "moss", "navy", "ochre", "rust", "sand", "slate", "white"];
const CLAIMS: &[&str] = &[
    "Made in small batches and finished by hand.",
    "Built for daily use, with parts that can be replaced.",
    "Ships in recycled packaging within two working days.",
    "Covered by a five-year guarantee against defects.",
    "Easy to clean, and better looking as it ages.",
    "A popular gift, and light enough to post.",
];
/// By stars, from one to five.
const VERDICTS: [&[&str]; 5] = [
    &["Broke in the first week.", "Nothing like the photos."],
    &["Smaller than I expected.", "The finish wore off quickly."],
    &["Does the job.", "Fair for the price, but slow to arrive."],
    &["Well made, and it arrived early.", "Very good, though the colour is darker than shown."],
    &["Exactly what I hoped for.", "This is my second one.", "Worth every penny."],
];

/// Fills an empty catalogue. Returns false, having done nothing, if it has products.
pub async fn seed(
    connection: &mut PgConnection,
    products: u32,
    reviews: u32,
) -> anyhow::Result<bool> {
    let mut transaction = connection.begin().await?;
    sqlx::raw_sql("LOCK products IN SHARE ROW EXCLUSIVE MODE").execute(&mut *transaction).await?;
    if sqlx::query_scalar("SELECT EXISTS (SELECT FROM products)")
        .fetch_one(&mut *transaction)
        .await?
    {
        return Ok(false);
    }
    let mut rng = Rng::with_seed(2024);
    let copy_products = "COPY products (id, sku, name, description, category, price, compare_at_price, stock, attributes,
                                        created_at, updated_at) FROM STDIN (FORMAT csv)";
    copy(&mut transaction, copy_products, products, |id| product(id, &mut rng)).await?;
    let copy_reviews =
        "COPY reviews (id, product_id, stars, body, created_at) FROM STDIN (FORMAT csv)";
    copy(&mut transaction, copy_reviews, reviews, |id| review(id, products, &mut rng)).await?;
    let finish = "SELECT setval(pg_get_serial_sequence('products', 'id'), max(id)) FROM products;
                  SELECT setval(pg_get_serial_sequence('reviews', 'id'), max(id)) FROM reviews";
    sqlx::raw_sql(finish).execute(&mut *transaction).await?;
    transaction.commit().await?;
    sqlx::raw_sql("VACUUM ANALYZE products, reviews").execute(connection).await?;
    Ok(true)
}

async fn copy<const COLUMNS: usize>(
    connection: &mut PgConnection,
    statement: &str,
    rows: u32,
    mut row: impl FnMut(u32) -> [String; COLUMNS],
) -> anyhow::Result<()> {
    let mut copy = connection.copy_in_raw(statement).await?;
    for first in (1..=rows).step_by(ROWS_PER_SEND as usize) {
        let mut chunk = csv::Writer::from_writer(Vec::new());
        for id in first..=rows.min(first.saturating_add(ROWS_PER_SEND - 1)) {
            chunk.write_record(row(id))?;
        }
        copy.send(chunk.into_inner()?).await?;
    }
    copy.finish().await?;
    Ok(())
}

fn pick<T: Copy>(options: &[T], rng: &mut Rng) -> T {
    options[rng.u32(..options.len() as u32) as usize]
}

fn timestamp(seconds: u64) -> String {
    humantime::format_rfc3339(UNIX_EPOCH + Duration::from_secs(seconds)).to_string()
}

fn product(id: u32, rng: &mut Rng) -> [String; 11] {
    let (category, typical_price, things, materials) = pick(DEPARTMENTS, rng);
    let (brand, style, colour) = (pick(BRANDS, rng), pick(STYLES, rng), pick(COLOURS, rng));
    let (thing, material) = (pick(things, rng), pick(materials, rng));
    let ending_in_99 = |cents: u32| cents / 100 * 100 + 99;
    let price = ending_in_99(typical_price * rng.u32(40..250) / 100);
    let compare_at_price =
        (rng.u8(..5) == 0).then(|| ending_in_99(price * rng.u32(115..200) / 100));
    let stock = if rng.u8(..12) == 0 { 0 } else { rng.u32(1..400) };
    let claim = rng.u32(..CLAIMS.len() as u32) as usize;
    let summary = format!("the {style} {material} {thing} in {colour}").to_lowercase();
    let created_at = timestamp(OPENING_DAY + rng.u64(..2 * YEAR));
    [
        id.to_string(),
        format!("{}-{id:06}", category[..3].to_uppercase()),
        format!("{brand} {style} {material} {thing}"),
        format!("From {brand}, {summary}. {} {}", CLAIMS[claim], CLAIMS[(claim + 1) % CLAIMS.len()]),
        category.to_owned(),
        price.to_string(),
        compare_at_price.map(|price| price.to_string()).unwrap_or_default(),
        stock.to_string(),
        json!({ "brand": brand, "colour": colour, "material": material, "weight_g": rng.u32(8..600) * 10 }).to_string(),
        created_at.clone(),
        created_at,
    ]
}

fn review(id: u32, products: u32, rng: &mut Rng) -> [String; 5] {
    // The smaller of two draws gives low ids more reviews, as bestsellers have.
    let product_id = rng.u32(1..=products).min(rng.u32(1..=products));
    let stars = pick(&[1, 2, 3, 3, 4, 4, 4, 5, 5, 5, 5, 5], rng);
    let written_at = timestamp(OPENING_DAY + 2 * YEAR + u64::from(id) * 10);
    [
        id.to_string(),
        product_id.to_string(),
        stars.to_string(),
        pick(VERDICTS[stars - 1], rng).to_owned(),
        written_at,
    ]
}
