//! Writes a netlist as Verilog-2005: a module for each block, without what no output depends on.

mod comment;
mod memory;
mod module;
mod names;
mod wires;

use super::netlist::{NetId, Netlist, TOP};
use memory::Library;
use module::Module;
pub use names::is_keyword;

const PREAMBLE: &str = "\
// Define NO_INITIAL_VALUES to leave out every `initial` block, as in an ASIC.
// The memories are the last modules of this file.

`resetall
`timescale 1ns / 1ps
`default_nettype none
";

/// What a parent needs in order to instantiate a module.
#[derive(Clone, Default)]
struct Interface {
    name: String,
    ports: Vec<(String, NetId)>,
}

/// The top module is `name`, and each of the others is `name` and the path of its instance.
pub fn print(netlist: &Netlist, name: &str) -> String {
    let mut live = vec![vec![]; netlist.scopes.len()];
    for (net, _) in netlist.live_nets().into_iter().enumerate().filter(|(_, is_live)| *is_live) {
        live[netlist.nets[net].scope].push(net);
    }
    let mut library = Library::new(name);
    let mut interfaces: Vec<_> = (netlist.scopes.iter())
        .map(|scope| {
            library.names.claim(&scope.path.iter().fold(name.to_string(), |name, part| name + "_" + part))
        })
        .map(|name| Interface { name, ports: vec![] })
        .collect();
    let mut modules = vec![];
    for scope in (0..netlist.scopes.len()).rev().filter(|&scope| scope == TOP || !live[scope].is_empty()) {
        let (text, ports) = Module::print(netlist, scope, &live[scope], &interfaces, &mut library);
        interfaces[scope].ports = ports;
        modules.push(text);
    }
    modules.reverse();
    modules.extend(library.finish());
    format!("{PREAMBLE}\n{}\n`resetall\n", modules.join("\n"))
}
