//! `report.html`: one file without scripts or links. It holds numbers and the program's own words
//! only, so nothing needs escaping.

use super::Report;
use super::figures::FLOW_COLUMNS;

const STYLE: &str = include_str!("style.css");
const LISTED_FLOWS: usize = 64;

impl Report<'_> {
    pub(super) fn page(&self) -> String {
        let (title, subtitle) = (self.title(), self.subtitle());
        let warning =
            self.warning().map_or(String::new(), |text| format!("<p class=\"warning\">{text}.</p>\n"));
        let figures = self.figures().map(|(name, value, remark)| {
            format!("<div><dt>{name}</dt><dd><b>{value}</b>{remark}</dd></div>\n")
        });
        let rows: String = self.flow_rows(LISTED_FLOWS).iter().map(|cells| row("td", cells)).collect();
        format!(
            r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} - rnic-cc</title>
<style>
{STYLE}</style>
<h1>{title}</h1>
<p>{subtitle}</p>
{warning}<dl>
{figures}</dl>
{plots}<h2>Flows</h2>
<div class="wide"><table>
{heading}{rows}</table></div>
<p>{beyond}</p>
<details><summary>Scenario</summary><pre>{scenario}</pre></details>
</html>
"#,
            figures = figures.concat(),
            plots = self.plots(),
            heading = row("th", &FLOW_COLUMNS.map(String::from)),
            beyond = self.flows_beyond(LISTED_FLOWS).unwrap_or_default(),
            scenario = self.settings.to_toml(),
        )
    }
}

fn row(tag: &str, cells: &[String]) -> String {
    let cells: String = cells.iter().map(|cell| format!("<{tag}>{cell}</{tag}>")).collect();
    format!("<tr>{cells}</tr>\n")
}
