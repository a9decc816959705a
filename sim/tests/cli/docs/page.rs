//! The manual's pages, read as Markdown.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use std::fs;
use std::mem::take;
use std::path::{Path, PathBuf};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct Page {
    /// From the root of the repository.
    pub path: PathBuf,
    pub sections: Vec<Section>,
}

/// What stands between one heading and the next.
#[derive(Default)]
pub struct Section {
    pub anchor: String,
    pub paragraphs: Vec<Paragraph>,
    pub code: Vec<Code>,
    /// Each is a list of rows, the header first.
    pub tables: Vec<Vec<Vec<String>>>,
    /// The targets of all its links and images.
    pub links: Vec<String>,
}

/// A paragraph or a list item, on one line and without its markup.
pub struct Paragraph {
    pub text: String,
    pub is_item: bool,
    pub links: Vec<String>,
}

/// A fenced block.
pub struct Code {
    pub language: String,
    pub text: String,
    /// The paragraph before it.
    pub introduction: String,
}

impl Page {
    /// The README, the code map, and every page under `docs` and `studies`.
    pub fn all() -> Vec<Self> {
        let mut paths = vec![PathBuf::from("README.md"), PathBuf::from("ARCHITECTURE.md")];
        paths.extend(["docs", "studies"].into_iter().flat_map(|folder| pages_under(folder.as_ref())));
        paths.into_iter().map(Self::read).collect()
    }

    pub fn read(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let markdown = fs::read_to_string(repository().join(&path))
            .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mut reader = Reader::default();
        Parser::new_ext(&markdown, Options::ENABLE_TABLES).for_each(|event| reader.take(event));
        reader.sections.push(reader.section);
        Self { path, sections: reader.sections }
    }

    pub fn section(&self, anchor: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.anchor == anchor)
    }

    pub fn code(&self) -> impl Iterator<Item = &Code> {
        self.sections.iter().flat_map(|section| &section.code)
    }

    /// The file and the anchor that a relative link on this page names.
    pub fn resolve<'a>(&self, link: &'a str) -> (PathBuf, Option<&'a str>) {
        let (file, anchor) = link.split_once('#').map_or((link, None), |(file, anchor)| (file, Some(anchor)));
        (if file.is_empty() { self.path.clone() } else { self.path.with_file_name(file) }, anchor)
    }
}

impl Code {
    /// The words of each command, if this is a `sh` block. Operators such as `&&` end a command.
    pub fn commands(&self) -> Vec<Vec<String>> {
        if self.language != "sh" {
            return Vec::new();
        }
        let mut commands = Vec::new();
        for line in self.text.replace("\\\n", " ").lines() {
            let words = shlex::split(line).unwrap_or_else(|| panic!("unbalanced quotes: {line}"));
            let parts = words.split(|word| ["&&", "||", "|", ";", ">"].contains(&word.as_str()));
            commands.extend(parts.filter(|part| !part.is_empty()).map(<[String]>::to_vec));
        }
        commands
    }
}

/// The arguments of a command that runs `rnic-cc`, whether it is installed or built by Cargo.
pub fn rnic_cc_arguments(command: &[String]) -> Option<&[String]> {
    match command {
        [program, arguments @ ..] if program == "rnic-cc" => Some(arguments),
        [cargo, run, dashes, arguments @ ..] if [cargo, run, dashes] == ["cargo", "run", "--"] => {
            Some(arguments)
        }
        _ => None,
    }
}

fn pages_under(folder: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(repository().join(folder)).unwrap().map(Result::unwrap) {
        let path = folder.join(entry.file_name());
        if entry.path().is_dir() {
            pages.extend(pages_under(&path));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

/// Gathers the parser's events into sections.
#[derive(Default)]
struct Reader {
    sections: Vec<Section>,
    section: Section,
    text: String,
    links: Vec<String>,
    language: String,
    row: Vec<String>,
    open_items: usize,
}

impl Reader {
    fn take(&mut self, event: Event) {
        match event {
            Event::Text(text) | Event::Code(text) => self.text += &text,
            Event::SoftBreak | Event::HardBreak => self.text.push(' '),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.links.push(dest_url.to_string());
                self.section.links.push(dest_url.to_string());
            }
            Event::Start(Tag::Item) => {
                self.end_paragraph();
                self.open_items += 1;
            }
            Event::End(TagEnd::Item) => {
                self.end_paragraph();
                self.open_items -= 1;
            }
            Event::End(TagEnd::Paragraph) => self.end_paragraph(),
            Event::End(TagEnd::Heading(_)) => {
                let next = Section { anchor: anchor(&take(&mut self.text)), ..Section::default() };
                self.sections.push(std::mem::replace(&mut self.section, next));
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                self.end_paragraph();
                if let CodeBlockKind::Fenced(language) = kind {
                    self.language = language.to_string();
                }
            }
            Event::End(TagEnd::CodeBlock) => {
                let before = self.section.paragraphs.last();
                self.section.code.push(Code {
                    language: take(&mut self.language),
                    text: take(&mut self.text),
                    introduction: before.map(|paragraph| paragraph.text.clone()).unwrap_or_default(),
                });
            }
            Event::Start(Tag::Table(_)) => self.section.tables.push(Vec::new()),
            Event::End(TagEnd::TableCell) => {
                self.links.clear();
                self.row.push(take(&mut self.text));
            }
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                self.section.tables.last_mut().unwrap().push(take(&mut self.row));
            }
            _ => {}
        }
    }

    fn end_paragraph(&mut self) {
        let (text, links) = (take(&mut self.text), take(&mut self.links));
        if !text.is_empty() {
            self.section.paragraphs.push(Paragraph { text, is_item: self.open_items > 0, links });
        }
    }
}
