//! The parts of a `report.html`: one file without scripts or links.

use html_escape::encode_text as text;

const STYLE: &str = include_str!("page.css");

/// `body` is made of the other parts.
pub fn document(title: &str, subtitle: &str, warnings: &[String], body: &str) -> String {
    let (title, subtitle, chart_style) = (text(title), text(subtitle), super::STYLE);
    let warnings: String =
        warnings.iter().map(|warning| format!("<p class=\"warning\">{}.</p>\n", text(warning))).collect();
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} - rnic-cc</title>
<style>
{STYLE}{chart_style}</style>
<h1>{title}</h1>
<p>{subtitle}</p>
{warnings}{body}</html>
"#
    )
}

pub fn section(title: &str, caption: &str) -> String {
    format!("<h2>{}</h2>\n{}", text(title), paragraph(caption))
}

pub fn paragraph(words: &str) -> String {
    format!("<p>{}</p>\n", text(words))
}

pub fn picture(svg: &str) -> String {
    format!("<div class=\"wide\">{svg}</div>\n")
}

/// Each figure's name, its value and a remark.
pub fn figures(figures: &[(&str, String, String)]) -> String {
    let tiles = figures.iter().map(|(name, value, remark)| {
        format!("<div><dt>{}</dt><dd><b>{}</b>{}</dd></div>\n", text(name), text(value), text(remark))
    });
    format!("<dl>\n{}</dl>\n", tiles.collect::<String>())
}

/// The first row is the heading.
pub fn table(rows: &[Vec<String>]) -> String {
    let rows = rows.iter().enumerate().map(|(index, cells)| {
        let tag = if index == 0 { "th" } else { "td" };
        let cells: String = cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", text(cell))).collect();
        format!("<tr>{cells}</tr>\n")
    });
    format!("<div class=\"wide\"><table>\n{}</table></div>\n", rows.collect::<String>())
}

pub fn listing(title: &str, contents: &str) -> String {
    format!("<details><summary>{}</summary><pre>{}</pre></details>\n", text(title), text(contents))
}
