//! Setting up, and refusing to.

use freshet_tests::*;

#[test]
fn seeding_is_deterministic_and_never_overwrites() {
    const DIGEST: &str = "SELECT count(*), sum(review_count), md5(string_agg((id, sku, name, description, price, stock, rating)::text, '' ORDER BY id)) FROM products";
    let stack = Stack::with_products(300);
    let first = stack.psql(DIGEST);
    assert!(first.starts_with("300|600|"), "{first}");

    assert!(stack.freshet(&["seed"]).contains("nothing was added"));
    stack.freshet(&["migrate", "--catalog"]);
    assert_eq!(stack.psql(DIGEST), first);

    stack.psql("TRUNCATE products CASCADE");
    stack.freshet(&["seed", "--products", "300", "--reviews", "600"]);
    assert_eq!(stack.psql(DIGEST), first);
}

#[tokio::test]
async fn someone_elses_products_table_is_left_alone() {
    let stack = Stack::empty();
    stack.psql("CREATE TABLE products (id int, title text)");
    stack.freshet(&["migrate"]);
    for command in [&["migrate", "--catalog"][..], &["seed"]] {
        assert!(stack.freshet_fails(command).contains("Freshet did not create"), "{command:?}");
    }
    stack.origin().product(1).await.expect(404);
    assert_eq!(
        stack.psql("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'products'::regclass"),
        "0"
    );
    assert_eq!(stack.psql("SELECT count(*) FROM products"), "0");
}

#[test]
fn serve_names_what_is_missing_and_repeats_no_secret() {
    let stack = Stack::empty();
    let port = format!("127.0.0.1:{}", xtask::process::free_port());
    let serve =
        |more: &[&str]| stack.freshet_fails(&[&["serve", "--listen", &port], more].concat());
    assert!(serve(&[]).contains("run `freshet migrate`"));
    let short = serve(&["--token", "hunter2"]);
    assert!(
        short.contains("FRESHET_TOKEN needs at least") && !short.contains("hunter2"),
        "{short}"
    );
    let wrong =
        serve(&["--database-url", &stack.database_url().replace("password-for-tests", "hunter2")]);
    assert!(wrong.contains("cannot connect to Postgres") && !wrong.contains("hunter2"), "{wrong}");

    let mut without_secret = stack.origin_spec();
    without_secret.variables.remove("FRESHET_TOKEN");
    assert!(
        String::from_utf8(without_secret.command(&["serve"]).output().unwrap().stderr)
            .unwrap()
            .contains("--token")
    );
    let busy = format!("127.0.0.1:{}", stack.redis.spec.port);
    assert!(stack.freshet_fails(&["serve", "--listen", &busy]).contains("cannot listen on"));
}
