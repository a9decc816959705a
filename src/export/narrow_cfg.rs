//! The event core with the narrow `cfg_*` pins.

use crate::hdl::verilog::netlist::Netlist;
use crate::hdl::verilog::{ExportError, netlist};
use crate::{Build, EventCore};

/// The core reads `narrow_cfg` in place of `cfg`, so its pins take the names of those.
pub fn event_core(build: Build) -> Result<Netlist, ExportError> {
    let mut netlist = netlist(&EventCore::with_narrow_cfg(build))?;
    let is_replaced = |name: &str| {
        let parameter = name.strip_prefix("cfg_").unwrap_or_default();
        crate::registers::PARAMETERS.iter().any(|register| register.name.eq_ignore_ascii_case(parameter))
    };
    netlist.pins.retain(|pin| !is_replaced(&pin.name));
    for pin in netlist.pins.iter_mut().filter(|pin| pin.name.starts_with("narrow_cfg_")) {
        pin.name.drain(.."narrow_".len());
    }
    Ok(netlist)
}
