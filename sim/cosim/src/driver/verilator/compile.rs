//! Compiles Verilog into a shared library, once for each text.

use crate::driver::pins::Pin;
use anyhow::{Context, Result};
use rnic_cc_synth::Tools;
use std::env::{self, consts::DLL_EXTENSION};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const SHIM: &str = include_str!("shim.cpp");
/// One C++ file takes the least time to compile. Without the two limits, GCC spends most of that time on alias analysis.
const VERILATE: &str = "--cc --exe --prefix Vcore -o core -O3 --x-assign fast --x-initial fast --no-timing \
    --output-split 0 -CFLAGS -fPIC -CFLAGS -fvisibility=hidden -CFLAGS --param=dse-max-alias-queries-per-store=8 \
    -CFLAGS --param=sccvn-max-alias-queries-per-access=16 -LDFLAGS -shared core.v shim.cpp";
/// Verilator's own library does nothing on a clock, so it is not optimised.
const MAKE: &str = "-s -j2 -C obj_dir -f Vcore.mk OPT_FAST=-O1 OPT_GLOBAL=-O0";

pub struct Compiler {
    pub tools: Tools,
    /// Where the libraries are kept.
    pub cache: PathBuf,
}

impl Compiler {
    /// Keeps the libraries in `$RNIC_CC_CACHE`, or else in the user's cache directory.
    pub fn locate() -> Result<Self> {
        let chosen = env::var_os("RNIC_CC_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
        let cache = chosen.or_else(|| Some(dirs::cache_dir()?.join("rnic-cc")));
        Ok(Self {
            tools: Tools::locate()?,
            cache: cache.context("there is no cache directory for compiled cores: set RNIC_CC_CACHE")?,
        })
    }

    /// The path of the library. Of the threads and processes that ask at once, one builds it.
    pub(super) fn library(
        &self,
        what: &str,
        verilog: &str,
        inputs: &[Pin],
        outputs: &[Pin],
    ) -> Result<PathBuf> {
        let list = |kind: &str, pins: &[Pin]| -> String {
            pins.iter().map(|pin| format!("{kind}({}, {}, {})\n", pin.name, pin.bits, pin.words)).collect()
        };
        let pins = list("INPUT", inputs) + "EDGE\n" + &list("OUTPUT", outputs);
        let sources = [("core.v", verilog), ("shim.cpp", SHIM), ("pins.inc", &pins)];
        let installation = self.tools.run(Path::new("."), "verilator", &["-V"])?;
        let mut hasher = DefaultHasher::new();
        (sources, VERILATE, MAKE, installation).hash(&mut hasher);
        let name = format!("verilated-{:016x}.{DLL_EXTENSION}", hasher.finish());
        let library = std::path::absolute(self.cache.join(name))?;

        let unusable = || format!("cannot write to {}: set RNIC_CC_CACHE", self.cache.display());
        fs::create_dir_all(&self.cache).with_context(unusable)?;
        let lock = File::create(library.with_extension("lock")).with_context(unusable)?;
        lock.lock().with_context(unusable)?;
        if !library.exists() {
            // There is nowhere left to report a failure to.
            let _ = writeln!(std::io::stderr(), "compiling the {what} into {}", library.display());
            let (directory, partial) = (self.build(&sources)?, library.with_extension("partial"));
            fs::copy(directory.path().join("obj_dir/core"), &partial).with_context(unusable)?;
            fs::rename(&partial, &library).with_context(unusable)?;
        }
        Ok(library)
    }

    /// Builds outside the cache, because make cannot work in a path with a space.
    fn build(&self, sources: &[(&str, &str)]) -> Result<TempDir> {
        let directory = TempDir::new().context("cannot make a directory to compile in")?;
        for (name, text) in sources {
            fs::write(directory.path().join(name), text).with_context(|| format!("cannot write {name}"))?;
        }
        let run = |tool, line: &str| self.tools.run(directory.path(), tool, &Vec::from_iter(line.split(' ')));
        run("verilator", VERILATE)?;
        run("make", MAKE).context(
            "cannot compile Verilator's output, which needs make and a C++ compiler (tools/install-eda has both)",
        )?;
        Ok(directory)
    }
}
