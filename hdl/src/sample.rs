//! Reads every signal of a running design, for waveforms.

use crate::register::REGISTER;
use crate::{Structure, View};
use rust_hdl_core::prelude::{AtomKind, TypeDescriptor, TypeKind, VCDValue};
use std::cell::RefCell;

/// One field of a port, a local or a register.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scalar {
    /// The instances from the top down.
    pub scope: Vec<String>,
    /// Its signal and field, with `_` between them. It gains another `_` if the name is taken.
    pub name: String,
    /// In bits.
    pub width: usize,
    /// The names of its values, if it carries an enum.
    pub variants: Vec<String>,
    /// Whether it is an input or an output of its block.
    pub is_port: bool,
}

/// Lists the signals of a design once, and then reads them on any clock. Clocks and constants are left out,
/// and of a memory there are only the ports.
///
/// ```
/// use rnic_cc_hdl::*;
///
/// let mut memory = LutRam::<U<8>>::new(4);
/// memory.write_data.next = 7.into();
/// let sampler = Sampler::new(&memory);
/// let index = sampler.scalars().iter().position(|scalar| scalar.name == "write_data").unwrap();
/// assert_eq!(sampler.sample(&memory).unwrap()[index], 7);
/// ```
pub struct Sampler {
    scalars: Vec<Scalar>,
    /// For each signal in the order of a walk: whether it is listed.
    listed: Vec<bool>,
}

impl Sampler {
    /// Lists the signals of `design`.
    pub fn new(design: &dyn Structure) -> Self {
        let mut sampler = Self { scalars: vec![], listed: vec![] };
        sampler.list(design, &[], None);
        sampler
    }

    /// The signals, in the order of [`sample`](Self::sample).
    pub fn scalars(&self) -> &[Scalar] {
        &self.scalars
    }

    /// The present value of each scalar, or `None` if the design has other signals than the one that was listed.
    pub fn sample(&self, design: &dyn Structure) -> Option<Vec<u64>> {
        let (mut listed, mut values) = (self.listed.iter(), Vec::with_capacity(self.scalars.len()));
        walk(design, &mut |signal| {
            if let Some(value) =
                listed.next().filter(|is_listed| **is_listed).and_then(|_| signal.present_value())
            {
                self.flatten(&value, &mut values);
            }
        });
        (values.len() == self.scalars.len() && listed.next().is_none()).then_some(values)
    }

    fn flatten(&self, value: &VCDValue, values: &mut Vec<u64>) {
        match value {
            VCDValue::Composite(fields) => fields.iter().for_each(|field| self.flatten(field, values)),
            VCDValue::String(name) => {
                let variants = self.scalars.get(values.len()).map_or(&[][..], |scalar| &scalar.variants);
                values.push(variants.iter().position(|variant| variant == name).unwrap_or(0) as u64);
            }
            bits => values.push(crate::word::number(bits)),
        }
    }

    fn list(&mut self, part: &dyn Structure, scope: &[String], name: Option<&str>) {
        let own = name.unwrap_or_default().trim_start_matches("r#");
        match part.view() {
            View::Block(about, fields) if std::ptr::eq(about, &REGISTER) => {
                let first = self.scalars.len();
                self.list(fields[1], scope, name);
                self.scalars[first..].iter_mut().for_each(|scalar| scalar.is_port = false);
            }
            View::Block(about, fields) => {
                let scope: Vec<_> = scope.iter().cloned().chain(name.map(|_| own.into())).collect();
                about
                    .fields
                    .iter()
                    .zip(fields)
                    .for_each(|((name, _), field)| self.list(field, &scope, Some(name)));
            }
            View::List(elements) => {
                for (index, element) in elements.into_iter().enumerate() {
                    self.list(element, scope, Some(&format!("{own}_{index}")));
                }
            }
            View::Signal(atom) => {
                let kind = atom.descriptor();
                let is_listed = atom.kind() != AtomKind::Constant && kind.name != "clock";
                self.listed.push(is_listed);
                if is_listed {
                    self.add(scope, own.into(), &kind, atom.kind().is_parameter());
                }
            }
            View::Absent(_) => {}
        }
    }

    fn add(&mut self, scope: &[String], name: String, kind: &TypeDescriptor, is_port: bool) {
        let variants = match &kind.kind {
            TypeKind::Composite(fields) => {
                for field in fields {
                    self.add(scope, format!("{name}_{}", field.fieldname), &field.kind, is_port);
                }
                return;
            }
            TypeKind::Enum(paths) => {
                paths.iter().filter_map(|path| path.rsplit(':').next()).map(Into::into).collect()
            }
            _ => vec![],
        };
        let mut name = name;
        while self.scalars.iter().rev().any(|other| other.name == name && other.scope == scope) {
            name.push('_');
        }
        self.scalars.push(Scalar {
            scope: scope.into(),
            name,
            width: crate::record::width(kind),
            variants,
            is_port,
        });
    }
}

/// Visits the signals in the order in which [`Sampler::list`] does.
fn walk(part: &dyn Structure, visit: &mut dyn FnMut(&dyn Structure)) {
    match part.view() {
        View::Block(about, fields) if std::ptr::eq(about, &REGISTER) => visit(fields[1]),
        View::Block(_, parts) | View::List(parts) => parts.into_iter().for_each(|part| walk(part, visit)),
        View::Signal(_) => visit(part),
        View::Absent(_) => {}
    }
}

/// Sees a design after each of its clocks.
pub type Observer = Box<dyn FnMut(&dyn Structure)>;

thread_local! {
    static OBSERVER: RefCell<Option<Observer>> = const { RefCell::new(None) };
}

/// Has every later [`Part::tick`](crate::Part::tick) on this thread call `observer`, or with `None` nothing.
/// A test harness can so record designs that it does not own.
pub fn observe_ticks(observer: Option<Observer>) {
    OBSERVER.set(observer);
}

pub fn ticked(design: &dyn Structure) {
    OBSERVER.with_borrow_mut(|observer| observer.iter_mut().for_each(|observer| observer(design)));
}
