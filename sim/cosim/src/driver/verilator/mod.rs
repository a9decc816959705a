//! The exported Verilog, compiled by Verilator and loaded as a shared library.

mod compile;

pub use compile::Compiler;

use super::flat::{self, FlatDevice, word_count};
use super::pins::{AnyDevice, Pins};
use anyhow::{Context, Result};
use libloading::Library;
use rnic_cc::Build;
use rnic_cc::export::{DEFAULT_NAME, Top, verilog};
use rnic_cc::multipath::Standalone;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Mutex;

/// A compiled top with the pins `I` and `O`, of which any number of devices can be made.
pub struct Model<I, O> {
    shim: Shim,
    build: Build,
    pins: PhantomData<(I, O)>,
}

impl<I: Pins, O: Pins> Model<I, O> {
    pub fn new(compiler: &Compiler, top: Top, build: Build) -> Result<Self> {
        Self::compile(
            compiler,
            &top.describe(build),
            &verilog(build.with_wide_cfg(), top, DEFAULT_NAME),
            build,
        )
    }

    /// A block's pins are the same at every build.
    pub fn of_block(compiler: &Compiler, block: Standalone) -> Result<Self> {
        Self::compile(compiler, &block.to_string(), &block.verilog(DEFAULT_NAME), Build::default())
    }

    fn compile(compiler: &Compiler, what: &str, verilog: &str, build: Build) -> Result<Self> {
        let path = compiler.library(what, verilog, &I::list(build), &O::list(build))?;
        let shim = Shim::load(&path)
            .with_context(|| format!("cannot load {}: delete it to have it built again", path.display()))?;
        Ok(Self { shim, build, pins: PhantomData })
    }

    pub fn device(&self) -> AnyDevice<I, O> {
        let outputs = vec![0; word_count(&O::list(self.build))];
        let input_words = word_count(&I::list(self.build));
        // SAFETY: the function has no precondition.
        let core = unsafe { (self.shim.new)() };
        flat::device(Instance { shim: self.shim, core, input_words, outputs }, self.build)
    }
}

/// The models of one top that this process has loaded, since a fabric asks for one for each host.
pub(super) struct Loaded<K, I, O>(Mutex<Vec<(K, Model<I, O>)>>);

impl<K: Copy + PartialEq, I: Pins, O: Pins> Loaded<K, I, O> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn device(
        &self,
        sizes: K,
        load: impl FnOnce(&Compiler, K) -> Result<Model<I, O>>,
    ) -> Result<AnyDevice<I, O>> {
        let mut models = self.0.lock().expect("loading does not panic");
        let index = models.iter().position(|(loaded, _)| *loaded == sizes).unwrap_or(models.len());
        if index == models.len() {
            models.push((sizes, load(&Compiler::locate()?, sizes)?));
        }
        Ok(models[index].1.device())
    }
}

/// The functions of `shim.cpp`.
#[derive(Clone, Copy)]
struct Shim {
    new: unsafe extern "C" fn() -> *mut c_void,
    free: unsafe extern "C" fn(*mut c_void),
    tick: unsafe extern "C" fn(*mut c_void, *const u64, *mut u64),
}

impl Shim {
    fn load(path: &Path) -> Result<Self> {
        // SAFETY: the library's name is a hash of `shim.cpp`, which has these signatures. It is
        // never unloaded, so the pointers stay valid.
        unsafe {
            let library = Box::leak(Box::new(Library::new(path)?));
            Ok(Self {
                new: *library.get(b"core_new")?,
                free: *library.get(b"core_free")?,
                tick: *library.get(b"core_tick")?,
            })
        }
    }
}

struct Instance {
    shim: Shim,
    core: *mut c_void,
    input_words: usize,
    outputs: Vec<u64>,
}

impl FlatDevice for Instance {
    fn tick(&mut self, inputs: &[u64]) -> &[u64] {
        assert_eq!(inputs.len(), self.input_words);
        // SAFETY: both lists are as long as the pins that the shim was compiled with.
        unsafe { (self.shim.tick)(self.core, inputs.as_ptr(), self.outputs.as_mut_ptr()) };
        &self.outputs
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the core came from `new`, and nothing else holds it.
        unsafe { (self.shim.free)(self.core) }
    }
}
