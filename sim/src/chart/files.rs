//! A drawing is whole inside its page, legend and all, so that it can also be saved by itself.

use super::{LEFT, LETTER, RIGHT, STYLE, WIDTH, page};
use html_escape::{encode_quoted_attribute as attribute, encode_text as text};

const LEGEND_ROW_PX: f64 = 18.0;
/// Text is escaped, so nothing else in a page looks like this.
const OPENING: &str = "<svg id=\"";

/// A section of a page. `body` is as wide as the page.
pub fn drawing(
    title: &str,
    caption: &str,
    legend: &[(String, String)],
    body: &str,
    height_px: f64,
) -> String {
    let (mut keys, mut x, mut top_px) = (String::new(), WIDTH, 0.0);
    for (class, name) in legend {
        let width_px = 36.0 + LETTER * name.chars().count() as f64;
        if x + width_px > WIDTH - RIGHT {
            (x, top_px) = (LEFT, top_px + LEGEND_ROW_PX);
        }
        let (y, name) = (top_px - 4.0, text(name));
        keys += &format!(
            r#"<path class="{class}" d="M{x} {y}h14v-10h-14"/><text x="{}" y="{y}">{name}</text>"#,
            x + 19.0
        );
        x += width_px;
    }
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!(
        "{}<div class=\"wide\">{OPENING}chart-{}\" viewBox=\"0 0 {WIDTH} {}\" role=\"img\" aria-label=\"{}\">{keys}\
         <g transform=\"translate(0 {top_px})\">{body}</g></svg></div>\n",
        page::section(title, caption),
        words.collect::<Vec<_>>().join("-").to_lowercase(),
        top_px + height_px,
        attribute(title)
    )
}

/// Each drawing of a page as an SVG file, with its name.
pub fn files(page: &str) -> impl Iterator<Item = (String, String)> {
    page.split(OPENING).skip(1).filter_map(|rest| {
        let ((name, _), (drawing, _)) = (rest.split_once('"')?, rest.split_once("</svg>")?);
        let (attributes, body) = drawing.split_once('>')?;
        let svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" id=\"{attributes}><style>{STYLE}</style>\
             <rect fill=\"#fff\" width=\"100%\" height=\"100%\"/>{body}</svg>\n"
        );
        Some((format!("{name}.svg"), svg))
    })
}

/// The names of a command's files, for people to read. Its charts stand as one.
pub fn list_files(names: Vec<String>) -> String {
    let is_chart = |name: &String| name.starts_with("chart-");
    let mut names: Vec<_> =
        names.into_iter().map(|name| if is_chart(&name) { "chart-*.svg".into() } else { name }).collect();
    names.dedup();
    names.join(", ")
}
