//! Each figure stands on one page. The README repeats a few, under "Figures", with links to those pages.

use super::page::{Page, Section};

/// The section that a link in the README leads to.
fn source(readme: &Page, link: &str) -> Section {
    let (file, anchor) = readme.resolve(link);
    let mut sections = Page::read(file).sections.into_iter();
    sections.find(|section| Some(&*section.anchor) == anchor).unwrap_or_else(|| panic!("no section {link}"))
}

#[test]
fn each_cell_of_the_readmes_table_is_that_of_its_source() {
    let readme = Page::read("README.md");
    let figures = readme.section("figures").unwrap();
    let source = source(&readme, &figures.links[0]);
    let (copy, original) = (&figures.tables[0], &source.tables[0]);
    for row in &copy[1..] {
        let same = original.iter().find(|other| other[0] == row[0]);
        let same = same.unwrap_or_else(|| panic!("the source has no row {:?}", row[0]));
        for (title, cell) in copy[0].iter().zip(row) {
            let column = original[0].iter().position(|other| other == title);
            assert_eq!(Some(cell), column.map(|column| &same[column]), "{}: {title}", row[0]);
        }
    }
}

#[test]
fn each_sentence_in_the_readmes_list_stands_in_its_source() {
    let readme = Page::read("README.md");
    let paragraphs = &readme.section("figures").unwrap().paragraphs;
    let items = Vec::from_iter(paragraphs.iter().filter(|paragraph| paragraph.is_item));
    assert!(!items.is_empty());
    for item in items {
        let (link, sentence) = (&item.links[0], item.text.split_once(": ").unwrap().1);
        let is_there = source(&readme, link).paragraphs.iter().any(|other| other.text.contains(sentence));
        assert!(is_there, "{link} does not say: {sentence}");
    }
}

#[test]
fn the_simulators_speed_is_the_range_of_its_measurements() {
    let page = Page::read("docs/performance.md");
    let section = page.section("fabric-simulator").unwrap();
    for (table, peer) in section.tables.iter().zip(["ns-3", "htsim"]) {
        let speedups = table[1..].iter().map(|row| row.last().unwrap().parse::<f64>().unwrap());
        let (min, max) = speedups.fold((f64::MAX, 0.0_f64), |(min, max), x| (min.min(x), max.max(x)));
        let claim = format!("{min:.1} to {max:.1} times as fast as {peer}");
        assert!(
            section.paragraphs.iter().any(|paragraph| paragraph.text.contains(&claim)),
            "not said: {claim}"
        );
    }
}
