//! Reads the tree of blocks and signals out of a design.

use crate::memory::Description;
use crate::register::REGISTER;
use crate::{About, Structure, View};
use rust_hdl_core::prelude::{AtomKind, TypeDescriptor, TypeKind, VCDValue, Verilog, ast};

pub struct Instance {
    pub about: &'static About,
    pub doc: &'static str,
    /// The field's name. An element of a vector is `name$index`.
    pub name: String,
    pub body: Body,
    pub signals: Vec<Signal>,
    pub children: Vec<Instance>,
}

pub enum Body {
    Logic(ast::VerilogBlock),
    Register,
    Memory(Description),
    /// An optional part that this build leaves out.
    Absent,
    Opaque,
}

pub struct Signal {
    pub doc: &'static str,
    pub name: String,
    pub kind: AtomKind,
    pub is_clock: bool,
    pub is_absent: bool,
    /// The scalar fields, the lowest bits first.
    pub fields: Vec<Field>,
}

pub struct Field {
    /// Empty for a signal that is not a record.
    pub path: Vec<String>,
    pub width: usize,
    pub doc: String,
    /// Meaningful for a constant.
    pub value: u64,
}

pub fn survey(block: &dyn Structure) -> Option<Instance> {
    match block.view() {
        View::Block(about, fields) => Some(Instance::new(("top".into(), ""), block, about, &fields, false)),
        _ => None,
    }
}

impl Instance {
    fn new(
        (name, doc): (String, &'static str),
        block: &dyn Structure,
        about: &'static About,
        fields: &[&dyn Structure],
        is_absent: bool,
    ) -> Self {
        let body = match (!is_absent).then(|| block.hdl()) {
            None => Body::Absent,
            _ if std::ptr::eq(about, &REGISTER) => Body::Register,
            Some(Verilog::Combinatorial(statements)) => Body::Logic(statements),
            Some(Verilog::Custom(text)) => Description::parse(&text).map_or(Body::Opaque, Body::Memory),
            _ => Body::Opaque,
        };
        let mut instance = Self { about, doc, name, body, signals: vec![], children: vec![] };
        for (&(name, doc), &field) in about.fields.iter().zip(fields) {
            instance.add(name.into(), doc, field, is_absent);
        }
        instance
    }

    fn add(&mut self, name: String, doc: &'static str, part: &dyn Structure, is_absent: bool) {
        match part.view() {
            View::Signal(atom) => {
                let (descriptor, mut fields) = (atom.descriptor(), vec![]);
                split(&descriptor, &atom.vcd(), vec![], &mut fields);
                let is_clock = descriptor.name == "clock" && atom.kind() == AtomKind::InputParameter;
                self.signals.push(Signal { doc, name, kind: atom.kind(), is_clock, is_absent, fields });
            }
            View::Block(about, fields) => {
                self.children.push(Self::new((name, doc), part, about, &fields, is_absent))
            }
            View::List(elements) => {
                for (index, element) in elements.into_iter().enumerate() {
                    self.add(
                        format!("{name}${index}"),
                        if index == 0 { doc } else { "" },
                        element,
                        is_absent,
                    );
                }
            }
            View::Absent(blank) => self.add(name, doc, blank, true),
        }
    }

    /// The input that takes the parent's clock, and passes it to the children.
    pub fn clock(&self) -> Option<&str> {
        self.signals.iter().find(|signal| signal.is_clock).map(|signal| signal.name.as_str())
    }
}

fn split(descriptor: &TypeDescriptor, value: &VCDValue, path: Vec<String>, fields: &mut Vec<Field>) {
    let value = match (&descriptor.kind, value) {
        (TypeKind::Composite(members), VCDValue::Composite(values)) => {
            for (member, value) in members.iter().zip(values) {
                let path = path.iter().chain([&member.fieldname]).cloned().collect();
                split(&member.kind, value, path, fields);
            }
            return;
        }
        (TypeKind::Enum(variants), VCDValue::String(name)) => {
            variants.iter().position(|variant| variant.rsplit("::").next() == Some(name)).unwrap_or(0) as u64
        }
        _ => crate::word::number(value),
    };
    let doc = crate::record::field_doc(descriptor).into();
    fields.push(Field { path, doc, width: crate::record::width(descriptor), value });
}
