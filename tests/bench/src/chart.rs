//! Bars of requests a second, as SVG.

use std::fmt::Write;

use crate::contest::Figures;
use crate::report::grouped;

const ROW: usize = 22;
const LABELS: f64 = 270.0;
const LONGEST_BAR: f64 = 400.0;

/// One group of bars for each path, on one scale. The first of each is Freshet's.
pub fn bars(groups: &[(&str, Vec<Figures>)]) -> String {
    let all = groups.iter().flat_map(|(_, sides)| sides);
    let fastest = all.map(|side| side.per_second).fold(1.0, f64::max);
    let (mut shapes, mut y) = (String::new(), 0);
    for (path, sides) in groups {
        y += ROW + ROW / 2;
        writeln!(shapes, r#"<text x="16" y="{y}" font-weight="bold">{path}</text>"#).unwrap();
        for (place, Figures { name, per_second, .. }) in sides.iter().enumerate() {
            y += ROW;
            let (width, top) = (LONGEST_BAR * per_second / fastest, y - 13);
            let (colour, end) = (if place == 0 { "#0b7fab" } else { "#b4bec6" }, LABELS + width);
            writeln!(
                shapes,
                r#"<text x="28" y="{y}">{name}</text><rect x="{LABELS}" y="{top}" width="{width:.0}" height="16" fill="{colour}"/><text x="{end:.0}" dx="6" y="{y}">{}/s</text>"#,
                grouped(*per_second),
            )
            .unwrap();
        }
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
{shapes}</svg>
"#,
        y + ROW,
    )
}
