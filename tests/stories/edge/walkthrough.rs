//! docs/your-own-api.md, followed to the letter on an unmodified Django REST framework.

use std::process::Command;

use freshet_tests::*;
use xtask::process::{Process, accepts_connections, free_port};
use xtask::shell::{CommandExt, command};
use xtask::{root, tools};

fn django(stack: &Stack, arguments: &[&str]) -> Command {
    let folder = root().join("examples/django");
    let requirements = std::fs::read_to_string(folder.join("requirements.txt")).unwrap();
    let mut django =
        command(tools::python(&requirements.lines().collect::<Vec<_>>()).unwrap().join("python"));
    django
        .current_dir(folder)
        .env("DATABASE_URL", stack.database_url())
        .env("DJANGO_SETTINGS_MODULE", "blog.settings");
    django.args(["-B", "-m", "django"]).args(arguments);
    django
}

#[tokio::test]
async fn django_gets_hits_and_every_kind_of_change_shows_within_the_bound() {
    let page = std::fs::read_to_string(root().join("docs/your-own-api.md")).unwrap();
    let block = |language: &str| {
        page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
    };
    let rows = std::env::var("FRESHET_TEST_ROWS").unwrap_or("20000".into());
    let stack = Stack::empty();
    django(&stack, &["migrate", "--run-syncdb"]).read().unwrap();
    stack.psql(&format!(
        "INSERT INTO blog_author (name) VALUES ('Ann'), ('Bob');
         INSERT INTO blog_article (slug, title, author_id) SELECT 'post-' || n, 'First', 2 - n % 2 FROM generate_series(1, {rows}) n"
    ));
    let port = free_port();
    let mut server = django(&stack, &["runserver", "--noreload", &format!("127.0.0.1:{port}")]);
    let _server = Process::start("Django", &mut server, &stack.scratch("django.log"), || {
        accepts_connections(port)
    })
    .unwrap();

    for line in block("sh").lines() {
        stack.freshet(
            &line.split(' ').skip(1).map(|word| word.trim_matches('\'')).collect::<Vec<_>>(),
        );
    }
    let log = stack.origin_with(&[("REDIS_URL", "")]);
    let routes = serde_json::to_value(block("toml").parse::<toml::Table>().unwrap()).unwrap()["vars"]["ROUTES"].to_string();
    let edge = stack
        .edge_with(&xtask::services::http_url(port), &[("LOG_URL", &log.url), ("ROUTES", &routes)]);
    let browse = |path: &str| {
        edge.get(&format!("{path}?utm_source={}", fastrand::u32(..)))
            .header("cookie", "_ga=GA1.1.7; _ga_X1=2; _fbp=3")
    };

    for (sql, shows, spares_bobs_post) in [
        ("UPDATE blog_article SET title = 'Second' WHERE slug = 'post-1'", "Second", true),
        ("UPDATE blog_author SET name = 'Anna' WHERE id = 1", "Anna", true),
        ("UPDATE blog_article SET title = 'Third'", "Third", false),
        ("ALTER TABLE blog_article ALTER title TYPE text USING upper(title)", "THIRD", false),
    ] {
        for path in ["/articles/post-1/", "/articles/post-2/", "/articles/"] {
            browse(path).await.expect(200);
            assert!(browse(path).await.is_fresh_hit(), "{path}");
        }
        stack.psql(sql);
        past_the_bound().await;
        for path in ["/articles/post-1/", "/articles/"] {
            assert!(browse(path).await.text().contains(shows), "{path} after {sql}");
        }
        assert_eq!(browse("/articles/post-2/").await.is_fresh_hit(), spares_bobs_post, "{sql}");
    }

    stack.psql("TRUNCATE blog_article");
    past_the_bound().await;
    browse("/articles/post-1/").await.expect(404);
    assert_eq!(browse("/articles/").await.json()["count"], 0);
}
