//! Links and images between the pages.

use super::page::{Page, repository};

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut faults = Vec::new();
    for page in Page::all() {
        let links = page.sections.iter().flat_map(|section| &section.links);
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = page.resolve(link);
            if !repository().join(&file).exists() {
                faults.push(format!("{}: {link}: no such file", page.path.display()));
            } else if anchor.is_some_and(|anchor| Page::read(file).section(anchor).is_none()) {
                faults.push(format!("{}: {link}: no such heading", page.path.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
