//! Reads the tree of blocks and signals out of a RustHDL design.

use crate::hdl::memory::Description;
use rust_hdl::prelude::{Atom, AtomKind, Block, Probe, TypeDescriptor, TypeKind, VCDValue, Verilog, ast};
use std::collections::{BTreeMap, BTreeSet};

pub struct Instance {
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
    Opaque,
}

pub struct Signal {
    pub name: String,
    pub kind: AtomKind,
    /// The scalar fields, the lowest bits first.
    pub fields: Vec<Field>,
}

pub struct Field {
    /// Empty for a signal that is not a record.
    pub path: Vec<String>,
    pub width: usize,
    /// Meaningful for a constant.
    pub value: u64,
    /// Each `Type::Variant` of an enum.
    pub variants: Vec<String>,
}

/// The width and code of each `Type::Variant`. Types of the same name give it more than one.
pub type Variants = BTreeMap<String, BTreeSet<(usize, u64)>>;

pub fn survey(block: &dyn Block) -> Option<Instance> {
    let mut surveyor = Surveyor::default();
    block.accept("top", &mut surveyor);
    surveyor.top
}

impl Instance {
    /// The variants that the signals carry, down to `depth` levels of children.
    pub fn variants(&self, depth: usize) -> Variants {
        let mut all = Variants::new();
        for field in self.signals.iter().flat_map(|signal| &signal.fields) {
            for (code, variant) in (0..).zip(&field.variants) {
                all.entry(variant.clone()).or_default().insert((field.width, code));
            }
        }
        for child in self.children.iter().filter(|_| depth > 0) {
            for (variant, meanings) in child.variants(depth - 1) {
                all.entry(variant).or_default().extend(meanings);
            }
        }
        all
    }
}

#[derive(Default)]
struct Surveyor {
    open: Vec<Instance>,
    top: Option<Instance>,
}

impl Probe for Surveyor {
    fn visit_start_scope(&mut self, name: &str, block: &dyn Block) {
        let body = match block.hdl() {
            _ if block.timing().iter().any(|timing| timing.name == "dff") => Body::Register,
            Verilog::Combinatorial(statements) => Body::Logic(statements),
            Verilog::Custom(text) => Description::parse(&text).map_or(Body::Opaque, Body::Memory),
            _ => Body::Opaque,
        };
        self.open.push(Instance { name: name.into(), body, signals: vec![], children: vec![] });
    }

    fn visit_atom(&mut self, name: &str, atom: &dyn Atom) {
        let mut fields = vec![];
        split(&atom.descriptor(), &atom.vcd(), vec![], &mut fields);
        if let Some(instance) = self.open.last_mut() {
            instance.signals.push(Signal { name: name.into(), kind: atom.kind(), fields });
        }
    }

    fn visit_end_scope(&mut self, _: &str, _: &dyn Block) {
        let finished = self.open.pop();
        match self.open.last_mut() {
            Some(parent) => parent.children.extend(finished),
            None => self.top = finished,
        }
    }
}

/// A signed field gets no bits, so that it is refused like any other field that has no width.
fn split(descriptor: &TypeDescriptor, value: &VCDValue, path: Vec<String>, fields: &mut Vec<Field>) {
    match (&descriptor.kind, value) {
        (TypeKind::Composite(members), VCDValue::Composite(values)) => {
            for (member, value) in members.iter().zip(values) {
                let path = path.iter().chain([&member.fieldname]).cloned().collect();
                split(&member.kind, value, path, fields);
            }
        }
        (TypeKind::Enum(variants), VCDValue::String(name)) => {
            let code = variants.iter().position(|variant| variant.rsplit("::").next() == Some(name));
            let width = variants.len().next_power_of_two().ilog2() as usize;
            fields.push(Field { path, width, value: code.unwrap_or(0) as u64, variants: variants.clone() });
        }
        (TypeKind::Bits(width), _) => {
            fields.push(Field { path, width: *width, value: number(value), variants: vec![] });
        }
        _ => fields.push(Field { path, width: 0, value: 0, variants: vec![] }),
    }
}

fn number(value: &VCDValue) -> u64 {
    match value {
        VCDValue::Vector(bits) => {
            bits.iter().fold(0, |high, &bit| high << 1 | number(&VCDValue::Single(bit)))
        }
        bit => (*bit == true.into()).into(),
    }
}
