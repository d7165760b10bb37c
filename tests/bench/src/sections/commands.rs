//! Every command that ends by itself, run once on the demo catalogue.

use anyhow::Result;
use freshet_tests::Stack;
use xtask::shell::CommandExt;

use super::timed;
use crate::report::Table;
use crate::shop;

pub fn run() -> Result<Table> {
    let stack = Stack::empty();
    let mut table = Table::new(["Command", "Seconds"]);
    let file = stack.scratch("products.csv");
    let mut time = |line: &str, variables: &[(&str, &str)]| {
        let words: Vec<&str> = line
            .split(' ')
            .map(|word| if word == "FILE" { file.to_str().unwrap() } else { word })
            .collect();
        let mut command = stack.default_origin_spec().command(&words);
        let took = timed(|| command.envs(variables.iter().copied()).read().unwrap());
        table.row([format!("`freshet {line}`"), format!("{:.2}", took.as_secs_f64())]);
    };
    for line in ["migrate --catalog", "seed", "export --output FILE", "import FILE"] {
        time(line, &[]);
    }
    stack.psql("CREATE TABLE articles (id bigint PRIMARY KEY)");
    {
        let origin = shop::origin(&stack, &[]);
        let edge = shop::edge(&stack, &origin, &[]);
        for line in [
            "watch articles --tag article:{id}",
            "purge --tag product:1",
            "inspect /products/1",
            "doctor",
            "warm",
            "unwatch articles",
        ] {
            time(line, &[("ORIGIN_URL", &origin.url), ("EDGE_URL", &edge.url)]);
        }
    }
    time("uninstall", &[]);
    Ok(table)
}
